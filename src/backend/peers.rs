//! The other servers of a language. One reads Svelte's components and another the scripts beside them, so a search
//! asks each about its own files.

use std::path::Path;
use std::sync::Arc;

use super::{Backend, Peers, Progress, ServerSession, lock};
use crate::lang::{FilePosition, Source, SymbolIdentity};
use crate::mux::View;
use crate::note::{Fault, Reply};
use crate::syntax::Grammar;

impl<'a> ServerSession<'a> {
    pub fn with_peers(mut self, peers: Peers<'a>) -> Self {
        self.find_peer = Some(peers);
        self
    }

    /// Whether a file is of the server's language, and another server's to read.
    pub(super) fn is_for_a_peer(&self, path: &Path) -> bool {
        let (preset, Some(its)) = (self.preset(), Grammar::of(path)) else { return false };
        !preset.covers(path)
            && Grammar::of_preset(preset)
                .is_some_and(|own| own.family() == its.family() && (own.is_markup() || its.is_markup()))
    }

    /// The session that answers about a file in place of this one, ready for that.
    pub(super) async fn peer_for(&self, source: &Arc<Source>) -> Reply<Option<Arc<ServerSession<'static>>>> {
        let Some(find) = self.find_peer.filter(|_| self.is_for_a_peer(&source.path)) else { return Ok(None) };
        let kind = source.path.with_file_name("*").with_extension(source.path.extension().unwrap_or_default());
        if let Some((_, known)) = lock(&self.peers).iter().find(|(own, _)| *own == kind) {
            return Ok(Some(known.clone()));
        }
        let server = find(&source.path).map_err(Fault::Unavailable)?;
        let known = lock(&self.peers).iter().map(|(_, it)| it).find(|it| Arc::ptr_eq(&it.server, &server)).cloned();
        let peer = match known {
            Some(known) => known,
            None => {
                let roots = (self.workspace.root_paths(), self.workspace.scope.as_ref());
                let pace: (_, Progress) = (self.clock, &|_| {});
                Arc::new(ServerSession::connect(&server, View::Query(None), roots, &source.path, pace).await?)
            }
        };
        peer.enter(&peer.workspace.source(&source.path)).await?;
        lock(&self.peers).push((kind, peer.clone()));
        Ok(Some(peer))
    }

    /// Each name's identity, from the server of its file. Where that is missing, it is unknown.
    pub(super) async fn identify_with_peers(&self, positions: &[FilePosition]) -> Reply<Vec<SymbolIdentity>> {
        if !positions.iter().any(|it| self.is_for_a_peer(it.path())) {
            return self.identify(positions).await;
        }
        let mut found = Vec::with_capacity(positions.len());
        for in_file in crate::lang::by_file(positions) {
            found.extend(match self.peer_for(&in_file[0].source).await {
                Ok(Some(peer)) => peer.identify(in_file).await?,
                Ok(None) if !self.is_for_a_peer(in_file[0].path()) => self.identify(in_file).await?,
                Ok(None) | Err(Fault::Unavailable(_)) => vec![SymbolIdentity::default(); in_file.len()],
                Err(fault) => return Err(fault),
            });
        }
        Ok(found)
    }
}
