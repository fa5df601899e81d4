//! The files of one language that depend on some changes, at any depth. It errs towards too many.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use globset::{Glob, GlobSet};

use crate::backend::{Source, Workspace};
use crate::checker::{BUILD_SCRIPTS, Files};
use crate::config::Preset;
use crate::locate::spellings;
use crate::syntax::{Grammar, Habit};
use crate::text::read_source;
use crate::text::uri::real_path;

/// A longer chain of settings that extend each other is a loop.
const MAX_EXTENDS: usize = 8;

/// The keys of a `package.json` that bear on modules.
const PACKAGE_KEYS: [&str; 13] = [
    "name",
    "type",
    "exports",
    "imports",
    "main",
    "module",
    "browser",
    "types",
    "typings",
    "typesVersions",
    "workspaces",
    "dependencies",
    "devDependencies",
];

#[derive(Clone, Copy)]
pub struct Language<'a> {
    pub now: &'a Files,
    pub before: &'a Files,
    pub preset: &'a Preset,
    pub stop: &'a AtomicBool,
}

impl Language<'_> {
    fn workspace(&self) -> &Workspace {
        &self.now.workspace
    }

    fn has(&self, habit: Habit) -> bool {
        self.grammar().is_some_and(|grammar| grammar.has(habit))
    }

    pub fn grammar(&self) -> Option<&'static Grammar> {
        self.preset.languages.values().flatten().find_map(|it| Grammar::of(&Path::new("a").with_extension(it)))
    }

    /// Whether a change bears on every file, whatever that imports.
    pub fn is_all_at_stake(&self) -> bool {
        let is_a_folder = |path: &Path| {
            let is_a_link = self.now.links().contains_key(path) || self.before.links().contains_key(path);
            (is_a_link && path.extension().is_none())
                || path.is_dir()
                || !(self.now.exists(path) || self.before.exists(path))
        };
        self.now
            .at_stake
            .iter()
            .any(|path| is_a_folder(path) || (self.is_settings(path, 0) && !self.resolves_as_before(path)))
    }

    /// The changed files that the language reads, and the links through which it may read those.
    pub fn changed(&self) -> BTreeSet<PathBuf> {
        let mut changed: BTreeSet<PathBuf> =
            self.now.at_stake.iter().filter(|path| self.may_be_read(path)).cloned().collect();
        for link in self.now.links().keys() {
            let target = real_path(link);
            let inside = self.now.at_stake.iter().filter_map(|path| path.strip_prefix(&target).ok());
            changed.extend(
                inside.map(|inner| link.iter().chain(inner).collect::<PathBuf>()).filter(|path| self.may_be_read(path)),
            );
        }
        changed
    }

    /// The changed files and all that depend on them. `None` where that may be any file.
    #[tracing::instrument(level = "debug", skip_all)]
    pub fn dependants(&self) -> Option<BTreeSet<PathBuf>> {
        let changed = self.changed();
        match () {
            () if self.is_all_at_stake() => None,
            () if changed.is_empty() => Some(changed),
            () if self.has(Habit::Preprocessor) => self.includers(changed),
            () if self.has(Habit::ModulesAreValues) => self.importers(changed),
            () if self.has(Habit::FolderIsPackage) => Some(self.packages_above(&changed)),
            () => None,
        }
    }

    /// Files that no server reads, with code that may use one of `dependants`.
    pub fn embedders(&self, dependants: impl FnOnce() -> Option<BTreeSet<PathBuf>>) -> Vec<PathBuf> {
        let is_embedder =
            |path: &&PathBuf| !self.preset.covers(path) && self.grammar().is_some_and(|it| it.may_be_in(path));
        let mut files: Vec<PathBuf> = self.now.all().iter().filter(is_embedder).cloned().collect();
        let changed = if files.is_empty() || self.has(Habit::Preprocessor) { BTreeSet::new() } else { self.changed() };
        if changed.is_empty() {
            return Vec::new();
        }
        let dependants = dependants();
        let all = || {
            self.now
                .all()
                .iter()
                .filter(|path| self.preset.covers(path))
                .chain(&changed)
                .map(|path| module_name(path))
                .collect()
        };
        let names: HashSet<String> =
            dependants.as_ref().map_or_else(all, |paths| paths.iter().map(|path| module_name(path)).collect());
        let uses_one = |path: &PathBuf| {
            let text = read_source(path).unwrap_or_default();
            let is_inline = |script: &str| !script.split('>').next().is_some_and(|tag| tag.contains("src="));
            let has_code =
                path.extension().is_none_or(|it| it != "html") || text.split("<script").skip(1).any(is_inline);
            let imports = |line: &&str| {
                (dependants.is_none() && has_code && !line.contains("src="))
                    || ["import", "require", "from"].iter().any(|it| line.contains(it))
            };
            text.lines().filter(imports).any(|line| names.iter().any(|name| !spellings(line, name).is_empty()))
        };
        files.retain(|path| changed.contains(path) || uses_one(path));
        files
    }

    /// Whether a `package.json` differs only in what has no bearing on modules, such as its scripts and its version.
    fn resolves_as_before(&self, path: &Path) -> bool {
        let read = |files: &Files| {
            let all: serde_json::Value = serde_json::from_str(&files.source(path).text).ok()?;
            Some(PACKAGE_KEYS.map(|key| all[key].to_string()))
        };
        path.ends_with("package.json")
            && self.before.replaced.contains_key(path)
            && read(self.before).is_some_and(|old| Some(old) == read(self.now))
    }

    /// Whether it is one of the files that a compilation database is made from, which nothing here reads.
    pub fn is_a_build_script(&self, path: &Path) -> bool {
        let is_named = BUILD_SCRIPTS.iter().any(|ending| file_name(path).ends_with(ending));
        is_named
            && self
                .preset
                .database
                .as_ref()
                .is_some_and(|kind| path.parent().and_then(|folder| kind.find(folder)).is_some())
    }

    /// Whether it is gone, and a pattern may have embedded it.
    pub fn may_have_been_embedded(&self, path: &Path) -> bool {
        let is_above =
            |user: &PathBuf| self.preset.covers(user) && user.parent().is_some_and(|folder| path.starts_with(folder));
        self.has(Habit::FolderIsPackage)
            && !self.preset.covers(path)
            && !self.now.exists(path)
            && self.workspace().containing("//go:embed", false, self.stop).iter().any(is_above)
    }

    /// Whether it is a file of another type that C code includes.
    pub fn is_included(&self, path: &Path) -> bool {
        self.preset.database.is_some()
            && Grammar::of(path).is_none_or(|it| it.has(Habit::Preprocessor))
            && self.workspace().is_included(path, self.stop)
    }

    /// Whether the server may read a file as code or as a module.
    pub fn may_be_read(&self, path: &Path) -> bool {
        let is_used = |grammar: &Grammar| match () {
            () if grammar.may_be_in(path) => true,
            () if grammar.has(Habit::Preprocessor) => self.is_included(path),
            () => {
                grammar.has(Habit::Structural)
                    && grammar.has(Habit::ModulesAreValues)
                    && path.extension().is_some_and(|it| it == "json")
                    && {
                        let name = format!("/{}", file_name(path));
                        self.workspace().containing(&name, false, self.stop).iter().any(|user| self.preset.covers(user))
                    }
            }
        };
        self.preset.covers(path) || self.grammar().is_some_and(is_used)
    }

    /// Whether a file sets how the server reads the others, or is named by one that does.
    pub fn is_settings(&self, path: &Path, depth: usize) -> bool {
        if settings_names(self.preset).is_match(file_name(path)) {
            return true;
        }
        let may_extend = |path: &Path| path.extension().is_some_and(|it| it == "json" || it == "toml");
        let extends_it = |other: &PathBuf| {
            other != path
                && may_extend(other)
                && self.now.source(other).text.contains("extends")
                && self.is_settings(other, depth + 1)
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        may_extend(path)
            && depth < MAX_EXTENDS
            && self.workspace().containing(&stem, false, self.stop).iter().any(extends_it)
    }

    /// `None` where the build includes a changed header in every unit.
    fn includers(&self, mut reached: BTreeSet<PathBuf>) -> Option<BTreeSet<PathBuf>> {
        let (mut waiting, mut forced) = (reached.iter().cloned().collect::<Vec<_>>(), None);
        while let Some(path) = waiting.pop().filter(|_| !self.stop.load(Ordering::Relaxed)) {
            let (name, is_unit) = (file_name(&path), self.preset.database.as_ref().is_some_and(|it| it.is_unit(&path)));
            if !is_unit && forced.get_or_insert_with(|| self.forced_includes(&path)).contains(&name) {
                return None;
            }
            for other in self.workspace().containing(&name, false, self.stop) {
                let may_include = || self.preset.covers(&other) || self.may_be_read(&other);
                if !reached.contains(&other) && names_file(&Source::read(&other).text, &name) && may_include() {
                    reached.insert(other.clone());
                    waiting.push(other);
                }
            }
        }
        Some(reached)
    }

    /// The names of the files that follow `-include` among the build's flags, and of those that these include.
    fn forced_includes(&self, near: &Path) -> HashSet<String> {
        let Some(kind) = &self.preset.database else { return HashSet::new() };
        let roots = self.workspace().root_paths();
        let databases = [near].into_iter().chain(roots.iter().map(|it| &**it)).filter_map(|place| kind.find(place));
        let others = near.ancestors().flat_map(|folder| self.preset.inputs.iter().map(move |name| folder.join(name)));
        let mut names = HashSet::new();
        for file in databases.chain(others).collect::<BTreeSet<_>>() {
            let text = read_source(&file).unwrap_or_default();
            let forced = text.split("-include").skip(1).filter_map(|rest| {
                let mut words = rest.split(|it: char| it.is_whitespace() || "\",[]=\\".contains(it));
                words.find(|word| !["", "-Xclang"].contains(word))
            });
            for written in forced.collect::<BTreeSet<_>>() {
                // A precompiled header's is generated, so no search finds it.
                for source in file.ancestors().skip(1).take(2).map(|folder| Source::read(&folder.join(written))) {
                    names.extend(source.syntax.includes().chain([written]).map(|it| file_name(Path::new(it))));
                }
            }
        }
        names
    }

    /// `None` where a reached file declares names for all files.
    fn importers(&self, mut changed: BTreeSet<PathBuf>) -> Option<BTreeSet<PathBuf>> {
        let is_ambient = |it: &Source| {
            let is_builtins = it.path.file_stem().is_some_and(|stem| stem == "builtins" || stem == "__builtins__");
            self.preset.covers(&it.path) && !it.text.trim().is_empty() && (it.syntax.is_ambient() || is_builtins)
        };
        if changed.iter().any(|path| is_ambient(&self.before.source(path))) {
            return None;
        }
        let all = self.now.all().iter().filter(|path| self.preset.is_source(path));
        let sources: Vec<_> = all.map(|path| self.now.source(path)).collect();
        let more = changed.iter().chain(self.now.links().keys()).cloned();
        let weights = self.workspace().heaviest_dependency(
            &sources,
            more,
            (&|path| u64::from(changed.contains(path)), 1),
            self.stop,
        );
        let reached =
            sources.iter().zip(weights).filter(|(source, weight)| *weight > 0 || changed.contains(&source.path));
        changed.extend(
            reached
                .map(|(source, _)| (!is_ambient(source)).then(|| source.path.clone()))
                .collect::<Option<Vec<_>>>()?,
        );
        Some(changed)
    }

    /// In Go a folder is a package, and an import spells its module's name and its way from there.
    fn packages_above(&self, changed: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let mut folders: BTreeSet<PathBuf> = changed.iter().filter_map(|path| Some(path.parent()?.into())).collect();
        let mut waiting: Vec<_> = folders.iter().cloned().collect();
        while let Some(folder) = waiting.pop().filter(|_| !self.stop.load(Ordering::Relaxed)) {
            let name = go_import_path(&folder).unwrap_or_else(|| file_name(&folder));
            for user in self.workspace().containing(&format!("{name}\""), false, self.stop) {
                let package = user.parent().filter(|_| self.preset.covers(&user));
                waiting.extend(package.filter(|it| folders.insert(it.into())).map(Path::to_owned));
            }
        }
        self.now
            .all()
            .iter()
            .filter(|path| path.parent().is_some_and(|folder| folders.contains(folder)))
            .cloned()
            .collect()
    }

    /// Whether the baseline asked for a file of this name, although this one was only added since.
    pub fn was_asked_for(&self, added: &Path) -> bool {
        let name = module_name(added);
        let users =
            self.workspace().containing(&name, false, self.stop).into_iter().filter(|it| self.preset.covers(it));
        users.map(|user| self.before.source(&user)).any(|old| match old.syntax.has_habit(Habit::Preprocessor) {
            true => names_file(&old.text, &file_name(added)),
            false => old.syntax.modules().into_iter().flatten().any(|it| it.split(['/', '.']).any(|part| part == name)),
        })
    }
}

/// One preset for each language, with the files and the settings of all its servers: a change crosses between those.
pub fn by_language<'p>(presets: impl Iterator<Item = &'p Preset>) -> Vec<Preset> {
    let family = |preset: &Preset| Grammar::of_preset(preset).map(Grammar::family);
    let mut joined: Vec<Preset> = Vec::new();
    for preset in presets.filter(|it| !it.languages.is_empty()) {
        let is_alike = |other: &&mut Preset| other.built_in && preset.built_in && family(other) == family(preset);
        let Some(other) = joined.iter_mut().find(is_alike) else {
            joined.push(preset.clone());
            continue;
        };
        other.languages.extend(preset.languages.clone());
        other.project_files.extend(preset.project_files.iter().cloned());
        other.inputs.extend(preset.inputs.iter().cloned());
        other.certain.extend(preset.certain.iter().cloned());
    }
    joined
}

/// The names of the files from which a server takes its settings.
pub fn settings_names(preset: &Preset) -> GlobSet {
    let names = preset
        .project_files
        .iter()
        .chain(&preset.inputs)
        .chain(&preset.libraries)
        .chain(preset.database.iter().map(|it| &it.file));
    GlobSet::new(names.filter_map(|name| Glob::new(name).ok())).unwrap_or_default()
}

/// Whether a text has the name as a whole file's, in quotes or angle brackets.
fn names_file(text: &str, name: &str) -> bool {
    text.match_indices(name)
        .any(|(at, _)| text[..at].ends_with(['"', '<', '/', '\\']) && text[at + name.len()..].starts_with(['"', '>']))
}

fn go_import_path(folder: &Path) -> Option<String> {
    let (top, text) = folder.ancestors().find_map(|it| Some((it, read_source(&it.join("go.mod")).ok()?)))?;
    let module = text.lines().find_map(|line| line.trim().strip_prefix("module"))?.split_whitespace().next()?;
    let way: Vec<_> = folder.strip_prefix(top).ok()?.iter().map(|name| name.to_string_lossy()).collect();
    Some(match way.first() {
        Some(first) if first == "vendor" => way[1..].join("/"),
        Some(_) => format!("{}/{}", module.trim_matches('"'), way.join("/")),
        None => module.trim_matches('"').to_owned(),
    })
}

/// The word by which an import names a file.
pub fn module_name(path: &Path) -> String {
    match file_name(path).split('.').next().unwrap_or_default() {
        "index" | "__init__" => file_name(path.parent().unwrap_or(path)),
        stem => stem.to_owned(),
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
