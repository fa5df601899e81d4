//! Bringing a server level with the disk, and knowing which files it may still have wrong.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use globset::{Glob, GlobSet};
use serde_json::{Value, json};

use super::lsp::Located;
use super::{Doubt, Progress, Server, ServerSession, configurer, inputs, lock};
use crate::config::Changes;
use crate::lang::{FilePosition, Source, files_of};
use crate::mux::{Command, Event, Key, Text, View};
use crate::note::Reply;
use crate::os::clock::Clock;
use crate::os::files::{Stamp, changed_since, is_recent};
use crate::project::Workspace;
use crate::search::{Change, Scope};
use crate::syntax::Grammar;
use crate::syntax::lexer::Syntax;
use crate::text::{read_source, uri};
use crate::wire::{Message, each};

const WATCHED: &str = "workspace/didChangeWatchedFiles";
/// Past this many changed files, a server reloads its projects. One that cannot opens that many for one question.
const MAX_OPENED: usize = 48;
const MAX_READ: usize = 1000;
/// How often a request is repeated because its answer pointed into changed files.
const MAX_ROUNDS: usize = 8;

type Changed = BTreeMap<PathBuf, Change>;

/// Whether a library is what the project's own build makes, which would restart its server all the time.
fn is_built(path: &Path) -> bool {
    path.iter().any(|name| ["target", "build", "bin", "obj"].iter().any(|output| name == *output))
}

/// Tells a server what has changed below its root, for clients that watch no files themselves.
pub async fn report_changes(server: &Arc<Server>) {
    let clock = Clock::start(Duration::from_secs(600));
    let roots = server.memory().told.keys().chain([&server.launch.root]).cloned().collect();
    _ = with_disk(server, roots, None, clock).await;
}

/// Lists the roots, tells the server what differs from last time, and gives open documents the disk's text.
/// Returns the listing and its generation.
#[tracing::instrument(level = "debug", name = "sync_with_disk", skip_all)]
pub(super) async fn with_disk(
    server: &Arc<Server>,
    roots: Vec<PathBuf>,
    scope: Option<&Scope>,
    clock: Clock,
) -> Reply<(Workspace, u64)> {
    let _turn =
        clock.within(server.syncing.lock()).await.ok_or_else(|| clock.ran_out("listing the project's files"))?;
    let (workspace, its) = (Workspace::survey(&server.engine, roots, scope, clock).await?, server.clone());
    let comparing = move |_: &_| {
        inputs::changed(&its);
        (compare(&its, &workspace), read_open(&its), workspace)
    };
    let (changes, open, workspace) = clock.blocking("comparing the project's files", comparing).await?;
    announce(server, changes, open);
    let memory = &mut *server.memory();
    memory.told.extend(workspace.roots.iter().map(|root| (root.0.root().to_owned(), root.clone())));
    Ok((workspace, memory.generation))
}

/// Gives open documents the disk's text, without listing any folder.
pub fn refresh_open(server: &Server) {
    announce(server, Changed::new(), read_open(server));
}

/// The texts that a view has in place of the disk's.
pub(super) fn unsaved_texts(server: &Server, view: View) -> HashMap<PathBuf, Text> {
    let mux = server.mux();
    let path = |key: &Key| uri::to_path(key).unwrap_or_else(|| key.to_string().into());
    mux.open_documents()
        .filter_map(|key| Some((mux.unsaved(key, view)?.clone(), path(key))))
        .map(|(text, path)| (path, text))
        .collect()
}

fn compare(server: &Server, workspace: &Workspace) -> Changed {
    let mut changes = Changed::new();
    for (tree, snapshot) in &workspace.roots {
        let (known, started) = {
            let memory = server.memory();
            (memory.told.get(tree.root()).map(|(_, known)| known.clone()), memory.process.started)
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
                changes.extend(snapshot.files().map(|(path, _)| path).chain(snapshot.ignored_files()).filter_map(news));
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
    let is_settings = |path: &Path| is_named(&project_files, path);
    let libraries = GlobSet::new(preset.libraries.iter().filter_map(|name| Glob::new(name).ok())).unwrap_or_default();
    if changes.iter().any(|(path, change)| *change != Change::Created && is_named(&libraries, path) && !is_built(path))
    {
        let process = &mut server.memory().process;
        process.needs_restart |= process.started.is_some();
    }
    // A unit can include a file of any type, and what it has included has been read.
    let is_included =
        |path: &Path| preset.changes == Changes::Index && (Grammar::of(path).is_some() || Source::is_kept(path));
    // Components and scripts import each other.
    let family = Grammar::of_preset(preset).filter(|it| it.is_markup() || preset.plugin.is_some()).map(Grammar::family);
    let is_imported = |path: &Path| family.is_some() && Grammar::of(path).map(Grammar::family) == family;
    changes.retain(|path, change| {
        preset.languages.is_empty()
            || preset.covers(path)
            || is_settings(path)
            || is_included(path)
            || is_imported(path)
            || watchers.want(path, change)
    });
    if changes.is_empty() {
        return;
    }
    {
        let memory = &mut *server.memory();
        memory.generation += 1;
        let process = &mut memory.process;
        for (path, change) in &changes {
            if *change != Change::Changed || is_settings(path) || (is_imported(path) && !preset.covers(path)) {
                (process.needs_reload, process.last_reshaping) = (true, memory.generation);
            }
            process.changed.insert(path.clone(), memory.generation);
        }
        process.last_change = memory.generation;
    }
    let event = |(path, change): (&PathBuf, &Change)| {
        let kind = match change {
            Change::Created => 1,
            Change::Changed => 2,
            Change::Deleted => 3,
        };
        json!({"uri": uri::from_path(path), "type": kind})
    };
    let hears_all = preset.built_in && !preset.watches_files;
    let events: Vec<Value> =
        changes.iter().filter(|(path, change)| hears_all || watchers.want(path, change)).map(event).collect();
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

impl ServerSession<'_> {
    /// Makes a server that heeds no notification read what has changed.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn catch_up(&self) -> Reply<()> {
        let preset = &self.server.launch.preset;
        if preset.changes != Changes::Open {
            return Ok(());
        }
        let _turn = self
            .clock
            .within(self.server.syncing.lock())
            .await
            .ok_or_else(|| self.clock.ran_out("reloading the project"))?;
        let (changed, needs_reload, generation): (Vec<_>, _, _) = {
            let memory = self.server.memory();
            let changed =
                memory.process.changed.keys().filter(|path| memory.process.has_changed(path) && preset.covers(path));
            (changed.cloned().collect(), memory.process.needs_reload, memory.generation)
        };
        if (needs_reload || changed.len() > MAX_OPENED) && self.quirks().reload(self).await? {
            let process = &mut self.server.memory().process;
            process.needs_reload = false;
            changed.into_iter().for_each(|path| process.seen.entry(path).or_default().generation = generation);
            return Ok(());
        }
        if changed.len() > MAX_READ {
            self.doubt(Doubt::ChangesUnread { server: preset.name.clone(), files: changed.len() - MAX_READ });
        }
        self.read_through(&changed.iter().take(MAX_READ).map(|path| self.workspace.source(path)).collect::<Vec<_>>())
            .await
    }

    /// A file that has changed since this question began, and that its answer may depend on.
    pub(super) async fn changed_meanwhile(&self) -> Reply<Option<PathBuf>> {
        let roots = self.workspace.roots.iter().map(|(tree, _)| tree.root().to_owned()).collect();
        let (now, _) = with_disk(&self.server, roots, None, self.clock).await?;
        let mut changed: Vec<PathBuf> = {
            let process = &self.server.memory().process;
            let newer = process.changed.iter().filter(|_| process.last_change > self.generation);
            newer.filter(|(_, generation)| **generation > self.generation).map(|(path, _)| path.clone()).collect()
        };
        // A build that writes ignored files all the time spoils only the questions that read them.
        let is_read = |path: &Path| self.workspace.read_already(path).is_some();
        changed.retain(|path| is_read(path) || self.workspace.has(path) || now.has(path));
        for ((_, new), (_, old)) in now.roots.iter().zip(&self.workspace.roots) {
            changed.extend(new.changes_since(old).into_iter().map(|(path, _)| path).filter(|path| is_read(path)));
        }
        let unsaved = unsaved_texts(&self.server, self.view);
        let differs =
            |path: &&PathBuf| unsaved.get(*path).is_some_and(|text| self.workspace.source(path).text != *text);
        changed.extend(unsaved.keys().filter(differs).cloned());
        changed
            .extend(lock(&self.held).values().filter(|(it, _)| self.is_superseded(it)).map(|(it, _)| it.path.clone()));
        Ok(changed.into_iter().min())
    }

    /// Those of `sources` of which the server may remember another text.
    pub(super) fn misremembered(&self, mut sources: Vec<Arc<Source>>) -> Vec<Arc<Source>> {
        let (mux, memory) = (self.server.mux(), self.server.memory());
        sources.retain(|source| {
            let Source { path, key, text, .. } = &**source;
            let seen = memory.process.seen.get(path);
            // No listing tells of a change to a file outside the roots.
            let is_unseen = seen.is_none_or(|seen| seen.text != text.hash());
            if is_unseen
                && source.exists
                && !self.workspace.has(path)
                && memory.process.started.is_some_and(|at| changed_since(path, at))
            {
                return true;
            }
            match self.server.launch.preset.changes {
                Changes::Notify => false,
                Changes::Open => memory.process.has_changed(path),
                Changes::Index => {
                    let is_other_version =
                        |version| !mux.holds(key, self.view) || seen.is_none_or(|seen| seen.version != Some(version));
                    memory.process.has_changed(path)
                        || seen.is_some_and(|seen| seen.text != text.hash())
                        || mux.version(key).is_some_and(is_other_version)
                        || mux.abandoned_documents().any(|abandoned| abandoned == key)
                }
            }
        });
        sources
    }

    /// A request's locations, after the server has read the files in which they might have moved.
    pub(super) async fn located_freshly(&self, method: &str, params: Value) -> Reply<Vec<(FilePosition, Located)>> {
        let (mut read, mut pins) = (Vec::<PathBuf>::new(), Vec::new());
        for _ in 0..MAX_ROUNDS {
            let found = self.located(method, params.clone()).await?;
            let unread =
                || found.iter().map(|(position, _)| position).filter(|it| !read.iter().any(|path| path == it.path()));
            let (stale, skewed) = (self.misremembered(files_of(unread())), self.skewed(unread()));
            if stale.is_empty() && skewed.is_empty() {
                return Ok(found);
            }
            self.read_through(&stale).await?;
            pins.extend(self.open_all(&skewed).await?);
            read.extend(stale.iter().chain(&skewed).map(|file| file.path.clone()));
        }
        Err(self.refusal(method, "its replies keep pointing into files that it has not read"))
    }

    /// The files in which the server counts like Sextant only while it holds Sextant's text.
    pub(super) fn skewed<'p>(&self, positions: impl Iterator<Item = &'p FilePosition>) -> Vec<Arc<Source>> {
        files_of(positions.filter(|it| it.is_skewed() && self.server.mux().version(&it.source.key).is_none()))
    }
}

impl Workspace {
    /// Takes a client's unsaved texts in place of the disk's.
    pub fn see_unsaved(&mut self, server: &Server, view: View) {
        self.unsaved.extend(unsaved_texts(server, view));
    }
}

impl<'a> ServerSession<'a> {
    /// A session with a running server that has been told of every change in `roots`. It will be about `file`.
    #[tracing::instrument(level = "debug", skip_all, fields(server = server.name()))]
    pub async fn connect(
        server: &Arc<Server>,
        view: View,
        (roots, scope): (Vec<PathBuf>, Option<&Scope>),
        file: &Path,
        (clock, progress): (Clock, Progress<'a>),
    ) -> Reply<Self> {
        if Syntax::learn(&server.launch.preset) {
            Source::forget_all();
        }
        let unconfigured =
            configurer::refresh(&*server.configurer, (&server.launch, &server.engine), (clock, progress)).await?;
        // Listed before the server starts, so that no change falls between the two.
        let (workspace, generation) = with_disk(server, roots, scope, clock).await?;
        let mut session = Self::of(server, view, workspace, progress);
        (session.generation, session.unconfigured) = (generation, unconfigured);
        session.follow_inputs_of(&session.workspace.source(file));
        session.quirks().prepare(&session).await?;
        session.until_running().await?;
        session.process.store(session.server.mux().starts(), Ordering::Relaxed);
        Ok(session)
    }
}
