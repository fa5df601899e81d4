//! One question's dealings with one server.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use serde_json::json;

use super::quirks::{self, Quirks};
use super::{
    Attestation, Backend, Doubt, Feature, Inferred, Lease, Listing, NamedPosition, Outline, Peers, Pin, Progress,
    Report, Server, configurer, lock, sync,
};
use crate::config::Preset;
use crate::lang::{FilePosition, Probe, Replacement, Source, SymbolIdentity};
use crate::mux::{State, Text, View};
use crate::note::Reply;
use crate::os::clock::Clock;
use crate::project::Workspace;
use crate::search::Scope;
use crate::syntax::lexer::Syntax;

pub struct ServerSession<'a> {
    pub server: Lease,
    pub(super) view: View,
    pub(super) clock: Clock,
    pub(super) progress: Progress<'a>,
    pub(super) quirks: &'static dyn Quirks,
    pub(super) workspace: Arc<Workspace>,
    /// The generation of the disk that this question sees.
    pub(super) generation: u64,
    /// Which of the server's processes answers it.
    pub(super) process: AtomicU32,
    pub(super) held: Mutex<HashMap<PathBuf, (Arc<Source>, Pin)>>,
    /// Set once the server has been ready: how many reloads it had begun by then.
    ready_after: OnceLock<u64>,
    /// How many in a row there had been for the last request that got one.
    pub(super) internal_errors: AtomicU32,
    pub(super) find_peer: Option<Peers<'a>>,
    /// Each under the folder and the extension of the files that it was taken for.
    pub(super) peers: Mutex<Vec<(PathBuf, Arc<ServerSession<'static>>)>>,
    /// Why the database that Sextant makes for the server is missing or out of date.
    pub(super) unconfigured: Option<String>,
    folders: Mutex<HashSet<PathBuf>>,
    doubts: Mutex<Vec<Doubt>>,
    inferred: Mutex<Vec<Inferred>>,
}

impl<'a> ServerSession<'a> {
    /// For reading files as a view has them. It searches nothing, and is not brought level with the disk.
    pub fn unsynced(server: &Arc<Server>, view: View, clock: Clock, progress: Progress<'a>) -> Self {
        Self::of(server, view, Workspace::empty(clock), progress)
    }

    fn of(server: &Arc<Server>, view: View, mut workspace: Workspace, progress: Progress<'a>) -> Self {
        workspace.see_unsaved(server, view);
        let (generation, process) = (server.memory().generation, server.mux().starts().into());
        let (held, ready_after, internal_errors, peers, folders, doubts, inferred) = Default::default();
        let (quirks, clock, workspace) = (quirks::of(&server.launch.preset), workspace.clock, Arc::new(workspace));
        let server = server.lease();
        Self {
            server,
            view,
            clock,
            progress,
            quirks,
            workspace,
            generation,
            process,
            held,
            ready_after,
            internal_errors,
            find_peer: None,
            peers,
            unconfigured: None,
            folders,
            doubts,
            inferred,
        }
    }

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
        let (workspace, generation) = sync::with_disk(server, roots, scope, clock).await?;
        let session = Self { generation, unconfigured, ..Self::of(server, view, workspace, progress) };
        session.follow_inputs_of(&session.workspace.source(file));
        session.quirks.prepare(&session).await?;
        session.until_running().await?;
        session.process.store(session.server.mux().starts(), Ordering::Relaxed);
        Ok(session)
    }

    pub(super) fn doubt(&self, doubt: Doubt) {
        let doubts = &mut lock(&self.doubts);
        if !doubts.contains(&doubt) {
            doubts.push(doubt);
        }
    }

    /// Whether the server is known to have failed to load the project.
    pub(super) fn is_in_trouble(&self) -> bool {
        lock(&self.doubts).iter().any(|doubt| matches!(doubt, Doubt::NotLoaded { .. }))
    }

    pub(super) fn overtaken_by(&self, path: &Path) {
        self.doubt(Doubt::FileChanged(path.to_owned()));
    }

    pub(super) fn note_inferred(&self, path: &Path, mend: &str) {
        lock(&self.inferred).push(Inferred { path: path.to_owned(), mend: mend.to_owned() });
    }

    /// The entered files that no project lists.
    pub fn inferred(&self) -> Vec<Inferred> {
        lock(&self.inferred).clone()
    }

    pub(super) fn is_first_in(&self, folder: &Path) -> bool {
        lock(&self.folders).insert(folder.to_owned())
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.server.mux().state(), State::Failed(_))
    }

    /// Whether the process that this question began with is still the one that answers.
    pub(super) fn is_same_process(&self) -> bool {
        self.server.mux().starts() == self.process.load(Ordering::Relaxed)
    }

    /// Whether nothing has yet happened that would make a reply unfit to keep.
    pub(super) fn is_sound(&self) -> bool {
        let is_lasting = |doubt: &Doubt| matches!(doubt, Doubt::NoDatabase { .. } | Doubt::NoProject(_));
        lock(&self.doubts).iter().all(is_lasting)
            && self.was_ready()
            && !self.has_reloaded()
            && self.server.memory().generation == self.generation
    }

    pub(super) fn note_ready(&self) {
        let reloads = self.server.mux().reloads();
        self.ready_after.get_or_init(|| reloads);
    }

    pub(super) fn was_ready(&self) -> bool {
        self.ready_after.get().is_some()
    }

    /// A server may hear of a change, answer for a moment, and only then load the project again.
    fn has_reloaded(&self) -> bool {
        self.ready_after.get().is_some_and(|reloads| *reloads != self.server.mux().reloads())
    }

    /// Whether what it learns holds for others too, and the other way round.
    pub(super) fn shares_memory(&self) -> bool {
        self.workspace.unsaved.is_empty() && self.is_same_process() && self.preset().is_described()
    }
}

#[async_trait]
impl Backend for ServerSession<'_> {
    fn preset(&self) -> &Preset {
        &self.server.launch.preset
    }

    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn supports(&self, feature: Feature) -> bool {
        self.can(feature)
    }

    fn report_progress(&self, line: String) {
        (self.progress)(line);
    }

    async fn enter(&self, source: &Arc<Source>) -> Reply<()> {
        self.make_ready_for(source).await
    }

    async fn identities(&self, positions: &[FilePosition]) -> Reply<Vec<SymbolIdentity>> {
        self.identify_with_peers(positions).await
    }

    async fn has_reader(&self, source: &Arc<Source>) -> Reply<bool> {
        Ok(self.peer_for(source).await?.is_some())
    }

    async fn member_of_value(&self, source: &Arc<Source>, value: Range<usize>, name: &str) -> Reply<SymbolIdentity> {
        if let Some(peer) = self.peer_for(source).await? {
            return peer.member_of_value(source, value, name).await;
        }
        let _pin = self.open(source).await?;
        let head = format!("{}({}).", &source.text[..value.start], &source.text[value.clone()]);
        let text = format!("{head}{name}{}", &source.text[value.end..]);
        let position = Source::new(source.path.clone(), Some(Text::new(&text))).at(head.len());
        let draft = self.draft(vec![(source.clone(), text)]);
        Ok(SymbolIdentity::defined_at(self.quirks.definition_in(self, draft.view, &position).await?))
    }

    async fn probe(&self, probes: &[Probe]) -> Reply<Vec<SymbolIdentity>> {
        let (drafts, places) = Probe::insert_all(probes);
        Ok(self.definitions_in_drafts(&drafts, &places).await?.into_iter().map(SymbolIdentity::defined_at).collect())
    }

    async fn rename_edits(&self, position: &FilePosition, name: &str) -> Reply<Vec<Replacement>> {
        self.ask_rename(position, name).await
    }

    async fn move_edits(&self, from: &Path, to: &Path) -> Reply<Vec<Replacement>> {
        self.ask_move(from, to).await
    }

    async fn definitions_with(
        &self,
        drafts: &[Arc<Source>],
        places: &[FilePosition],
    ) -> Reply<Option<Vec<Vec<FilePosition>>>> {
        if drafts.len() > 1 && (self.parses_alone() || self.preset().imports_from_disk) {
            return Ok(None);
        }
        self.definitions_in_drafts(drafts, places).await.map(Some)
    }

    async fn references(&self, anchor: &FilePosition, hits: &[FilePosition]) -> Reply<Listing> {
        if let Some(peer) = self.peer_for(&anchor.source).await? {
            return peer.references(anchor, hits).await;
        }
        if self.preset().guesses_references {
            return Ok(Listing::default());
        }
        // What it remembers of another server's files may be out of date.
        let own: Vec<_> = hits.iter().filter(|hit| !self.is_for_a_peer(hit.path())).cloned().collect();
        let mut listing = self.quirks.references(self, anchor, &own).await?;
        listing.references.retain(|it| !self.is_for_a_peer(it.position.path()));
        Ok(listing)
    }

    async fn definitions(&self, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        match self.peer_for(&position.source).await? {
            Some(peer) => peer.definitions(position).await,
            None => self.quirks.definitions(self, position).await,
        }
    }

    async fn type_definitions(&self, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        let _pin = self.open(&position.source).await?;
        self.locations(Feature::TypeDefinition, position).await
    }

    async fn implementations(&self, anchor: &FilePosition, references: &[FilePosition]) -> Reply<Vec<FilePosition>> {
        if let Some(peer) = self.peer_for(&anchor.source).await? {
            return peer.implementations(anchor, references).await;
        }
        let references = &references.iter().filter(|it| !self.is_for_a_peer(it.path())).cloned().collect::<Vec<_>>();
        let _pin = self.open(&anchor.source).await?;
        let mut found = self.locations(Feature::Implementation, anchor).await?;
        found.extend(self.quirks.more_implementations(self, anchor, references).await?);
        found.retain(|position| !self.workspace.is_foreign(position.path()));
        Ok(found)
    }

    async fn hover(&self, position: &FilePosition) -> Reply<Option<String>> {
        let _pin = self.open(&position.source).await?;
        self.ask_hover(position).await
    }

    async fn call_items(&self, position: &FilePosition) -> Reply<Vec<NamedPosition>> {
        let _pin = self.open(&position.source).await?;
        self.named(Feature::CallHierarchy.method(), self.at(position)).await
    }

    async fn call_sites(&self, position: &FilePosition) -> Reply<Option<Vec<FilePosition>>> {
        if !self.can(Feature::CallHierarchy) || self.is_for_a_peer(position.path()) {
            return Ok(None);
        }
        let _pin = self.open(&position.source).await?;
        self.incoming_calls(position).await.map(Some)
    }

    async fn outline(&self, source: &Arc<Source>) -> Reply<Arc<Outline>> {
        if let Some(peer) = self.peer_for(source).await? {
            return peer.outline(source).await;
        }
        if let Some(known) = self.known_outline(source) {
            return Ok(known);
        }
        let _pin = self.open(source).await?;
        match self.known_outline(source) {
            Some(known) => Ok(known),
            None => self.ask_outline(source).await,
        }
    }

    async fn symbols(&self, query: &str) -> Reply<Vec<NamedPosition>> {
        let mut found = self.named(Feature::Symbols.method(), json!({"query": query})).await?;
        found.retain(|symbol| !self.workspace.is_foreign(symbol.position.path()));
        Ok(found)
    }

    async fn diagnostics(&self, source: &Arc<Source>) -> Reply<Report> {
        self.quirks.report(self, source).await
    }

    async fn is_built(&self, source: &Arc<Source>) -> Reply<bool> {
        self.quirks.is_built(self, source).await
    }

    async fn check_health(&self, source: &Arc<Source>) -> Reply<()> {
        if self.is_for_a_peer(&source.path) { Ok(()) } else { self.restart_if_blind(source).await }
    }

    #[tracing::instrument(level = "debug", skip_all)]
    async fn attest(&self) -> Result<Attestation, Vec<Doubt>> {
        match self.changed_meanwhile().await {
            Ok(changed) => changed.iter().for_each(|path| self.overtaken_by(path)),
            Err(fault) => self.doubt(Doubt::Unconfirmed(fault)),
        }
        let server = || self.name().to_owned();
        let mut doubts = lock(&self.doubts).clone();
        doubts.extend(self.workspace.gaps().into_iter().map(Doubt::NotSearched));
        match self.workspace.not_checked_out().await {
            Ok(mut absent) => {
                absent.retain(|path| self.preset().covers(path));
                doubts.extend((!absent.is_empty()).then_some(Doubt::NotCheckedOut(absent)));
            }
            Err(fault) => doubts.push(Doubt::Unconfirmed(fault)),
        }
        // A server without a preset may begin its work only when it is first asked.
        let began_work = (self.has_reloaded() || !self.preset().built_in && self.is_busy())
            && !doubts.iter().any(|it| matches!(it, Doubt::Busy { .. }));
        if !self.is_same_process() || began_work || self.server.memory().process.needs_restart {
            doubts.push(Doubt::Restarted(server()));
        }
        if doubts.is_empty() && !self.was_ready() {
            doubts.push(Doubt::NeverReady(server()));
        }
        if doubts.is_empty() && !self.has_shown_readiness() {
            doubts.push(Doubt::NoSignOfReadiness { server: server(), has_rule: self.preset().ready.is_some() });
        }
        let mut peers: Vec<_> = lock(&self.peers).iter().map(|(_, peer)| peer.clone()).collect();
        while let Some(peer) = peers.pop() {
            peers.retain(|other| !Arc::ptr_eq(other, &peer));
            doubts.extend(peer.attest().await.err().into_iter().flatten());
        }
        if doubts.is_empty() { Ok(Attestation(())) } else { Err(doubts) }
    }
}
