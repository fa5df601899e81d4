//! The calls that take a value and the name of one of its attributes: `getattr`, and those of mock and pytest.

use tree_sitter::Node;

use crate::lang::tree::{Argument, nodes_around, text_of};
use crate::lang::{Change, FilePosition, Reading, Renaming};
use crate::syntax::Role;
use crate::syntax::words::first_word;

const TAKE_AN_ATTRIBUTE: [&str; 9] = [
    "getattr",
    "hasattr",
    "setattr",
    "delattr",
    "__setattr__",
    "__getattribute__",
    "getattr_static",
    "patch.object",
    "spy",
];
/// Each keyword of these sets an attribute of a stand-in.
const TAKE_KEYWORDS: [&str; 8] =
    ["patch.multiple", "patch", "patch.object", "Mock", "MagicMock", "AsyncMock", "configure_mock", "SimpleNamespace"];

pub fn read(hit: &FilePosition, argument: &Argument) -> Option<Reading> {
    let is_keyword = |node: Node, names: &[&str]| {
        node.kind() == "keyword_argument" && names.contains(&first_word(text_of(&hit.source, node)))
    };
    let own = argument.all[argument.index];
    let is_the_name =
        is_keyword(own, &["attribute", "name"]) || (argument.index == 1 && own.kind() != "keyword_argument");
    let first = argument.all[0];
    let value = first.child_by_field_name("value").filter(|_| is_keyword(first, &["target"])).unwrap_or(first);
    // After a dotted path, `monkeypatch.setattr` takes the new value.
    (is_the_name && argument.is_of(&TAKE_AN_ATTRIBUTE) && value.kind() != "string")
        .then(|| Reading::MemberOf(value.byte_range()))
}

/// `patch.multiple(Till, ring=...)`
pub fn doubt_keywords(renaming: &Renaming, change: &mut Change) {
    if renaming.declared.is_none_or(|(_, own)| own.local_to.is_some()) {
        return;
    }
    for keyword in renaming.namesakes.iter().filter(|other| other.syntax().has_role(other.offset, Role::Keyword)) {
        let argument = nodes_around(keyword).next().and_then(|name| Argument::of(&keyword.source, name));
        if argument.is_some_and(|argument| argument.is_of(&TAKE_KEYWORDS)) {
            change.doubt((*keyword).clone(), "a stand-in gets an attribute of this name");
        }
    }
}
