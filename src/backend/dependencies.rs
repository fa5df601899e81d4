//! Whether what a server said of a file may be out of date, because something that the file imports has changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ServerSession;
use crate::lang::Source;
use crate::note::Reply;

/// With fewer files to ask about again, following imports would cost more than it saves.
const WORTH_FOLLOWING: usize = 100;

impl ServerSession<'_> {
    /// Whether anything that each file depends on has changed since its generation. Its own text is not compared.
    #[tracing::instrument(level = "debug", skip_all, fields(files = files.len()))]
    pub(super) async fn are_behind(&self, files: Vec<(Arc<Source>, u64)>) -> Reply<Vec<bool>> {
        let oldest = files.iter().map(|(_, generation)| *generation).min().unwrap_or(u64::MAX);
        let (last_change, last_reshaping, changed) = {
            let process = &self.server.memory().process;
            let newer = process.changed.iter().filter(|(_, generation)| **generation > oldest);
            let changed: HashMap<PathBuf, u64> = newer.map(|(path, generation)| (path.clone(), *generation)).collect();
            (process.last_change, process.last_reshaping, changed)
        };
        let includes = self.parses_alone();
        let mut doubtful: Vec<_> =
            files.iter().filter(|(_, generation)| *generation < last_change).map(|(file, _)| file.clone()).collect();
        if doubtful.is_empty() || (!includes && doubtful.len() < WORTH_FOLLOWING) {
            return Ok(files.iter().map(|(_, generation)| *generation < last_change).collect());
        }
        doubtful.dedup_by(|a, b| a.path == b.path);
        self.workspace
            .search(move |workspace, stop| {
                let reaches_all = |(path, _): &(&PathBuf, &u64)| {
                    !includes && crate::lang::of(path).declares_for_all(&Source::read(path)).may_be()
                };
                let floor = changed.iter().filter(reaches_all).map(|(_, generation)| *generation).max().unwrap_or(0);
                let floor = if includes { 0 } else { floor.max(last_reshaping) };
                let weight = |path: &Path| changed.get(path).copied().unwrap_or(0);
                let newest =
                    workspace.heaviest_dependency(&doubtful, changed.keys().cloned(), (&weight, last_change), stop);
                let newest: HashMap<&Path, u64> = doubtful.iter().map(|file| &*file.path).zip(newest).collect();
                let is_behind = |(file, generation): &(Arc<Source>, u64)| {
                    newest.get(&*file.path).is_some_and(|it| floor.max(*it) > *generation)
                };
                files.iter().map(is_behind).collect()
            })
            .await
    }
}
