//! Reading a parse tree around a string. The grammars agree on enough for one reader to serve them all.

use tree_sitter::Node;

use crate::lang::{FilePosition, Source};
use crate::syntax::words::{is_word, last_word};

/// One argument of a call.
pub struct Argument<'s> {
    /// What is called, as it is written: `mock.patch.object`.
    pub callee: &'s str,
    pub all: Vec<Node<'s>>,
    pub index: usize,
}

impl<'s> Argument<'s> {
    /// `None` unless the node is a whole argument, with or without a keyword.
    pub fn of(source: &'s Source, node: Node<'s>) -> Option<Self> {
        let own =
            node.parent().filter(|parent| ["argument", "keyword_argument"].contains(&parent.kind())).unwrap_or(node);
        let list = own.parent().filter(|list| ["arguments", "argument_list"].contains(&list.kind()))?;
        let (call, all) = (list.parent()?, children(list));
        let callee = source.text[call.start_byte()..list.start_byte()].trim_end();
        Some(Self { callee, index: all.iter().position(|other| *other == own)?, all })
    }

    /// The last name of the callee.
    pub fn function(&self) -> &'s str {
        last_word(self.callee)
    }

    /// Whether the callee is one of these, or ends in one after a dot.
    pub fn is_of(&self, callees: &[&str]) -> bool {
        let ends_so = |name: &&str| self.callee.strip_suffix(name).is_some_and(|head| !head.ends_with(is_word));
        callees.iter().any(ends_so)
    }
}

pub fn text_of<'s>(source: &'s Source, node: Node) -> &'s str {
    &source.text[node.byte_range()]
}

/// Its named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.kind().contains("comment")).collect()
}

/// The text of a node's field.
pub fn field<'s>(source: &'s Source, node: Node, name: &str) -> Option<&'s str> {
    node.child_by_field_name(name).map(|child| text_of(source, child))
}

/// The statements at the top of a file.
pub fn top_nodes(source: &Source) -> Vec<Node<'_>> {
    source.syntax.root().map(children).unwrap_or_default()
}

/// A node and all inside it, in order, without those for which `is_passed_over` holds and their insides.
pub fn descendants<'s>(node: Node<'s>, is_passed_over: impl Fn(Node<'s>) -> bool) -> Vec<Node<'s>> {
    let (mut found, mut waiting) = (Vec::new(), vec![node]);
    while let Some(node) = waiting.pop() {
        if !is_passed_over(node) {
            found.push(node);
            waiting.extend(children(node).into_iter().rev());
        }
    }
    found
}

/// The nodes around a place, innermost first.
pub fn nodes_around(place: &FilePosition) -> impl Iterator<Item = Node<'_>> {
    let innermost =
        place.syntax().root().and_then(|root| root.descendant_for_byte_range(place.offset, place.offset + 1));
    std::iter::successors(innermost, Node::parent)
}

/// The whole string literal around a place.
pub fn literal_around(place: &FilePosition) -> Option<Node<'_>> {
    nodes_around(place).take_while(|node| node.kind().contains("string")).last()
}

/// All nodes of one kind in a file, in order.
pub fn nodes_of_kind<'s>(source: &'s Source, kind: &str) -> Vec<Node<'s>> {
    let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(source.syntax.root()));
    while let Some(node) = waiting.pop() {
        found.extend((node.kind() == kind).then_some(node));
        waiting.extend(children(node).into_iter().rev());
    }
    found
}
