//! What jest, vitest and sinon name in strings, or stand in for without a type.

use std::path::Path;

use super::dialect::EcmaScript;
use crate::lang::Imports;
use crate::lang::tree::{Argument, nodes_around, text_of};
use crate::lang::{Change, Reading, Renaming};
use crate::syntax::Role;
use crate::text::paths::stem_of;

/// They take a value, and then the name of one of its members.
const TAKE_A_MEMBER: [&str; 12] = [
    "spyOn",
    "replaceProperty",
    "stub",
    "spy",
    "mock.method",
    "defineProperty",
    "getOwnPropertyDescriptor",
    "hasOwn",
    "hasOwnProperty.call",
    "Reflect.get",
    "Reflect.set",
    "Reflect.has",
];
const MOCK_A_MODULE: [&str; 4] = ["mock", "doMock", "unstable_mockModule", "mock.module"];

pub fn read(argument: &Argument) -> Option<Reading> {
    (argument.index == 1 && argument.is_of(&TAKE_A_MEMBER)).then(|| Reading::MemberOf(argument.all[0].byte_range()))
}

/// In `vi.mock("./mail", () => ({ send: vi.fn() }))`, the key stands for the module's export.
pub fn follow_factories(language: &EcmaScript, renaming: &Renaming, change: &mut Change) {
    let Some((own, _)) = renaming.declared.filter(|(_, own)| own.local_to.is_none()) else { return };
    for key in renaming.namesakes.iter().filter(|key| key.after().starts_with([':', '(', ','])) {
        let is_a_key =
            key.declaration().is_some_and(|it| it.is_member) || key.syntax().has_role(key.offset, Role::Shorthand);
        if !is_a_key || !key.source.text.contains("ock") {
            continue;
        }
        let mut arguments = nodes_around(key).filter_map(|node| Argument::of(&key.source, node));
        let Some(mock) = arguments.find(|argument| argument.index == 1 && argument.is_of(&MOCK_A_MODULE)) else {
            continue;
        };
        let specifier = Path::new(text_of(&key.source, mock.all[0]).trim_end_matches(')').trim_matches(['"', '\'']));
        let is_its_module = stem_of(specifier) == language.module_name(own.path());
        let is_at_top = nodes_around(key).filter(|node| node.kind() == "object").count() == 1;
        match is_its_module && is_at_top && renaming.member().is_none() && !key.after().starts_with(',') {
            true => change.rename(key, renaming.old, renaming.new),
            false => change.doubt((*key).clone(), "a mock of a module may stand in for the symbol here"),
        }
    }
}
