//! Two keys of one name that meet in an object literal are one, and no compiler objects.

use std::ops::Range;

use tree_sitter::Node;

use super::dialect::FAMILY;
use crate::lang::tree::{children, nodes_of_kind};
use crate::lang::{FilePosition, Renaming, Source, collision, files_of};
use crate::note::Note;
use crate::syntax::Role;

/// With more, asking about each would take too long.
const MAX_LITERALS: usize = 100;

/// Refuses a member's new name if a literal gets that from one part, and the member from another.
pub async fn refuse_meeting(renaming: &Renaming<'_>, hits: &[FilePosition]) -> Result<(), Note> {
    let is_a_key = |hit: &&FilePosition| {
        hit.declaration().is_some_and(|own| own.is_member) || hit.syntax().has_role(hit.offset, Role::Shorthand)
    };
    let (Some((own, _)), Some(key)) = (renaming.member(), hits.iter().find(is_a_key)) else { return Ok(()) };
    let (codebase, rivals) = (renaming.codebase(), files_of(hits.iter().filter(is_a_key)));
    let spreading = codebase.code_with(FAMILY, &["..."]);
    let sees_own = codebase.may_depend(&spreading, &|path| path == own.path());
    let sees_rival = codebase.may_depend(&spreading, &|path| rivals.iter().any(|rival| rival.path == path));
    let mut literals = Vec::new();
    for (index, source) in spreading.iter().enumerate() {
        let has_rival = sees_rival[index] || rivals.iter().any(|rival| rival.path == source.path);
        if (sees_own[index] || source.path == own.path()) && has_rival {
            literals.extend(joining_literals(source).into_iter().map(|span| (source, span)));
        }
    }
    if literals.len() > MAX_LITERALS {
        return Err(collision(renaming.new, "may meet this member in one of many spreads, as it is a key", key));
    }
    for (source, span) in literals {
        let rival = renaming.resolver.member_of_value(source, span.clone(), renaming.new).await?;
        if !rival.is_unknown() {
            let member = renaming.resolver.member_of_value(source, span.clone(), renaming.old).await?;
            if member.definitions.iter().any(|place| renaming.places.contains(place)) {
                return Err(collision(
                    renaming.new,
                    "would meet another key of that name in the literal",
                    &source.at(span.start),
                ));
            }
        }
    }
    Ok(())
}

/// The object literals that join a spread to something else.
fn joining_literals(source: &Source) -> Vec<Range<usize>> {
    let joins = |literal: &Node| {
        let parts = children(*literal);
        parts.len() > 1 && parts.iter().any(|part| part.kind() == "spread_element")
    };
    nodes_of_kind(source, "object").into_iter().filter(joins).map(|literal| literal.byte_range()).collect()
}
