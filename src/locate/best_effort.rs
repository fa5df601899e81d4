//! Best-effort mode: one match, with a warning for whatever had to be guessed.
//!
//! The fragment is tried as it came, then cleaned, then by alignment; failing those, the symbol stands alone.
//! Each step gives the candidates that it cannot tell apart, and the qualifier and the gutter may then decide.

use super::align::{self, Fit, Text};
use super::fragment::Cleaned;
use super::outcome::{Match, Outcome};
use super::problem::{Problem, Reason};
use super::qualifier::Ranker;
use super::symbol::{Occurrence, Symbol, occurrences, prefer_code};
use super::{exact, names};
use crate::syntax::lexer::Regions;
use crate::syntax::lexer::Syntax;
use crate::syntax::words;
use crate::text::Lines;

/// The likeness, in percent, from which a fragment is near the code; is some evidence; and beats an exact comment.
const NEAR: u32 = 50;
const HINT: u32 = 35;
const CLOSE: u32 = 70;
/// How many of the symbol's occurrences in a fragment are aligned.
const MAX_ANCHORS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    Exact,
    Approximate,
    Fallback(Reason),
}

struct Candidate<'a> {
    occurrence: &'a Occurrence,
    /// Orders the candidates of a tie: less is likelier.
    doubt: u32,
}

pub fn locate(source: &str, symbol: &str, fragment: &str, syntax: &Syntax) -> Result<Outcome, Box<Problem>> {
    let symbol = Symbol::parse(symbol).ok_or_else(|| Problem::invalid_symbol(symbol))?;
    let (name, regions) = (symbol.name.as_str(), Regions::new(source, syntax));
    let all = occurrences(source, &regions, name);
    if all.is_empty() {
        return Err(Problem::no_matches(name, &names::nearest_in(source, &regions, name)).into());
    }
    let text = Text { text: source, regions: &regions };
    let cleaned = Cleaned::new(fragment);
    let cleaned_regions = Regions::new(&cleaned.text, syntax);
    let anchors = prefer_code(occurrences(&cleaned.text, &cleaned_regions, name));
    let quoted = Text { text: &cleaned.text, regions: &cleaned_regions };
    let (basis, mut candidates) = search(text, &all, fragment, quoted, &anchors);

    keep_best(&mut candidates, |candidate| candidate.occurrence.is_code());
    if candidates.len() > 1 {
        let ranker = Ranker::new(text, &symbol);
        keep_best(&mut candidates, |candidate| ranker.rank(&candidate.occurrence.span));
    }
    let lines = Lines::new(source);
    let line_of = |candidate: &Candidate| lines.line_of(candidate.occurrence.span.start) + 1;
    let anchor = anchors.first().map_or(0, |anchor| anchor.span.start);
    let claimed = cleaned.claimed_line(anchor).filter(|_| basis != Basis::Exact);
    if anchors.len() <= 1 {
        keep_best(&mut candidates, |candidate| Some(line_of(candidate)) == claimed);
    }
    // A stale line number is still near the right line.
    let chosen = candidates.iter().min_by_key(|it| (claimed.map(|line| line.abs_diff(line_of(it))), it.doubt));
    let chosen = chosen.ok_or_else(|| Problem::no_matches(name, &[]))?;

    let (offset, line) = (chosen.occurrence.span.start, line_of(chosen));
    let found = Match::new(source, &lines, name, offset);
    let actual = super::outcome::excerpt(source, lines.span(source, line - 1), offset);
    let mut outcome = Outcome::of(vec![found]);
    match basis {
        Basis::Exact => {}
        Basis::Approximate => outcome.warnings.push(Problem::approximate(line, actual.trim())),
        Basis::Fallback(reason) => outcome.warnings.push(Problem::fallback(reason, name, line, actual.trim())),
    }
    if candidates.len() > 1 {
        let (taken, is_repeated) = (format!("line {line} was taken"), anchors.len() > 1);
        let tied = candidates.iter().map(line_of);
        outcome.warnings.push(Problem::multiple_matches(name, candidates.len(), tied, &taken, is_repeated));
        outcome.candidates = candidates.iter().map(|candidate| candidate.occurrence.span.start).collect();
    }
    if matches!(basis, Basis::Fallback(_)) {
        outcome.candidates = prefer_code(all).iter().map(|occurrence| occurrence.span.start).collect();
    }
    Ok(outcome)
}

/// The candidates, in file order, and what they rest on. `quoted` is the cleaned fragment, `anchors` the symbol in it.
fn search<'a>(
    source: Text,
    all: &'a [Occurrence],
    fragment: &str,
    quoted: Text,
    anchors: &[Occurrence],
) -> (Basis, Vec<Candidate<'a>>) {
    let everywhere = || all.iter().map(|occurrence| Candidate { occurrence, doubt: 0 }).collect();
    if words::is_blank(fragment) {
        return (Basis::Fallback(Reason::EmptyFragment), everywhere());
    }
    let mut literal = (Basis::Exact, verbatim(source.text, all, fragment));
    let has_code = |candidates: &[Candidate]| candidates.iter().any(|candidate| candidate.occurrence.is_code());
    if !has_code(&literal.1) && !words::split(fragment).texts().eq(words::split(quoted.text).texts()) {
        let unwrapped = verbatim(source.text, all, quoted.text);
        if literal.1.is_empty() || (has_code(&unwrapped) && !fragment.trim_start().starts_with(['"', '\''])) {
            literal = (Basis::Approximate, unwrapped);
        }
    }
    let quotes_code = anchors.iter().any(Occurrence::is_code) && !fragment.trim_start().starts_with(['"', '\'']);
    if has_code(&literal.1) || (!literal.1.is_empty() && !quotes_code) {
        return literal;
    }
    if anchors.is_empty() {
        let beside = beside(source.text, all, quoted.text);
        return (Basis::Fallback(Reason::SymbolNotInFragment), beside);
    }

    let mut fits: Vec<Fit> =
        anchors.iter().take(MAX_ANCHORS).flat_map(|anchor| align::fits(source, all, quoted, anchor)).collect();
    let Some(best) = fits.iter().copied().min_by_key(|fit| fit.cost) else { return literal };
    if !literal.1.is_empty() && (best.likeness < CLOSE || !all[best.index].is_code()) {
        return literal;
    }
    if best.likeness < HINT {
        return (Basis::Fallback(Reason::FragmentNotFound), everywhere());
    }
    fits.retain(|fit| fit.cost <= best.cost + align::TIE);
    fits.sort_by_key(|fit| (fit.index, fit.cost));
    fits.dedup_by_key(|fit| fit.index);
    let basis = if best.likeness < NEAR { Basis::Fallback(Reason::FragmentNotFound) } else { Basis::Approximate };
    (basis, fits.iter().map(|fit| Candidate { occurrence: &all[fit.index], doubt: fit.cost }).collect())
}

/// The occurrences inside the fragment's exact matches. Whole lines, and then the same spacing, are likelier.
fn verbatim<'a>(source: &str, all: &'a [Occurrence], fragment: &str) -> Vec<Candidate<'a>> {
    let is_edge = |next: Option<char>| next.is_none_or(|next| matches!(next, '\n' | '\r'));
    let inside = exact::inside(all, &exact::find(source, fragment)).into_iter().map(|(occurrence, span)| {
        let is_whole = is_edge(source[..span.start].trim_end_matches([' ', '\t']).chars().next_back())
            && is_edge(source[span.end..].trim_start_matches([' ', '\t']).chars().next());
        let is_respaced = span.len() != fragment.trim().len();
        Candidate { occurrence, doubt: 2 * u32::from(!is_whole) + u32::from(is_respaced) }
    });
    inside.collect()
}

/// For a fragment without the symbol: the occurrences nearest to it, or on the lines that have most of its words.
fn beside<'a>(source: &str, all: &'a [Occurrence], fragment: &str) -> Vec<Candidate<'a>> {
    let mut candidates: Vec<_> = all.iter().map(|occurrence| Candidate { occurrence, doubt: 0 }).collect();
    keep_best(&mut candidates, |candidate| candidate.occurrence.is_code());
    let (spans, lines) = (exact::find(source, fragment), Lines::new(source));
    if spans.is_empty() {
        let wanted: std::collections::BTreeSet<_> =
            words::split(fragment).texts().filter(|it| words::is_name(it)).collect();
        keep_best(&mut candidates, |candidate| {
            let at = candidate.occurrence.span.start;
            let line = super::outcome::excerpt(source, lines.span(source, lines.line_of(at)), at);
            let shared = words::split(&line).texts().filter(|word| wanted.contains(word)).count();
            if shared * 2 >= wanted.len() { shared } else { 0 }
        });
        return candidates;
    }
    keep_best(&mut candidates, |candidate| {
        let at = candidate.occurrence.span.start;
        let (next, line) = (spans.partition_point(|span| span.start < at), lines.line_of(at));
        let above = next.checked_sub(1).map(|previous| line.saturating_sub(lines.line_of(spans[previous].end)));
        let below = spans.get(next).map(|span| lines.line_of(span.start) - line);
        std::cmp::Reverse(above.into_iter().chain(below).min())
    });
    candidates
}

/// Keeps the candidates with the greatest key.
fn keep_best<Key: Ord>(candidates: &mut Vec<Candidate>, key: impl Fn(&Candidate) -> Key) {
    let keys: Vec<Key> = candidates.iter().map(key).collect();
    let (best, mut keys) = (keys.iter().max(), keys.iter());
    candidates.retain(|_| keys.next() == best);
}
