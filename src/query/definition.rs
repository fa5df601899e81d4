//! Definitions and implementations, with the same care for changed and unread files as references.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Outcome;
use super::census::Census;
use super::hits::files_of;
use super::inquiry::Inquiry;
use super::meaning::Meaning;
use super::source::Spot;
use crate::wire::each;

/// How often a request is repeated because its answer pointed into changed files.
const MAX_ROUNDS: usize = 8;

impl Inquiry<'_> {
    /// A request's locations, after the server has read the files in which they might have moved.
    /// With `follow_includes`, also the files in which they might have come to mean something else.
    pub async fn ask_fresh(&self, method: &str, params: Value, follow_includes: bool) -> Outcome<Vec<(Spot, Value)>> {
        self.freshly(follow_includes, || async {
            let reply = self.ask(method, params.clone()).await?;
            Ok(each(&reply).iter().filter_map(|value| Some((self.spot(value)?, value.clone()))).collect())
        })
        .await
    }

    pub async fn freshly<F>(&self, follow_includes: bool, ask: impl Fn() -> F) -> Outcome<Vec<(Spot, Value)>>
    where
        F: Future<Output = Outcome<Vec<(Spot, Value)>>>,
    {
        let (mut found, mut read) = (ask().await?, BTreeSet::new());
        for _ in 0..MAX_ROUNDS {
            let mut files = files_of(found.iter().map(|(spot, _)| spot));
            files.retain(|file| !read.contains(&file.path));
            let stale = if follow_includes { self.stale(files).await? } else { self.changed(files) };
            if stale.is_empty() {
                break;
            }
            self.read_through(&stale).await?;
            read.extend(stale.iter().map(|file| file.path.clone()));
            found = ask().await?;
        }
        found.retain(|(spot, _)| !spot.source.is_gone());
        Ok(found)
    }

    pub async fn places_for(&self, method: &str, spot: &Spot) -> Outcome<Vec<Spot>> {
        let places: BTreeSet<Spot> =
            self.ask_fresh(method, spot.params(), false).await?.into_iter().map(|(place, _)| place).collect();
        Ok(places.into_iter().collect())
    }

    /// The file must be open. With `search`, a bare declaration leads on to files that the server has not read.
    pub async fn definitions(&self, spot: &Spot, search: bool) -> Outcome<Vec<Spot>> {
        const METHOD: &str = "textDocument/definition";
        if !self.has_index() {
            return self.places_for(METHOD, spot).await;
        }
        let meaning = self.meaning(spot).await?;
        // Asked at a definition, clangd answers with the declaration.
        if meaning.body.as_ref().is_some_and(|(path, offset)| path == spot.path() && *offset == spot.offset) {
            return Ok(vec![spot.clone()]);
        }
        let mut found = self.places_for(METHOD, spot).await?;
        let is_bare = |found: &[Spot]| {
            found.iter().all(|place| meaning.lacks_body_at(self, place) && self.project.has(place.path()))
        };
        if search
            && !meaning.is_unknown()
            && is_bare(&found)
            && !found.iter().any(|it| it.line_text().replace(' ', "").ends_with("=0;"))
        {
            let hits = self.hits(spot.word(), Some(spot.path())).await?;
            let files = files_of(hits.iter().filter(|hit| !hit.follows_dot()));
            for batch in [self.changed(files.clone()), self.unlisted(files).await?].concat().chunks(self.batch_size()) {
                self.open_all(batch).await?;
                found = self.places_for(METHOD, spot).await?;
                if !is_bare(&found) {
                    break;
                }
            }
        }
        // The index may remember a body whose file is gone.
        if found.is_empty() {
            found.extend(meaning.declaration.map(|(path, offset)| self.source(&path).at(offset)));
        }
        Ok(found)
    }

    /// The implementations at any depth, and the places that might be further ones.
    pub async fn implementations(&self, target: &Spot, name: &str) -> Outcome<(Vec<Spot>, Vec<Spot>)> {
        let (mut found, mut unverified, mut aliases) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut waiting = vec![target.clone()];
        while let Some(spot) = waiting.pop() {
            let direct = async {
                let _pin = self.open(&spot.source).await?;
                if spot != *target && spot.word() == name {
                    return self.places_for("textDocument/implementation", &spot).await;
                }
                let census = Census::take(self, &spot, if spot == *target { name } else { spot.word() }, true).await?;
                let type_alias = self.preset().syntax.type_alias.as_ref();
                let renamed = census.references.iter().filter_map(|reference| reference.name_before(type_alias));
                waiting.extend(renamed.filter(|alias| aliases.insert(alias.clone())));
                unverified.extend(census.unverified.into_iter().filter(|hit| !hit.follows_dot()));
                Ok(census
                    .implementations
                    .into_iter()
                    .flatten()
                    .filter(|it| !census.anchors[1..].contains(it))
                    .collect())
            };
            let direct = match direct.await {
                Err(note) if note.is_time_limit() && !found.is_empty() => {
                    self.note(note);
                    break;
                }
                direct => direct?,
            };
            // An index lists direct subtypes only; a lazy server misses those in projects that name only the subtype.
            let goes_deeper = |place: &Spot| {
                self.has_index() || (self.preset().lazy_projects && place.before().trim_end().ends_with("class"))
            };
            for place in direct {
                if found.insert(place.clone())
                    && place != *target
                    && goes_deeper(&place)
                    && self.project.has(place.path())
                {
                    waiting.push(place);
                }
            }
        }
        Ok((found.into_iter().collect(), unverified.into_iter().collect()))
    }
}

impl Meaning {
    /// Whether a place that an index gave as this symbol's definition only declares it.
    pub fn lacks_body_at(&self, inquiry: &Inquiry, place: &Spot) -> bool {
        let after = place.after().trim_start();
        let is_alias = ["typedef", "using"].iter().any(|word| place.line_text().starts_with(word));
        if self.body.is_some() || self.is_macro() || is_alias || !inquiry.has_index() {
            return false;
        }
        let is_unit = inquiry.preset().database.as_ref().is_some_and(|kind| kind.is_unit(place.path()));
        if place.is_call() || place.word() == "operator" {
            let head = after.find([';', '{']).map_or(after, |end| &after[..=end]);
            return head.ends_with(';') && !head.contains("default");
        }
        after.starts_with([';', '[']) && (!is_unit || place.line_text().starts_with("extern"))
    }
}
