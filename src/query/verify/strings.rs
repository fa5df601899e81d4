//! The strings, comments and settings that name the symbol to a program. Its language reads each, and where that takes a
//! server, this asks.

use std::ops::Range;

use super::{Cause, ReferenceCheck, Verdict};
use crate::lang::{FilePosition, Probe, Reading, SymbolIdentity};
use crate::note::Reply;

const UNRESOLVED: &str = "it names a symbol that the server cannot resolve";
const SHARED: &str = "it may be another member of this name";

/// The places whose meaning a server must give, by the way in which it is asked.
#[derive(Default)]
struct Questions {
    links: Vec<FilePosition>,
    unrivalled: Vec<FilePosition>,
    members: Vec<(FilePosition, Range<usize>)>,
    probed: Vec<FilePosition>,
    probes: Vec<Probe>,
}

impl ReferenceCheck<'_> {
    /// Adds those that mean the symbol to the references, and those that may to the suspects.
    #[tracing::instrument(level = "debug", skip_all)]
    pub async fn read_texts(&mut self) -> Reply<()> {
        let clock = self.backend.workspace().clock.for_checking();
        self.add_implied_uses();
        let questions = self.sort_texts();
        match clock.limit("reading the strings that spell the name", self.ask(questions)).await {
            Err(fault) if fault.is_time_limit() => self.out_of_time = Some(fault),
            outcome => outcome?,
        }
        Ok(())
    }

    fn add_implied_uses(&mut self) {
        let Some(symbol) = self.symbol() else { return };
        for (place, is_it) in symbol.place.language().implied_uses(&symbol, &self.backend.workspace().view()) {
            match is_it.known() {
                _ if self.references.contains(&place) => {}
                Some(true) if place.word() == self.name => self.accept_text(place),
                Some(true) => self.settle(place, Verdict::Same),
                Some(false) => self.settle(place, Verdict::Other),
                None => self.settle(place, Verdict::Unverified(Cause::Unresolved)),
            }
        }
    }

    fn sort_texts(&mut self) -> Questions {
        let (mut questions, Some(symbol)) = (Questions::default(), self.symbol()) else { return Questions::default() };
        let (language, codebase) = (symbol.place.language(), self.backend.workspace().view());
        let texts = self.not_code().filter(|hit| hit.word() == self.name && !hit.syntax().is_commented_out(hit.offset));
        let readings: Vec<_> = texts.map(|hit| (hit.clone(), language.read(hit, &symbol, &codebase))).collect();
        for (hit, reading) in readings {
            match reading {
                Reading::Other => {}
                Reading::Same => self.accept_text(hit),
                Reading::Key => self.settle(hit, Verdict::Unverified(Cause::Key)),
                Reading::Unknown(why) => _ = self.suspects.insert(hit, why),
                Reading::Unrivalled => questions.unrivalled.push(hit),
                Reading::Link => questions.links.push(hit),
                Reading::MemberOf(value) => questions.members.push((hit, value)),
                Reading::Probe(probe) => {
                    questions.probed.push(hit);
                    questions.probes.push(probe);
                }
            }
        }
        questions
    }

    async fn ask(&mut self, Questions { links, unrivalled, members, probed, probes }: Questions) -> Reply<()> {
        let is_alone = !unrivalled.is_empty() && self.has_no_namesake().await?;
        for hit in unrivalled {
            match is_alone {
                true => self.accept_text(hit),
                false => _ = self.suspects.insert(hit, SHARED),
            }
        }
        for (link, identity) in links.iter().zip(self.backend.identities(&links).await?) {
            if self.is_the_symbol(&identity) {
                self.accept_text(link.clone());
            }
        }
        for (hit, value) in members {
            let identity = match self.backend.member_of_value(&hit.source, value, &self.name).await {
                Err(fault) if fault.is_refusal() => SymbolIdentity::default(),
                identity => identity?,
            };
            self.settle_text(hit, &identity);
        }
        for (hit, identity) in probed.into_iter().zip(self.backend.probe(&probes).await?) {
            self.settle_text(hit, &identity);
        }
        Ok(())
    }

    /// A list that lacks the symbol itself shows nothing.
    async fn has_no_namesake(&self) -> Reply<bool> {
        let mut named = self.backend.symbols(&self.name).await?;
        named.retain(|other| other.position.word() == self.name);
        Ok(!named.is_empty() && named.iter().all(|other| self.references.contains(&other.position)))
    }

    fn is_the_symbol(&self, identity: &SymbolIdentity) -> bool {
        let mut places = identity.definitions.iter().chain(&identity.dead_ends);
        identity.meets(&self.identity)
            || places.any(|place| place.word() == self.name && self.references.contains(place))
    }

    fn settle_text(&mut self, hit: FilePosition, identity: &SymbolIdentity) {
        if self.is_the_symbol(identity) {
            self.accept_text(hit);
        } else if identity.is_unknown() {
            self.suspects.insert(hit, UNRESOLVED);
        }
    }

    fn accept_text(&mut self, hit: FilePosition) {
        self.texts.insert(hit.clone());
        self.settle(hit, Verdict::Same);
    }
}
