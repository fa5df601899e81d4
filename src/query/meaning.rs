//! What the name at a place refers to.

use std::path::PathBuf;

use super::Outcome;
use super::hits::needle;
use super::inquiry::Inquiry;
use super::memory::Seen;
use super::source::Spot;
use crate::wire::each;

/// Two places name the same symbol when their meanings share a mark. With no mark, the server cannot tell.
#[derive(Clone, Default)]
pub struct Meaning {
    pub marks: Vec<Mark>,
    /// Imports that the server did not follow further.
    pub dead_ends: Vec<Spot>,
    /// Where it is declared and where its body is, as far as the server saw them while parsing this file.
    pub declaration: Option<(PathBuf, usize)>,
    pub body: Option<(PathBuf, usize)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mark {
    /// The server's own name for the symbol.
    Id(String),
    /// A place where it is defined.
    Place(PathBuf, usize),
}

impl Meaning {
    pub fn is_unknown(&self) -> bool {
        self.marks.is_empty()
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.marks.iter().any(|mark| other.marks.contains(mark))
    }

    /// Whether this is a constructor or destructor of the class `other`: its id extends the class's.
    pub fn constructs(&self, other: &Self, class: &str) -> bool {
        let extends = |own: &str, theirs: &str| {
            let member = own.strip_prefix(theirs).and_then(|rest| rest.strip_prefix("@F@"));
            member
                .and_then(|member| member.trim_start_matches('~').strip_prefix(class))
                .is_some_and(|rest| rest.starts_with('#'))
        };
        self.ids().any(|own| other.ids().any(|theirs| extends(own, theirs)))
    }

    pub fn is_macro(&self) -> bool {
        self.ids().any(|id| id.contains("@macro@"))
    }

    fn ids(&self) -> impl Iterator<Item = &str> {
        self.marks.iter().filter_map(|mark| if let Mark::Id(id) = mark { Some(id.as_str()) } else { None })
    }
}

impl Inquiry<'_> {
    /// The file must be open.
    pub async fn meaning(&self, spot: &Spot) -> Outcome<Meaning> {
        let Some(method) = &self.preset().identity else {
            const METHOD: &str = "textDocument/definition";
            if !self.supports(METHOD) {
                return Ok(Meaning::default());
            }
            let places =
                self.spots(&self.try_ask(METHOD, spot.params()).await?).into_iter().filter(|it| !it.source.is_gone());
            let (dead_ends, places): (Vec<_>, Vec<_>) = places.partition(|place| self.is_dead_end(place));
            let marks = places.iter().map(|place| Mark::Place(place.path().to_owned(), place.offset));
            return Ok(Meaning { marks: marks.collect(), dead_ends, ..Meaning::default() });
        };
        if let Some(known) = self.known_meaning(spot) {
            return Ok(known);
        }
        let reply = self.try_ask(method, spot.params()).await?;
        // A place can name more, such as the type behind an alias, or the constructor behind a variable.
        let spelt: Vec<_> = each(&reply)
            .iter()
            .filter(|it| it["name"].as_str().is_some_and(|name| needle(name) == needle(spot.rest())))
            .collect();
        let symbols = if spelt.is_empty() { each(&reply).iter().collect() } else { spelt };
        let place =
            |key: &str| symbols.iter().find_map(|it| self.spot(&it[key])).map(|it| (it.path().to_owned(), it.offset));
        let meaning = Meaning {
            marks: symbols
                .iter()
                .filter_map(|symbol| symbol["usr"].as_str())
                .map(|id| Mark::Id(id.to_owned()))
                .collect(),
            dead_ends: Vec::new(),
            declaration: place("declarationRange"),
            body: place("definitionRange"),
        };
        if !self.is_superseded(&spot.source)
            && let Some(seen) = self
                .server
                .memory()
                .process
                .seen
                .get_mut(spot.path())
                .filter(|seen| seen.text == spot.source.text.hash())
        {
            seen.meanings.insert(spot.offset, meaning.clone());
        }
        Ok(meaning)
    }

    /// Like [`Self::meaning`], through overloads: a call leads to one signature, and that to the function's body.
    pub async fn whole_meaning(&self, spot: &Spot) -> Outcome<Meaning> {
        let mut meaning = self.meaning(spot).await?;
        let is_overloaded =
            |place: &Spot| place != spot && place.is_call() && place.source.text.matches(place.word()).nth(1).is_some();
        if let Some(place) = self.places(&meaning).into_iter().find(is_overloaded) {
            let _pin = self.open(&place.source).await?;
            let others = self.places(&self.meaning(&place).await?);
            let overloads = others.iter().filter(|other| other.path() == place.path() && other.word() == place.word());
            meaning.marks.extend(overloads.map(|other| Mark::Place(other.path().to_owned(), other.offset)));
        }
        Ok(meaning)
    }

    /// What an earlier question learnt. It holds only if the file is not stale.
    pub fn known_meaning(&self, spot: &Spot) -> Option<Meaning> {
        let memory = self.server.memory();
        memory
            .process
            .seen
            .get(spot.path())
            .filter(|seen| seen.text == spot.source.text.hash())?
            .meanings
            .get(&spot.offset)
            .cloned()
    }

    /// Whether a definition is only an import that could not be followed. A module is defined at its very start.
    pub fn is_dead_end(&self, place: &Spot) -> bool {
        place.offset > 0 && place.is_in_import(self.preset().syntax.import.as_ref())
    }

    pub fn is_indexed(&self, spot: &Spot) -> bool {
        let memory = self.server.memory();
        memory
            .process
            .seen
            .get(spot.path())
            .is_some_and(|seen| seen.text == spot.source.text.hash() && seen.indexed.contains(&spot.offset))
    }

    /// The file must not be stale.
    pub fn note_indexed(&self, spot: &Spot) {
        let fresh = || Seen { generation: self.generation, text: spot.source.text.hash(), ..Seen::default() };
        let mut memory = self.server.memory();
        let seen = memory.process.seen.entry(spot.path().to_owned()).or_insert_with(fresh);
        seen.indexed.extend((seen.text == spot.source.text.hash()).then_some(spot.offset));
    }

    /// The places among a meaning's marks.
    pub fn places(&self, meaning: &Meaning) -> Vec<Spot> {
        let place = |mark: &Mark| match mark {
            Mark::Place(path, offset) => Some(self.source(path).at(*offset)),
            Mark::Id(_) => None,
        };
        meaning.marks.iter().filter_map(place).collect()
    }
}
