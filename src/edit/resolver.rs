//! The servers, as the rules of a language see them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use crate::backend::Backend;
use crate::check::Sessions;
use crate::lang::{Codebase, FilePosition, Probe, References, Replacement, Resolver, Source, SymbolIdentity};
use crate::note::{Note, Reply};
use crate::project::{View, Workspace};
use crate::query::ReferenceCheck;

/// The server of each file, ready for questions about it.
#[async_trait]
pub trait Backends: Sync {
    async fn of(&self, file: &Path) -> Result<&dyn Backend, Note>;
}

/// One server for all files.
#[async_trait]
impl Backends for &dyn Backend {
    async fn of(&self, _: &Path) -> Result<&dyn Backend, Note> {
        Ok(*self)
    }
}

#[async_trait]
impl Backends for Sessions<'_> {
    async fn of(&self, file: &Path) -> Result<&dyn Backend, Note> {
        Sessions::of(self, file).await
    }
}

pub struct Asking<'a> {
    workspace: &'a Arc<Workspace>,
    view: View<'a>,
    backends: &'a dyn Backends,
}

impl<'a> Asking<'a> {
    pub fn new(workspace: &'a Arc<Workspace>, backends: &'a dyn Backends) -> Self {
        Self { workspace, view: workspace.view(), backends }
    }
}

#[async_trait]
impl Resolver for Asking<'_> {
    fn codebase(&self) -> &dyn Codebase {
        &self.view
    }

    async fn files_with(&self, needles: BTreeSet<String>) -> Result<BTreeSet<PathBuf>, Note> {
        let searching = self.workspace.search(move |workspace, stop| {
            needles.iter().flat_map(|needle| workspace.containing(needle, false, stop)).collect()
        });
        Ok(searching.await?)
    }

    async fn hits(&self, name: &str, like: &Path) -> Result<Vec<FilePosition>, Note> {
        Ok(self.workspace.hits(name, self.backends.of(like).await?.preset(), like).await?.code)
    }

    async fn identities(&self, places: &[FilePosition]) -> Result<Vec<SymbolIdentity>, Note> {
        let Some(first) = places.first() else { return Ok(Vec::new()) };
        Ok(self.backends.of(first.path()).await?.identities(places).await?)
    }

    async fn files_meant_at(&self, place: &FilePosition) -> Result<Vec<PathBuf>, Note> {
        let found = or_nothing(self.backends.of(place.path()).await?.definitions(place).await)?;
        Ok(found.iter().filter(|other| *other != place).map(|other| other.path().to_owned()).collect())
    }

    async fn probe(&self, probes: &[Probe]) -> Result<Vec<SymbolIdentity>, Note> {
        let Some(first) = probes.first() else { return Ok(Vec::new()) };
        Ok(self.backends.of(first.path()).await?.probe(probes).await?)
    }

    async fn member_of_value(
        &self,
        source: &Arc<Source>,
        value: Range<usize>,
        name: &str,
    ) -> Result<SymbolIdentity, Note> {
        or_nothing(self.backends.of(&source.path).await?.member_of_value(source, value, name).await)
    }

    async fn references(&self, place: &FilePosition) -> Result<References, Note> {
        let mut check = ReferenceCheck::run(self.backends.of(place.path()).await?, place, place.word()).await?;
        check.read_texts().await?;
        let unverified = check.unverified().into_iter().map(|(hit, cause)| (hit, cause.to_string()));
        let suspects = check.suspects.iter().map(|(hit, why)| (hit.clone(), (*why).to_owned()));
        Ok(References {
            found: check.references.iter().cloned().collect(),
            unverified: unverified.chain(suspects).collect(),
            gap: check.gaps().pop().map(|gap| gap.message),
        })
    }

    async fn proposal(&self, sample: &Path, from: &Path, to: &Path) -> Result<Vec<Replacement>, Note> {
        or_nothing(self.backends.of(sample).await?.move_edits(from, to).await)
    }
}

/// A server that refuses knows nothing.
fn or_nothing<T: Default>(reply: Reply<T>) -> Result<T, Note> {
    reply.or_else(|fault| if fault.is_refusal() { Ok(T::default()) } else { Err(fault.into()) })
}
