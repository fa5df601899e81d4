//! Finding a fragment that differs from the source in white space at most.

use std::collections::VecDeque;

use super::symbol::Occurrence;
use crate::syntax::words::{self, Span};

/// Every span of `source` with the fragment's tokens, overlapping ones included, in order.
///
/// This is Knuth-Morris-Pratt over tokens, so a file that repeats one token is still read once.
pub fn find(source: &str, fragment: &str) -> Vec<Span> {
    let pattern: Vec<&str> = words::split(fragment).texts().collect();
    if pattern.is_empty() {
        return Vec::new();
    }
    let extend = |borders: &[usize], mut matched: usize, token: &str| {
        while matched > 0 && pattern.get(matched) != Some(&token) {
            matched = borders[matched - 1];
        }
        matched + usize::from(pattern[matched] == token)
    };
    let mut borders = vec![0];
    for (index, token) in pattern.iter().enumerate().skip(1) {
        borders.push(extend(&borders, borders[index - 1], token));
    }
    let (mut found, mut starts) = (Vec::new(), VecDeque::new());
    let (first, mut tokens) = (memchr::memmem::Finder::new(pattern[0]), words::split(source));
    loop {
        if starts.is_empty() {
            tokens.skip_to(&first);
        }
        let Some(span) = tokens.next() else { return found };
        let matched = extend(&borders, starts.len(), &source[span.clone()]);
        if matched == 0 {
            starts.clear();
            continue;
        }
        starts.push_back(span.start);
        starts.drain(..starts.len() - matched);
        if matched == pattern.len() {
            found.push(starts[0]..span.end);
        }
    }
}

/// The occurrences that lie in one of the spans from [`find`], each with the first such span.
pub fn inside<'a>(occurrences: &'a [Occurrence], spans: &[Span]) -> Vec<(&'a Occurrence, Span)> {
    let mut spans = spans.iter().peekable();
    let covered = occurrences.iter().filter_map(|occurrence| {
        while spans.next_if(|span| span.end < occurrence.span.end).is_some() {}
        spans.peek().filter(|span| span.start <= occurrence.span.start).map(|&span| (occurrence, span.clone()))
    });
    covered.collect()
}
