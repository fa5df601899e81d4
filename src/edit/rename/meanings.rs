//! Having the server read the renamed texts: each renamed use, and each place that spells the new name already, must
//! mean the declaration that it did.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use crate::backend::Backend;
use crate::lang::{Change, FilePosition, Renaming, Source, collision, files_of};
use crate::mux::Text;
use crate::note::Note;
use crate::syntax::Role;

/// `sites` take the new name, and `hits` have it.
#[tracing::instrument(level = "debug", skip_all)]
pub async fn refuse_capture(
    backend: &dyn Backend,
    renaming: &Renaming<'_>,
    change: &Change,
    (sites, hits): (&[FilePosition], &[FilePosition]),
) -> Result<(), Note> {
    let is_a_use = |place: &&FilePosition| {
        let is_plain = match change.replacements.get(place) {
            Some((length, new)) => (*length, &**new) == (renaming.old.len(), renaming.new),
            None => !change.touches(&place.source, place.offset..place.offset),
        };
        is_plain && place.declaration().is_none() && !place.syntax().has_role(place.offset, Role::Shorthand)
    };
    let has_wildcards = sites.iter().any(|site| site.syntax().imports_every_name());
    // A name that the project does not spell can reach a file only by a wildcard, through a type or as an overload.
    let may_meet_one = |site: &FilePosition| {
        let language = site.language();
        let is_lexical = language.knows_scopes() && !language.has_prototypes() && renaming.member().is_none();
        !hits.is_empty() || !is_lexical || has_wildcards
    };
    let renamed = sites.iter().filter(|site| change.replacements.contains_key(site) && may_meet_one(site));
    let mut uses: Vec<FilePosition> = renamed.chain(hits).filter(is_a_use).cloned().collect();
    if uses.is_empty() {
        return Ok(());
    }
    uses.sort();
    let files = files_of(uses.iter().chain(change.replacements.keys()));
    let drafts: Vec<_> = files
        .iter()
        .map(|old| Source::new(old.path.clone(), change.new_text(old).map(|text| Text::new(&text))))
        .collect();
    let shifted: Vec<FilePosition> = uses.iter().filter_map(|place| shifted(place, change, &drafts)).collect();
    // A server that cannot read drafts leaves this to the rules of scope, which refuse any namesake within reach.
    let Some(before) = backend.definitions_with(&files, &uses).await? else { return Ok(()) };
    let Some(after) = backend.definitions_with(&drafts, &shifted).await? else { return Ok(()) };
    for ((place, old), new) in uses.iter().zip(before).zip(after) {
        let lines = |place: &FilePosition| (place.path().to_owned(), line_afterwards(place, change));
        let old_lines: BTreeSet<_> = old.iter().map(lines).collect();
        let stranger = new.iter().find(|now| !old_lines.contains(&(now.path().to_owned(), now.place().line as usize)));
        if let Some(stranger) = stranger.filter(|_| !old.is_empty()) {
            return Err(match change.replacements.contains_key(place) {
                true => collision(renaming.new, "is already declared", stranger),
                false => collision(renaming.new, "would come to mean the renamed symbol", place),
            });
        }
    }
    Ok(())
}

fn earlier_edits<'c>(place: &'c FilePosition, change: &'c Change) -> impl Iterator<Item = (Range<usize>, &'c str)> {
    change.replacements_in(&place.source).take_while(|(span, _)| span.end <= place.offset && span.start < place.offset)
}

/// The same place in its file's draft.
fn shifted(place: &FilePosition, change: &Change, drafts: &[Arc<Source>]) -> Option<FilePosition> {
    let offset =
        earlier_edits(place, change).fold(place.offset, |offset, (span, text)| offset + text.len() - span.len());
    drafts.iter().find(|draft| draft.path == place.path()).map(|draft| draft.at(offset))
}

fn line_afterwards(place: &FilePosition, change: &Change) -> usize {
    let breaks = |text: &str| text.matches('\n').count();
    let edits = change.replacements_in(&place.source).take_while(|(span, _)| span.start <= place.offset);
    edits.fold(place.place().line as usize, |line, (span, text)| line + breaks(text) - breaks(&place.source.text[span]))
}
