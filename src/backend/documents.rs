//! Opening files on the server: for as long as a question needs them, and with texts made up for a moment.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::try_join_all;

use super::memory::Seen;
use super::pin::Pin;
use super::{ServerSession, lock};
use crate::config::Changes;
use crate::lang::Source;
use crate::mux::{Checked, Command, Key, Text, View};
use crate::note::Reply;

const BATCH: (usize, usize) = (24, 4);

/// Texts that the server holds only for requests in this view.
pub(super) struct Draft {
    pub view: View,
    number: u64,
    pins: Vec<Pin>,
}

impl ServerSession<'_> {
    /// Whether the server parses each file alone, with its includes, into an index.
    pub(super) fn parses_alone(&self) -> bool {
        self.server.launch.preset.changes == Changes::Index
    }

    pub(super) fn batch_size(&self) -> usize {
        if self.parses_alone() { BATCH.1 } else { BATCH.0 }
    }

    /// Whether the server would answer about another text of the file than this one.
    pub(super) fn is_superseded(&self, source: &Source) -> bool {
        self.server.mux().text(&source.key, self.view).is_some_and(|text| source.exists && *text != source.text)
    }

    /// Opens a file. Requests that follow are answered from this question's text of it.
    #[tracing::instrument(level = "trace", skip_all, fields(path = %source.path.display()))]
    pub(super) async fn open(&self, source: &Arc<Source>) -> Reply<Pin> {
        let Source { path, key, text, .. } = &**source;
        if !self.server.memory().process.seen.contains_key(path) {
            self.quirks().prepare_storage(&self.server.launch, source);
        }
        let seen_at = self.server.memory().process.seen_at(path);
        let is_outdated = self.parses_alone() && self.are_behind(vec![(source.clone(), seen_at)]).await? == [true];
        let was_open = self.server.mux().version(key).is_some();
        let pin = Pin::new(&self.server, source);
        self.server.command(Command::Show(self.view));
        let mut directives = 0;
        if self.parses_alone() && source.exists {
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
        if self.is_superseded(source) {
            self.overtaken_by(path);
        } else {
            let seen = Seen { generation: self.generation, text: text.hash(), directives, version };
            self.server.memory().process.seen.insert(path.clone(), seen);
        }
        Ok(pin)
    }

    /// Keeps a file open until the question ends.
    pub(super) async fn hold(&self, source: &Arc<Source>) -> Reply<()> {
        let pin = self.open(source).await?;
        lock(&self.held).insert(source.path.clone(), (source.clone(), pin));
        Ok(())
    }

    /// The server puts a file into its index just before it publishes the file's diagnostics.
    async fn until_parsed(&self, source: &Arc<Source>) -> Reply<()> {
        let Source { key, text, .. } = &**source;
        // A request makes it skip the pause that it leaves for more typing.
        self.touch(source).await?;
        let published = self.server.until(|mux| {
            let is_over = mux.checked(key, text) != Checked::No
                || !mux.holds(key, self.view)
                || mux.text(key, self.view) != Some(text);
            is_over.then_some(())
        });
        let doing = || format!("{} was parsing {}", self.server.name(), source.path.display());
        self.clock.within(published).await.ok_or_else(|| self.clock.ran_out(&doing()))
    }

    pub(super) async fn open_all(&self, sources: &[Arc<Source>]) -> Reply<Vec<Pin>> {
        try_join_all(sources.iter().map(|source| self.open(source))).await
    }

    /// Has the server read files that need not stay open.
    pub(super) async fn read_through(&self, sources: &[Arc<Source>]) -> Reply<()> {
        for (index, batch) in sources.chunks(self.batch_size()).enumerate() {
            (self.progress)(format!("Reading files: {} of {}", index * self.batch_size(), sources.len()));
            self.open_all(batch).await?;
        }
        Ok(())
    }

    /// A view in which some files have other texts, and the rest are as the asker has them.
    pub(super) fn draft(&self, texts: Vec<(Arc<Source>, String)>) -> Draft {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let unsaved = self.workspace.unsaved.iter().map(|(path, text)| (self.workspace.source(path), text.clone()));
        let texts = unsaved.chain(texts.into_iter().map(|(source, text)| (source, Text::new(&text))));
        let set = |(source, text): (Arc<Source>, Text)| {
            let pin = Pin::new(&self.server, &source);
            self.server.command(Command::Draft(number, source.key.clone(), Some(text)));
            pin
        };
        Draft { view: View::Draft(number), number, pins: texts.map(set).collect() }
    }

    /// A view that differs from another in these files.
    pub(super) fn draft_over(&self, view: View, own: Vec<(Arc<Source>, String)>) -> Draft {
        let mut texts = Vec::new();
        if view != self.view {
            let mux = self.server.mux();
            let differs = |key: &&Key| mux.text(key, view) != mux.text(key, self.view);
            texts.extend(
                mux.open_documents()
                    .filter(differs)
                    .filter_map(|key| Some((key.clone(), mux.text(key, view)?.to_string()))),
            );
        }
        let others = texts.into_iter().map(|(key, text)| (self.workspace.source_of(&key), text));
        self.draft(others.chain(own).collect())
    }
}

fn hash_directives(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.lines().filter(|line| line.trim_start().starts_with('#')).for_each(|line| line.hash(&mut hasher));
    hasher.finish()
}

impl Drop for Draft {
    fn drop(&mut self) {
        for Pin(server, key) in &self.pins {
            server.command(Command::Draft(self.number, key.clone(), None));
        }
    }
}
