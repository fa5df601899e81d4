//! Choosing among the places where one file spells a name.

use std::sync::Arc;

use super::{Candidate, Subject, Wanted};
use crate::backend::Backend;
use crate::lang::{FilePosition, Source, SymbolIdentity};
use crate::locate::{self, Code, Options, Reason, Symbol};
use crate::note::{Note, Reply, Weight};
use crate::query::verify::{provider_of, whole_identity};
use crate::query::{Item, Operation, Outcome};
use crate::syntax::Region;
use crate::syntax::words::is_word;
use crate::text::{Encoding, Position};

/// How many places are compared to learn whether they are one symbol.
const MAX_COMPARED: usize = 500;

/// The locator's choice, before the server has had its say.
pub struct Choice {
    pub position: FilePosition,
    pub name: String,
    /// The places that it could have taken as well, this one among them.
    rivals: Vec<FilePosition>,
    warnings: Vec<locate::Problem>,
}

fn locate(source: &Source, symbol: &str, fragment: &str) -> locate::Outcome {
    locate::locate(&source.text, symbol, fragment, Options::best_effort().for_path(&source.path))
}

/// Whether a fragment is an exact quote of a file's code around a name.
pub fn quotes(source: &Source, name: &str, fragment: &str) -> bool {
    let matches = locate::locate(&source.text, name, fragment, Options::strict().for_path(&source.path)).matches;
    matches.iter().any(|it| source.syntax.region(it.offset) == Region::Code)
}

impl Choice {
    pub fn certain(position: FilePosition, name: &str) -> Self {
        Self { position, name: name.to_owned(), rivals: Vec::new(), warnings: Vec::new() }
    }

    /// The name at a line and a column, from 1. Without a column, the line must hold one declaration.
    pub fn at(source: &Arc<Source>, (line, column): (usize, usize)) -> Outcome<Self> {
        let from_zero = |number: usize| u32::try_from(number.saturating_sub(1)).unwrap_or(u32::MAX);
        let offset =
            source.lines.offset(&source.text, Position::new(from_zero(line), from_zero(column)), Encoding::Utf16);
        let span = source.lines.span(&source.text, from_zero(line) as usize);
        let declared =
            source.syntax.declarations().iter().find(|it| span.contains(&it.name.start)).filter(|_| column == 0);
        let start = declared.map_or_else(|| source.text[..offset].trim_end_matches(is_word).len(), |it| it.name.start);
        let position = source.at(start + usize::from(source.text[start..].starts_with('#')));
        let name =
            Some(position.word().to_owned()).filter(|name| !name.is_empty() && (column > 0 || declared.is_some()));
        Ok(Self::certain(position, &name.ok_or_else(|| Note::no_name_at(&source.path, (line, column)))?))
    }

    pub fn of(
        source: &Arc<Source>,
        symbol: &str,
        fragment: &str,
        operation: Operation,
        position: Option<(usize, usize)>,
    ) -> Outcome<Self> {
        // Models miscount, so a position that comes with a name counts only if that name is there.
        let at = position.and_then(|position| Self::at(source, position).ok());
        if let Some(at) = at.filter(|at| Symbol::parse(symbol).is_some_and(|symbol| symbol.name == at.name)) {
            return Ok(at);
        }
        let respelt = super::sigil::as_spelt(source, symbol, fragment);
        let symbol = respelt.as_deref().unwrap_or(symbol);
        let outcome = locate(source, symbol, fragment);
        let found = match (outcome.errors.first(), outcome.matches.first()) {
            (Some(error), _) => return Err(Note::of_locator(error, Weight::Failure)),
            (None, found) => found.ok_or_else(|| Note::invalid_symbol(symbol))?,
        };
        // `draw = function draw` is one place.
        let canonical = |offset: usize| source.at(source.syntax.declared_at(offset).map_or(offset, |it| it.name.start));
        let canonical = |offset: usize| {
            Some(canonical(offset)).filter(|it| it.word() == source.at(offset).word()).unwrap_or(source.at(offset))
        };
        let mut rivals: Vec<FilePosition> = outcome.candidates.iter().map(|offset| canonical(*offset)).collect();
        rivals.dedup();
        let mut choice =
            Self { position: canonical(found.offset), name: found.symbol.clone(), rivals, warnings: outcome.warnings };
        choice.warnings.retain(|it| it.code != Code::MultipleMatches || choice.rivals.len() > 1);
        if let Some(symbol) = Symbol::parse(symbol).filter(|_| fragment.trim().is_empty()) {
            choice.prefer_declarations(&Wanted { symbol, operation });
        }
        Ok(choice)
    }

    /// A name alone means what the file itself declares under it.
    fn prefer_declarations(&mut self, wanted: &Wanted) {
        let mut declared: Vec<Candidate> = self.rivals.iter().filter_map(Candidate::declared_at).collect();
        declared.retain(|it| {
            !it.is_local && it.kind != "property"
                || it.position.declaration().is_some_and(|it| it.kind.is_function() && it.local_to.is_none())
        });
        declared.retain(|it| it.is_qualified_by(&wanted.symbol.qualifiers));
        wanted.narrow(&mut declared, None);
        if wanted.symbol.qualifiers.is_empty() {
            crate::query::prefer(&mut declared, |it| it.position.declaration().is_some_and(|it| !it.is_member));
        }
        if let Some(first) = declared.iter().min_by_key(|it| it.position.declaration().is_some_and(|it| !it.has_body)) {
            self.position = first.position.clone();
            self.rivals = declared.into_iter().map(|it| it.position).collect();
            let lines: Vec<String> = self.rivals.iter().take(20).map(|it| it.place().line.to_string()).collect();
            for tie in self.warnings.iter_mut().filter(|it| it.code == Code::MultipleMatches) {
                let (name, taken) = (&self.name, self.position.place().line);
                tie.message = format!("`{name}` is declared on lines {}; line {taken} was taken.", lines.join(", "));
                tie.total_matches = Some(self.rivals.len());
            }
            self.warnings.retain(|it| it.code != Code::MultipleMatches || self.rivals.len() > 1);
        } else {
            // The name that an import gives up for another is not this file's.
            let is_given_up = |it: &FilePosition| it.site().is_import && it.syntax().is_renamed(it.offset);
            crate::query::prefer(&mut self.rivals, |it| !is_given_up(it));
            self.position = self.rivals.iter().find(|_| is_given_up(&self.position)).unwrap_or(&self.position).clone();
        }
    }

    /// Has the server judge the places that could have been taken. One that it resolves beats one that it does not.
    pub async fn settle(mut self, backend: &dyn Backend) -> Reply<Subject> {
        if self.position.syntax().follows_a_sigil(self.position.offset + usize::from(self.name.starts_with('$'))) {
            self.position = self.position.source.at(self.position.offset + usize::from(self.name.starts_with('$')));
            self.name = self.position.word().to_owned();
        }
        let mut is_one_symbol = self.rivals.len() <= 1;
        if (2..=MAX_COMPARED).contains(&self.rivals.len()) {
            let mut own = whole_identity(backend, &self.position).await?;
            own.definitions.extend(provider_of(backend, &self.position).await?);
            let all = backend.identities(&self.rivals).await?;
            let is_own = |(place, it): (&FilePosition, &SymbolIdentity)| {
                it.meets(&own) || it.constructs(&own) || own.definitions.contains(place)
            };
            is_one_symbol = self.rivals.iter().zip(&all).all(is_own);
            if let Some(better) = all.iter().position(|identity| own.is_unknown() && !identity.is_unknown()) {
                self.position = self.rivals[better].clone();
                let line = self.position.place().line;
                for warning in &mut self.warnings {
                    warning.message += &format!(" The server cannot resolve it there, so line {line} was used.");
                }
            }
        }
        let notes = self.warnings.iter().map(|warning| note_of(warning, is_one_symbol)).collect();
        Ok(Subject { position: self.position, name: self.name, notes })
    }
}

/// A guess lowers the status unless the places that it chose among are all one symbol.
fn note_of(warning: &locate::Problem, is_one_symbol: bool) -> Note {
    let was_given = warning.reason != Some(Reason::EmptyFragment);
    let is_guess = warning.code == Code::MultipleMatches || (warning.code == Code::FragmentFallback && was_given);
    let mut note = Note::of_locator(warning, if is_guess && !is_one_symbol { Weight::Doubt } else { Weight::Remark });
    // A model reads every word, so a guess that cannot be wrong is told in few.
    match (warning.code, warning.total_matches) {
        (Code::FragmentFallback, _) if !was_given => note.abridge("No fragment was given.".into()),
        (_, Some(total)) if is_one_symbol => note.abridge(format!("All {total} places are the same symbol.")),
        _ => {}
    }
    note
}

impl Candidate {
    /// A candidate with a fragment that selects it: its line, and those after it until the locator is sure.
    pub fn offer(&self) -> Item {
        let FilePosition { source, offset, .. } = &self.position;
        let line = source.lines.line_of(*offset);
        let span = source.lines.span(&source.text, line);
        let quote = |start: usize, end: usize| {
            let (start, end) = (start.max(offset.saturating_sub(200)), end.min(offset + 300));
            let text = &source.text[source.text.floor_char_boundary(start)..source.text.floor_char_boundary(end)];
            text.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        let around = |(before, after): (usize, usize)| {
            let span = |line| source.lines.span(&source.text, line);
            quote(span(line.saturating_sub(before)).start, span(line + after).end)
        };
        let mut tries = [(0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (3, 3)].map(around).to_vec();
        tries.insert(1, quote(span.start, offset + self.position.word().len() + 1));
        let selects = |fragment: &&String| {
            let outcome = locate(source, self.name(), fragment);
            outcome.warnings.is_empty()
                && outcome.errors.is_empty()
                && outcome.matches.iter().all(|it| it.offset == *offset)
        };
        let fragment = tries.iter().find(selects).unwrap_or(&tries[0]).clone();
        Item { fragment: Some(fragment), name: Some(self.path.join("::")), ..self.item() }
    }
}
