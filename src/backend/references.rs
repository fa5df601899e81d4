//! The server's own list of references. A list that was slow to make is kept for the files that no change has reached.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::lsp::{Located, bare_name};
use super::{Feature, ServerSession};
use crate::lang::{FilePosition, Source, files_of};
use crate::note::Reply;

/// A list that took less is simply asked for again.
const SLOW: Duration = Duration::from_millis(200);
/// The most files that are held open so that a lazy server loads their projects.
const MAX_HELD: usize = 200;

#[derive(Clone, Default)]
pub struct Listing {
    pub references: Vec<Reference>,
    /// The server stopped at its limit.
    pub is_cut: bool,
}

#[derive(Debug, Clone)]
pub struct Reference {
    pub position: FilePosition,
    /// What encloses it, where the server says.
    pub container: Option<String>,
    /// The server says that it declares the symbol.
    pub declares: bool,
}

pub(super) struct Listed {
    anchor: Arc<Source>,
    generation: u64,
    /// The files whose projects were loaded.
    files: HashSet<Arc<str>>,
    was_slow: bool,
    listing: Listing,
}

impl Listing {
    pub(super) fn of(located: Vec<(FilePosition, Located)>, limit: Option<usize>) -> Self {
        let is_cut = limit.is_some_and(|limit| located.len() >= limit);
        let reference = |(position, located): (FilePosition, Located)| {
            let container = located.container_name.filter(|name| !name.is_empty()).map(|name| bare_name(&name));
            Reference { position, container, declares: false }
        };
        Self { references: located.into_iter().map(reference).collect(), is_cut }
    }

    pub fn positions(&self) -> impl Iterator<Item = &FilePosition> {
        self.references.iter().map(|reference| &reference.position)
    }
}

impl ServerSession<'_> {
    pub(super) fn references_at(&self, anchor: &FilePosition, with_declarations: bool) -> Value {
        let mut params = self.at(anchor);
        params["context"] = json!({"includeDeclaration": with_declarations});
        params
    }

    /// For a server that knows its whole project.
    #[tracing::instrument(level = "debug", name = "references", skip_all, fields(?anchor))]
    pub(super) async fn list_references(&self, anchor: &FilePosition, hits: &[FilePosition]) -> Reply<Listing> {
        let files = files_of(hits);
        if let Some(kept) = self.kept_listing(anchor, &files).await? {
            return Ok(kept);
        }
        let _turn =
            self.clock.limit("waiting for another question", async { Ok(self.server.listing.lock().await) }).await?;
        self.hold(&anchor.source).await?;
        let _pins = self.open_all(&self.skewed(hits.iter())).await?;
        let (mut listing, mut took) = self.ask_references(anchor).await?;
        if self.server.launch.preset.lazy_projects && self.load_projects(&files, &listing).await? {
            (listing, took) = self.ask_references(anchor).await?;
        }
        self.keep_listing(anchor, &files, &listing, took > SLOW);
        Ok(listing)
    }

    /// `files` are those with hits, which the server has taken into account.
    pub(super) fn keep_listing(&self, anchor: &FilePosition, files: &[Arc<Source>], listing: &Listing, was_slow: bool) {
        if self.shares_memory() && self.is_sound() {
            let (files, listing) = (files.iter().map(|file| file.key.clone()).collect(), listing.clone());
            let listed =
                Listed { anchor: anchor.source.clone(), generation: self.generation, files, was_slow, listing };
            self.server.memory().process.keep_listing((anchor.path().to_owned(), anchor.offset), listed);
        }
    }

    async fn ask_references(&self, anchor: &FilePosition) -> Reply<(Listing, Duration)> {
        let start = Instant::now();
        let mut located = self.located_freshly(Feature::References.method(), self.references_at(anchor, true)).await?;
        located.retain(|(position, _)| !self.workspace.is_foreign(position.path()));
        Ok((Listing::of(located, self.server.launch.preset.reference_limit), start.elapsed()))
    }

    /// Opens files that the list says nothing of, a few of each folder first. Returns whether there were any.
    async fn load_projects(&self, files: &[Arc<Source>], listing: &Listing) -> Reply<bool> {
        let listed: BTreeSet<&Path> = listing.positions().map(FilePosition::path).collect();
        let is_open = |file: &Source| self.server.mux().version(&file.key).is_some();
        let mut counts: BTreeMap<Option<&Path>, usize> = BTreeMap::new();
        let mut unlisted: Vec<(usize, &Arc<Source>)> = Vec::new();
        for file in files {
            self.follow_inputs_of(file);
            if !listed.contains(&*file.path) && !is_open(file) {
                let count = counts.entry(file.path.parent()).or_default();
                *count += 1;
                unlisted.push((*count, file));
            }
        }
        unlisted.sort_by_key(|(rank, _)| *rank);
        for (_, file) in unlisted.iter().take(MAX_HELD) {
            self.hold(file).await?;
        }
        Ok(!unlisted.is_empty())
    }

    /// An earlier list, without the files that may now read differently. Their hits are then asked about one by one.
    pub(super) async fn kept_listing(&self, anchor: &FilePosition, files: &[Arc<Source>]) -> Reply<Option<Listing>> {
        let kept = self.server.memory().process.listings.get(&(anchor.path().to_owned(), anchor.offset)).cloned();
        let is_fit = |kept: &Arc<Listed>| kept.anchor.text == anchor.source.text && kept.generation <= self.generation;
        let Some(kept) = kept.filter(is_fit).filter(|_| self.shares_memory()) else { return Ok(None) };
        let is_lazy = self.server.launch.preset.lazy_projects || self.parses_alone();
        if kept.generation == self.generation && is_lazy && files.iter().any(|file| !kept.files.contains(&file.key)) {
            return Ok(None);
        }
        let mut listed = files_of(kept.listing.positions());
        listed.push(kept.anchor.clone());
        if kept.generation < self.generation && !kept.was_slow {
            return Ok(None);
        }
        let current: Vec<_> = listed.iter().map(|file| (self.workspace.source(&file.path), kept.generation)).collect();
        let behind = self.are_behind(current.clone()).await?;
        self.forget_outdated(files.to_vec()).await?;
        let changed = listed
            .iter()
            .zip(&current)
            .zip(behind)
            .filter(|((old, (new, _)), is_behind)| *is_behind || old.text != new.text);
        let changed: HashSet<&Path> = changed.map(|((old, _), _)| &*old.path).collect();
        let is_much = changed.len() * 10 > listed.len() || (!changed.is_empty() && kept.generation == self.generation);
        if is_much || changed.contains(anchor.path()) {
            return Ok(None);
        }
        let mut listing = kept.listing.clone();
        listing.references.retain(|it| !changed.contains(it.position.path()));
        Ok(Some(listing))
    }
}
