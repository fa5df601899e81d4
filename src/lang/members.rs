//! What syntax shows of types, their members and their heads, in any language.

use std::sync::Arc;

use crate::lang::{FilePosition, Source};
use crate::locate::spellings;
use crate::syntax::words::split;
use crate::syntax::{Declaration, Region};

/// The type whose name is at a position; or a block that adds to one, or a variable that may stand for one.
pub fn type_at(position: &FilePosition) -> Option<&Declaration> {
    position
        .syntax()
        .around(position.offset)
        .find(|it| it.name.start == position.offset && (it.kind.has_members() || !it.bases.is_empty()))
}

/// The type that the member at a position belongs to.
pub fn owner_of(member: &FilePosition) -> Option<FilePosition> {
    let syntax = member.syntax();
    let owner = match member.declaration() {
        Some(declaration) => syntax.parent(declaration).filter(|_| declaration.is_member),
        // A macro declares it.
        None => syntax.around(member.offset).find(|it| it.kind.has_members()),
    };
    Some(member.source.at(owner.filter(|it| it.kind.has_members())?.name.start))
}

/// The members of a type that have a name, in the type's own text.
pub fn member_of(owner: &FilePosition, name: &str) -> Vec<FilePosition> {
    let (syntax, Some(own)) = (owner.syntax(), type_at(owner)) else { return Vec::new() };
    let inside = &syntax.declarations()[syntax.declarations().partition_point(|it| it.span.start < own.span.start)..];
    let members = inside
        .iter()
        .take_while(|it| it.span.start < own.span.end)
        .filter(|it| it.is_member && syntax.name(it) == name);
    members
        .filter(|it| syntax.parent(it).is_some_and(|it| it.name == own.name))
        .map(|it| owner.source.at(it.name.start))
        .collect()
}

/// Whether a declaration has a word before its body.
pub fn head_says(member: &FilePosition, word: &str) -> bool {
    let text = member.declaration().map_or("", |own| &member.source.text[own.span.clone()]);
    split(text.split('{').next().unwrap_or(text)).texts().any(|own| own == word)
}

pub fn is_static(place: &FilePosition, declaration: &Declaration) -> bool {
    split(&place.source.text[declaration.span.start..declaration.name.start]).texts().any(|word| word == "static")
}

/// The decorators, attributes and documentation before a declaration, and its own words before its name.
pub fn preamble<'s>(source: &'s Source, declaration: &Declaration) -> &'s str {
    &source.text[source.syntax.extent(declaration).start.min(declaration.name.start)..declaration.name.start]
}

/// The names of a type's supertypes.
pub fn bases_of(owner: &FilePosition) -> impl Iterator<Item = &str> {
    type_at(owner).into_iter().flat_map(|own| &own.bases).map(|offset| owner.syntax().word_at(*offset))
}

/// Where a file's code spells a name.
pub fn code_hits(source: &Arc<Source>, name: &str) -> Vec<FilePosition> {
    let all = spellings(&source.text, name).into_iter().map(|span| source.at(span.start));
    all.filter(|hit| source.syntax.region(hit.offset) == Region::Code).collect()
}

/// The types of a function's parameters, as they are written.
pub fn parameters(function: &FilePosition) -> Vec<String> {
    let (syntax, Some(own)) = (function.syntax(), function.declaration()) else { return Vec::new() };
    let text = &function.source.text[own.name.end..own.span.end];
    let (mut types, mut depth, mut is_default) = (vec![String::new()], 0, false);
    for span in split(text).filter(|span| syntax.region(own.name.end + span.start) == Region::Code) {
        let word = &text[span.clone()];
        depth += i32::from(["(", "<", "["].contains(&word)) - i32::from([")", ">", "]"].contains(&word));
        is_default = (is_default || word == "=") && !(word == "," && depth == 1);
        match (word, types.last_mut()) {
            (")", Some(last)) if depth <= 0 => {
                // A `const` method is another one.
                last.extend(split(&text[span.end..]).texts().take_while(|it| ["const", "volatile", "&"].contains(it)));
                break;
            }
            (",", _) if depth == 1 => types.push(String::new()),
            (_, Some(last)) if !is_default && syntax.declared_at(own.name.end + span.start).is_none() => {
                last.push_str(word)
            }
            _ => {}
        }
    }
    types
}
