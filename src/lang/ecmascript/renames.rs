//! Renames in JavaScript and TypeScript.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;

use super::dialect::{EcmaScript, FAMILY, is_ambient};
use super::{components, events, mocks, shorthands, spreads};
use crate::lang::module_values::meet_in_an_importer;
use crate::lang::texts::{beginnings_of, doubt_encoded_field};
use crate::lang::{Change, Codebase, FilePosition, Maybe, Renames, Renaming, Source, invalid_name, owner_of};
use crate::locate::spellings;
use crate::note::Note;
use crate::syntax::Role;

#[async_trait]
impl Renames for EcmaScript {
    fn allows_dollars(&self) -> bool {
        true
    }

    fn check_name(&self, site: &FilePosition, _: &FilePosition, renaming: &Renaming) -> Result<(), Note> {
        let is_tag = site.before().ends_with('<') && site.site().is_call && !site.after().starts_with(['(', '.']);
        match is_tag && renaming.new.starts_with(|first: char| first.is_ascii_lowercase()) {
            true => Err(invalid_name(renaming.new, &format!("would be an element of HTML at {site:?}"))),
            false => Ok(()),
        }
    }

    async fn rewrite(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<Vec<FilePosition>, Note> {
        let sites = shorthands::rewrite(renaming, change).await?;
        components::spell_out_shorthands(renaming, change);
        components::follow_dashed_names(renaming, change);
        events::follow_props(renaming, change);
        Ok(sites)
    }

    async fn follow_name(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
        components::doubt_routes(renaming, change);
        mocks::follow_factories(self, renaming, change);
        doubt_assigned_keys(renaming, change);
        doubt_encoded_field(renaming, &["JSON.parse", "JSON.stringify", ".json("], change);
        doubt_computed_keys(renaming, change);
        Ok(())
    }

    async fn refuse_clash(
        &self,
        renaming: &Renaming<'_>,
        _: &[FilePosition],
        hits: &[FilePosition],
    ) -> Result<(), Note> {
        spreads::refuse_meeting(renaming, hits).await
    }

    fn are_rivals(
        &self,
        own: &FilePosition,
        other: &FilePosition,
        sites: &[FilePosition],
        codebase: &dyn Codebase,
    ) -> Maybe {
        let are_ambient = is_ambient(&own.source) && is_ambient(&other.source);
        (own.path() == other.path() || are_ambient || meet_in_an_importer(own, other, sites, codebase)).into()
    }

    fn make_required(&self, source: &Arc<Source>, name: &str, change: &mut Change) {
        let is_a_member = |span: &Range<usize>| source.syntax.declared_at(span.start).is_some_and(|own| own.is_member);
        for span in spellings(&source.text, name)
            .into_iter()
            .filter(|span| source.text[span.end..].starts_with('?') && is_a_member(span))
        {
            change.replace(source, span.end..span.end + 1, " ");
        }
    }

    /// TypeScript takes some `@param` tags for uses of a member that is called `param`.
    fn is_a_typed_comment(&self, place: &FilePosition) -> bool {
        let tag = place.before().rsplit('@').next().unwrap_or_default();
        !tag.is_empty()
            && !tag.starts_with("link")
            && !tag.starts_with("see")
            && (!self.is_typed || tag.starts_with("param"))
    }
}

/// `Object.assign(this, options)` makes a member of any key.
fn doubt_assigned_keys(renaming: &Renaming, change: &mut Change) {
    let Some(class) = renaming.member().and_then(|(member, _)| owner_of(member)) else { return };
    if class.declaration().is_some_and(|own| class.source.text[own.span.clone()].contains("Object.assign(this")) {
        let keys = renaming.namesakes.iter().filter(|other| other.syntax().has_role(other.offset, Role::Key));
        keys.for_each(|key| change.doubt((*key).clone(), "`Object.assign` may make it the member"));
    }
}

/// `this["on" + event]`
fn doubt_computed_keys(renaming: &Renaming, change: &mut Change) {
    if renaming.declared.is_some_and(|(_, own)| own.local_to.is_none()) {
        for beginning in beginnings_of(renaming.old, FAMILY, &super::dialect::LOOKUPS, renaming.codebase()) {
            change.doubt(beginning, "the name may be put together here");
        }
    }
}
