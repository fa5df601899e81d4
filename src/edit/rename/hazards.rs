//! The places at which the references are right, and a rename of just those would still change the program.

use super::family::Family;
use crate::backend::{Backend, FilePosition, Reply};
use crate::edit::change::Change;
use crate::query::owner_of;
use crate::syntax::{Grammar, Habit, Region, Role};

/// What C++ and its standard library look up in a type, without any file of the project spelling it.
const PROTOCOL: &str = "begin end cbegin cend rbegin rend lock unlock try_lock lock_shared unlock_shared push_back \
    push_front value_type difference_type iterator_category is_transparent allocate deallocate promise_type";

pub async fn doubt(backend: &dyn Backend, family: &Family<'_>, change: &mut Change) -> Reply<()> {
    let (syntax, own) = (family.target.syntax(), family.declaration());
    let member = own.filter(|(_, it)| it.is_member).map(|(place, _)| place);
    unspelt_uses(family, change);
    if let Some((place, _)) = own.filter(|(it, _)| it.before().trim_start().starts_with("export "))
        && place.path().file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"+"))
    {
        change.doubt(place.clone(), "SvelteKit finds this file's exports by their names");
    }
    if syntax.has_habit(Habit::TypesNameFiles)
        && let Some((place, _)) = own.filter(|(_, it)| it.kind.is_type())
        && place.path().file_stem().is_some_and(|stem| stem == place.word())
    {
        change.doubt(place.clone(), "its file has the same name, and must be moved too");
    }
    if syntax.has_habit(Habit::Preprocessor) {
        pasted_names(backend, family, change).await?;
        shared_by_overloads(backend, family, change).await?;
        if let Some(member) = member {
            shared_macro_bodies(backend, family, change).await?;
            let is_called = own.is_some_and(|(_, it)| !it.kind.is_value());
            if is_called && PROTOCOL.split(' ').any(|it| it == family.name) {
                change.doubt(member.clone(), "the language or its library may use this name without spelling it");
            }
        }
    } else if syntax.has_habit(Habit::ModulesAreValues) {
        member.into_iter().for_each(|member| reflection(family, member, change));
        let is_declared_beside = |it: &&FilePosition| {
            it.site().is_import
                && syntax.has_habit(Habit::Indented)
                && own.is_some_and(|(own, _)| own.path() == it.path())
        };
        for import in family.places.iter().filter(is_declared_beside) {
            let defined = backend.identity(import).await?.definitions;
            if defined.iter().all(|it| it.path() == import.path()) {
                withhold(change, import, "it is imported from a module that the server cannot find");
            }
        }
    }
    Ok(())
}

/// A use in other letters, such as `user-name` in a template or `[Audited]` for `AuditedAttribute`, or in a shorthand.
fn unspelt_uses(family: &Family, change: &mut Change) {
    for place in family.checks.iter().flat_map(|check| &check.references).filter(|it| it.source.exists) {
        let (syntax, word) = (place.syntax(), place.word().to_lowercase());
        let may_vary = syntax.has_habit(Habit::ServerDecides) || syntax.grammar.is_some_and(Grammar::is_markup);
        let is_a_variant =
            !word.is_empty() && place.word() != family.name && family.name.to_lowercase().starts_with(&word);
        if syntax.is_attribute_shorthand(place.offset) && (is_a_variant || family.places.contains(place)) {
            withhold(change, place, "it names both an attribute and its value");
        } else if may_vary && is_a_variant && !family.is_alias {
            change.doubt(place.clone(), "it spells the name otherwise");
        }
    }
}

fn withhold(change: &mut Change, place: &FilePosition, why: &str) {
    change.replacements.remove(place);
    change.doubt(place.clone(), why);
}

fn namesakes<'f>(family: &'f Family) -> impl Iterator<Item = &'f FilePosition> {
    family.checks.iter().flat_map(|check| check.others()).filter(|it| !family.places.contains(it))
}

/// A macro that puts the name together from parts uses it where no edit can reach.
async fn pasted_names(backend: &dyn Backend, family: &Family<'_>, change: &mut Change) -> Reply<()> {
    for check in &family.checks {
        let is_unexplained =
            |it: &&FilePosition| !["", &family.name].contains(&it.word()) && check.expands_to_a_call(it).is_none();
        let others: Vec<FilePosition> = check.references.iter().filter(is_unexplained).cloned().collect();
        for (place, identity) in others.iter().zip(backend.identities(&others).await?) {
            let arguments = place.source.at(place.offset + place.rest().find(';').unwrap_or(0));
            if identity.is_macro && family.places.range(place..&arguments).next().is_none() {
                change.doubt(place.clone(), "a macro puts the name together here");
            }
        }
    }
    Ok(())
}

/// A call in generic code, or a `using`, names every overload at once.
async fn shared_by_overloads(backend: &dyn Backend, family: &Family<'_>, change: &mut Change) -> Reply<()> {
    if !namesakes(family).any(|it| it.declaration().is_some_and(|it| it.kind.is_function())) {
        return Ok(());
    }
    let may_share = |it: &&FilePosition| {
        it.declaration().is_none()
            && (it.site().is_import || ["template", "auto"].iter().any(|word| it.before().contains(word)))
    };
    let uses: Vec<FilePosition> = family.places.iter().filter(may_share).cloned().collect();
    for (place, identity) in uses.iter().zip(backend.identities(&uses).await?) {
        let is_another = |it: &FilePosition| it.word() == family.name && !family.places.contains(it);
        if identity.ids.len() > 1 && identity.definitions.iter().any(is_another) {
            withhold(change, place, "it names other overloads too");
        }
    }
    Ok(())
}

/// `(p)->next` in a macro's body is a member of whatever type each expansion gives it.
async fn shared_macro_bodies(backend: &dyn Backend, family: &Family<'_>, change: &mut Change) -> Reply<()> {
    if !namesakes(family).any(|it| it.declaration().is_some_and(|it| it.is_member)) {
        return Ok(());
    }
    for place in family.places.iter().filter(|it| it.site().is_member) {
        let Some(around) = place.syntax().macro_around(place.offset) else { continue };
        let name = &place.source.text[around.name.clone()];
        let expansions = backend.workspace().hits(name, backend.preset(), place.path()).await?.code;
        let is_another = |it: &FilePosition| {
            !it.syntax().is_in_directive(it.offset) && !family.checks.iter().any(|check| check.references.contains(it))
        };
        if expansions.iter().any(is_another) {
            withhold(change, place, "the macro may be expanded for another type's member too");
        }
    }
    Ok(())
}

/// Strings and keys that reach a member at run time, with no error to show it.
fn reflection(family: &Family, member: &FilePosition, change: &mut Change) {
    let is_tested = |it: &&FilePosition| it.after()[1..].starts_with(" in ") && !it.syntax().has_habit(Habit::Indented);
    for string in family.strings().filter(|it| !family.places.contains(it)).filter(is_tested) {
        change.mentions.remove(string);
        change.doubt(string.clone(), "it tests for a member of this name");
    }
    let class = owner_of(member).and_then(|it| Some(it.declaration()?.span.clone())).unwrap_or_default();
    if member.source.text[class].contains("Object.assign(this") {
        let is_key = |it: &&FilePosition| {
            it.syntax().has_role(it.offset, Role::Key) && it.syntax().region(it.offset) == Region::Code
        };
        namesakes(family)
            .filter(is_key)
            .for_each(|key| change.doubt(key.clone(), "`Object.assign` may make it the member"));
    }
}
