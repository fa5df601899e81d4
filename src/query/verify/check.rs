//! All references to a symbol: the server's, checked against a text search until every hit has a verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::hierarchy::Relatives;
use super::names::{Macros, Name};
use super::{Cause, Tally, Verdict, whole_identity};
use crate::backend::{Backend, Feature, Listing};
use crate::lang::{FilePosition, SymbolIdentity, files_of};
use crate::note::{Fault, Note, Reply};
use crate::project::Hits;
use crate::syntax::{Declaration, Kind, Region, Role};

/// How many hits are put to the server between two reports of progress.
const CHUNK: usize = 500;

pub struct ReferenceCheck<'b> {
    pub(super) backend: &'b dyn Backend,
    pub name: String,
    /// Where the server is asked: the target, or the declaration that it is an alias of.
    pub anchor: FilePosition,
    pub identity: SymbolIdentity,
    /// What the server says that the symbol is, for one that a macro declares.
    implied: Option<Declaration>,
    /// The hits that are the symbol, and the server's results that do not spell it.
    pub references: BTreeSet<FilePosition>,
    /// The references that the server calls declarations, and what it says encloses each.
    declarations: BTreeSet<FilePosition>,
    pub containers: BTreeMap<FilePosition, String>,
    pub(super) verdicts: BTreeMap<FilePosition, Verdict>,
    /// What the server said of the hits that it did not list.
    pub(super) identities: BTreeMap<FilePosition, SymbolIdentity>,
    /// The hits that are the server's to judge.
    served: BTreeSet<FilePosition>,
    /// The references in strings, comments and settings, and the other such places that may be one, each with why.
    pub texts: BTreeSet<FilePosition>,
    pub suspects: BTreeMap<FilePosition, &'static str>,
    /// The files that only mention the name.
    pub mentions: Vec<(PathBuf, usize)>,
    pub(super) names: Vec<Name>,
    pub(super) macros: Macros,
    pub(super) relatives: Relatives,
    /// The server's list stopped at its limit.
    pub(super) is_cut: bool,
    pub(super) out_of_time: Option<Fault>,
    /// Why the server of a file with hits is not there.
    missing_servers: BTreeMap<PathBuf, String>,
}

impl<'b> ReferenceCheck<'b> {
    /// What the time limit cuts short becomes a gap in the check, not a fault.
    pub async fn run(backend: &'b dyn Backend, target: &FilePosition, name: &str) -> Reply<Self> {
        Self::run_with(backend, target, name, true).await
    }

    /// For an asker that may not wait. Where the server would go on making its list regardless, and keep all others
    /// waiting, only the hits are asked about.
    pub async fn run_cancellably(backend: &'b dyn Backend, target: &FilePosition) -> Reply<Self> {
        let can_cancel = !backend.preset().never_cancel.iter().any(|method| method == Feature::References.method());
        Self::run_with(backend, target, target.word(), can_cancel).await
    }

    #[tracing::instrument(level = "debug", name = "cross_check", skip(backend))]
    async fn run_with(backend: &'b dyn Backend, target: &FilePosition, name: &str, asks_for_list: bool) -> Reply<Self> {
        let target = provider_of(backend, target).await?.unwrap_or(target.clone());
        let identity = whole_identity(backend, &target).await?;
        let is_origin =
            |place: &&FilePosition| place.offset > 0 && place.declaration().is_some() && identity.ids.is_empty();
        let origin = identity.definitions.iter().find(is_origin).filter(|place| place.word() != name);
        let mut names = vec![Name::everywhere(name)];
        names.extend(origin.map(|origin| Name::everywhere(origin.word())));
        let anchor = origin.unwrap_or(&target).clone();
        let (references, declarations, containers, verdicts, identities, served) = Default::default();
        let (texts, suspects, mentions, macros, relatives, is_cut, out_of_time) = Default::default();
        let name = name.to_owned();
        let span = identity.definitions.first().map(|place| place.offset..place.offset + place.word().len());
        let implied = identity.kind.zip(span).map(|(kind, span)| Declaration::bare(kind, span.clone(), span));
        let mut check = Self {
            backend,
            name,
            anchor,
            identity,
            implied,
            references,
            declarations,
            containers,
            verdicts,
            identities,
            served,
            texts,
            suspects,
            mentions,
            names,
            macros,
            relatives,
            is_cut,
            out_of_time,
            missing_servers: BTreeMap::new(),
        };
        if check.is_local() {
            check.names = vec![Name::only_in(&check.name, &target.source)];
        }
        let clock = backend.workspace().clock.for_checking();
        match clock.limit("checking the server's answer against the text", check.account_for_all(asks_for_list)).await {
            Err(fault) if fault.is_time_limit() => check.give_up(fault).await,
            outcome => outcome?,
        }
        let is_friend = |it: &&FilePosition| {
            it.word() == "operator" && it.line_text().contains("friend") && !check.is_in_a_unit(it)
        };
        if let Some(friend) = check.identity.definitions.iter().find(is_friend).cloned() {
            check.doubt(friend, Cause::Friend);
        }
        Ok(check)
    }

    /// The symbol's own declaration, as syntax shows it.
    pub fn declaration(&self) -> Option<(&FilePosition, &Declaration)> {
        let own = self.identity.definitions.iter().chain([&self.anchor]);
        own.filter_map(|place| Some((place, place.declaration()?)))
            .find(|(place, _)| place.offset > 0 || place.word() == self.name)
            .or(self.identity.definitions.first().zip(self.implied.as_ref()))
    }

    /// Whether no other file can name the symbol. A parameter can be named by a caller's keyword.
    fn is_local(&self) -> bool {
        if !self.identity.ids.is_empty() {
            return self.identity.is_local;
        }
        self.declaration().is_some_and(|(place, declaration)| {
            let syntax = place.syntax();
            let is_keyword = declaration.kind == Kind::Parameter && place.language().has_keyword_arguments().may_be();
            let escapes = declaration.kind.is_function()
                || declaration.kind.is_type()
                || syntax.with_role(0..usize::MAX, Role::Global).next().is_some();
            declaration.local_to.is_some()
                && place.path() == self.anchor.path()
                && place.site().is_clean
                && !is_keyword
                && !escapes
        })
    }

    async fn account_for_all(&mut self, asks_for_list: bool) -> Reply<()> {
        let (mut searched, mut followed) = (0, BTreeSet::new());
        loop {
            let served = self.served.len();
            while let Some(name) = self.names.get(searched).cloned() {
                searched += 1;
                self.search(&name).await?;
            }
            if served == 0 || self.served.len() > served {
                if asks_for_list {
                    let hits: Vec<FilePosition> = self.served.iter().cloned().collect();
                    let listing = self.backend.references(&self.anchor, &hits).await?;
                    self.accept(listing);
                }
                self.ask_about_the_rest().await?;
            }
            self.judge_all().await?;
            let new: Vec<FilePosition> = self.references.difference(&followed).cloned().collect();
            self.follow_aliases(&new).await?;
            followed.extend(new);
            if searched == self.names.len() && followed.len() >= self.references.len() {
                return self.part_programs().await;
            }
        }
    }

    async fn search(&mut self, name: &Name) -> Reply<()> {
        let mut hits = match (&name.only_in, &name.only_at) {
            (_, Some(positions)) => Hits { code: positions.clone(), ..Hits::default() },
            (Some(source), None) => {
                let mut hits = Hits::default();
                hits.add(source, &name.word, true);
                hits
            }
            (None, None) => {
                self.backend.workspace().hits(&name.word, self.backend.preset(), self.anchor.path()).await?
            }
        };
        self.mentions.extend(hits.mentions);
        for hit in hits.quiet {
            self.verdicts.entry(hit).or_insert(Verdict::NotCode);
        }
        for file in files_of(&hits.embedded) {
            match self.backend.has_reader(&file).await {
                Ok(true) => hits.code.extend(hits.embedded.extract_if(.., |hit| hit.path() == file.path)),
                Err(Fault::Unavailable(why)) => _ = self.missing_servers.insert(file.path.clone(), why),
                other => _ = other?,
            }
        }
        for hit in hits.embedded {
            self.verdicts.entry(hit).or_insert(Verdict::Unverified(Cause::Embedded));
        }
        for hit in hits.code {
            let verdict = match self.expansion_verdict(&hit) {
                _ if self.references.contains(&hit) => Verdict::Same,
                Some(verdict) => verdict,
                None => {
                    self.served.insert(hit.clone());
                    Verdict::Unverified(Cause::OutOfTime)
                }
            };
            self.settle(hit, verdict);
        }
        Ok(())
    }

    fn accept(&mut self, listing: Listing) {
        self.is_cut |= listing.is_cut;
        for reference in listing.references {
            let position = reference.position;
            // Some servers count a mention in a documentation comment.
            if !self.served.contains(&position) && position.syntax().region(position.offset) == Region::Comment {
                continue;
            }
            if self.is_shadowed(&position) {
                self.served.remove(&position);
                self.verdicts.entry(position).and_modify(|verdict| *verdict = Verdict::Other);
                continue;
            }
            self.containers.extend(reference.container.map(|name| (position.clone(), name)));
            self.declarations.extend(reference.declares.then(|| position.clone()));
            if let Some(verdict) = self.verdicts.get_mut(&position) {
                *verdict = Verdict::Same;
            }
            self.references.insert(position);
        }
    }

    async fn ask_about_the_rest(&mut self) -> Reply<()> {
        let is_open = |hit: &&FilePosition| !self.references.contains(hit) && !self.identities.contains_key(hit);
        let waiting: Vec<FilePosition> = self.served.iter().filter(is_open).cloned().collect();
        let (plain, waiting): (Vec<_>, Vec<_>) = waiting.into_iter().partition(|hit| self.is_plainly_other(hit));
        self.verdicts.extend(plain.into_iter().map(|hit| (hit, Verdict::Other)));
        for (index, chunk) in waiting.chunks(CHUNK).enumerate() {
            self.backend.report_progress(format!(
                "Checking text hits of {}: {} left",
                self.name,
                waiting.len() - index * CHUNK
            ));
            let identities = self.backend.identities(chunk).await?;
            self.identities.extend(chunk.iter().cloned().zip(identities));
            self.type_fixtures(chunk).await?;
            self.ask_in_other_words(chunk).await?;
        }
        Ok(())
    }

    /// Has the language restate the hits that the server passed over. One that may mean several things stays unknown.
    async fn ask_in_other_words(&mut self, hits: &[FilePosition]) -> Reply<()> {
        let unknown: Vec<_> = hits.iter().filter(|hit| self.identities[hit].is_unknown()).collect();
        let Some(symbol) = unknown.first().and_then(|_| self.symbol()) else { return Ok(()) };
        let restated =
            unknown.into_iter().filter_map(|hit| Some((hit.clone(), hit.language().restated(hit, &symbol)?)));
        let (hits, probes): (Vec<_>, Vec<_>) = restated.unzip();
        if !probes.is_empty() {
            let answers = hits.into_iter().zip(self.backend.probe(&probes).await?);
            self.identities.extend(answers.filter(|(_, identity)| identity.definitions.len() == 1));
        }
        Ok(())
    }

    /// One verdict can change another, as an import's does those of its uses, so this goes on until none changes.
    async fn judge_all(&mut self) -> Reply<()> {
        loop {
            let (before, mut unresolved) = (self.references.len(), Vec::new());
            let open: Vec<_> = self
                .identities
                .iter()
                .filter(|(hit, _)| !self.references.contains(hit))
                .map(|(hit, it)| (hit.clone(), it.clone()))
                .collect();
            for (hit, identity) in open {
                match self.judge(&hit, &identity).await? {
                    Some(verdict) => self.settle(hit, verdict),
                    None => unresolved.push(hit),
                }
            }
            let embedded =
                self.verdicts.iter().filter(|(_, verdict)| **verdict == Verdict::Unverified(Cause::Embedded));
            unresolved.extend(embedded.map(|(hit, _)| hit.clone()));
            for (hit, verdict) in self.look_up(unresolved).await? {
                self.settle(hit, verdict);
            }
            if self.references.len() == before {
                return Ok(());
            }
        }
    }

    pub fn settle(&mut self, hit: FilePosition, verdict: Verdict) {
        if verdict == Verdict::Same {
            self.references.insert(hit.clone());
        }
        self.verdicts.insert(hit, verdict);
    }

    async fn give_up(&mut self, why: Fault) {
        // The time may have gone on reading files, before the server was asked at all.
        let clock = self.backend.workspace().clock.at_most(self.backend.workspace().clock.spare());
        if self.references.is_empty()
            && let Some(Ok(listing)) = clock.within(self.backend.references(&self.anchor, &[])).await
        {
            self.accept(listing);
        }
        _ = clock.within(self.judge_all()).await;
        self.out_of_time = Some(why);
    }

    /// Why the check is no proof, apart from its unverified hits.
    pub fn gaps(&self) -> Vec<Note> {
        let is_late = |(_, verdict): &(&FilePosition, &Verdict)| **verdict == Verdict::Unverified(Cause::OutOfTime);
        let late: Vec<&FilePosition> = self.verdicts.iter().filter(is_late).map(|(hit, _)| hit).collect();
        let out_of_time = self.out_of_time.clone().map(|fault| match late.len() {
            0 => fault.into(),
            hits => Note::not_checked(&self.name, hits, files_of(late).len()),
        });
        let is_unresolved = self.identity.is_unknown() && self.out_of_time.is_none();
        let unread = self.verdicts.iter().filter(|(_, it)| **it == Verdict::Unverified(Cause::Embedded));
        let missing: BTreeSet<_> = unread.filter_map(|(hit, _)| self.missing_servers.get(hit.path())).collect();
        out_of_time
            .into_iter()
            .chain(missing.into_iter().map(|why| Note::unavailable(why).as_doubt()))
            .chain(is_unresolved.then(|| Note::unresolved(self.backend.name(), &self.name)))
            .collect()
    }

    /// The likeliest references first.
    pub fn unverified(&self) -> Vec<(FilePosition, Cause)> {
        let cause = |(hit, verdict): (&FilePosition, &Verdict)| match verdict {
            Verdict::Unverified(cause) => Some((hit.clone(), cause.clone())),
            _ => None,
        };
        let mut all: Vec<_> = self.verdicts.iter().filter_map(cause).collect();
        let owner = self.declaration().and_then(|(place, it)| place.syntax().path_to(it).into_iter().rev().nth(1));
        let names_owner = |hit: &FilePosition| owner.is_some_and(|owner| hit.source.text.contains(owner));
        let has_reference = |hit: &FilePosition| {
            self.references.range(hit.source.at(0)..).next().is_some_and(|it| it.path() == hit.path())
        };
        let likely: BTreeSet<PathBuf> = files_of(all.iter().map(|(hit, _)| hit))
            .into_iter()
            .map(|it| it.at(0))
            .filter(|it| has_reference(it) || names_owner(it))
            .map(|it| it.path().to_owned())
            .collect();
        all.sort_by_cached_key(|(hit, cause)| (!likely.contains(hit.path()), cause.clone()));
        all
    }

    /// The hits that are other symbols.
    pub fn others(&self) -> impl Iterator<Item = &FilePosition> {
        self.verdicts.iter().filter(|(_, verdict)| **verdict == Verdict::Other).map(|(hit, _)| hit)
    }

    /// The hits in comments and strings.
    pub fn not_code(&self) -> impl Iterator<Item = &FilePosition> {
        self.verdicts.iter().filter(|(_, verdict)| **verdict == Verdict::NotCode).map(|(hit, _)| hit)
    }

    /// Takes the unverified hits that cannot bear on an operation's answer for other symbols.
    pub fn dismiss(&mut self, cannot_matter: impl Fn(&FilePosition) -> bool) {
        for (hit, verdict) in &mut self.verdicts {
            if matches!(verdict, Verdict::Unverified(cause) if *cause != Cause::OutOfTime) && cannot_matter(hit) {
                *verdict = Verdict::Other;
            }
        }
    }

    /// Adds a doubt that an operation has found, at a hit or beside one.
    pub fn doubt(&mut self, position: FilePosition, cause: Cause) {
        self.verdicts.insert(position, Verdict::Unverified(cause));
    }

    pub fn tally(&self, tally: &mut Tally) {
        self.verdicts.values().for_each(|verdict| tally.add(verdict, 1));
        self.mentions.iter().for_each(|(_, hits)| tally.add(&Verdict::NotCode, *hits));
    }

    /// `definition` or `declaration`, for a reference that is one.
    pub fn role_of(&self, position: &FilePosition) -> Option<&'static str> {
        let is_listed = self.declarations.contains(position);
        let has_own_word = !self.identity.ids.is_empty() && !self.is_cut && !self.identities.contains_key(position);
        match position.declaration() {
            // The variable in `Valve valve(1)` is a call of the constructor, and a fixture's user only asks for it.
            Some(it) if has_own_word && !is_listed && (it.kind.is_value() || !position.site().is_clean) => None,
            Some(_) if position.syntax().has_role(position.offset, Role::Injected) => None,
            Some(it)
                if it.kind.is_value() && !self.identity.definitions.contains(position) && it.local_to.is_some() =>
            {
                None
            }
            Some(it) => Some(if it.has_body || self.identity.ids.is_empty() { "definition" } else { "declaration" }),
            None if self.identity.body.as_ref() == Some(position) => Some("definition"),
            None if is_listed => Some(if position.word() == self.name { "declaration" } else { "definition" }),
            None => self.identity.definitions.contains(position).then_some("definition"),
        }
    }
}

/// The fixture that a test's parameter, or a use of that parameter, asks for.
pub async fn provider_of(backend: &dyn Backend, position: &FilePosition) -> Reply<Option<FilePosition>> {
    let asks = |place: &FilePosition| place.syntax().has_role(place.offset, Role::Injected);
    if !position
        .syntax()
        .with_role(0..usize::MAX, Role::Injected)
        .any(|at| position.source.at(at).word() == position.word())
    {
        return Ok(None);
    }
    let parameter = if asks(position) {
        Some(position.clone())
    } else {
        backend.identity(position).await?.definitions.into_iter().find(asks)
    };
    let Some(parameter) = parameter else { return Ok(None) };
    let hits = backend.workspace().hits(parameter.word(), backend.preset(), parameter.path()).await?;
    Ok(parameter.language().providers(&parameter, &mut hits.code.iter().chain(&hits.quiet)).into_iter().next())
}
