//! Renames in Go: what a capital means, and what `go test` and encoders find by its name.

use async_trait::async_trait;

use super::packages::{FAMILY, Go, is_exported};
use crate::lang::rules::renames::check_test_name;
use crate::lang::texts::doubt_encoded_field;
use crate::lang::{Change, Codebase, FilePosition, Maybe, Renames, Renaming, invalid_name};
use crate::note::Note;
use crate::syntax::Kind;

#[async_trait]
impl Renames for Go {
    fn check_name(&self, site: &FilePosition, home: &FilePosition, renaming: &Renaming) -> Result<(), Note> {
        let new = renaming.new;
        check_test_name(site, new, &["Test", "Benchmark", "Fuzz", "Example"])?;
        if !is_exported(renaming.old) || is_exported(new) {
            return Ok(());
        }
        if tag_of(site).is_some() {
            return Err(invalid_name(new, "is not exported, so no encoder would read the field's tag"));
        }
        match home.path().parent() == site.path().parent() {
            true => Ok(()),
            false => Err(invalid_name(new, &format!("is not exported, and another package uses it at {site:?}"))),
        }
    }

    async fn follow_name(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
        follow_examples(renaming, change);
        let has_its_own_key =
            renaming.member().and_then(|(field, _)| tag_of(field)).is_some_and(|tag| !tag.contains(":\","));
        if (is_exported(renaming.old) || is_exported(renaming.new)) && !has_its_own_key {
            doubt_encoded_field(renaming, &["Marshal", "Unmarshal", "NewEncoder(", "NewDecoder("], change);
        }
        Ok(())
    }

    fn are_rivals(&self, own: &FilePosition, other: &FilePosition, _: &[FilePosition], _: &dyn Codebase) -> Maybe {
        (own.path().parent() == other.path().parent()).into()
    }
}

fn tag_of(field: &FilePosition) -> Option<&str> {
    let own = field.declaration().filter(|own| own.kind == Kind::Field)?;
    field.source.text[own.span.clone()].split('`').nth(1)
}

/// `go test` refuses an `ExampleTill_Ring` whose names are not declared.
fn follow_examples(renaming: &Renaming, change: &mut Change) {
    let Some((place, own)) = renaming.declared.filter(|(_, own)| own.local_to.is_none()) else { return };
    let mut path = place.syntax().path_to(own);
    path.pop();
    let head = format!("func Example{}", path.iter().map(|owner| format!("{owner}_")).collect::<String>());
    for source in renaming.codebase().code_with(FAMILY, &[&format!("{head}{}", renaming.old)]) {
        let starts = source.text.match_indices(&head).map(|(at, _)| source.at(at + head.len()));
        let names_it = |start: &FilePosition| {
            start.rest().strip_prefix(renaming.old).is_some_and(|rest| rest.starts_with(['(', '_']))
        };
        for start in starts.filter(|start| start.path().parent() == place.path().parent() && names_it(start)) {
            change.rename(&start, renaming.old, renaming.new);
        }
    }
}
