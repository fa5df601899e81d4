//! Running a search over a scope's directories, and sharing the limit between them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::filter::{Filter, inside};
use super::folder::{Entry, Node};
use super::matcher::{Line, Pattern};
use super::scan::Limits;
use super::tree::Tree;
use super::walk::{Walk, Walked};
use super::warm::Warm;
use super::{Failure, Found, Kind, Match, Request, Scope, check, quoted_length};
use crate::config::IndexOptions;
use crate::text::uri::real_path;

/// Holds the watcher, the trees and their indexes. While nobody calls it, it does nothing.
pub struct Engine {
    warm: Arc<Warm>,
}

/// One search, ready to run on each directory.
struct Search<'a> {
    scope: &'a Scope,
    filter: Filter<'a>,
    /// Absent for a glob.
    pattern: Option<Pattern>,
    /// One more than the limit, to learn whether there is more.
    enough: usize,
    stop: &'a AtomicBool,
}

impl Engine {
    /// `scratch` is a folder of Sextant's own, for the markers that prove the watcher to be up to date.
    pub fn new(options: IndexOptions, scratch: PathBuf) -> Self {
        Self::with(options, Some(scratch), Limits::default())
    }

    /// An engine that never watches and never indexes, for a process that will not live long.
    pub fn cold() -> Self {
        Self::with(IndexOptions { enabled: false, ..IndexOptions::default() }, None, Limits::default())
    }

    pub(super) fn with(options: IndexOptions, scratch: Option<PathBuf>, limits: Limits) -> Self {
        Self { warm: Warm::new(options, scratch, limits) }
    }

    /// The tree at `root`, shared with everyone else who holds it. From now on it gives the project's view: see
    /// [`super::Snapshot`].
    pub fn tree(&self, root: &Path) -> Arc<Tree> {
        let tree = self.warm.tree(&real_path(root));
        tree.serve_queries();
        tree
    }

    /// Adds a function to call when a watched tree gets its first event since its last snapshot.
    /// It runs on the watcher's thread, so it must only pass the news on: a snapshot would wait for that thread.
    pub fn on_change(&self, callback: Box<dyn Fn() + Send + Sync>) {
        self.warm.watcher.on_change(callback);
    }

    /// Returns when every index that searches have asked for is built.
    #[cfg(test)]
    pub fn wait_until_indexed(&self) {
        self.warm.wait_until_idle();
    }

    /// Results come in the order of the directories, then of paths, then of lines.
    pub fn search(&self, scope: &Scope, request: &Request, stop: &AtomicBool) -> Result<Found, String> {
        let pattern = match request.kind {
            Kind::Grep => Some(Pattern::new(&request.pattern, request.literal, !request.case_sensitive)?),
            Kind::Glob => None,
        };
        let filter = Filter::new(request, scope.compiled_excludes())?;
        let search = Search { scope, filter, pattern, enough: request.limit.saturating_add(1), stop };
        let mut cold = Vec::new();
        let walks: Vec<_> = scope.directories.iter().map(|root| self.search_one(&search, root, &mut cold)).collect();
        check(stop)?;
        // Only now, so that indexing one directory does not slow the search of the next.
        for (root, seen, ended_early) in cold {
            self.warm.searched_cold(root, seen, ended_early);
        }
        Ok(collect(request, scope, walks))
    }

    fn search_one<'r>(&self, search: &Search, root: &'r Path, cold: &mut Vec<(&'r Path, usize, bool)>) -> Walked<Line> {
        let warm = self.warm.kept(root).and_then(|tree| match tree.snapshot(search.stop) {
            Ok(snapshot) => Some((tree, snapshot)),
            Err(_) if check(search.stop).is_err() => None,
            Err(_) => {
                self.warm.forget(root);
                None
            }
        });
        let index = warm.as_ref().and_then(|(tree, _)| tree.index()).zip(search.pattern.as_ref());
        let ruled_out = index.map(|(index, pattern)| index.rules_out(&pattern.need, false)).unwrap_or_default();
        let name_parts = &search.filter.name_parts;
        let leads = warm.as_ref().map(|(_, it)| it.catalog().leading_to(name_parts, |it| !ruled_out.contains(it)));
        let skipped = inside(root, search.scope.directories.iter().chain(&search.scope.searched));
        let walk = Walk {
            root,
            listing: warm.as_ref().map(|(_, snapshot)| snapshot.folder.clone()),
            may_admit: &|entry: &Entry| match &entry.node {
                Node::File(file) => !ruled_out.contains(file.revision) && search.filter.may_admit(entry),
                Node::Folder(_) => {
                    entry.project_folder().zip(leads.as_ref()).is_none_or(|(it, leads)| leads.contains(it))
                }
            },
            admits: &|path, entry, rules| {
                search.filter.admits(root, path, entry, rules)
                    && !skipped.contains(&path)
                    && (entry.is_folder() || !search.scope.hides(path))
            },
            enough: search.enough,
            stop: search.stop,
        };
        let walked = walk.run(|| {
            let mut reader = search.pattern.as_ref().map(|pattern| pattern.text_reader(search.stop));
            move |path: &Path| match &mut reader {
                Some(reader) => reader.lines(path, search.enough),
                None => Ok(vec![Line::default()]),
            }
        });
        match &warm {
            Some((tree, snapshot)) => self.warm.searched(tree, snapshot),
            None => cold.push((root, walked.seen, count(&walked) >= search.enough)),
        }
        walked
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.warm.closing.store(true, Ordering::Relaxed);
    }
}

fn count(walked: &Walked<Line>) -> usize {
    walked.results.iter().map(|(_, lines)| lines.len()).sum()
}

fn collect(request: &Request, scope: &Scope, walks: Vec<Walked<Line>>) -> Found {
    let shown = |path: &Path| path.display().to_string();
    let counts: Vec<_> = walks.iter().map(count).collect();
    let mut found = Found::nothing(request.kind);
    let mut shares = fair_shares(&counts, request.limit);
    if let Some(room) = scope.max_answer {
        let fitting = fit(&walks, &shares, room);
        found.is_cut_by_size = fitting != shares;
        shares = fitting;
    }
    for ((directory, walked), share) in scope.directories.iter().zip(walks).zip(shares) {
        if count(&walked) > share {
            found.more.push(shown(directory));
        }
        let failures = walked.failures.iter();
        found.failures.extend(failures.map(|(path, error)| Failure { path: shown(path), reason: error.to_string() }));
        let results = walked.results.iter().flat_map(|(path, lines)| lines.iter().map(move |line| (path, line)));
        let not_utf8 = results.take(share).filter(|(_, line)| line.file_is_not_utf8);
        found.not_utf8.extend(not_utf8.map(|(path, _)| shown(path)));
        found.not_utf8.dedup();
        let results = walked.results.into_iter().flat_map(|(path, lines)| {
            lines.into_iter().map(move |line| Match { path: shown(&path), line: line.number, text: line.text })
        });
        match request.kind {
            Kind::Grep => found.matches.extend(results.take(share)),
            Kind::Glob => found.files.extend(results.take(share).map(|result| result.path)),
        }
    }
    found
}

/// How many of each directory's share fit, when the directories share `room` evenly too.
fn fit(walks: &[Walked<Line>], shares: &[usize], room: usize) -> Vec<usize> {
    /// What stands around a line or a path in the text.
    const FRAME: usize = 20;
    let sizes = |(walked, share): (&Walked<Line>, &usize)| -> Vec<usize> {
        let sizes = walked.results.iter().flat_map(|(path, lines)| {
            let heading = std::iter::once(quoted_length(&path.to_string_lossy())).chain(std::iter::repeat(0));
            lines.iter().zip(heading).map(|(line, heading)| heading + FRAME + quoted_length(&line.text))
        });
        sizes.take(*share).collect()
    };
    let sizes: Vec<_> = walks.iter().zip(shares).map(sizes).collect();
    let rooms = fair_shares(&sizes.iter().map(|sizes| sizes.iter().sum()).collect::<Vec<_>>(), room);
    let fitting = |(sizes, room): (&Vec<usize>, usize)| {
        sizes.iter().scan(room, |room, size| room.checked_sub(*size).map(|left| *room = left)).count()
    };
    sizes.iter().zip(rooms).map(fitting).collect()
}

/// Deals `limit` out one at a time, in turn, to those who still want more.
fn fair_shares(wanted: &[usize], mut limit: usize) -> Vec<usize> {
    let mut shares = vec![0; wanted.len()];
    let mut turns: std::collections::VecDeque<_> = (0..wanted.len()).collect();
    while let Some(index) = turns.pop_front().filter(|_| limit > 0) {
        if shares[index] < wanted[index] {
            shares[index] += 1;
            limit -= 1;
            turns.push_back(index);
        }
    }
    shares
}
