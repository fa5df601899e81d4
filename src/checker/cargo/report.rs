//! From what cargo prints to the targets that it checked, and the files of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::json;

use super::conditions::Flags;
use crate::checker::job::Output;
use crate::checker::verdict::Unit;
use crate::checker::{Complaint, Failure, Job, Part, Reached, Verdict};
use crate::lang::rust::messages::Message;
use crate::os::files::changed_since;
use crate::text::{clip, read_source};

pub struct Report<'a> {
    pub job: &'a Job,
    pub printed: &'a Output,
    /// The folder of the build.
    pub target: &'a Path,
    pub began: SystemTime,
    pub has_all_features: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    reason: String,
    package_id: String,
    target: Target,
    profile: Profile,
    features: Vec<String>,
    filenames: Vec<PathBuf>,
    /// What a build script sets.
    cfgs: Vec<String>,
    message: Option<Message>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
    test: bool,
    #[serde(rename = "required-features")]
    required_features: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profile {
    test: bool,
}

#[derive(Default, Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    targets: Vec<Target>,
    features: BTreeMap<String, Vec<String>>,
}

impl Report<'_> {
    /// `metadata` lists all targets, and is needed only when some failed.
    pub fn verdict(&self, metadata: Option<&str>) -> Result<Verdict, Failure> {
        let lines: Vec<Line> = self.printed.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let own = || lines.iter().filter(|line| line.package_id.contains("path+file"));
        let mut verdict = Verdict::default();
        for artifact in own().filter(|line| line.reason == "compiler-artifact") {
            let files = artifact.filenames.iter().flat_map(|file| self.sources_of(file)).collect();
            let flags =
                self.flags(&lines, &artifact.package_id, artifact.features.clone(), vec![artifact.profile.test]);
            verdict.parts.push(Part { files, details: json!(flags), ..Part::default() });
        }
        if let Some(metadata) = metadata {
            let mut errors = self.errors_by_target(&lines);
            for package in serde_json::from_str::<Metadata>(metadata).unwrap_or_default().packages {
                verdict.parts.extend(
                    package.targets.iter().filter_map(|target| self.unfinished(&lines, &package, target, &mut errors)),
                );
            }
            verdict.parts.extend(errors.into_values().map(Part::stopped_at));
            self.add_own_errors(&mut verdict)?;
        }
        verdict.reads = verdict.parts.iter().flat_map(|part| part.files.clone()).collect();
        Ok(verdict)
    }

    /// Those of cargo itself, such as a broken manifest or a build script that fails.
    fn add_own_errors(&self, verdict: &mut Verdict) -> Result<(), Failure> {
        let (about, said) = (&self.job.about, format!("\n{}", self.job.text(&self.printed.stderr)));
        let own = said
            .split("\nerror")
            .skip(1)
            .filter(|error| !error.starts_with(": could not compile") || error.contains("Caused by"));
        let own: Vec<String> = own.map(|error| clip(error.trim_start_matches(':').trim(), 600)).collect();
        if let Some(message) = own.into_iter().next() {
            let files =
                self.job.files.below(&about.directory).filter(|path| path.extension().is_some_and(|it| it == "rs"));
            verdict.parts.extend(Verdict::refused(about.subject.clone(), message, files.cloned().collect()).parts);
            verdict.is_passing = true;
        }
        verdict.errors().next().map(drop).ok_or_else(|| self.printed.failure())
    }

    fn errors_by_target(&self, lines: &[Line]) -> BTreeMap<PathBuf, Vec<Complaint>> {
        let mut errors = BTreeMap::<PathBuf, Vec<Complaint>>::new();
        for line in lines {
            let Some(complaint) = line.message.as_ref().and_then(|message| self.complaint(message, &line.target))
            else {
                continue;
            };
            let own = errors.entry(line.target.src_path.clone()).or_default();
            own.extend((!own.contains(&complaint)).then_some(complaint));
        }
        errors
    }

    fn complaint(&self, Message { message, level, code, spans }: &Message, target: &Target) -> Option<Complaint> {
        if !level.starts_with("error") || message.starts_with("aborting due to") {
            return None;
        }
        let Some(primary) = spans.iter().find(|span| span.is_primary) else {
            return Some(Complaint::of_file(self.job.real(&target.src_path), self.job.text(message)));
        };
        // An error in another crate's macro belongs to the place that expands it, as rustc prints it.
        let outward = || std::iter::successors(Some(primary), |span| span.expansion.as_ref().map(|it| &it.span));
        let outermost = outward().last()?;
        let span = outward().find(|span| self.job.files.has(&self.job.real(&span.file_name))).unwrap_or(outermost);
        let mut message = primary.label.as_ref().map_or(message.clone(), |label| format!("{message}: {label}"));
        if (&span.file_name, span.line_start) != (&outermost.file_name, outermost.line_start) {
            message += &format!(" (expanded at {}:{})", outermost.file_name.display(), outermost.line_start);
        }
        Some(Complaint {
            path: self.job.real(&span.file_name),
            line: span.line_start,
            column: span.column_start,
            unit: Unit::Characters,
            code: code.as_ref().map(|code| json!(code.code)),
            message: self.job.text(&message),
        })
    }

    /// The files that a target may have, going by their folders.
    fn files_beside(&self, root: &Path, is_a_root: bool) -> Vec<PathBuf> {
        let may_be_its = |path: &&PathBuf| {
            *path == root || (!root.ends_with("build.rs") && (is_a_root || path.parent() != root.parent()))
        };
        let below = self.job.files.below(root.parent().unwrap_or(root));
        below.filter(|path| path.extension().is_some_and(|it| it == "rs")).filter(may_be_its).cloned().collect()
    }

    /// The part of a target that failed, or that waited for one which did.
    fn unfinished(
        &self,
        lines: &[Line],
        package: &Package,
        target: &Target,
        errors: &mut BTreeMap<PathBuf, Vec<Complaint>>,
    ) -> Option<Part> {
        let built = |line: &&Line| line.reason == "compiler-artifact" && line.package_id == package.id;
        let features = lines.iter().find(built).map_or_else(|| self.features_of(package), |line| line.features.clone());
        let done: Vec<bool> = lines
            .iter()
            .filter(built)
            .filter(|line| line.target.src_path == target.src_path)
            .map(|line| line.profile.test)
            .collect();
        let is_a_root = target.kind.iter().any(|kind| kind == "bin" || kind == "proc-macro" || kind.ends_with("lib"));
        let missing: Vec<bool> = match (is_a_root && target.test, done.is_empty()) {
            (true, _) => [false, true].into_iter().filter(|test| !done.contains(test)).collect(),
            (false, true) => vec![target.kind.iter().any(|kind| kind == "test" || kind == "bench")],
            (false, false) => Vec::new(),
        };
        let is_leaf = target.kind.iter().any(|kind| ["test", "bench", "example"].contains(&&**kind));
        let (root, details) =
            (self.job.real(&target.src_path), json!(self.flags(lines, &package.id, features.clone(), missing.clone())));
        if let Some(errors) = errors.remove(&target.src_path) {
            let mut files = self.sources_of_failed(target, &root);
            // After an error of syntax it lists none.
            if files.is_empty() {
                files.extend(self.files_beside(&root, is_a_root));
            }
            files.extend(errors.iter().map(|error| error.path.clone()));
            return Some(Part {
                files: files.into_iter().collect(),
                errors,
                reached: Reached::OwnErrors,
                is_leaf,
                details,
                body: None,
            });
        }
        let is_off = target.required_features.iter().any(|feature| !features.contains(feature));
        let files = self.files_beside(&root, is_a_root);
        (!missing.is_empty() && !is_off).then(|| Part { is_leaf, ..Part::not_reached(files) })
    }

    /// Those that are on when nothing else asks for more.
    fn features_of(&self, package: &Package) -> Vec<String> {
        if self.has_all_features {
            return package.features.keys().cloned().collect();
        }
        let (mut on, mut waiting) = (BTreeSet::new(), vec!["default"]);
        while let Some(feature) = waiting.pop() {
            if let Some(implied) = package.features.get(feature).filter(|_| on.insert(feature.to_owned())) {
                waiting.extend(implied.iter().filter_map(|name| name.split('/').next()));
            }
        }
        on.into_iter().collect()
    }

    fn flags(&self, lines: &[Line], package: &str, features: Vec<String>, tests: Vec<bool>) -> Flags {
        let cfgs = lines.iter().filter(|line| line.package_id == package).flat_map(|line| line.cfgs.clone());
        Flags { features, tests, cfgs: cfgs.collect() }
    }

    /// Beside what it makes, the compiler leaves a makefile with an empty rule for each file that it read.
    fn sources_of(&self, artifact: &Path) -> Vec<PathBuf> {
        let (stem, folder) =
            (artifact.file_stem().unwrap_or_default().to_string_lossy(), artifact.parent().unwrap_or(artifact));
        let of_script =
            format!("build_script_build-{}", folder.to_string_lossy().rsplit('-').next().unwrap_or_default());
        let names = [stem.strip_prefix("lib").unwrap_or(&stem), &stem, &of_script];
        names
            .iter()
            .map(|name| folder.join(format!("{name}.d")))
            .find(|file| file.is_file())
            .map(|file| self.rules_of(&file))
            .unwrap_or_default()
    }

    /// It writes that makefile early, so a target that fails has one too, under a name that cargo does not tell.
    fn sources_of_failed(&self, target: &Target, root: &Path) -> BTreeSet<PathBuf> {
        let start = format!("{}-", target.name.replace('-', "_"));
        let entries = ignore::WalkBuilder::new(self.target)
            .standard_filters(false)
            .max_depth(Some(5))
            .filter_entry(|entry| !["incremental", ".fingerprint"].iter().any(|name| entry.file_name() == *name))
            .build();
        let is_its = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(&start) && name.ends_with(".d") && changed_since(file, self.began)
        };
        let lists = entries.flatten().map(ignore::DirEntry::into_path).filter(is_its).map(|file| self.rules_of(&file));
        lists.filter(|files| files.first().is_some_and(|first| first == root)).flatten().collect()
    }

    fn rules_of(&self, makefile: &Path) -> Vec<PathBuf> {
        let text = read_source(makefile).unwrap_or_default();
        let names =
            text.lines().filter_map(|line| line.strip_suffix(':')).map(|name| self.job.real(name.replace("\\ ", " ")));
        names.filter(|path| !path.starts_with(self.target)).collect()
    }
}
