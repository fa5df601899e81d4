//! Reading the parameters of a declaration and the arguments of a call.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tree_sitter::Node;

use crate::lang::lists::List;
use crate::lang::rules::signatures::{Form, Parameter, Parameters};
use crate::lang::tree::{children, descendants, field, text_of};
use crate::lang::{FilePosition, Source};
use crate::mux::Text;
use crate::syntax::Region;
use crate::syntax::words::last_word;

const PARAMETER_LISTS: [&str; 3] = ["parameters", "formal_parameters", "parameter_list"];
const ARGUMENT_LISTS: [&str; 2] = ["arguments", "argument_list"];
const SPREADS: [&str; 5] =
    ["list_splat", "dictionary_splat", "spread_element", "variadic_argument", "parameter_pack_expansion"];
const EFFECTS: [&str; 10] = [
    "call",
    "new_",
    "await",
    "yield",
    "assignment",
    "update_",
    "macro_invocation",
    "named_expression",
    "try_",
    "delete_",
];
const FUNCTIONS: [&str; 6] =
    ["lambda", "lambda_expression", "arrow_function", "function_expression", "func_literal", "closure_expression"];
/// Functions of the standard libraries that only make a value.
const PURE: &str = "len str int float bool frozenset TypeVar NewType compile MustCompile getLogger Some Ok String strlen Symbol to_string to_owned";
/// What a line of an example begins with, in a comment or a docstring.
const MARGINS: [&str; 4] = ["/// #", "///", "//!", "..."];
const MAX_CALL_BYTES: usize = 1 << 20;

/// The arguments of one call, one for each item of the list.
pub struct Call {
    pub list: List,
    pub arguments: Vec<Passed>,
    /// It goes through a function that takes the receiver first, as in `ring.call(till, 1)`.
    pub has_receiver: bool,
}

#[derive(Debug, Clone)]
pub struct Passed {
    pub keyword: Option<String>,
    /// It stands for any number of arguments.
    pub is_spread: bool,
    pub may_have_an_effect: bool,
}

pub fn parameters_of(function: &FilePosition) -> Option<Parameters> {
    let (own, source) = (function.declaration()?, &function.source);
    let whole = source.syntax.root()?.descendant_for_byte_range(own.span.start, own.span.end)?;
    let is_aside = |node: Node| node.end_byte() <= own.name.end || node.kind().starts_with("type_param");
    let is_alone =
        |node: &Node| node.parent().is_some_and(|arrow| arrow.child_by_field_name("parameter") == Some(*node));
    let node = descendants(whole, is_aside)
        .into_iter()
        .find(|node| PARAMETER_LISTS.contains(&node.kind()) || is_alone(node))?;
    if is_alone(&node) {
        let all = vec![Parameter::of(Some(text_of(source, node)), text_of(source, node), Form::Plain)];
        return Some(Parameters {
            list: List::new(&source.text, node.byte_range(), &[node.byte_range()]),
            all,
            has_brackets: false,
        });
    }
    let (items, all): (Vec<_>, Vec<_>) = function.language().parameters_in(node, function).into_iter().unzip();
    let inside = node.start_byte() + 1..node.end_byte() - 1;
    // What is left of `(void)` is no comment.
    let mut list =
        List::new(&source.text, if items.is_empty() { inside.end..inside.end } else { inside.clone() }, &items);
    list.inside = inside;
    (!node.has_error()).then_some(Parameters { list, all, has_brackets: true })
}

/// One parameter as a user has written it, for a file like this one.
pub fn parse_parameter(text: &str, like: &Path) -> Option<Parameter> {
    let (head, tail) = crate::lang::of(like).function_frame();
    let source = sample(like, &format!("{head}{text}{tail}"));
    let function = source.syntax.declarations().iter().find(|own| source.syntax.name(own) == "f")?;
    let Parameters { list, mut all, .. } = parameters_of(&source.at(function.name.start))?;
    let is_whole = !source.syntax.root()?.has_error() && list.inside.len() == text.len() && all.len() == 1;
    all.pop().filter(|_| is_whole)
}

/// One argument as a user has written it.
pub fn parse_argument(text: &str, like: &Path) -> Option<Passed> {
    read_arguments(&format!("({text})"), like)
        .map(|(call, _)| call)
        .filter(|call| call.arguments.len() == 1)?
        .arguments
        .pop()
}

/// The call of the name at a place, in code, in a macro or in an example.
pub fn call_at(place: &FilePosition) -> Option<Call> {
    let (source, rest) = (&place.source, after_type_arguments(place.after()));
    let through = rest.strip_prefix(".call").filter(|_| place.language().has_nameless_exports());
    let rest = through.unwrap_or(rest).trim_start_matches(['?', '.', '!']).trim_start();
    let open = source.text.len() - rest.strip_prefix('(')?.len() - 1;
    let node = source.syntax.root()?.descendant_for_byte_range(open, open + 1).and_then(|bracket| bracket.parent());
    let node = node.filter(|node| is_arguments(node, open) && source.syntax.is_clean(open));
    let call = match node {
        Some(node) => call_of(source, node),
        None => {
            let is_an_example = source.syntax.grammar.is_none() || source.syntax.region(open) != Region::Code;
            let text = &rest[..closing_bracket(rest)? + 1];
            let (call, start) =
                read_arguments(&if is_an_example { without_margins(text) } else { text.to_owned() }, &like(place))?;
            Call { list: call.list.shifted(start, open), ..call }
        }
    };
    Some(Call { has_receiver: through.is_some(), ..call })
}

/// A page may hold the examples of a library, and a component's template holds expressions.
fn like(place: &FilePosition) -> std::path::PathBuf {
    match place.syntax().grammar {
        None => place.path().with_extension("rs"),
        Some(grammar) if grammar.is_markup() => place.path().with_extension("ts"),
        Some(_) => place.path().to_owned(),
    }
}

fn sample(like: &Path, text: &str) -> Arc<Source> {
    Source::new(like.to_owned(), Some(Text::new(text)))
}

fn is_arguments(node: &Node, start: usize) -> bool {
    ARGUMENT_LISTS.contains(&node.kind()) && node.start_byte() == start && !node.has_error()
}

/// Also gives the offset of the opening bracket, as the call counts.
fn read_arguments(bracketed: &str, like: &Path) -> Option<(Call, usize)> {
    let (head, tail) = crate::lang::of(like).call_frame();
    let source = sample(like, &format!("{head}{bracketed}{tail}"));
    let node = source.syntax.root()?.descendant_for_byte_range(head.len(), head.len() + 1)?.parent()?;
    (is_arguments(&node, head.len()) && node.byte_range().len() == bracketed.len())
        .then(|| (call_of(&source, node), head.len()))
}

fn call_of(source: &Source, list: Node) -> Call {
    let passed = |node: Node| Passed {
        keyword: field(source, node, "name").filter(|_| node.kind() == "keyword_argument").map(str::to_owned),
        is_spread: SPREADS.contains(&node.kind()) || text_of(source, node) == "__VA_ARGS__",
        may_have_an_effect: acts(source, node),
    };
    Call {
        list: List::of(&source.text, list),
        arguments: children(list).into_iter().map(passed).collect(),
        has_receiver: false,
    }
}

/// Whether the value that a declaration gives its variable may have one.
pub fn may_have_an_effect(source: &Source, declaration: &Range<usize>) -> bool {
    let node = source.syntax.root().and_then(|root| root.descendant_for_byte_range(declaration.start, declaration.end));
    node.is_some_and(|node| children(node).into_iter().any(|part| acts(source, part)))
}

fn acts(source: &Source, expression: Node) -> bool {
    let is_pure = |node: Node| {
        field(source, node, "function")
            .is_some_and(|callee| PURE.split_whitespace().any(|own| own == last_word(callee)))
    };
    let has_one = |node: Node| {
        (EFFECTS.iter().any(|kind| node.kind().contains(kind)) && !is_pure(node))
            || text_of(source, node).starts_with("<-")
    };
    descendants(expression, |node| FUNCTIONS.contains(&node.kind())).into_iter().any(has_one)
}

fn after_type_arguments(text: &str) -> &str {
    let rest = text.strip_prefix("::").unwrap_or(text);
    let (open, close) = match rest.bytes().next() {
        Some(b'<') => (b'<', b'>'),
        Some(b'[') => (b'[', b']'),
        _ => return text,
    };
    let (mut depth, mut last) = (0, 0);
    let end = rest.bytes().take(2000).position(|byte| {
        let is_an_arrow = [b'=', b'-'].contains(&std::mem::replace(&mut last, byte));
        depth += i32::from(byte == open) - i32::from(byte == close && !is_an_arrow);
        depth == 0
    });
    end.map_or(text, |end| &rest[end + 1..])
}

/// It knows only strings and characters. The parse that follows shows whether that was enough.
fn closing_bracket(text: &str) -> Option<usize> {
    let (bytes, mut depth, mut at, mut is_quoted) = (text.as_bytes(), 0, 0, false);
    while at < bytes.len().min(MAX_CALL_BYTES) {
        match bytes[at] {
            b'\\' => at += 1,
            b'"' => is_quoted = !is_quoted,
            b'\'' if !is_quoted && bytes.get(at + 2) == Some(&b'\'') => at += 2,
            b'(' if !is_quoted => depth += 1,
            b')' if !is_quoted && depth == 1 => return Some(at),
            b')' if !is_quoted => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    None
}

/// Every offset is kept.
fn without_margins(text: &str) -> String {
    let blanked = |(index, line): (usize, &str)| {
        let margin = MARGINS.iter().find(|margin| index > 0 && line.trim_start().starts_with(**margin));
        margin.map_or_else(|| line.to_owned(), |margin| line.replacen(margin, &" ".repeat(margin.len()), 1))
    };
    text.split_inclusive('\n').enumerate().map(blanked).collect()
}

/// The items of a list, each with the attributes before it.
pub fn with_attributes(list: Node<'_>) -> Vec<(Range<usize>, Node<'_>)> {
    let (mut items, mut start) = (Vec::new(), None);
    for node in children(list) {
        let first = *start.get_or_insert(node.start_byte());
        if node.kind() != "attribute_item" {
            items.push((first..node.end_byte(), node));
            start = None;
        }
    }
    items
}

/// Whether a class is handed to other code as a value, which may call it.
pub fn is_passed_on(class: &FilePosition) -> bool {
    const ONLY_COMPARE: [&str; 9] = [
        "isinstance",
        "issubclass",
        "raises",
        "assertRaises",
        "assertIsInstance",
        "cast",
        "object",
        "toThrow",
        "toBeInstanceOf",
    ];
    let is_its = |node: &Node| node.end_byte() == class.offset + class.word().len();
    let whole = crate::lang::tree::nodes_around(class)
        .take_while(|node| is_its(node) && ["identifier", "attribute", "member_expression"].contains(&node.kind()))
        .last();
    let Some((whole, parent)) =
        whole.and_then(|node| Some((node, node.parent()?))).filter(|_| class.declaration().is_none())
    else {
        return false;
    };
    match crate::lang::tree::Argument::of(&class.source, whole) {
        Some(argument) => {
            !ONLY_COMPARE.contains(&argument.function())
                && !class.syntax().has_role(class.offset, crate::syntax::Role::Base)
        }
        None => {
            ["assignment", "pair", "variable_declarator", "return_statement", "list", "array"].contains(&parent.kind())
        }
    }
}
