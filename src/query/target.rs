//! From a symbol, with or without a file and a fragment, to the one place that a question is about.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::try_join_all;

use super::answer::Target;
use super::hits::files_of;
use super::inquiry::Inquiry;
use super::meaning::Meaning;
use super::source::{Source, Spot};
use super::symbols::Declaration;
use super::{Item, Note, Outcome, Status};
use crate::locate::{self, Code, Options, Reason, Region, Symbol, nearest_names, tokens};
use crate::text::read_source;

/// How many places are compared to learn whether they are one symbol.
const MAX_COMPARED: usize = 500;
/// How many of those that seem to differ are followed further, in case they are overloads.
const MAX_OVERLOADS: usize = 32;
/// How much code is read for names near a misspelt one.
const MAX_SCANNED_BYTES: usize = 32 << 20;

/// The locator's choice, before the server has had its say.
pub struct Found {
    pub spot: Spot,
    pub name: String,
    outcome: locate::Outcome,
    /// Every place that the locator could have taken is known to be the same symbol.
    is_one_symbol: bool,
}

pub fn in_file(source: &Arc<Source>, symbol: &str, fragment: &str) -> Outcome<Found> {
    let outcome = locate::locate(&source.text, symbol, fragment, Options::best_effort().for_path(&source.path));
    match (outcome.errors.first(), outcome.matches.first()) {
        (Some(error), _) => Err(Note::of_locator(error, Status::Failed)),
        (None, None) => Err(Note::invalid_symbol(symbol)),
        (None, Some(found)) => {
            let (spot, name) = (source.at(found.offset), found.symbol.clone());
            Ok(Found { spot, name, is_one_symbol: outcome.candidates.len() <= 1, outcome })
        }
    }
}

impl Found {
    pub fn at(spot: Spot, name: &str) -> Self {
        Self { spot, name: name.to_owned(), outcome: locate::Outcome::of(Vec::new()), is_one_symbol: true }
    }

    pub fn target(&self) -> Target {
        let Item { path, line, column, .. } = self.spot.item();
        Target { path: Some(path), line: Some(line), column: Some(column), symbol: Some(self.name.clone()) }
    }

    /// The locator's warnings, as they stand unless its candidates are all one symbol.
    pub fn notes(&self) -> Vec<Note> {
        let is_one_symbol = self.is_one_symbol;
        let note = |warning: &locate::Problem| {
            let was_given = warning.reason != Some(Reason::EmptyFragment);
            let is_guess =
                warning.code == Code::MultipleMatches || (warning.code == Code::FragmentFallback && was_given);
            let mut note =
                Note::of_locator(warning, if is_guess && !is_one_symbol { Status::Partial } else { Status::Complete });
            // A model reads every word, so a guess that cannot be wrong is told in few.
            match (warning.code, warning.total_matches) {
                (_, Some(total)) if is_one_symbol => note.abridge(format!("All {total} places are the same symbol.")),
                (Code::FragmentFallback, _) if is_one_symbol && !was_given => {
                    note.abridge("No fragment was needed.".into())
                }
                _ => {}
            }
            note
        };
        self.outcome.warnings.iter().map(note).collect()
    }
}

impl Inquiry<'_> {
    /// Has the server judge the places that the locator could have taken. One that it resolves beats one that it does not.
    pub async fn settle_tie(&self, found: &mut Found) -> Outcome<()> {
        let candidates = &found.outcome.candidates;
        if !(2..=MAX_COMPARED).contains(&candidates.len()) {
            return Ok(());
        }
        let spots: Vec<Spot> = candidates.iter().map(|offset| found.spot.source.at(*offset)).collect();
        let own = self.whole_meaning(&found.spot).await?;
        let mut all = try_join_all(spots.iter().map(|spot| self.meaning(spot))).await?;
        for (spot, meaning) in
            spots.iter().zip(&mut all).filter(|(_, meaning)| !meaning.meets(&own)).take(MAX_OVERLOADS)
        {
            *meaning = self.whole_meaning(spot).await?;
        }
        found.is_one_symbol = all.iter().all(|meaning| meaning.meets(&own) || meaning.constructs(&own, &found.name));
        if let Some(better) = all.iter().position(|meaning| own.is_unknown() && !meaning.is_unknown()) {
            found.spot = spots[better].clone();
            let line = found.spot.item().line;
            for warning in &mut found.outcome.warnings {
                warning.message += &format!(" The server cannot resolve it there, so line {line} was used.");
            }
        }
        Ok(())
    }

    /// The different symbols that a name could mean.
    pub async fn candidates(&self, symbol: &Symbol, mentions: &[Spot]) -> Outcome<Vec<Declaration>> {
        let mut found = self.declarations(symbol, mentions).await?;
        found.retain(|it| it.name() == symbol.name && self.project.has(it.spot.path()));
        let suffixes = self.preset().package.iter().flat_map(|package| &package.declarations);
        let is_generated = |it: &Declaration| {
            suffixes.clone().any(|suffix| it.spot.path().to_string_lossy().ends_with(suffix.as_str()))
        };
        prefer(&mut found, |it| !it.is_local);
        prefer(&mut found, |it| !is_generated(it));
        prefer(&mut found, |it| symbol.qualifiers.is_empty() || it.is_directly_in(&symbol.qualifiers));
        // `Ledger` is the class; `Ledger::Ledger` its constructor.
        prefer(&mut found, |it| it.path.iter().rev().nth(1) != Some(&symbol.name));
        if found.is_empty() {
            // A library's symbol, or a parameter: the project only uses it.
            let used = |spot: &Spot| Declaration {
                spot: spot.clone(),
                kind: "use of",
                path: vec![symbol.name.clone()],
                is_local: false,
            };
            let is_qualified = |spot: &&Spot| {
                symbol
                    .qualifiers
                    .last()
                    .is_none_or(|last| spot.before().trim_end_matches(['.', ':', '-', '>']).ends_with(last.as_str()))
            };
            found = mentions.iter().filter(is_qualified).take(MAX_COMPARED).map(used).collect();
        }
        self.distinct(found).await
    }

    /// Keeps one of the places that are the same symbol: a declaration and its definition, or overloads of one body.
    async fn distinct(&self, all: Vec<Declaration>) -> Outcome<Vec<Declaration>> {
        let mut kept: Vec<(Declaration, Option<Meaning>)> = Vec::new();
        let files = files_of(all.iter().map(|it| &it.spot)).len();
        for declaration in &all {
            let has_namesake = all.iter().filter(|other| other.path == declaration.path).nth(1).is_some();
            let mut meaning = None;
            // Parsing many files to tell their uses apart would cost more than the answer is worth.
            if has_namesake && (!self.has_index() || files <= 4 * self.batch_size() || kept.len() < 2) {
                let _pin = self.open(&declaration.spot.source).await?;
                meaning = Some(self.meaning(&declaration.spot).await?);
            }
            let is_same = |(_, other): &(Declaration, Option<Meaning>)| {
                other.as_ref().zip(meaning.as_ref()).is_some_and(|(a, b)| a.meets(b))
            };
            if !kept.iter().any(is_same) {
                kept.push((declaration.clone(), meaning));
            }
        }
        Ok(kept.into_iter().map(|(declaration, _)| declaration).collect())
    }
}

/// Keeps the better ones, if there are any.
pub fn prefer<T>(all: &mut Vec<T>, is_better: impl Fn(&T) -> bool) {
    if all.iter().any(&is_better) {
        all.retain(is_better);
    }
}

/// A candidate with a fragment that selects it: its line, and those after it until the locator is sure.
pub fn offer(declaration: &Declaration) -> Item {
    let Spot { source, offset, .. } = &declaration.spot;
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
    tries.insert(1, quote(span.start, offset + declaration.spot.word().len() + 1));
    let selects = |fragment: &&String| {
        in_file(source, declaration.name(), fragment)
            .is_ok_and(|it| it.spot.offset == *offset && it.outcome.warnings.is_empty())
    };
    let fragment = tries.iter().find(selects).unwrap_or(&tries[0]).clone();
    Item { fragment: Some(fragment), name: Some(declaration.path.join("::")), ..declaration.item() }
}

/// The names in these files' code that are nearest to one that none of them has.
pub fn near_names(files: impl Iterator<Item = std::path::PathBuf>, name: &str, stop: &AtomicBool) -> Vec<String> {
    let (mut words, mut scanned) = (BTreeSet::new(), 0);
    for path in files.take_while(|_| !stop.load(Ordering::Relaxed)) {
        let text = read_source(&path).unwrap_or_default();
        let in_code = tokens(&text, &path).filter(|token| token.is_word && token.region == Region::Code);
        words.extend(nearest_names(name, in_code.map(|token| &text[token.span])));
        scanned += text.len();
        if scanned > MAX_SCANNED_BYTES {
            break;
        }
    }
    nearest_names(name, words.iter().map(String::as_str))
}
