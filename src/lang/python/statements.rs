//! The parts of an import statement.

use std::ops::Range;

use crate::lang::Source;
use crate::syntax::Region;
use crate::syntax::words::split;

/// A dotted name as an import writes it, with its leading dots.
#[derive(Clone)]
pub struct Dotted {
    pub span: Range<usize>,
    pub dots: usize,
    pub names: Vec<Range<usize>>,
}

/// `a.b as c`.
pub struct Item {
    pub name: Dotted,
    pub alias: Option<Range<usize>>,
}

impl Item {
    pub fn span(&self) -> Range<usize> {
        self.name.span.start..self.alias.as_ref().unwrap_or(&self.name.span).end
    }
}

/// The package after `from`, and what is imported.
pub fn parse(source: &Source, statement: &Range<usize>) -> (Option<Dotted>, Vec<Item>) {
    let tokens = split(&source.text[statement.clone()]).map(|it| statement.start + it.start..statement.start + it.end);
    let (mut package, mut items, mut open, mut is_alias) = (None, Vec::<Item>::new(), None::<Dotted>, false);
    for token in tokens
        .filter(|it| source.syntax.region(it.start) == Region::Code)
        .chain(std::iter::once(statement.end..statement.end))
    {
        match &source.text[token.clone()] {
            "from" | "(" | "\\" => {}
            "import" => package = open.take(),
            word @ ("," | ")" | "as" | "") => {
                items.extend(open.take().map(|name| Item { name, alias: None }));
                is_alias = word == "as";
            }
            _ if is_alias => items.last_mut().into_iter().for_each(|item| item.alias = Some(token.clone())),
            word => {
                let dotted = open.get_or_insert(Dotted { span: token.clone(), dots: 0, names: Vec::new() });
                dotted.span.end = token.end;
                dotted.dots += usize::from(word == "." && dotted.names.is_empty());
                dotted.names.extend((word != ".").then_some(token));
            }
        }
    }
    (package, items)
}
