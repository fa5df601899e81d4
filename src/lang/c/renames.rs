//! Renames in C and C++: overloads, names that the language looks up, and the system's headers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use super::macros;
use super::units::{C, FAMILY, is_unit};
use crate::lang::Imports;
use crate::lang::members::is_static;
use crate::lang::{Change, Codebase, FilePosition, Maybe, Probe, Renames, Renaming, Source, collision, files_of};
use crate::note::Note;
use crate::os::files::has_extension;

/// What C++ and its standard library look up in a type, without any file of the project spelling it.
const PROTOCOL: &str = "begin end cbegin cend rbegin rend lock unlock try_lock lock_shared unlock_shared push_back \
    push_front value_type difference_type iterator_category is_transparent allocate deallocate promise_type";

#[async_trait]
impl Renames for C {
    /// A header is parsed as C++, whose further keywords a project in C may use.
    fn may_be_another_dialect(&self, path: &Path) -> bool {
        has_extension(path, &["h"])
    }

    async fn follow_name(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
        macros::doubt_pasted_names(renaming, change).await?;
        doubt_shared_by_overloads(renaming, change).await?;
        let Some((member, declaration)) = renaming.member() else { return Ok(()) };
        if !declaration.kind.is_value() && PROTOCOL.split_whitespace().any(|name| name == renaming.old) {
            change.doubt(member.clone(), "the language or its library may use this name without spelling it");
        }
        macros::doubt_shared_bodies(renaming, change).await
    }

    async fn refuse_clash(
        &self,
        renaming: &Renaming<'_>,
        sites: &[FilePosition],
        hits: &[FilePosition],
    ) -> Result<(), Note> {
        macros::refuse_clash(renaming, sites, hits)?;
        refuse_name_of_the_system(renaming, sites).await
    }

    fn are_rivals(
        &self,
        own: &FilePosition,
        other: &FilePosition,
        sites: &[FilePosition],
        codebase: &dyn Codebase,
    ) -> Maybe {
        let is_private = |place: &FilePosition| place.declaration().is_some_and(|it| is_static(place, it));
        let declares_own = |path: &Path| {
            path == own.path() || sites.iter().any(|site| site.path() == path && site.declaration().is_some())
        };
        let includes = |from: &FilePosition, to: &dyn Fn(&Path) -> bool| {
            codebase.may_depend(std::slice::from_ref(&from.source), to).contains(&true)
        };
        let may_meet = !(is_private(own) || is_private(other))
            || !(is_unit(own.path()) || is_unit(other.path()))
            || includes(other, &declares_own)
            || includes(own, &|path| path == other.path());
        may_meet.into()
    }
}

/// A call in generic code, or a `using`, names every overload at once.
async fn doubt_shared_by_overloads(renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
    if !renaming.namesakes.iter().any(|other| other.declaration().is_some_and(|own| own.kind.is_function())) {
        return Ok(());
    }
    let may_share = |place: &&FilePosition| {
        place.declaration().is_none()
            && (place.site().is_import || ["template", "auto"].iter().any(|word| place.before().contains(word)))
    };
    let uses: Vec<FilePosition> = renaming.places.iter().filter(may_share).cloned().collect();
    for (place, identity) in uses.iter().zip(renaming.resolver.identities(&uses).await?) {
        let is_another = |other: &FilePosition| other.word() == renaming.old && !renaming.places.contains(other);
        if identity.ids.len() > 1 && identity.definitions.iter().any(is_another) {
            change.withhold(place, "it names other overloads too");
        }
    }
    Ok(())
}

/// The server looks the new name up after every header of the system that a unit with a renamed place includes.
async fn refuse_name_of_the_system(renaming: &Renaming<'_>, sites: &[FilePosition]) -> Result<(), Note> {
    let (Some((place, own)), codebase) = (renaming.declared, renaming.codebase()) else { return Ok(()) };
    let is_global = own.local_to.is_none() && place.syntax().path_to(own).len() == 1;
    let files = seen_together(files_of(sites), codebase);
    let headers: BTreeSet<&str> = files.iter().flat_map(|file| file.syntax.system_headers()).collect();
    let includes: String =
        headers.iter().map(|name| format!("#if __has_include(<{name}>)\n#include <{name}>\n#endif\n")).collect();
    let mut units: Vec<&Arc<Source>> = files.iter().filter(|file| is_unit(&file.path)).collect();
    // One of C and one of C++, and a renamed one where there is any.
    units.sort_by_key(|unit| (unit.language().has_overloads(), !sites.iter().any(|site| site.path() == unit.path)));
    units.dedup_by_key(|unit| unit.language().has_overloads());
    let probe = |unit: &Arc<Source>| {
        Probe::at_end(unit, &format!("{includes}__typeof__("), &format!("{}) *sextant_probe;", renaming.new))
    };
    let probes: Vec<Probe> = units.into_iter().filter(|_| !headers.is_empty()).map(probe).collect();
    let mut found = renaming.resolver.probe(&probes).await?.into_iter().flat_map(|identity| identity.definitions);
    let is_a_rival = |other: &FilePosition| {
        other.word() == renaming.new
            && codebase.is_dependency(other.path())
            && (is_global || other.syntax().is_in_directive(other.offset))
    };
    found.find(is_a_rival).map_or(Ok(()), |rival| Err(collision(renaming.new, "is already declared", &rival)))
}

/// These files, those that include them, and the headers that any of those include.
fn seen_together(edited: Vec<Arc<Source>>, codebase: &dyn Codebase) -> Vec<Arc<Source>> {
    let language = C { is_cpp: true };
    let mut paths: BTreeSet<PathBuf> = edited.iter().map(|file| file.path.clone()).collect();
    let mut waiting: Vec<PathBuf> = paths.iter().filter(|path| !is_unit(path)).cloned().collect();
    while let Some(header) = waiting.pop() {
        let includers = language.importers(&header, codebase).into_iter().flatten();
        waiting.extend(includers.filter(|path| paths.insert(path.clone()) && !is_unit(path)));
    }
    let mut files: Vec<Arc<Source>> = paths.iter().map(|path| codebase.source(path)).collect();
    files.retain(|file| file.syntax.grammar.is_some_and(|grammar| grammar.family() == FAMILY));
    let included = Mutex::new(BTreeSet::new());
    codebase.may_depend(&files, &|path| crate::os::threads::lock(&included).insert(path.to_owned()));
    files.extend(crate::os::threads::lock(&included).difference(&paths).map(|path| codebase.source(path)));
    files
}
