//! Verdicts, kept by the content of what they were made from: in memory, and in the cache folder for the next process.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::{About, Build, Files, Verdict, hash_of};
use crate::config::is_significant_to_checkers;
use crate::os::threads::lock;

/// For each build: a few baselines, the present, and the state before that.
const MAX_RECORDS: usize = 6;
/// Past this many paths in all the records in memory, those are read from the disk again.
const MAX_HELD_PATHS: usize = 1_000_000;

#[derive(Default)]
pub struct Memo(Mutex<Held>);

#[derive(Default)]
struct Held {
    /// The last one used comes first.
    records: HashMap<u64, Vec<Arc<Record>>>,
    paths: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    key: u64,
    pub verdict: Arc<Verdict>,
    pub depth: Depth,
}

/// How much of a build a record knows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Depth {
    /// Only what it reads.
    Listed,
    /// The errors of these files.
    Judged(BTreeSet<PathBuf>),
}

/// What a verdict depends on, besides the files that it lists.
#[derive(Clone, Copy)]
pub struct Frame {
    pub setup: u64,
    pub shape: u64,
}

impl Frame {
    pub fn of(build: &dyn Build, files: &Files) -> Self {
        let About { program, env, finds_by_name, .. } = build.about();
        let variables: Vec<_> =
            env.iter().filter(|(name, _)| *name != "PATH" && is_significant_to_checkers(name)).collect();
        let all = if *finds_by_name { &[][..] } else { files.all() };
        let settings = all.iter().filter(|path| build.is_settings(path, files)).map(|path| (path, files.hash(path)));
        let told = (build.packages(files), build.command(files));
        let setup = hash_of((program, files.hash(program), variables, told, settings.collect::<Vec<_>>()));
        let names: Vec<&PathBuf> = all.iter().filter(|path| build.may_read(path)).collect();
        let steering: Vec<u64> =
            names.iter().filter(|path| build.steers_imports(path)).map(|path| files.hash(path)).collect();
        let generated = files.workspace.ignored_files().filter(|path| build.is_code(path));
        let generated = if *finds_by_name { BTreeSet::new() } else { generated.collect() };
        Self { setup, shape: hash_of((setup, names, generated, steering, files.links())) }
    }

    fn key(self, about: &About, reads: &BTreeSet<PathBuf>, files: &Files) -> u64 {
        let namesakes =
            |path: &PathBuf| path.file_name().filter(|_| about.finds_by_name).map(|name| files.hash_of_namesakes(name));
        hash_of((self.shape, reads.iter().map(|path| (files.hash(path), namesakes(path))).collect::<Vec<_>>()))
    }
}

impl Depth {
    fn covers(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (_, Self::Listed) => true,
            (Self::Judged(own), Self::Judged(wanted)) => wanted.is_subset(own),
            (Self::Listed, _) => false,
        }
    }
}

impl Memo {
    pub fn recall(&self, about: &About, frame: Frame, files: &Files, depth: &Depth) -> Option<Arc<Record>> {
        let holds = |record: &Arc<Record>| {
            record.depth.covers(depth) && record.key == frame.key(about, &record.verdict.reads, files)
        };
        let found = self.records(about).into_iter().find(holds)?;
        if let Some(records) = lock(&self.0).records.get_mut(&about.id()) {
            records.sort_by_key(|record| !Arc::ptr_eq(record, &found));
        }
        Some(found)
    }

    /// The last one used, whatever state it was for.
    pub fn last(&self, about: &About) -> Option<Arc<Verdict>> {
        self.records(about).first().map(|record| record.verdict.clone())
    }

    pub fn keep(&self, about: &About, frame: Frame, files: &Files, verdict: Arc<Verdict>, depth: Depth) {
        let key = frame.key(about, &verdict.reads, files);
        let mut records = self.records(about);
        records.retain(|other| other.key != key || !depth.covers(&other.depth));
        records.insert(0, Arc::new(Record { key, verdict, depth }));
        records.truncate(MAX_RECORDS);
        let file = file_of(about);
        let draft = file.with_extension(std::process::id().to_string());
        _ = file.parent().map(std::fs::create_dir_all);
        _ = serde_json::to_vec(&records)
            .map(|bytes| std::fs::write(&draft, bytes).and_then(|()| std::fs::rename(&draft, file)));
        self.hold(about, records);
    }

    fn records(&self, about: &About) -> Vec<Arc<Record>> {
        if let Some(records) = lock(&self.0).records.get(&about.id()) {
            return records.clone();
        }
        let stored = std::fs::read(file_of(about)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let records: Vec<Arc<Record>> = stored.unwrap_or_default();
        self.hold(about, records.clone());
        records
    }

    fn hold(&self, about: &About, records: Vec<Arc<Record>>) {
        let size = |records: &[Arc<Record>]| records.iter().map(|record| record.verdict.reads.len()).sum::<usize>();
        let held = &mut *lock(&self.0);
        if held.paths > MAX_HELD_PATHS {
            *held = Held::default();
        }
        held.paths += size(&records);
        held.paths -= held.records.insert(about.id(), records).map_or(0, |old| size(&old));
    }
}

/// Another release may read a checker otherwise, so it has files of its own.
fn file_of(about: &About) -> PathBuf {
    about.cache.join(concat!("verdicts-", env!("CARGO_PKG_VERSION"))).join(format!("{:016x}.json", about.id()))
}
