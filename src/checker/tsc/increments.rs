//! When TypeScript's increments cannot be trusted.
//!
//! It checks a file's users again only if the text of its declarations changes. When an import in that text comes to
//! mean another file, or none, their errors stay as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use super::is_read;
use crate::checker::{Build, Failure, Files, Job, hash_of};

/// With more files that came or went, none is looked for.
const MAX_COMPARED: usize = 50;

/// What decided the meaning of imports at the last run in a mirror.
#[derive(Default, Serialize, Deserialize)]
struct Layout {
    generation: u64,
    manifests: u64,
    /// By the build.
    packages: BTreeMap<u64, u64>,
    files: BTreeSet<PathBuf>,
}

/// A number that changes whenever increments must be dropped. Those on disk are deleted then.
pub(super) fn generation(build: &dyn Build, job: &Job) -> Result<u64, Failure> {
    let (Some(mirror), files) = (&job.mirror, &job.files) else { return Ok(0) };
    let record = mirror.store.join("layout.json");
    let stored = std::fs::read(&record).unwrap_or_default();
    let mut layout: Layout = serde_json::from_slice(&stored).unwrap_or_default();
    let generated = files.workspace.ignored_files().filter(|path| build.is_code(path));
    let now: BTreeSet<PathBuf> = files.all().iter().cloned().chain(generated).filter(|path| is_read(path)).collect();
    let manifests = now.iter().filter(|path| build.steers_imports(path)).map(|path| files.hash(path));
    let manifests = hash_of((manifests.collect::<Vec<_>>(), files.links()));
    let packages = build.packages(files);
    let has_other_packages = layout.packages.insert(build.about().id(), packages).is_some_and(|old| old != packages);
    let moved: Vec<&PathBuf> = layout.files.symmetric_difference(&now).collect();
    if has_other_packages
        || manifests != layout.manifests
        || moved.len() > MAX_COMPARED
        || moved.iter().any(|path| may_be_imported(path, files))
    {
        layout.generation += 1;
        layout.packages = [(build.about().id(), packages)].into();
        let all = ignore::WalkBuilder::new(&mirror.store).standard_filters(false).build().flatten();
        for entry in all.filter(|entry| entry.file_name().to_string_lossy().ends_with("tsbuildinfo")) {
            std::fs::remove_file(entry.path())?;
        }
    }
    let layout = Layout { manifests, files: now, ..layout };
    let bytes = serde_json::to_vec(&layout).unwrap_or_default();
    if bytes != stored {
        std::fs::write(record, bytes)?;
    }
    Ok(layout.generation)
}

fn may_be_imported(path: &Path, files: &Files) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    let names_it = |other: &PathBuf| {
        let text = &files.source(other).text;
        let is_a_path =
            |at: usize| text[..at].ends_with(['/', '"', '\'']) && text[at + stem.len()..].starts_with(['.', '"', '\'']);
        is_read(other) && text.match_indices(stem).any(|(at, _)| is_a_path(at))
    };
    let others = || files.workspace.containing(stem, false, &AtomicBool::new(false));
    ["index", ""].contains(&stem) || others().iter().chain(files.replaced.keys()).any(names_it)
}
