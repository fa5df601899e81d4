//! What git does not hold: installed packages and generated files.
//!
//! Both sides of a check see today's, so an error that a new package causes would look old. So Sextant notes what was
//! installed when it first met a baseline, and which errors that had then.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::checker::{Build, Complaint, Files, Verdict, hash_of};
use crate::lang::{self, Language};
use crate::os::files::changed_at;
use crate::project::Workspace;
use crate::syntax::Grammar;
use crate::text::paths::name_of;

const MAX_KEPT: usize = 50;

#[derive(Serialize, Deserialize)]
pub struct FirstSight {
    time: SystemTime,
    builds: BTreeMap<u64, Seen>,
    #[serde(skip)]
    file: Option<PathBuf>,
    #[serde(skip)]
    is_altered: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    /// `None` where something may have been installed since the baseline already.
    packages: Option<u64>,
    /// The files whose errors of that time are known, and those errors.
    judged: BTreeSet<PathBuf>,
    errors: Vec<Complaint>,
}

impl FirstSight {
    pub fn of(cache: &Path, label: &str) -> Self {
        let file = (!label.is_empty()).then(|| cache.join("baselines").join(format!("{:016x}.json", hash_of(label))));
        let stored = file.as_ref().and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
        let new = || Self { time: SystemTime::now(), builds: BTreeMap::new(), file: None, is_altered: true };
        Self { file, ..stored.unwrap_or_else(new) }
    }

    /// The ignored files of code that have been written since.
    pub fn regenerated(&self, workspace: &Workspace) -> Vec<PathBuf> {
        workspace.ignored_files().filter(|path| Grammar::of(path).is_some() && self.is_later(path)).collect()
    }

    fn is_later(&self, path: &Path) -> bool {
        changed_at(path).is_some_and(|time| time > self.time)
    }

    pub fn meet(&mut self, builds: &[Arc<dyn Build>], before: &Files, now: &Files) {
        for build in builds {
            self.builds.entry(build.about().id()).or_insert_with(|| {
                self.is_altered = true;
                let is_as_then = changed_manifest(before, now, |path| build.is_code(path)).is_none();
                Seen { packages: is_as_then.then(|| build.packages(now)), ..Seen::default() }
            });
        }
    }

    pub fn has_other_packages(&self, build: &dyn Build, now: &Files) -> bool {
        // Where each side has a command of its own, comparing those has shown the difference.
        let is_compared = build.about().made_in.is_some() || build.about().is_altered;
        let seen = self.builds.get(&build.about().id()).filter(|_| !is_compared);
        seen.is_some_and(|seen| seen.packages != Some(build.packages(now)))
    }

    /// Whether anything that it read, and that is none of the project's files, may differ from what it was.
    pub fn has_moved_on(&self, build: &dyn Build, verdict: &Verdict, now: &Files) -> bool {
        let is_made = |path: &Path| build.about().made_in.as_ref().is_some_and(|folder| path.starts_with(folder));
        let is_newer = |path: &PathBuf| !now.has(path) && !is_made(path) && self.is_later(path);
        self.has_other_packages(build, now) || (self.file.is_some() && verdict.reads.iter().any(is_newer))
    }

    /// Notes that these files had these errors, and no others.
    pub fn note(&mut self, build: &dyn Build, judged: BTreeSet<PathBuf>, errors: Vec<Complaint>) {
        let Some(seen) = self.builds.get_mut(&build.about().id()).filter(|seen| !judged.is_subset(&seen.judged)) else {
            return;
        };
        seen.errors.extend(
            errors.into_iter().filter(|error| judged.contains(&error.path) && !seen.judged.contains(&error.path)),
        );
        seen.judged.extend(judged);
        self.is_altered = true;
    }

    /// The files whose errors of that time are known, and those errors.
    pub fn noted(&self, build: &dyn Build) -> (BTreeSet<PathBuf>, Vec<Complaint>) {
        self.builds.get(&build.about().id()).map(|seen| (seen.judged.clone(), seen.errors.clone())).unwrap_or_default()
    }

    pub fn save(&mut self) {
        let Some(file) = self.file.clone().filter(|_| std::mem::take(&mut self.is_altered)) else { return };
        let (folder, draft) = (file.with_file_name(""), file.with_extension(std::process::id().to_string()));
        _ = std::fs::create_dir_all(&folder);
        _ = serde_json::to_vec(self)
            .map(|bytes| std::fs::write(&draft, bytes).and_then(|()| std::fs::rename(&draft, file)));
        let mut all: Vec<PathBuf> =
            std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        all.sort_by_cached_key(|path| std::cmp::Reverse(changed_at(path)));
        all.iter().skip(MAX_KEPT).for_each(|old| _ = std::fs::remove_file(old));
    }
}

/// A changed file that asks for other packages, for code of which `is_code` holds.
pub fn changed_manifest(before: &Files, now: &Files, is_code: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let is_one = |path: &&PathBuf| {
        let reads_it = |language: &dyn Language| language.manifests().iter().any(|name| path.ends_with(name));
        lang::all().into_iter().any(reads_it) && now.all().iter().any(|code| reads_it(lang::of(code)) && is_code(code))
    };
    let mut manifests = before.replaced.keys().filter(is_one).filter(|path| before.exists(path));
    manifests.find(|path| requirements(path, before) != requirements(path, now)).cloned()
}

/// Of a lock file, all of it.
fn requirements(manifest: &Path, files: &Files) -> Vec<Value> {
    fn collect(value: &Value, found: &mut Vec<Value>) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            match key.to_lowercase().contains("dependenc")
                || key.starts_with("require")
                || key.ends_with("verrides") && !inner.is_array()
            {
                true => found.push(inner.clone()),
                false => collect(inner, found),
            }
        }
    }
    let (text, mut found) = (&files.source(manifest).text, Vec::new());
    let is_lock = name_of(manifest).contains("lock");
    match manifest.extension().filter(|_| !is_lock).and_then(|extension| extension.to_str()) {
        Some("json") => collect(&serde_json::from_str(text).unwrap_or_default(), &mut found),
        Some("toml") => collect(&toml::from_str(text).unwrap_or_default(), &mut found),
        _ => found.push(text.to_string().into()),
    }
    found
}
