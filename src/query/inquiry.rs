//! One question's dealings with one server: its texts, its open files and its requests.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use super::clock::Clock;
use super::hits::Project;
use super::memory::Seen;
use super::source::{Source, Spot, location};
use super::{Lease, Note, Outcome, Progress, Server, lock};
use crate::config::{Changes, Preset};
use crate::mux::{Checked, Command, Key, State, Text, View};
use crate::text::{read_source, uri};
use crate::wire::{code, each};

/// How many files stay open between questions, and how many a check opens at once.
/// A server that parses each file with its includes pays far more for one.
const KEPT_OPEN: (usize, usize) = (24, 8);
const BATCH: (usize, usize) = (24, 4);
/// The pause before a request is repeated that the server could not answer yet.
const REPEAT_AFTER: Duration = Duration::from_millis(50);

pub struct Inquiry<'a> {
    pub server: Lease,
    pub view: View,
    pub clock: Clock,
    pub progress: Progress<'a>,
    pub project: Arc<Project>,
    /// The generation of the disk that this question sees.
    pub generation: u64,
    sources: Mutex<HashMap<PathBuf, Arc<Source>>>,
    spellings: Mutex<HashMap<String, Arc<Source>>>,
    notes: Mutex<Vec<Note>>,
}

/// Keeps a file open on the server. After that it stays open until others need its place.
pub struct Pin(Arc<Server>, Key);

impl<'a> Inquiry<'a> {
    pub fn new(server: &Arc<Server>, view: View, clock: Clock, progress: Progress<'a>) -> Self {
        let generation = server.memory().generation;
        let (project, sources, spellings, notes) = Default::default();
        Self { server: server.lease(), view, clock, progress, project, generation, sources, spellings, notes }
    }

    pub fn preset(&self) -> &Preset {
        &self.server.launch.preset
    }

    pub fn has_index(&self) -> bool {
        self.preset().changes == Changes::Index
    }

    pub fn batch_size(&self) -> usize {
        if self.has_index() { BATCH.1 } else { BATCH.0 }
    }

    pub fn supports(&self, method: &str) -> bool {
        self.server.mux().supports(method)
    }

    pub fn note(&self, note: Note) {
        lock(&self.notes).push(note);
    }

    pub fn take_notes(&self) -> Vec<Note> {
        std::mem::take(&mut lock(&self.notes))
    }

    /// The asker's text of a real path. It is read once, so that one answer has one text of each file.
    pub fn source(&self, path: &Path) -> Arc<Source> {
        let known = lock(&self.sources).get(path).cloned();
        known.unwrap_or_else(|| self.adopt(read(&self.server, self.view, path)))
    }

    /// The source that this question already has of the same file, else this one.
    pub fn adopt(&self, source: Arc<Source>) -> Arc<Source> {
        lock(&self.sources).entry(source.path.clone()).or_insert(source).clone()
    }

    /// Whether the server would answer about another text of the file than this one.
    pub fn is_superseded(&self, source: &Source) -> bool {
        self.server.mux().text(&source.key, self.view).is_some_and(|text| source.exists && *text != source.text)
    }

    /// A file that this question has read and that has changed since, so that its places cannot be trusted.
    pub fn overtaken(&self) -> Option<PathBuf> {
        let has_changed =
            |path: &Path| self.server.memory().process.changed.get(path).is_some_and(|at| *at > self.generation);
        let differs = |source: &Source| {
            has_changed(&source.path) && read(&self.server, self.view, &source.path).text != source.text
        };
        lock(&self.sources)
            .values()
            .find(|source| self.is_superseded(source) || differs(source))
            .map(|it| it.path.clone())
    }

    pub fn source_of(&self, spelling: &str) -> Arc<Source> {
        let known = lock(&self.spellings).get(spelling).cloned();
        known.unwrap_or_else(|| {
            let source =
                self.source(&uri::to_path(spelling).map_or_else(|| spelling.into(), |path| uri::real_path(&path)));
            lock(&self.spellings).insert(spelling.to_owned(), source.clone());
            source
        })
    }

    pub fn spot(&self, value: &Value) -> Option<Spot> {
        location(value).map(|(uri, position)| self.source_of(uri).name_at(position))
    }

    pub fn spots(&self, result: &Value) -> Vec<Spot> {
        each(result).iter().filter_map(|value| self.spot(value)).collect()
    }

    pub async fn ask(&self, method: &str, params: Value) -> Outcome<Value> {
        let asking = async {
            loop {
                let error = match self.server.ask(self.view, method, params.clone()).await {
                    Ok(result) => return Ok(result),
                    Err(error) => error,
                };
                if let State::Failed(why) = self.server.mux().state() {
                    return Err(Note::unavailable(why));
                }
                match error["code"].as_i64() {
                    Some(code::CONTENT_MODIFIED | code::SERVER_CANCELLED | code::CANCELLED) => {}
                    Some(code::METHOD_NOT_FOUND) => return Err(Note::unsupported(self.server.name(), method)),
                    _ => {
                        let why = error["message"].as_str().unwrap_or("no reason given");
                        return Err(Note::server_error(self.server.name(), method, why));
                    }
                }
                tokio::time::sleep(REPEAT_AFTER).await;
            }
        };
        let reply = self.clock.within(asking).await;
        reply.unwrap_or_else(|| {
            Err(self.clock.ran_out(&format!("waiting for {} to answer {method}", self.server.name())))
        })
    }

    /// Like [`Self::ask`], where a refusal only means that the server has nothing to say.
    pub async fn try_ask(&self, method: &str, params: Value) -> Outcome<Value> {
        self.ask(method, params).await.or_else(|note| if note.is_refusal() { Ok(Value::Null) } else { Err(note) })
    }

    /// Opens a file. Requests that follow are answered from this question's text of it.
    pub async fn open(&self, source: &Arc<Source>) -> Outcome<Pin> {
        let Source { path, key, text, .. } = &**source;
        let is_outdated =
            self.has_index() && !self.behind_their_includes(std::slice::from_ref(source)).await?.is_empty();
        let was_open = self.server.mux().version(key).is_some();
        let pin = Pin::new(&self.server, source, self.has_index());
        self.server.command(Command::Show(self.view));
        let mut directives = 0;
        if self.has_index() {
            directives = hash_directives(text);
            let version = self.server.mux().version(key);
            let before = self.server.memory().process.seen.get(path).map(|seen| (seen.directives, seen.version));
            // Such a server answers from the includes that it parsed before, until the file is opened afresh.
            if was_open && (is_outdated || before.is_some_and(|(old, _)| old != directives)) {
                self.server.command(Command::Recheck { key: key.clone(), reopen: true });
            }
            if is_outdated || before.is_none_or(|(_, seen)| seen != version) {
                self.server.memory().process.forget_outline(path);
                self.until_parsed(source).await?;
            }
        }
        let version = self.server.mux().version(key);
        let mut memory = self.server.memory();
        let seen = memory.process.seen.entry(path.clone()).or_default();
        let learnt = if is_outdated || seen.text != text.hash() { Seen::default() } else { std::mem::take(seen) };
        *seen = Seen { generation: self.generation, text: text.hash(), directives, version, ..learnt };
        Ok(pin)
    }

    /// The server puts a file into its index just before it publishes the file's diagnostics.
    async fn until_parsed(&self, source: &Arc<Source>) -> Outcome<()> {
        let Source { key, text, .. } = &**source;
        // A request makes it skip the pause that it leaves for more typing.
        self.ask_outline(source).await?;
        let published = self.server.until(|mux| {
            let is_over = mux.checked(key, text) != Checked::No
                || !mux.holds(key, self.view)
                || mux.text(key, self.view) != Some(text);
            is_over.then_some(())
        });
        let doing = || format!("{} was parsing {}", self.server.name(), source.path.display());
        self.clock.within(published).await.ok_or_else(|| self.clock.ran_out(&doing()))
    }

    pub async fn open_all(&self, sources: &[Arc<Source>]) -> Outcome<Vec<Pin>> {
        futures_util::future::try_join_all(sources.iter().map(|source| self.open(source))).await
    }

    /// Has the server read files that need not stay open.
    pub async fn read_through(&self, sources: &[Arc<Source>]) -> Outcome<()> {
        for (index, batch) in sources.chunks(self.batch_size()).enumerate() {
            (self.progress)(format!("Reading changed files: {} of {}", index * self.batch_size(), sources.len()));
            self.open_all(batch).await?;
        }
        Ok(())
    }
}

/// A view's text of a file: the open document's, else the disk's.
pub fn read(server: &Server, view: View, path: &Path) -> Arc<Source> {
    let (open, encoding) = {
        let mux = server.mux();
        (mux.unsaved(&uri::from_path(path).into(), view).cloned(), mux.encoding())
    };
    let on_disk = || read_source(path).ok().filter(|_| path.is_absolute()).map(|text| Text::new(&text));
    Source::new(path.to_owned(), open.or_else(on_disk), encoding)
}

fn hash_directives(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.lines().filter(|line| line.trim_start().starts_with('#')).for_each(|line| line.hash(&mut hasher));
    hasher.finish()
}

impl Pin {
    /// With `even_if_gone`, a deleted file is opened empty, which takes it out of the server's index.
    pub fn new(server: &Arc<Server>, source: &Source, even_if_gone: bool) -> Self {
        let key = source.key.clone();
        {
            let pins = &mut server.memory().pins;
            let users = pins.iter().position(|(pinned, _)| *pinned == key).map_or(0, |at| pins.remove(at).1);
            pins.push((key.clone(), users + 1));
        }
        // Read afresh: the question's own text may be a client's, or older than another question's.
        let on_disk = read_source(&source.path).ok().map(|text| Text::new(&text));
        let text = on_disk.or_else(|| (even_if_gone && !source.exists).then(|| source.text.clone()));
        server.command(Command::Pin { uri: key.to_string(), text });
        Self(server.clone(), key)
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        let Self(server, key) = self;
        let kept = if server.launch.preset.changes == Changes::Index { KEPT_OPEN.1 } else { KEPT_OPEN.0 };
        let evicted: Vec<_> = {
            let pins = &mut server.memory().pins;
            if let Some(at) = pins.iter().position(|(pinned, _)| pinned == key) {
                let (key, users) = pins.remove(at);
                pins.push((key, users - 1));
            }
            let surplus = pins.iter().filter(|(_, users)| *users == 0).count().saturating_sub(kept);
            pins.extract_if(.., |(_, users)| *users == 0).take(surplus).collect()
        };
        evicted.into_iter().for_each(|(key, _)| server.command(Command::Unpin(key)));
    }
}
