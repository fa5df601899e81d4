//! All references to a symbol: the server's, checked against a text search until every hit is accounted for.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use futures_util::future::try_join_all;
use serde_json::json;

use super::aliases::{self, Alias};
use super::hits::{files_of, in_code, needle};
use super::inquiry::{Inquiry, Pin};
use super::meaning::Meaning;
use super::outline::bare_name;
use super::source::{Source, Spot};
use super::verdict::Verdict;
use super::{Note, Outcome};
use crate::config::Diagnostics;
use crate::locate::{Region, occurrences};

/// How many questions about hits wait at the server at once.
const IN_FLIGHT: usize = 64;

pub struct Census<'i> {
    pub inquiry: &'i Inquiry<'i>,
    pub name: String,
    /// Where the server is asked: the target, and its definition if the target is an alias.
    pub anchors: Vec<Spot>,
    pins: Vec<Pin>,
    pub meaning: Meaning,
    pub references: BTreeSet<Spot>,
    /// What encloses a reference, where the server said so.
    pub containers: BTreeMap<Spot, String>,
    /// Collected when present, since the files that the check opens reveal these too.
    pub implementations: Option<BTreeSet<Spot>>,
    pub unverified: BTreeSet<Spot>,
    /// All text hits in code, and those that nothing has settled yet.
    hits: BTreeSet<Spot>,
    waiting: BTreeSet<Spot>,
    /// The server's list stopped at its limit, so a hit that it leaves out may still be a reference.
    pub is_cut: bool,
    pub macros: HashSet<String>,
}

impl<'i> Census<'i> {
    /// The target's file must be open. What the time limit cuts short becomes a note, not an error.
    pub async fn take(
        inquiry: &'i Inquiry<'i>,
        target: &Spot,
        name: &str,
        with_implementations: bool,
    ) -> Outcome<Self> {
        let mut census = Self {
            inquiry,
            name: name.to_owned(),
            anchors: vec![target.clone()],
            pins: Vec::new(),
            meaning: inquiry.whole_meaning(target).await?,
            references: BTreeSet::new(),
            containers: BTreeMap::new(),
            implementations: with_implementations.then(BTreeSet::new),
            unverified: BTreeSet::new(),
            hits: BTreeSet::new(),
            waiting: BTreeSet::new(),
            is_cut: false,
            macros: HashSet::new(),
        };
        let outcome = inquiry.clock.for_checking().within(census.run(target)).await;
        match outcome.unwrap_or_else(|| Err(inquiry.clock.ran_out("checking the server's answer against the text"))) {
            Err(note) if note.is_time_limit() => census.give_up(note).await,
            outcome => outcome?,
        }
        census.drop_comments();
        Ok(census)
    }

    async fn give_up(&mut self, why: Note) {
        // The time may have gone on changed files, before the server was asked at all.
        if self.references.is_empty()
            && let Ok(reply) = self.inquiry.ask("textDocument/references", references_at(&self.anchors[0], true)).await
        {
            self.references.extend(self.inquiry.spots(&reply).into_iter().filter(|spot| spot.word() == self.name));
            self.waiting.retain(|hit| !self.references.contains(hit));
        }
        self.inquiry.note(match self.waiting.len() {
            0 => why,
            hits => Note::not_checked(&self.name, hits, files_of(&self.waiting).len()),
        });
        self.unverified.append(&mut self.waiting);
    }

    async fn run(&mut self, target: &Spot) -> Outcome<()> {
        let inquiry = self.inquiry;
        let mut names = vec![Alias::everywhere(&self.name)];
        for origin in inquiry.places(&self.meaning).into_iter().filter(|place| place.word() != self.name) {
            let outline = inquiry.outline(&origin.source).await?;
            if outline.declared_at(origin.offset).is_some_and(|entry| bare_name(&entry.label) == origin.word()) {
                names.push(Alias::everywhere(origin.word()));
                self.pins.push(inquiry.open(&origin.source).await?);
                self.anchors.push(origin);
            }
        }
        if self.is_local(target).await? {
            names[0].only_in = Some(target.source.clone());
        }
        let (mut next, mut examined) = (0, BTreeSet::new());
        while let Some(alias) = names.get(next).cloned() {
            next += 1;
            self.account_for(&alias, target.path()).await?;
            let mut found = self.settle_macro_bodies();
            let new: Vec<Spot> = self.references.difference(&examined).cloned().collect();
            found.extend(aliases::of(inquiry, &new).await?);
            examined.extend(new);
            for alias in found {
                if let Some(declared) = &alias.declared {
                    self.unverified.remove(declared);
                    self.references.insert(declared.clone());
                }
                if !names.iter().any(|known| known.covers(&alias)) {
                    names.push(alias);
                }
            }
        }
        if let (Some(found), Some(Diagnostics::Tsserver)) = (&mut self.implementations, inquiry.preset().diagnostics) {
            found.extend(inquiry.tsserver_implementations(&self.anchors, &self.references).await?);
        }
        Ok(())
    }

    /// Whether no other file can name the symbol.
    async fn is_local(&self, target: &Spot) -> Outcome<bool> {
        let inquiry = self.inquiry;
        let places = inquiry.places(&self.meaning);
        let origin = self.meaning.body.as_ref().map(|(path, offset)| inquiry.source(path).at(*offset));
        let Some(origin) = origin.or(places.first().cloned()).filter(|origin| origin.path() == target.path()) else {
            return Ok(false);
        };
        let outline = inquiry.outline(&origin.source).await?;
        if origin.follows_dot()
            || !outline.around(origin.offset).any(|it| it.is_function() && it.offset != origin.offset)
        {
            return Ok(false);
        }
        Ok(match (outline.declared_at(origin.offset), &inquiry.preset().syntax.local) {
            (Some(entry), _) => entry.is_variable(),
            (None, Some(local)) => {
                local.is_match(&inquiry.try_ask("textDocument/hover", target.params()).await?.to_string())
            }
            (None, None) => inquiry.preset().hides_locals,
        })
    }

    async fn account_for(&mut self, alias: &Alias, like: &Path) -> Outcome<()> {
        let inquiry = self.inquiry;
        let hits = match &alias.only_in {
            Some(source) => in_code(&source.text, &source.path, &alias.name).map(|offset| source.at(offset)).collect(),
            None => inquiry.hits(&alias.name, Some(like)).await?,
        };
        let mut files = files_of(&hits);
        self.waiting.extend(hits.iter().filter(|hit| !self.references.contains(hit)).cloned());
        self.hits.extend(hits);
        if inquiry.has_index() && alias.name != needle(&alias.name) && !alias.name.starts_with('~') {
            // An operator is used without being spelt, so any file with a statement may hold a use.
            files = files_of(&inquiry.search(";", false, Some(like), |_| vec![0]).await?);
            inquiry.read_through(&inquiry.unlisted(files.clone()).await?).await?;
        }
        inquiry.read_through(&inquiry.stale(files).await?).await?;
        self.ask().await?;
        if self.meaning.is_unknown() && self.references.is_empty() {
            inquiry.note(Note::unresolved(inquiry.server.name(), &self.name));
            self.unverified.append(&mut self.waiting);
        }
        for hit in self.waiting.clone() {
            if let Some(meaning) = inquiry.known_meaning(&hit) {
                self.settle(hit, &meaning).await?;
            } else if !self.is_cut && inquiry.is_indexed(&hit) && !self.macros.contains(hit.word()) {
                self.waiting.remove(&hit);
            }
        }
        let opens_files = !self.waiting.is_empty();
        while let batch @ [_, ..] = &self.next_files()[..] {
            (inquiry.progress)(format!("Checking text hits of {}: {} left", alias.name, self.waiting.len()));
            self.check(batch).await?;
        }
        // An index keeps what it learnt from the files that were opened, so one more question covers them all.
        if opens_files && inquiry.has_index() { self.ask().await } else { Ok(()) }
    }

    fn next_files(&self) -> Vec<Arc<Source>> {
        let mut files: Vec<Arc<Source>> = Vec::new();
        for hit in &self.waiting {
            if files.last().is_none_or(|last| last.path != hit.source.path) {
                if files.len() == self.inquiry.batch_size() {
                    break;
                }
                files.push(hit.source.clone());
            }
        }
        files
    }

    /// Opens files whose hits the server left out, asks again, and settles the hits that it still leaves out.
    async fn check(&mut self, files: &[Arc<Source>]) -> Outcome<()> {
        let inquiry = self.inquiry;
        let _pins = inquiry.open_all(files).await?;
        if !inquiry.has_index() {
            self.ask().await?;
        }
        let in_files = |hit: &&Spot| files.iter().any(|file| file.path == hit.source.path);
        let hits: Vec<Spot> = self.waiting.iter().take_while(in_files).cloned().collect();
        let mut others: Vec<(Spot, Meaning)> = Vec::new();
        for hits in hits.chunks(IN_FLIGHT) {
            let meanings = try_join_all(hits.iter().map(|hit| inquiry.meaning(hit))).await?;
            for (hit, meaning) in hits.iter().zip(meanings) {
                let is_other = self.settle(hit.clone(), &meaning).await?;
                if is_other && inquiry.has_index() && !others.iter().any(|(_, known)| known.meets(&meaning)) {
                    others.push((hit.clone(), meaning));
                }
            }
        }
        // The index knows the other symbol's references too, which spares parsing their files.
        for (other, _) in others {
            if self.is_cut || self.waiting.is_empty() || self.macros.contains(other.word()) {
                continue;
            }
            for spot in inquiry.spots(&inquiry.try_ask("textDocument/references", references_at(&other, true)).await?) {
                if self.waiting.remove(&spot) {
                    inquiry.note_indexed(&spot);
                }
            }
        }
        Ok(())
    }

    async fn ask(&mut self) -> Outcome<()> {
        let inquiry = self.inquiry;
        for anchor in self.anchors.clone() {
            let reported = inquiry.ask_fresh("textDocument/references", references_at(&anchor, true), true).await?;
            self.is_cut |= inquiry.preset().reference_limit.is_some_and(|limit| reported.len() >= limit);
            for (spot, location) in reported {
                self.containers.extend(location["containerName"].as_str().map(|name| (spot.clone(), bare_name(name))));
                self.waiting.remove(&spot);
                self.unverified.remove(&spot);
                self.references.insert(spot);
            }
            if let Some(implementations) = &mut self.implementations {
                let reported = inquiry.ask_fresh("textDocument/implementation", anchor.params(), true).await?;
                implementations.extend(reported.into_iter().map(|(spot, _)| spot));
            }
        }
        Ok(())
    }

    /// Returns whether the hit is another symbol.
    async fn settle(&mut self, hit: Spot, meaning: &Meaning) -> Outcome<bool> {
        let verdict = self.judge(&hit, meaning).await?;
        self.waiting.remove(&hit);
        match verdict {
            Verdict::Through(twin) => {
                if let Some(found) =
                    self.implementations.as_mut().filter(|_| self.inquiry.places(meaning).contains(&hit))
                {
                    found.insert(hit.clone());
                }
                self.references.insert(hit);
                if !self.anchors.contains(&twin) {
                    self.pins.push(self.inquiry.open(&twin.source).await?);
                    self.anchors.push(twin);
                }
            }
            Verdict::Reference => _ = self.references.insert(hit),
            Verdict::Unverified => _ = self.unverified.insert(hit),
            Verdict::Other => return Ok(true),
            Verdict::Pasted => {}
        }
        Ok(false)
    }

    /// A name in a macro's body has no meaning of its own. It is a reference if the server reports an expansion.
    fn settle_macro_bodies(&mut self) -> Vec<Alias> {
        let mut found = Vec::new();
        let expanded: HashSet<String> = self.references.iter().map(|spot| spot.word().to_owned()).collect();
        for file in files_of(&self.unverified) {
            let bodies = aliases::Macros::of(self.inquiry.preset(), &file);
            for hit in self.unverified.range(file.at(0)..=file.at(file.text.len())).cloned().collect::<Vec<_>>() {
                if bodies.is_parameter(&hit) {
                    self.unverified.remove(&hit);
                    continue;
                }
                let names = bodies.reaching(hit.offset);
                if !names.is_empty() && (self.meaning.is_macro() || names.iter().any(|name| expanded.contains(name))) {
                    self.unverified.remove(&hit);
                    self.references.insert(hit);
                    found.extend(names.into_iter().filter(|_| !self.meaning.is_macro()));
                }
            }
        }
        self.macros.extend(found.iter().cloned());
        found.iter().map(|name| Alias::everywhere(name)).collect()
    }

    /// Some servers count a mention in a documentation comment.
    fn drop_comments(&mut self) {
        let words: BTreeSet<(Spot, String)> =
            self.references.difference(&self.hits).map(|spot| (spot.source.at(0), spot.word().to_owned())).collect();
        for (Spot { source, .. }, word) in words {
            for (span, _) in occurrences(&source.text, &source.path, &word)
                .into_iter()
                .filter(|(_, region)| *region == Region::Comment)
            {
                self.references.remove(&source.at(span.start));
            }
        }
    }

    /// The references that declare or define the symbol, with which of the two they do.
    pub async fn roles(&self) -> Outcome<BTreeMap<Spot, &'static str>> {
        let inquiry = self.inquiry;
        let mut roles = BTreeMap::new();
        let mut definitions = inquiry.places(&self.meaning);
        if inquiry.has_index() {
            let uses =
                inquiry.spots(&inquiry.ask("textDocument/references", references_at(&self.anchors[0], false)).await?);
            let all =
                inquiry.spots(&inquiry.ask("textDocument/references", references_at(&self.anchors[0], true)).await?);
            let uses: BTreeSet<Spot> = uses.into_iter().collect();
            for spot in all.into_iter().filter(|spot| !uses.contains(spot) && !self.is_cut) {
                roles.insert(spot, "declaration");
            }
            definitions = inquiry.definitions(&self.anchors[0], false).await?;
            definitions.retain(|spot| !self.meaning.lacks_body_at(inquiry, spot));
        }
        roles.extend(definitions.into_iter().map(|spot| (spot, "definition")));
        Ok(roles)
    }
}

pub fn references_at(spot: &Spot, with_declarations: bool) -> serde_json::Value {
    let mut params = spot.params();
    params["context"] = json!({"includeDeclaration": with_declarations});
    params
}
