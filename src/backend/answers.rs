//! How a session answers each of a backend's questions.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;

use super::{Attestation, Backend, Doubt, Feature, Listing, NamedPosition, Outline, Report, ServerSession, lock};
use crate::config::Preset;
use crate::lang::{FilePosition, Probe, Replacement, Source, SymbolIdentity};
use crate::mux::Text;
use crate::note::Reply;
use crate::project::Workspace;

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
        Ok(SymbolIdentity::defined_at(self.quirks().definition_in(self, draft.view, &position).await?))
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
        let mut listing = self.quirks().references(self, anchor, &own).await?;
        listing.references.retain(|it| !self.is_for_a_peer(it.position.path()));
        Ok(listing)
    }

    async fn definitions(&self, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        match self.peer_for(&position.source).await? {
            Some(peer) => peer.definitions(position).await,
            None => self.quirks().definitions(self, position).await,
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
        found.extend(self.quirks().more_implementations(self, anchor, references).await?);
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
        self.quirks().report(self, source).await
    }

    async fn is_built(&self, source: &Arc<Source>) -> Reply<bool> {
        self.quirks().is_built(self, source).await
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
