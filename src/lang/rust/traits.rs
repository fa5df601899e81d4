//! A trait must be in scope for its methods to be called, though no call spells its name.

use std::ops::Range;

use crate::lang::members::bases_of;
use crate::lang::names::{stands_alone, words_in};
use crate::lang::{FilePosition, Resolver, owner_of, type_at};
use crate::note::Note;
use crate::syntax::Kind;

/// Whether the code in `spans` may call a method of what a name in their file means.
pub async fn is_used_in(name: &FilePosition, spans: &[Range<usize>], resolver: &dyn Resolver) -> Result<bool, Note> {
    let meant = match name.declaration() {
        Some(_) => vec![name.clone()],
        None => resolver.identity(name).await?.definitions,
    };
    if meant.is_empty() {
        return Ok(crate::lang::code_hits(&name.source, name.word()).len() == 1);
    }
    let Some((place, own)) =
        meant.iter().find_map(|place| Some((place, type_at(place).filter(|own| own.kind == Kind::Interface)?)))
    else {
        return Ok(false);
    };
    let members =
        place.syntax().declarations().iter().filter(|member| member.is_member && own.span.contains(&member.name.start));
    let members: Vec<&str> = members.map(|member| place.syntax().name(member)).collect();
    let mut words: Vec<FilePosition> = spans.iter().flat_map(|span| words_in(&name.source, span)).collect();
    if members.contains(&"write_fmt")
        && words.iter().any(|word| word.rest().starts_with("write!") || word.rest().starts_with("writeln!"))
    {
        return Ok(true);
    }
    words.retain(|word| members.contains(&word.word()) && !stands_alone(word) && !word.site().is_import);
    let is_its = |method: &FilePosition| {
        owner_of(method)
            .is_none_or(|owner| owner.word() == place.word() || bases_of(&owner).any(|base| base == place.word()))
    };
    Ok(resolver
        .identities(&words)
        .await?
        .iter()
        .any(|identity| identity.is_unknown() || identity.definitions.iter().any(is_its)))
}
