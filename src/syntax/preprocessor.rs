//! The lines of C's preprocessor, which a grammar cannot follow: they may stand anywhere, and cut across brackets.

use std::collections::BTreeMap;

use super::lexer::{Region, Regions};
use super::spans::Spans;
use super::words::{self, Span, first_word};

#[derive(Debug, Default)]
pub struct Directives {
    /// Every directive, with its continued lines.
    pub lines: Spans,
    /// `#error` and `#warning`, whose text is prose.
    pub messages: Spans,
    /// What lies between an `#if` and its `#endif`, except for an include guard.
    pub conditionals: Spans,
    /// The files as they are written; `None` where a macro names one.
    pub includes: Vec<Option<Span>>,
    pub macros: Vec<Macro>,
    /// Each `#if` as its directives, from that to the `#endif`.
    chains: Vec<Vec<Span>>,
}

#[derive(Debug, Clone)]
pub struct Macro {
    pub name: Span,
    /// Empty where it takes none.
    pub parameters: Span,
    /// The whole directive.
    pub span: Span,
}

impl Directives {
    pub fn read(text: &str, regions: &Regions) -> Self {
        let mut found = Self::default();
        let (mut lines, mut messages, mut conditionals) = (Vec::<Span>::new(), Vec::new(), Vec::new());
        // Each open `#if`, with the name that it would guard a header with.
        let mut open: Vec<(Option<usize>, &str)> = Vec::new();
        let mut chains: Vec<Vec<Span>> = Vec::new();
        for start in memchr::memchr_iter(b'#', text.as_bytes()) {
            let before = text[..start].trim_end_matches([' ', '\t', '\u{c}']);
            let starts_line = before.is_empty() || before.ends_with(['\n', '\r']);
            if !starts_line || lines.last().is_some_and(|last| start < last.end) || regions.at(start) != Region::Code {
                continue;
            }
            let end = end_of_directive(text, regions, start);
            let after_blanks = |at: usize| end - text[at..end].trim_start().len();
            let directive = first_word(&text[after_blanks(start + 1)..end]);
            let at = after_blanks(after_blanks(start + 1) + directive.len());
            let (rest, name) = (&text[at..end], first_word(&text[at..end]));
            let guarded = open.last_mut().map_or("", |(_, guard)| std::mem::take(guard));
            match directive {
                "if" | "ifdef" | "ifndef" => chains.push(std::iter::once(start..end).collect()),
                "else" | "elif" | "elifdef" | "elifndef" | "endif" => {
                    chains.last_mut().into_iter().for_each(|chain| chain.push(start..end));
                    found.chains.extend(chains.pop_if(|_| directive == "endif"));
                }
                _ => {}
            }
            match directive {
                "if" | "ifdef" | "ifndef" => {
                    let is_negative = directive == "ifndef" || rest.starts_with("!defined");
                    let tested = words::split(rest).texts().find(|word| words::is_name(word) && *word != "defined");
                    open.push((Some(end), tested.filter(|_| is_negative && open.is_empty()).unwrap_or_default()));
                }
                "else" | "elif" | "elifdef" | "elifndef" => {
                    open.last_mut().into_iter().for_each(|(from, _)| _ = from.get_or_insert(end))
                }
                "endif" => conditionals.extend(open.pop().and_then(|(from, _)| from).map(|from| from..start)),
                "include" | "include_next" | "import" => {
                    let close = rest.strip_prefix(['<', '"']).and_then(|path| path.find(['>', '"']));
                    found.includes.push(close.map(|length| at + 1..at + 1 + length));
                }
                "error" | "warning" => messages.push(start..end),
                "define" if !name.is_empty() => {
                    let after = at + name.len();
                    let length = text[after..end].strip_prefix('(').and_then(|list| list.find(')'));
                    let parameters = after..after + length.map_or(0, |length| length + 2);
                    found.macros.push(Macro { name: at..after, parameters, span: start..end });
                    if name == guarded
                        && let Some((from, _)) = open.last_mut()
                    {
                        *from = None;
                    }
                }
                _ => {}
            }
            lines.push(start..end);
        }
        conditionals.extend(open.into_iter().filter_map(|(from, _)| Some(from?..text.len())));
        Self {
            lines: Spans::new(lines),
            messages: Spans::new(messages),
            conditionals: Spans::new(conditionals),
            ..found
        }
    }

    /// Each `#if`, with the code up to its next directive.
    pub fn first_branches(&self) -> impl Iterator<Item = (&Span, Span)> {
        self.chains.iter().filter_map(|chain| Some((chain.first()?, chain.first()?.end..chain.get(1)?.start)))
    }

    pub fn branch_start(&self, offset: usize) -> Option<usize> {
        let branches = self.chains.iter().flat_map(|chain| chain.windows(2)).map(|pair| pair[0].end..pair[1].start);
        branches.filter(|it| it.contains(&offset) && self.conditionals.contains(offset)).map(|it| it.start).max()
    }

    /// The text with its conditions rewritten so that the first offset is compiled, and as many of the others as can
    /// be along with it. Every line keeps its number. Also returns which offsets those are.
    pub fn compiling(&self, text: &str, offsets: &[usize]) -> (String, Vec<usize>) {
        let (mut chosen, mut compiled) = (BTreeMap::new(), Vec::new());
        for &offset in offsets {
            let branch =
                |chain: &Vec<Span>| chain.windows(2).position(|pair| (pair[0].end..pair[1].start).contains(&offset));
            let needed = self.chains.iter().enumerate().filter(|(_, chain)| self.conditionals.contains(chain[0].end));
            let needed: Vec<(usize, usize)> =
                needed.filter_map(|(index, chain)| Some((index, branch(chain)?))).collect();
            if needed.iter().all(|(chain, branch)| chosen.get(chain).is_none_or(|known| known == branch)) {
                chosen.extend(needed);
                compiled.push(offset);
            }
        }
        // What the code there needs is often declared under the same conditions.
        let written = |chain: &[Span], branch: usize| {
            Some(
                chain
                    .get(..=branch)
                    .filter(|_| branch + 1 < chain.len())?
                    .iter()
                    .map(|it| &text[it.clone()])
                    .collect::<Vec<_>>(),
            )
        };
        for (chain, branch) in chosen.clone() {
            let alike = self
                .chains
                .iter()
                .enumerate()
                .filter(|(_, other)| written(other, branch) == written(&self.chains[chain], branch));
            alike.for_each(|(index, _)| _ = chosen.entry(index).or_insert(branch));
        }
        let mut edits: Vec<(&Span, &str)> = Vec::new();
        for (chain, branch) in chosen {
            let word = |index| {
                [["#elif 0", "#elif 1"], ["#if 0", "#if 1"]][usize::from(index == 0)][usize::from(index == branch)]
            };
            edits.extend(self.chains[chain][..=branch].iter().enumerate().map(|(index, span)| (span, word(index))));
        }
        edits.sort_by_key(|(span, _)| span.start);
        let (mut rewritten, mut kept) = (String::new(), 0);
        for (span, directive) in edits {
            rewritten.extend([&text[kept..span.start], directive]);
            rewritten.extend(text[span.clone()].matches('\n'));
            kept = span.end;
        }
        (rewritten + &text[kept..], compiled)
    }

    /// The macro whose definition holds `offset`.
    pub fn macro_around(&self, offset: usize) -> Option<&Macro> {
        let next = self.macros.get(self.macros.partition_point(|it| it.span.end <= offset));
        next.filter(|it| it.span.start <= offset)
    }
}

/// The first line end that no backslash continues and no block comment spans.
fn end_of_directive(text: &str, regions: &Regions, start: usize) -> usize {
    let ends = memchr::memchr2_iter(b'\n', b'\r', &text.as_bytes()[start..]).map(|at| start + at);
    let mut ends = ends.filter(|at| !(text.as_bytes()[*at] == b'\n' && text[..*at].ends_with('\r')));
    let is_last =
        |at: &usize| !text[..*at].trim_end_matches([' ', '\t']).ends_with('\\') && regions.at(*at) != Region::Comment;
    ends.find(is_last).unwrap_or(text.len())
}
