//! Bringing a server level with the disk, and knowing which files it may still have wrong.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use globset::{Glob, GlobSet};
use serde_json::{Value, json};

use super::clock::Clock;
use super::hits::Project;
use super::inquiry::Inquiry;
use super::source::Source;
use super::{Note, Outcome, Server};
use crate::config::Changes;
use crate::mux::{Command, Event, Key, Text, View};
use crate::os::files::{Stamp, changed_since, is_recent};
use crate::search::{Change, database_sources};
use crate::text::{read_source, uri};
use crate::wire::{Message, each};

const WATCHED: &str = "workspace/didChangeWatchedFiles";
/// Past this many changed files, a server reloads its projects. One that cannot opens that many for one question.
const MAX_OPENED: usize = 48;
const MAX_READ: usize = 1000;

type Changed = BTreeMap<PathBuf, Change>;

/// Tells a server what has changed below its root, for clients that watch no files themselves.
pub async fn report_changes(server: &Arc<Server>) {
    let clock = Clock::start(Duration::from_secs(600));
    let roots = server.memory().levels.keys().chain([&server.launch.root]).cloned().collect();
    _ = level(server, roots, None, clock).await;
}

/// Lists the roots, tells the server what differs from last time, and gives open documents the disk's text.
async fn level(
    server: &Arc<Server>,
    roots: Vec<PathBuf>,
    scope: Option<&crate::search::Scope>,
    clock: Clock,
) -> Outcome<Arc<Project>> {
    let _turn =
        clock.within(server.levelling.lock()).await.ok_or_else(|| clock.ran_out("listing the project's files"))?;
    let project = Project::survey(&server.engine, roots, scope, clock).await?;
    let (its, listed) = (server.clone(), project.clone());
    let changes = clock.blocking("comparing the project's files", move |_| compare(&its, &listed)).await?;
    server.memory().levels.extend(project.roots.iter().map(|level| (level.0.root().to_owned(), level.clone())));
    announce(server, changes, read_open(server));
    Ok(project)
}

/// Gives open documents the disk's text, without listing any folder.
pub fn refresh_open(server: &Server) {
    announce(server, Changed::new(), read_open(server));
}

fn compare(server: &Server, project: &Project) -> Changed {
    let mut changes = Changed::new();
    for (tree, snapshot) in &project.roots {
        let (known, started) = {
            let memory = server.memory();
            (memory.levels.get(tree.root()).map(|(_, known)| known.clone()), memory.process.started)
        };
        match (known, started) {
            (Some(known), _) => changes.extend(snapshot.changes_since(&known)),
            // An editor started the server, and nobody has looked since. To call a file new covers both cases.
            (None, Some(started)) => {
                let (preset, project_files, watchers) =
                    (&server.launch.preset, project_files(server), Watchers::of(server));
                let news = |path: PathBuf| {
                    let is_its = preset.covers(&path) || is_named(&project_files, &path);
                    let is_wanted = |change: &Change| (is_its && preset.built_in) || watchers.want(&path, change);
                    let wanted = [Change::Created, Change::Changed].into_iter().find(is_wanted);
                    let change = wanted.or(is_its.then_some(Change::Created))?;
                    changed_since(&path, started).then_some((path, change))
                };
                changes.extend(snapshot.files().map(|(path, _)| path).filter_map(news));
            }
            (None, None) => {}
        }
    }
    changes
}

/// Open documents are read whatever the listing says, since ignored files are not in it.
fn read_open(server: &Server) -> Vec<(Key, PathBuf, Option<Text>)> {
    let keys: Vec<Key> = server.mux().open_documents().cloned().collect();
    let read = |key: Key| {
        let (path, now) = (uri::to_path(&key)?, SystemTime::now());
        let stamp =
            path.metadata().ok().filter(|metadata| !is_recent(metadata, now)).map(|metadata| Stamp::of(&metadata));
        let is_held = server.mux().text(&key, View::Query(None)).is_some();
        if server.memory().stamps.insert(key.clone(), stamp) == Some(stamp) && stamp.is_some() && is_held {
            return None;
        }
        let text = read_source(&path).ok().map(|text| Text::new(&text));
        Some((key, path, text))
    };
    keys.into_iter().filter_map(read).collect()
}

fn announce(server: &Server, mut changes: Changed, open: Vec<(Key, PathBuf, Option<Text>)>) {
    for (key, path, text) in open {
        if server.mux().text(&key, View::Query(None)) != text.as_ref() {
            changes.entry(path).or_insert(if text.is_some() { Change::Changed } else { Change::Deleted });
            server.feed(Event::Disk(key, text));
        }
    }
    if changes.is_empty() {
        return;
    }
    let (preset, project_files, watchers) = (&server.launch.preset, project_files(server), Watchers::of(server));
    let is_database = |path: &Path| preset.database.as_ref().is_some_and(|database| path.ends_with(&database.file));
    let sets_flags = |path: &Path| is_named(&project_files, path) || is_database(path);
    changes.retain(|path, change| {
        preset.languages.is_empty() || preset.covers(path) || sets_flags(path) || watchers.want(path, change)
    });
    if changes.is_empty() {
        return;
    }
    {
        let memory = &mut *server.memory();
        memory.generation += 1;
        let process = &mut memory.process;
        for (path, change) in &changes {
            process.needs_reload |= *change != Change::Changed || sets_flags(path);
            if is_named(&project_files, path) {
                (process.flags_changed, process.headers_changed) = (memory.generation, memory.generation);
            } else if !is_database(path) && preset.database.as_ref().is_some_and(|database| !database.is_unit(path)) {
                process.headers_changed = memory.generation;
            }
            process.includes.remove(path);
            process.changed.insert(path.clone(), memory.generation);
        }
    }
    let event = |(path, change): (&PathBuf, &Change)| {
        let kind = match change {
            Change::Created => 1,
            Change::Changed => 2,
            Change::Deleted => 3,
        };
        json!({"uri": uri::from_path(path), "type": kind})
    };
    let events: Vec<Value> =
        changes.iter().filter(|(path, change)| preset.built_in || watchers.want(path, change)).map(event).collect();
    if !events.is_empty() {
        server.command(Command::Tell(Message::notification(WATCHED, json!({"changes": events}))));
    }
}

fn project_files(server: &Server) -> GlobSet {
    GlobSet::new(server.launch.preset.project_files.iter().filter_map(|name| Glob::new(name).ok())).unwrap_or_default()
}

fn is_named(names: &GlobSet, path: &Path) -> bool {
    path.file_name().is_some_and(|name| names.is_match(name))
}

/// The files that the server asked to be told of, with the bits of the kinds of change that it wants for each glob.
struct Watchers(GlobSet, Vec<u64>);

impl Watchers {
    fn of(server: &Server) -> Self {
        let read = |watcher: &Value| {
            let pattern = watcher["globPattern"].as_str().or(watcher["globPattern"]["pattern"].as_str())?;
            let glob = Glob::new(&format!("**/{}", pattern.trim_start_matches('/'))).ok()?;
            Some((glob, watcher["kind"].as_u64().unwrap_or(u64::MAX)))
        };
        let (globs, kinds): (Vec<_>, _) =
            server.mux().registered(WATCHED).flat_map(|options| each(&options["watchers"])).filter_map(read).unzip();
        Self(GlobSet::new(globs).unwrap_or_default(), kinds)
    }

    fn want(&self, path: &Path, change: &Change) -> bool {
        let kind = match change {
            Change::Created => 1,
            Change::Changed => 2,
            Change::Deleted => 4,
        };
        self.0.matches(path).into_iter().any(|glob| self.1[glob] & kind != 0)
    }
}

impl Server {
    /// What an open document holds on disk, when the machine asked.
    pub fn disk_read(&self, key: Key, text: Option<Text>) {
        let is_known = self.mux().text(&key, View::Query(None)).is_some();
        match uri::to_path(&key).filter(|_| is_known) {
            Some(path) => announce(self, Changed::new(), vec![(key, path, text)]),
            None => self.feed(Event::Disk(key, text)),
        }
    }
}

impl Inquiry<'_> {
    pub async fn level(&mut self, roots: Vec<PathBuf>, scope: Option<&crate::search::Scope>) -> Outcome<()> {
        self.project = level(&self.server, roots, scope, self.clock).await?;
        self.generation = self.server.memory().generation;
        Ok(())
    }

    /// Makes a server that heeds no notification read what has changed.
    pub async fn catch_up(&self) -> Outcome<()> {
        if self.preset().changes != Changes::Open {
            return Ok(());
        }
        let _turn = self
            .clock
            .within(self.server.levelling.lock())
            .await
            .ok_or_else(|| self.clock.ran_out("reloading the project"))?;
        let (changed, needs_reload): (Vec<_>, _) = {
            let process = &self.server.memory().process;
            let changed = process.changed.keys().filter(|path| process.has_changed(path) && self.preset().covers(path));
            (changed.cloned().collect(), process.needs_reload)
        };
        match &self.preset().reload {
            Some(reload) if needs_reload || changed.len() > MAX_OPENED => {
                (self.progress)("Reloading the project".to_owned());
                self.ask(&reload.method, reload.params.clone()).await?;
                let process = &mut self.server.memory().process;
                process.needs_reload = false;
                changed.into_iter().for_each(|path| process.seen.entry(path).or_default().generation = self.generation);
                Ok(())
            }
            _ => {
                if changed.len() > MAX_READ {
                    self.note(Note::changes_unread(self.server.name(), changed.len() - MAX_READ));
                }
                self.read_through(&changed.iter().take(MAX_READ).map(|path| self.source(path)).collect::<Vec<_>>())
                    .await
            }
        }
    }

    /// Those of `sources` of which the server may remember another text.
    pub fn changed(&self, mut sources: Vec<Arc<Source>>) -> Vec<Arc<Source>> {
        let (mux, memory) = (self.server.mux(), self.server.memory());
        sources.retain(|source| {
            let Source { path, key, text, .. } = &**source;
            let seen = memory.process.seen.get(path);
            // No listing tells of a change to an ignored file, such as a generated one.
            let is_unseen = seen.is_none_or(|seen| seen.text != text.hash());
            if is_unseen
                && source.exists
                && !self.project.has(path)
                && memory.process.started.is_some_and(|at| changed_since(path, at))
            {
                return true;
            }
            match self.preset().changes {
                Changes::Notify => false,
                Changes::Open => memory.process.has_changed(path),
                Changes::Index => {
                    let is_other_version =
                        |version| !mux.holds(key, self.view) || seen.is_none_or(|seen| seen.version != Some(version));
                    memory.process.has_changed(path)
                        || seen.map_or_else(|| source.is_gone(), |seen| seen.text != text.hash())
                        || mux.version(key).is_some_and(is_other_version)
                        || (source.exists && mux.abandoned_documents().any(|abandoned| abandoned == key))
                }
            }
        });
        sources
    }

    /// Like [`Self::changed`], with those whose includes have changed.
    pub async fn stale(&self, sources: Vec<Arc<Source>>) -> Outcome<Vec<Arc<Source>>> {
        let mut stale = if self.has_index() { self.behind_their_includes(&sources).await? } else { Vec::new() };
        stale.extend(self.changed(sources));
        stale.sort_by(|a, b| a.path.cmp(&b.path));
        stale.dedup_by(|a, b| a.path == b.path);
        Ok(stale)
    }

    /// The compilation database that the server uses for a file.
    pub fn database_for(&self, path: &Path) -> Option<PathBuf> {
        self.server.launch.database.clone().or_else(|| self.preset().database.as_ref()?.find(path.parent()?))
    }

    /// Those of `sources` that the server has never read: no database lists them, and they were not opened.
    pub async fn unlisted(&self, mut sources: Vec<Arc<Source>>) -> Outcome<Vec<Arc<Source>>> {
        let Some(kind) = &self.preset().database else { return Ok(Vec::new()) };
        sources.retain(|source| !self.server.memory().process.seen.contains_key(&source.path));
        let is_indexing = self.server.mux().signal().is_some() || !self.server.memory().process.sends_no_signal;
        let mut by_database: BTreeMap<Option<PathBuf>, Vec<Arc<Source>>> = BTreeMap::new();
        for source in sources {
            // A server that never finished an index, as with `--background-index=false`, has read nothing.
            let database = self.database_for(&source.path).filter(|_| is_indexing);
            // A header is read with the units that include it.
            if database.is_none() || kind.is_unit(&source.path) {
                by_database.entry(database).or_default().push(source);
            }
        }
        if by_database.is_empty() {
            return Ok(Vec::new());
        }
        let sift = move |_: &_| {
            let unlisted = by_database.into_iter().flat_map(|(database, sources)| {
                let listed = database.and_then(|file| database_sources(&file).ok()).unwrap_or_default();
                sources.into_iter().filter(move |source| !listed.contains(&source.path))
            });
            unlisted.collect()
        };
        self.clock.blocking("reading the compilation database", sift).await
    }
}
