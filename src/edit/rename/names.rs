//! Whether a word can be the symbol's name at all.

use crate::lang::{FilePosition, Renaming, check_spelling, invalid_name, not_renameable};
use crate::note::Note;
use crate::query::Subject;
use crate::syntax::Kind;

/// The new name, without the mark of a private one.
pub fn new_name<'a>(subject: &Subject, to: &'a str) -> Result<&'a str, Note> {
    let (place, old) = (&subject.position, subject.name.as_str());
    let Some(grammar) = place.syntax().grammar else {
        return Err(not_renameable(old, "is in a language that Sextant has no grammar for", "Use an editor."));
    };
    if place.word() != old || grammar.is_keyword(old) && !place.site().is_member && place.declaration().is_none() {
        return Err(not_renameable(old, "is a word of the language itself", ""));
    }
    let new = to.strip_prefix('#').filter(|_| place.before().ends_with('#')).unwrap_or(to);
    let new = new.strip_prefix('$').filter(|_| place.syntax().follows_a_sigil(place.offset)).unwrap_or(new);
    check_spelling(place.path(), new)?;
    if new == old { Err(invalid_name(new, "is its name already")) } else { Ok(new) }
}

/// Refuses a name whose spelling means something at one of the places.
pub fn check_places(sites: &[FilePosition], renaming: &Renaming) -> Result<(), Note> {
    let Some(home) = sites.iter().find(|site| site.declaration().is_some()).or(sites.first()) else { return Ok(()) };
    for site in sites.iter().filter(|site| site.syntax().grammar.is_some()) {
        if !site.language().may_be_another_dialect(site.path()) {
            check_spelling(site.path(), renaming.new)?;
        }
        check_not_special(site, sites, renaming)?;
        site.language().check_name(site, home, renaming)?;
    }
    Ok(())
}

/// The language looks for some names by itself, such as a constructor's.
fn check_not_special(
    site: &FilePosition,
    sites: &[FilePosition],
    Renaming { old, new, .. }: &Renaming,
) -> Result<(), Note> {
    let Some((grammar, own)) = site.syntax().grammar.zip(site.declaration()) else { return Ok(()) };
    let has_its_class = || sites.iter().any(|other| other.declaration().is_some_and(|class| class.kind.is_type()));
    let why = "has a name that the language itself looks for";
    match own.kind {
        Kind::Constructor if !has_its_class() => Err(not_renameable(old, why, "Rename its class.")),
        kind if kind != Kind::Constructor && grammar.is_special(old, own) => Err(not_renameable(old, why, "")),
        _ if grammar.is_special(new, own) => Err(invalid_name(new, "is a name that the language itself looks for")),
        _ => Ok(()),
    }
}
