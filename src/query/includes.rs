//! Which files a change to a header may have reached. Includes are matched by file name, which errs towards too many.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::inquiry::Inquiry;
use super::source::Source;
use super::{Outcome, Server};
use crate::text::read_source;

impl Inquiry<'_> {
    /// Those of `sources` that include, at any depth, a file that changed after the server read them.
    pub async fn behind_their_includes(&self, sources: &[Arc<Source>]) -> Outcome<Vec<Arc<Source>>> {
        let (doubtful, flags_changed, changed) = {
            let process = &self.server.memory().process;
            let with_age = sources.iter().map(|source| (source.clone(), process.seen_at(&source.path)));
            let doubtful: Vec<_> =
                with_age.filter(|(source, seen)| source.exists && *seen < process.headers_changed).collect();
            if doubtful.is_empty() {
                return Ok(Vec::new());
            }
            let mut changed: HashMap<String, u64> = HashMap::new();
            for (path, generation) in &process.changed {
                let latest = changed.entry(name_of(path)).or_default();
                *latest = (*latest).max(*generation);
            }
            (doubtful, process.flags_changed, changed)
        };
        let (server, project) = (Arc::clone(&self.server), self.project.clone());
        let trace = move |stop: &AtomicBool| {
            let mut by_name: HashMap<String, Vec<PathBuf>> = HashMap::new();
            for path in project.files().filter(|path| server.launch.preset.covers(path)) {
                by_name.entry(name_of(&path)).or_default().push(path);
            }
            let is_behind = |source: &Source, seen: u64| {
                let mut waiting = included(&server, &source.text).to_vec();
                let mut met: HashSet<String> = waiting.iter().cloned().collect();
                while let Some(name) = waiting.pop().filter(|_| !stop.load(Ordering::Relaxed)) {
                    if changed.get(&name).is_some_and(|changed| *changed > seen) {
                        return true;
                    }
                    for path in by_name.get(&name).into_iter().flatten() {
                        waiting.extend(
                            included_on_disk(&server, path).iter().filter(|name| met.insert(name.to_string())).cloned(),
                        );
                    }
                }
                false
            };
            let behind =
                doubtful.into_iter().filter(|(source, seen)| *seen < flags_changed || is_behind(source, *seen));
            behind.map(|(source, _)| source).collect()
        };
        self.clock.blocking("following includes", trace).await
    }
}

fn included_on_disk(server: &Server, path: &Path) -> Arc<[String]> {
    let known = server.memory().process.includes.get(path).cloned();
    known.unwrap_or_else(|| {
        let names = included(server, &read_source(path).unwrap_or_default());
        server.memory().process.includes.insert(path.to_owned(), names.clone());
        names
    })
}

fn included(server: &Server, text: &str) -> Arc<[String]> {
    let includes = server.launch.preset.syntax.include.iter().flat_map(|syntax| syntax.captures_iter(text));
    includes.map(|include| name_of(Path::new(&include[1]))).collect()
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
