//! Whether a hit that the server resolves to another definition is the symbol all the same: a twin for another
//! platform, a stub, an override, or a parameter that a test framework fills by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::hierarchy::{Lineage, member_of, owner_of, type_at};
use super::{Cause, ReferenceCheck, Verdict};
use crate::backend::{Backend, FilePosition, Reply, SymbolIdentity};
use crate::config::Preset;
use crate::syntax::{Declaration, Habit, Kind, Role, words};

/// What has been found of other definitions, so that each is judged once.
#[derive(Default)]
pub(super) struct Relatives {
    verdicts: BTreeMap<FilePosition, Verdict>,
    /// Of the symbol's own type.
    lineage: Option<Lineage>,
}

/// Tells whether two declarations are one symbol that is written twice.
pub struct Twins<'b>(pub &'b dyn Backend);

/// A position's identity, through overloads: a call leads to one signature, and that to the others.
/// A declaration that the server does not know stands for itself.
pub async fn whole_identity(backend: &dyn Backend, position: &FilePosition) -> Reply<SymbolIdentity> {
    let mut identity = backend.identity(position).await?;
    let declares = position.declaration().is_some() && position.site().is_clean;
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

/// The fixture that a test's parameter, or a use of that parameter, asks for.
pub async fn provider_of(backend: &dyn Backend, position: &FilePosition) -> Reply<Option<FilePosition>> {
    let asks = |place: &FilePosition| place.syntax().has_role(place.offset, Role::Injected);
    if !position
        .syntax()
        .with_role(0..usize::MAX, Role::Injected)
        .any(|at| position.source.at(at).word() == position.word())
    {
        return Ok(None);
    }
    let parameter = if asks(position) {
        Some(position.clone())
    } else {
        backend.identity(position).await?.definitions.into_iter().find(asks)
    };
    let Some(parameter) = parameter else { return Ok(None) };
    let hits = backend.workspace().hits(parameter.word(), backend.preset(), parameter.path()).await?;
    Ok(nearest_providers(&parameter, hits.code.iter().chain(&hits.quiet)).into_iter().next())
}

/// A class's fixture comes before its file's, that before the nearest `conftest.py`, and that before a plugin's.
fn nearest_providers<'h>(parameter: &FilePosition, hits: impl Iterator<Item = &'h FilePosition>) -> Vec<FilePosition> {
    let function = parameter.syntax().around(parameter.offset).find(|it| it.kind.is_function());
    // `parametrize` fills a parameter itself.
    let decorators =
        function.map_or("", |it| &parameter.source.text[parameter.syntax().extent(it).start..it.span.start]);
    let mut names = decorators
        .split("parametrize")
        .skip(1)
        .filter_map(|rest| rest.split(['[', ')']).find(|it| it.contains(['"', '\''])));
    if names.any(|names| words::split(names).texts().any(|word| word == parameter.word()))
        && !decorators.contains("indirect")
    {
        return Vec::new();
    }
    let provider = |hit: &FilePosition| {
        let syntax = hit.syntax();
        let is_renamed = |at: &usize| syntax.aliases(*at).iter().any(|alias| alias.offset == hit.offset);
        let named = syntax
            .has_role(hit.offset, Role::ProviderName)
            .then(|| syntax.with_role(hit.offset..usize::MAX, Role::Provider).find(is_renamed));
        let own = (syntax.has_role(hit.offset, Role::Provider) && syntax.aliases(hit.offset).is_empty())
            .then_some(hit.offset);
        Some(hit.source.at(named.flatten().or(own)?))
    };
    let distance = |provider: &FilePosition| {
        let folders = parameter.path().ancestors().position(|it| Some(it) == provider.path().parent());
        match owner_of(provider) {
            // A fixture may ask for the one that it overrides.
            _ if provider.path() == parameter.path() && function.is_some_and(|it| it.name.start == provider.offset) => {
                None
            }
            Some(class) if provider.path() == parameter.path() && type_at(&class)?.span.contains(&parameter.offset) => {
                Some(0)
            }
            Some(_) => Some(usize::MAX),
            None if provider.path() == parameter.path() => Some(1),
            None if provider.path().ends_with("conftest.py") => Some(1 + folders?),
            None if provider.path().file_name()?.to_string_lossy().starts_with("test")
                && parameter.syntax().imports(parameter.word()) =>
            {
                Some(1)
            }
            None if provider.path().file_name()?.to_string_lossy().starts_with("test") => None,
            None => Some(usize::MAX - 1),
        }
    };
    let ranked: Vec<_> = hits
        .filter(|hit| hit.word() == parameter.word())
        .filter_map(provider)
        .filter_map(|it| Some((distance(&it)?, it)))
        .collect();
    let nearest = ranked.iter().map(|(distance, _)| *distance).min();
    ranked.into_iter().filter(|(distance, _)| Some(*distance) == nearest).map(|(_, provider)| provider).collect()
}

impl ReferenceCheck<'_> {
    /// `None` where the server cannot tell what the hit means.
    pub(super) async fn judge(&mut self, hit: &FilePosition, identity: &SymbolIdentity) -> Reply<Option<Verdict>> {
        if let Some(verdict) = self.judge_expansion(hit, identity) {
            return Ok(Some(verdict));
        }
        let mut places = identity.definitions.iter().chain(&identity.dead_ends);
        if identity.meets(&self.identity)
            || identity.constructs(&self.identity)
            || places.any(|place| self.stands_for_it(hit, place, identity))
        {
            return Ok(Some(Verdict::Same));
        }
        if self.anchor.syntax().has_role(self.anchor.offset, Role::Provider)
            && hit.syntax().has_role(hit.offset, Role::Injected)
        {
            let providers = nearest_providers(hit, self.verdicts.keys());
            return Ok(Some(match providers.contains(&self.anchor) {
                true if providers.len() == 1 => Verdict::Same,
                true => Verdict::Unverified(Cause::Relative),
                false => Verdict::Other,
            }));
        }
        if identity.is_unknown() || self.identity.is_unknown() {
            return Ok(None);
        }
        let mut verdict =
            if identity.dead_ends.is_empty() { Verdict::Other } else { Verdict::Unverified(Cause::Import) };
        for place in identity.definitions.iter().filter(|_| !identity.is_local) {
            match self.relation_to(place, identity).await? {
                Verdict::Same => return Ok(Some(Verdict::Same)),
                Verdict::Other => {}
                doubt => verdict = doubt,
            }
        }
        // With a header missing, types are guessed, and so is the choice among overloads.
        let is_overload =
            self.declaration().is_some_and(|(_, it)| it.kind.is_function()) && identity.owner == self.identity.owner;
        Ok(Some(match &identity.gap {
            Some(gap)
                if verdict != Verdict::Other
                    || (is_overload && !identity.is_local && hit.syntax().has_habit(Habit::Overloads)) =>
            {
                Verdict::Unverified(Cause::Gap(gap.clone()))
            }
            _ => verdict,
        }))
    }

    /// Whether a hit's definition is itself a reference that hands the symbol on.
    fn stands_for_it(&self, hit: &FilePosition, place: &FilePosition, identity: &SymbolIdentity) -> bool {
        if place == hit || !self.references.contains(place) {
            return false;
        }
        let (site, syntax) = (hit.site(), place.syntax());
        if syntax.has_role(place.offset, Role::Shorthand) && !place.site().is_import {
            // `{ size }` makes a property of a variable's value, and of a function the function itself.
            let is_a_value = self.declaration().is_some_and(|(_, it)| it.local_to.is_some() && it.kind.is_value());
            return !is_a_value && (site.is_call || site.is_member || site.is_import);
        }
        // What a macro declares has its place at the macro's name, and a variable is listed for its constructor.
        place.word() == hit.word()
            && (identity.ids.is_empty()
                || (self.role_of(place).is_some() && identity.class.is_none() == self.identity.class.is_none()))
            || (identity.ids.is_empty()
                && place.offset > 0
                && place.syntax().has_role(place.offset, Role::DefaultExport))
    }

    async fn relation_to(&mut self, place: &FilePosition, identity: &SymbolIdentity) -> Reply<Verdict> {
        if let Some(known) = self.relatives.verdicts.get(place) {
            return Ok(known.clone());
        }
        let mut verdict = Verdict::Other;
        for own in self.identity.definitions.clone() {
            // Where ids tell symbols apart, only a macro's differs from one of its definitions to the next.
            let twins = match self.identity.ids.is_empty() || identity.ids.is_empty() {
                true => Twins(self.backend).are(&own, place).await?,
                false => Some(
                    identity.is_macro
                        && self.identity.is_macro
                        && [&own, place]
                            .iter()
                            .all(|it| it.path() == own.path() || it.syntax().is_conditional(it.offset)),
                ),
            };
            match twins {
                Some(true) => verdict = Verdict::Same,
                None if verdict == Verdict::Other => verdict = Verdict::Unverified(Cause::Relative),
                _ => {}
            }
        }
        if verdict == Verdict::Other {
            verdict = self.overriding(place, identity.gap.is_some()).await?;
        }
        self.relatives.verdicts.insert(place.clone(), verdict.clone());
        Ok(verdict)
    }

    /// Whether the member at `place` overrides the symbol, or is overridden by it, at any depth.
    pub(super) async fn overriding(&mut self, place: &FilePosition, is_guessed: bool) -> Reply<Verdict> {
        let own = self.identity.definitions.iter().find_map(|it| Some((it.clone(), owner_of(it)?)));
        let (Some((own, own_type)), Some(its_type)) = (own, owner_of(place)) else { return Ok(Verdict::Other) };
        let workspace = self.backend.workspace();
        let is_inherited = |it: &FilePosition| {
            it.declaration().is_none_or(|it| it.kind != Kind::Constructor) && !it.before().ends_with('#')
        };
        let has_no_base = |it: &FilePosition| type_at(it).is_none_or(|it| it.bases.is_empty());
        let is_in_library = workspace.is_dependency(own.path());
        let is_only_embedding = own.syntax().has_habit(Habit::FolderIsPackage);
        if own_type == its_type
            || !is_inherited(&own)
            || is_only_embedding
            || (workspace.is_dependency(place.path()) && !is_in_library)
        {
            return Ok(Verdict::Other);
        }
        let has_overloads = own.syntax().has_habit(Habit::Overloads);
        if (has_no_base(&own_type) && (has_no_base(&its_type) || (has_overloads && !is_virtual(&own))))
            || (has_overloads && !own.after().trim_start().starts_with('('))
        {
            return Ok(Verdict::Other);
        }
        if self.relatives.lineage.is_none() {
            self.relatives.lineage = Some(Lineage::of(self.backend, &own_type, is_in_library).await?);
        }
        let above = self.relatives.lineage.as_ref().map_or(&[][..], |lineage| &lineage.types).to_vec();
        if has_overloads
            && !is_virtual(&own)
            && !above.iter().flat_map(|it| member_of(it, own.word())).any(|it| is_virtual(&it))
        {
            return Ok(Verdict::Other);
        }
        let theirs = Lineage::of(self.backend, &its_type, is_in_library).await?;
        let mut is_related = false;
        for (lineage, wanted) in [(&theirs.types, &own_type), (&above, &its_type)] {
            for supertype in lineage.iter().skip(1).filter(|it| it.word() == wanted.word()) {
                is_related |= Twins(self.backend).are(supertype, wanted).await? != Some(false);
            }
        }
        Ok(match is_related {
            true if !has_overloads || place.declaration().is_none() => Verdict::Same,
            true if parameters(&own) == parameters(place) => Verdict::Same,
            // One type can be written in several ways, which only a choice among overloads depends on.
            true if parameters(&own).len() == parameters(place).len() && says_override(place, &own) => {
                match member_of(&own_type, own.word()).len() + member_of(&its_type, own.word()).len() {
                    2 => Verdict::Same,
                    _ if is_guessed => Verdict::Unverified(Cause::Relative),
                    _ => Verdict::Other,
                }
            }
            false if theirs.unresolved.iter().any(|base| base.word() == own_type.word()) => {
                Verdict::Unverified(Cause::Relative)
            }
            _ => Verdict::Other,
        })
    }

    /// A linker's name is the same in every program. Where units of the build each define it, and no header declares
    /// it for them, each of those units has a symbol of its own.
    pub(super) async fn part_programs(&mut self) -> Reply<()> {
        let (Some(own), Some(database)) = (self.identity.body.clone(), &self.backend.preset().database) else {
            return Ok(());
        };
        let declared: Vec<_> =
            self.references.iter().filter(|it| it.word() == self.name && self.role_of(it).is_some()).cloned().collect();
        if !declared.iter().all(|it| database.is_unit(it.path())) || !self.backend.is_built(&own.source).await? {
            return Ok(());
        }
        for other in
            declared.iter().filter(|it| it.path() != own.path() && it.declaration().is_some_and(|it| it.has_body))
        {
            if self.backend.is_built(&other.source).await?
                && !other.syntax().is_conditional(other.offset)
                && owner_of(other).is_none()
                && other.declaration().is_some_and(|it| it.qualifiers.is_empty() && it.kind != Kind::Namespace)
            {
                self.references.retain(|it| it.path() != other.path());
                let in_file = self
                    .verdicts
                    .iter_mut()
                    .filter(|(hit, verdict)| hit.path() == other.path() && **verdict != Verdict::NotCode);
                in_file.for_each(|(_, verdict)| *verdict = Verdict::Other);
            }
        }
        Ok(())
    }
}

fn head_of(member: &FilePosition) -> &str {
    let text = member.declaration().map_or("", |it| &member.source.text[it.span.clone()]);
    text.split('{').next().unwrap_or(text)
}

fn is_virtual(member: &FilePosition) -> bool {
    words::split(head_of(member)).texts().any(|word| ["virtual", "override", "final"].contains(&word))
}

fn says_override(one: &FilePosition, other: &FilePosition) -> bool {
    [one, other].iter().any(|it| words::split(head_of(it)).texts().any(|word| ["override", "final"].contains(&word)))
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
