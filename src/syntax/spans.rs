//! Sets of byte ranges that are asked whether they hold an offset.

use super::words::Span;

/// Sorted and apart: ranges that overlap are joined.
#[derive(Debug, Default)]
pub struct Spans(Vec<Span>);

/// Ranges that nest, as the nodes of a tree do. Each comes before those inside it.
#[derive(Debug, Default)]
pub struct Nest {
    spans: Vec<Span>,
    parents: Vec<Option<usize>>,
}

impl Spans {
    pub fn new(mut spans: Vec<Span>) -> Self {
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        Self(spans)
    }

    pub fn at(&self, offset: usize) -> Option<&Span> {
        self.0.get(self.0.partition_point(|span| span.end <= offset)).filter(|span| span.start <= offset)
    }

    pub fn contains(&self, offset: usize) -> bool {
        self.at(offset).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Span> {
        self.0.iter()
    }
}

impl Nest {
    pub fn new(mut spans: Vec<Span>) -> Self {
        spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
        Self::of_sorted(spans)
    }

    /// Equal ranges are siblings, like two variables of one statement.
    pub fn of_sorted(spans: Vec<Span>) -> Self {
        let (mut parents, mut open) = (Vec::with_capacity(spans.len()), Vec::<usize>::new());
        for (index, span) in spans.iter().enumerate() {
            while open.pop_if(|outer| spans[*outer].end < span.end || spans[*outer] == *span).is_some() {}
            parents.push(open.last().copied());
            open.push(index);
        }
        Self { spans, parents }
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.parents[index]
    }

    /// The ranges that hold `offset`, innermost first, each with its index.
    pub fn around(&self, offset: usize) -> impl Iterator<Item = (usize, &Span)> {
        let last = self.spans.partition_point(|span| span.start <= offset).checked_sub(1);
        std::iter::successors(last, |index| self.parents[*index])
            .map(|index| (index, &self.spans[index]))
            .filter(move |(_, span)| offset < span.end)
    }
}
