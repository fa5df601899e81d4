//! One symbol that is declared twice: as overloads, for several platforms, or in a stub beside its source.

use std::collections::BTreeSet;
use std::path::Path;

use crate::backend::{Backend, FilePosition, Reply, SymbolIdentity};
use crate::config::Preset;
use crate::syntax::{Declaration, Habit, Kind, words};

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
    let is_alike = a.kind == b.kind || (a.kind.is_function() && b.kind.is_function());
    let is_overloaded =
        a.kind.is_function() && syntax.has_habit(Habit::Overloads) && parameters(one) != parameters(other);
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
        if one.syntax().has_habit(Habit::FolderIsPackage) {
            let package = |it: &FilePosition| {
                it.source
                    .text
                    .lines()
                    .find(|line| line.starts_with("package "))
                    .and_then(|it| it.split_whitespace().nth(1))
                    .map(str::to_owned)
            };
            // Each program in a folder of scripts is a package `main` of its own.
            let is_a_script = |it: &FilePosition| {
                it.syntax().conditions().any(|span| it.source.text[span.clone()].contains("ignore"))
            };
            let is_one_package = one.path().parent() == other.path().parent() && package(one) == package(other);
            return Ok(Some(is_one_package && !is_a_script(one) && !is_a_script(other) && one.word() != "init"));
        }
        if let (Some(x), Some(y)) = (self.platform_of(one), self.platform_of(other)) {
            return Ok(Some(x == y && a.kind == b.kind));
        }
        self.is_generated(one, other).await
    }

    /// The file that takes in this one's module only for some platforms.
    fn platform_of(&self, place: &FilePosition) -> Option<std::path::PathBuf> {
        let module = if place.path().ends_with("mod.rs") { place.path().parent()? } else { place.path() };
        let (name, folder) = (module.file_stem()?.to_str()?, module.parent()?);
        let owners =
            ["mod.rs", "lib.rs", "main.rs"].map(|it| folder.join(it)).into_iter().chain([folder.with_extension("rs")]);
        owners.filter(|path| path.extension() == place.path().extension() && self.0.workspace().has(path)).find(
            |path| {
                let owner = self.0.workspace().source(path);
                let mut items = owner
                    .syntax
                    .declarations()
                    .iter()
                    .filter(|it| it.kind == Kind::Module && owner.syntax.name(it) == name);
                items.any(|item| {
                    let conditions =
                        owner.syntax.conditions().filter(|it| owner.syntax.extent(item).contains(&it.start));
                    conditions
                        .map(|it| &owner.text[it.clone()])
                        .any(|it| it.contains("not(") || !(it.contains("feature") || it.contains("test")))
                })
            },
        )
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

/// The types of a function's parameters, as they are written.
pub(super) fn parameters(function: &FilePosition) -> Vec<String> {
    let (syntax, Some(own)) = (function.syntax(), function.declaration()) else { return Vec::new() };
    let text = &function.source.text[own.name.end..own.span.end];
    let (mut types, mut depth, mut is_default) = (vec![String::new()], 0, false);
    for span in
        words::split(text).filter(|span| syntax.region(own.name.end + span.start) == crate::syntax::Region::Code)
    {
        let word = &text[span.clone()];
        depth += i32::from(["(", "<", "["].contains(&word)) - i32::from([")", ">", "]"].contains(&word));
        is_default = (is_default || word == "=") && !(word == "," && depth == 1);
        match (word, types.last_mut()) {
            (")", _) if depth <= 0 => break,
            (",", _) if depth == 1 => types.push(String::new()),
            (_, Some(last)) if !is_default && syntax.declared_at(own.name.end + span.start).is_none() => {
                last.push_str(word)
            }
            _ => {}
        }
    }
    types
}
