//! Scoring how well the code around an occurrence fits a fragment that is not in the file as written.
//!
//! The symbol in the fragment is pinned to the occurrence, and each side is aligned outwards by weighted edit
//! distance over tokens. The sides are bounded, so an occurrence costs the same in any file.

use super::symbol::Occurrence;
use crate::syntax::lexer::{Region, Regions};
use crate::syntax::words::{self, Span};

/// What a missing word costs; the other costs are relative to it.
const WORD: u32 = 120;
const MARK: u32 = 48;
/// A difference that orders candidates but leaves them tied.
const SLIGHT: u32 = 4;
/// Candidates this close to the best one are tied with it.
pub const TIE: u32 = MARK / 2;
/// Tokens of the fragment that count on each side, and how many more of the source are read.
const SIDE_TOKENS: usize = 64;
const SPARE_TOKENS: usize = 32;
const ELIDED_TOKENS: usize = 200;
/// No side reads further than this, however long its tokens are.
const SIDE_BYTES: usize = 4096;
/// How many occurrences are aligned in full, and the tokens on each side that choose them.
const SHORTLIST: usize = 160;
const GLANCE_TOKENS: usize = 8;

/// A text with its regions.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub text: &'a str,
    pub regions: &'a Regions,
}

/// How one occurrence fits.
#[derive(Debug, Clone, Copy)]
pub struct Fit {
    /// Its index among the occurrences.
    pub index: usize,
    pub cost: u32,
    /// The share of the fragment that is there, in percent.
    pub likeness: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Word,
    Quote,
    Mark,
    Ellipsis,
}

#[derive(Clone, Copy)]
struct Piece<'a> {
    text: &'a str,
    class: Class,
    in_comment: bool,
    /// Whether a line end lies between it and the piece before, going outwards.
    after_break: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

/// The fit of the likeliest occurrences, when `anchor` is the symbol in the fragment.
pub fn fits(source: Text, occurrences: &[Occurrence], fragment: Text, anchor: &Occurrence) -> Vec<Fit> {
    let sides = [Side::Left, Side::Right].map(|side| (side, elide(pieces(fragment, &anchor.span, side, SIDE_TOKENS))));
    let weight = WORD / 2 + sides.iter().flat_map(|(_, quoted)| quoted).map(Piece::missing).sum::<u32>();
    let fit = |index: usize| {
        let occurrence = &occurrences[index];
        let costs = sides.iter().map(|(side, quoted)| {
            let is_elided = quoted.iter().rev().skip(1).any(|piece| piece.class == Class::Ellipsis);
            let reach = quoted.len() + if is_elided { ELIDED_TOKENS } else { SPARE_TOKENS };
            distance(quoted, &pieces(source, &occurrence.span, *side, reach), *side)
        });
        let cost: u32 = costs.sum();
        // Code that has changed by a word still wins over a comment that has not.
        let handicap = if anchor.is_code() && !occurrence.is_code() { WORD + MARK } else { 0 };
        Fit { index, cost: cost + handicap, likeness: 100 * weight.saturating_sub(cost) / weight }
    };
    if occurrences.len() <= SHORTLIST {
        return (0..occurrences.len()).map(fit).collect();
    }

    let nearest = sides.each_ref().map(|(side, quoted)| {
        let pieces = quoted.iter().take(GLANCE_TOKENS);
        (*side, pieces.map(|piece| (digest(piece.text), piece.missing())).collect::<Vec<_>>())
    });
    let glance = |occurrence: &Occurrence| {
        let shared = nearest.iter().map(|(side, quoted)| shared(quoted, source.text, &occurrence.span, *side));
        std::cmp::Reverse((shared.sum::<u32>(), occurrence.is_code()))
    };
    let mut order: Vec<_> = occurrences.iter().map(glance).zip(0..).collect();
    let cut = order.select_nth_unstable(SHORTLIST).1.0;
    let (shortlist, others) = order.split_at(SHORTLIST);
    let mut fits: Vec<Fit> = shortlist.iter().map(|&(_, index)| fit(index)).collect();
    // Where the cut falls among lookalikes, nothing says that those left out fit worse than the best one.
    let best = shortlist.iter().zip(&fits).min_by_key(|(_, fit)| fit.cost).filter(|(it, _)| it.0 == cut);
    if let Some((_, &best)) = best {
        fits.extend(others.iter().filter(|it| it.0 == cut).map(|&(_, index)| Fit {
            index,
            cost: best.cost + 1,
            ..best
        }));
    }
    fits
}

/// The spans of the tokens on one side of `span`, going outwards.
fn outwards(text: &str, span: &Span, side: Side) -> impl Iterator<Item = Span> {
    let window = match side {
        Side::Left => text.ceil_char_boundary(span.start.saturating_sub(SIDE_BYTES))..span.start,
        Side::Right => span.end..text.floor_char_boundary(span.end + SIDE_BYTES),
    };
    let (start, mut tokens) = (window.start, words::split(&text[window]));
    std::iter::from_fn(move || if side == Side::Left { tokens.next_back() } else { tokens.next() })
        .map(move |token| start + token.start..start + token.end)
}

/// A quick measure of fit: the nearest tokens of the fragment that are in about their place in the source.
/// `quoted` has the digest and the weight of each.
fn shared(quoted: &[(u64, u32)], source: &str, span: &Span, side: Side) -> u32 {
    let mut near = [0; GLANCE_TOKENS + 2];
    for (slot, token) in near.iter_mut().take(quoted.len() + 2).zip(outwards(source, span, side)) {
        *slot = digest(&source[token]);
    }
    let found = quoted.iter().zip(near).filter(|((token, _), _)| near.contains(token));
    found.map(|((token, weight), opposite)| weight + if *token == opposite { MARK } else { 0 }).sum()
}

/// Numbers compare faster than text, and a glance can afford a rare collision.
fn digest(token: &str) -> u64 {
    token.bytes().fold(1, |digest: u64, byte| digest.wrapping_mul(257).wrapping_add(byte.into()))
}

fn pieces<'a>(Text { text, regions }: Text<'a>, span: &Span, side: Side, count: usize) -> Vec<Piece<'a>> {
    let mut inner = span.clone();
    let pieces = outwards(text, span, side).take(count).map(|token| {
        let gap = if side == Side::Left { token.end..inner.start } else { inner.end..token.start };
        inner = token.clone();
        let class = match text[token.clone()].chars().next().unwrap_or_default() {
            '"' | '\'' | '`' | '“' | '”' | '‘' | '’' => Class::Quote,
            '…' | '⋯' => Class::Ellipsis,
            first if words::is_word(first) => Class::Word,
            _ => Class::Mark,
        };
        let after_break = text[gap].bytes().any(|byte| matches!(byte, b'\n' | b'\r'));
        Piece { in_comment: regions.at(token.start) == Region::Comment, text: &text[token], class, after_break }
    });
    pieces.collect()
}

/// Makes one ellipsis of each run of dots, and of each comment that holds one, as in `/* ... */`.
fn elide(pieces: Vec<Piece>) -> Vec<Piece> {
    let has_dots = |run: &[Piece]| run.windows(3).any(|three| three.iter().all(|piece| piece.text == "."));
    let runs =
        pieces.chunk_by(|a, b| (a.in_comment && b.in_comment && !b.after_break) || (a.text == "." && b.text == "."));
    let mut elided = Vec::with_capacity(pieces.len());
    for run in runs {
        if has_dots(run) || run.iter().any(|piece| piece.class == Class::Ellipsis) {
            elided.push(Piece { text: "...", class: Class::Ellipsis, ..run[0] });
        } else {
            elided.extend(run);
        }
    }
    elided
}

/// The least cost of turning `quoted` into some beginning of `actual`.
fn distance(quoted: &[Piece], actual: &[Piece], side: Side) -> u32 {
    let mut row = vec![0; actual.len() + 1];
    for (index, piece) in actual.iter().enumerate() {
        row[index + 1] = row[index] + piece.extra();
    }
    for (index, wanted) in quoted.iter().enumerate() {
        if wanted.class == Class::Ellipsis {
            skip(&mut row, actual, side);
            continue;
        }
        let is_edge = quoted.get(index + 1).is_none_or(|next| next.class == Class::Ellipsis);
        let (mut diagonal, missing) = (row[0], wanted.missing());
        row[0] += missing;
        for (column, found) in actual.iter().enumerate() {
            let replaced = diagonal + wanted.replaced(found, is_edge.then_some(side));
            diagonal = row[column + 1];
            row[column + 1] = replaced.min(diagonal + missing).min(row[column] + found.extra());
        }
    }
    // Models mostly quote whole lines.
    let ends = row
        .iter()
        .enumerate()
        .map(|(taken, cost)| cost + if actual.get(taken).is_none_or(|next| next.after_break) { 0 } else { SLIGHT });
    ends.min().unwrap_or_default()
}

/// The row for an ellipsis. It passes anything almost for free, but rarely the end of the brackets it began in.
/// Three dots in the source, as in a spread, fit it better still.
fn skip(row: &mut [u32], actual: &[Piece], side: Side) {
    let dots = actual.windows(3).enumerate().filter(|(_, three)| three.iter().all(|piece| piece.text == "."));
    let literal: Vec<(usize, u32)> = dots.map(|(column, _)| (column + 3, row[column])).collect();
    row.iter_mut().for_each(|cost| *cost += SLIGHT);
    let (opening, closing) = if side == Side::Right { ("([{", ")]}") } else { (")]}", "([{") };
    let (mut cost, mut outer) = (row[0], Vec::new());
    for (column, piece) in actual.iter().enumerate() {
        if opening.contains(piece.text) {
            outer.push(cost);
        } else if closing.contains(piece.text) {
            cost = outer.pop().unwrap_or(u32::MAX).min(cost + piece.extra());
        }
        cost = row[column + 1].min(cost + if piece.after_break { SLIGHT } else { 0 });
        row[column + 1] = cost;
    }
    for (column, cost) in literal {
        row[column] = row[column].min(cost);
    }
}

impl Piece<'_> {
    /// The cost when the fragment has it and the source does not. Models add comments of their own.
    fn missing(&self) -> u32 {
        match self.class {
            Class::Ellipsis => 0,
            Class::Word if self.in_comment => MARK,
            Class::Word => WORD,
            _ if self.in_comment => SLIGHT,
            _ => MARK,
        }
    }

    /// The cost when the source has it and the fragment does not. Models leave out more than they invent.
    fn extra(&self) -> u32 {
        match self.class {
            _ if self.in_comment => 1,
            Class::Word => WORD / 2,
            _ => MARK * 2 / 3,
        }
    }

    /// The cost of finding `found` in its place. At the fragment's `edge`, a word may have been cut.
    fn replaced(&self, found: &Piece, edge: Option<Side>) -> u32 {
        let (quoted, actual) = (self.text, found.text);
        if self.class != found.class {
            return self.missing() + MARK / 2;
        }
        if quoted == actual {
            // Code that reappears in a comment is little evidence.
            return if found.in_comment && !self.in_comment { self.missing() / 4 } else { 0 };
        }
        match self.class {
            Class::Quote => SLIGHT / 2,
            Class::Word if edge == Some(Side::Right) && actual.starts_with(quoted) => SLIGHT,
            Class::Word if edge == Some(Side::Left) && actual.ends_with(quoted) => SLIGHT,
            Class::Word => self.missing().min(respelt(quoted.as_bytes(), actual.as_bytes())),
            _ => self.missing(),
        }
    }
}

/// The cost of one word for another: less, the more of their two ends they share.
fn respelt(quoted: &[u8], actual: &[u8]) -> u32 {
    let same = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
    let head = quoted.iter().zip(actual).take_while(same).count();
    let tail = quoted[head..].iter().rev().zip(actual[head..].iter().rev()).take_while(same).count();
    // A letter or two in common may be chance, so they order candidates and leave them tied.
    let most = if head + tail < 3 { TIE as usize } else { 64 };
    let shared = most * (head + tail) / quoted.len().max(actual.len());
    WORD * 5 / 6 - shared as u32
}
