//! Strict mode: the input is checked, never repaired, and every match is returned.

use super::outcome::{Match, Outcome};
use super::problem::Problem;
use super::symbol::{Symbol, occurrences, prefer_code};
use super::{MAX_MATCHES, exact};
use crate::syntax::lexer::Regions;
use crate::syntax::lexer::Syntax;
use crate::syntax::words;

pub fn locate(source: &str, symbol: &str, fragment: &str, syntax: &Syntax) -> Result<Outcome, Box<Problem>> {
    if words::is_blank(fragment) {
        return Err(Problem::empty_fragment().into());
    }
    let name = Symbol::bare(symbol).ok_or_else(|| Problem::invalid_symbol(symbol))?.name;
    let quoted = occurrences(fragment, &Regions::new(fragment, syntax), &name);
    let rank = match &prefer_code(quoted.clone())[..] {
        [] => return Err(Problem::symbol_not_in_fragment(&name).into()),
        [only] => quoted.partition_point(|other| other.span.start < only.span.start),
        several => return Err(Problem::symbol_not_unique(&name, several.len()).into()),
    };

    let all = occurrences(source, &Regions::new(source, syntax), &name);
    let found = exact::find(source, fragment).into_iter().filter_map(|span| {
        let first = all.partition_point(|occurrence| occurrence.span.start < span.start);
        all.get(first + rank).filter(|occurrence| occurrence.span.end <= span.end).cloned()
    });
    let offsets: Vec<usize> = prefer_code(found.collect()).iter().map(|occurrence| occurrence.span.start).collect();
    let mut outcome = Outcome::of(Match::all(source, &name, &offsets[..offsets.len().min(MAX_MATCHES)]));
    if offsets.len() > MAX_MATCHES {
        let lines = outcome.matches.iter().map(|found| found.position.line as usize);
        let taken = format!("only the first {MAX_MATCHES} are listed");
        outcome.warnings.push(Problem::multiple_matches(&name, offsets.len(), lines, &taken, false));
    }
    Ok(outcome)
}
