//! One symbol that is declared twice: as overloads, for several platforms, or in a stub beside its source.

use std::collections::BTreeSet;
use std::path::Path;

use crate::backend::Backend;
use crate::config::Preset;
use crate::lang::{FilePosition, SymbolIdentity, parameters};
use crate::note::Reply;
use crate::syntax::{Declaration, Kind, words};

/// Tells whether two declarations are one symbol that is written twice.
pub struct Twins<'b>(pub &'b dyn Backend);

/// A position's identity, through overloads: a call leads to one signature, and that to the others.
/// A declaration that the server does not know stands for itself.
pub async fn whole_identity(backend: &dyn Backend, position: &FilePosition) -> Reply<SymbolIdentity> {
    let mut identity = backend.identity(position).await?;
    let declares = position.declaration().is_some_and(|it| it.kind == Kind::Macro || position.site().is_clean);
    if identity.ids.is_empty() && declares && !identity.definitions.contains(position) {
        // Asked at a trait's method in an `impl`, a server answers with the trait's.
        identity.definitions.insert(0, position.clone());
    }
    if identity.ids.is_empty() {
        let overloads: Vec<_> = identity.definitions.iter().flat_map(namesakes).collect();
        identity
            .definitions
            .extend(overloads.into_iter().filter(|it| !identity.definitions.contains(it)).collect::<BTreeSet<_>>());
    }
    Ok(identity)
}

/// The other declarations of the same symbol in its file: overloads, accessors, one for each platform.
fn namesakes(place: &FilePosition) -> Vec<FilePosition> {
    let (syntax, Some(own)) = (place.syntax(), place.declaration()) else { return Vec::new() };
    let all = syntax.declarations().iter().filter(|it| it.name != own.name && syntax.name(it) == syntax.name(own));
    all.map(|it| place.source.at(it.name.start)).filter(|it| are_one_in_a_file(place, it)).collect()
}

fn are_one_in_a_file(one: &FilePosition, other: &FilePosition) -> bool {
    let (syntax, Some(a), Some(b)) = (one.syntax(), one.declaration(), other.declaration()) else { return false };
    let head = |it: &Declaration| one.source.text[it.span.clone()].split('{').next();
    let has_same_owner = match (syntax.parent(a), syntax.parent(b)) {
        (Some(x), Some(y)) => {
            x.name == y.name || (x.kind == y.kind && x.kind.has_members() && !x.is_nested && head(x) == head(y))
        }
        (x, y) => x.is_none() && y.is_none(),
    };
    let is_in_a_literal = a.is_member
        && syntax.parent(a).is_none_or(|it| !it.kind.has_members())
        && (a.qualifiers.is_empty() || a.is_nested);
    let is_static = |it: &Declaration| {
        words::split(&one.source.text[it.span.start..it.name.start]).texts().any(|word| word == "static")
    };
    let is_scoped = a.kind == Kind::Variable && !one.language().merges_variables();
    let is_alike = (a.kind == b.kind || (a.kind.is_function() && b.kind.is_function()))
        && is_static(a) == is_static(b)
        && !is_scoped;
    let is_overloaded = a.kind.is_function() && one.language().has_overloads() && parameters(one) != parameters(other);
    a.local_to.is_none()
        && b.local_to.is_none()
        && has_same_owner
        && is_alike
        && !is_in_a_literal
        && !is_overloaded
        && syntax.path_to(a) == syntax.path_to(b)
}

impl Twins<'_> {
    /// `None` when that cannot be told.
    pub async fn are(&self, one: &FilePosition, other: &FilePosition) -> Reply<Option<bool>> {
        let (Some(a), Some(b)) = (one.declaration(), other.declaration()) else { return Ok(Some(one == other)) };
        if one.path() == other.path() {
            return Ok(Some(one == other || are_one_in_a_file(one, other)));
        }
        if a.local_to.is_some() || b.local_to.is_some() || one.syntax().path_to(a) != other.syntax().path_to(b) {
            return Ok(Some(false));
        }
        match one.language().are_twins(one, other, &self.0.workspace().view()).known() {
            Some(are_twins) => Ok(Some(are_twins)),
            None => self.is_generated(one, other).await,
        }
    }

    /// Whether one is a stub of the other, or a declaration that was generated from it.
    async fn is_generated(&self, one: &FilePosition, other: &FilePosition) -> Reply<Option<bool>> {
        let preset = self.0.preset();
        let (stem, source) = match (stub_stem(preset, one.path()), stub_stem(preset, other.path())) {
            (Some(stem), None) => (stem, other),
            (None, Some(stem)) => (stem, one),
            _ => return Ok(Some(false)),
        };
        let package = package_of(preset, one.path());
        if package != package_of(preset, other.path())
            || self.0.workspace().is_dependency(one.path()) != self.0.workspace().is_dependency(other.path())
        {
            return Ok(Some(false));
        }
        // Its own source declares the name; a bundle of declarations has no such source.
        let path_to = |place: &FilePosition| {
            Some(place.syntax().path_to(place.declaration().filter(|it| it.local_to.is_none())?).join("."))
        };
        let hits = self.0.workspace().hits(one.word(), preset, source.path()).await?.code;
        let is_rival = |hit: &&FilePosition| {
            hit.path() != source.path()
                && path_to(hit) == path_to(source)
                && stub_stem(preset, hit.path()).is_none()
                && package_of(preset, hit.path()) == package
        };
        let rivals: Vec<&FilePosition> = hits.iter().filter(is_rival).collect();
        let has_stem = |place: &FilePosition| place.path().file_stem().is_some_and(|own| own == stem);
        Ok(match (has_stem(source), rivals.iter().any(|rival| has_stem(rival))) {
            _ if rivals.is_empty() => Some(true),
            (own, rival) if own != rival => Some(own),
            (true, true) => Some(one.path().parent() == other.path().parent()).filter(|is_beside| *is_beside),
            _ => None,
        })
    }
}

/// The name of a file of declarations, without its ending.
pub fn stub_stem<'p>(preset: &Preset, path: &'p Path) -> Option<&'p str> {
    let name = path.file_name()?.to_str()?;
    preset.package.as_ref()?.declarations.iter().find_map(|suffix| name.strip_suffix(suffix.as_str()))
}

pub(super) fn package_of<'p>(preset: &Preset, file: &'p Path) -> Option<&'p Path> {
    let manifest = &preset.package.as_ref()?.manifest;
    file.ancestors().skip(1).find(|folder| folder.join(manifest).is_file())
}
