//! `outgoingCalls`: what each call in a function's body leads to.

use std::collections::BTreeMap;
use std::ops::Range;

use super::incoming_calls::is_called_by_a_macro;
use super::{Context, definition};
use crate::backend::{Backend, Feature};
use crate::lang::{FilePosition, SymbolIdentity, member_of};
use crate::note::{Note, Reply};
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::verify::{Cause, Evidence, cover};
use crate::query::{Item, Operation, Outcome};
use crate::syntax::{Kind, Region, Role};

#[derive(Default)]
struct Calls {
    /// Each callee, with the places that call it.
    callees: BTreeMap<FilePosition, Vec<FilePosition>>,
    unverified: Vec<(FilePosition, Cause)>,
    through_values: usize,
}

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::Definition, Operation::OutgoingCalls)?;
    let (backend, mut calls, mut has_body) = (context.backend, Calls::default(), false);
    let (functions, identity) = definition::find(backend, &subject.position).await?;
    for function in functions.iter().filter(|it| it.source.exists) {
        if let Some(body) = body_of(backend, function).await? {
            has_body = true;
            calls.read(backend, function, body).await?;
        }
    }
    let mut all: Vec<_> = calls.callees.into_iter().collect();
    all.sort_by_cached_key(|(callee, _)| backend.workspace().is_dependency(callee.path()));
    let ((page, total), mut items) = (context.paging.page(all, |(callee, _)| callee), Vec::new());
    for (callee, mut sites) in page {
        sites.sort();
        sites.dedup();
        let declaration = callee.declaration();
        let name = declaration.map_or(callee.word(), |it| callee.syntax().name(it));
        let name =
            Some(name).filter(|name| declaration.is_some() || *name == sites[0].word()).unwrap_or(sites[0].word());
        let kind = declaration.map_or("function", |it| it.kind.name()).to_owned();
        items.push(Item {
            name: Some(name.to_owned()),
            kind: Some(kind),
            calls: sites.iter().map(Item::at).collect(),
            ..context.item(&callee).await
        });
    }
    let mut notes: Vec<Note> =
        (calls.through_values > 0).then(|| Note::calls_values(calls.through_values)).into_iter().collect();
    notes.extend((!has_body && !identity.is_unknown()).then(|| Note::no_body(&subject.name)));
    notes.extend(
        (!subject.position.syntax().is_parsed())
            .then(|| Note::derived(backend.name(), "grammar in Sextant", "definitions")),
    );
    let evidence = if identity.is_unknown() {
        Evidence::Resolved(&subject.name, &identity)
    } else {
        Evidence::Calls(&subject.name, &calls.unverified)
    };
    let findings = Findings::new(items, total, cover(backend, evidence).await);
    Ok(Findings { unverified: context.unverified(&calls.unverified), notes, ..findings })
}

/// What follows a function's name, if it has a body.
async fn body_of(backend: &dyn Backend, function: &FilePosition) -> Reply<Option<Range<usize>>> {
    if let Some(declaration) = function.declaration() {
        let runs = !declaration.kind.is_value()
            || function.syntax().with_role(declaration.span.clone(), Role::Call).next().is_some();
        return Ok((declaration.has_body && runs).then_some(declaration.name.end..declaration.span.end));
    }
    if !backend.supports(Feature::Outline) {
        return Ok(None);
    }
    let outline = backend.outline(&function.source).await?;
    let span =
        outline.declared_at(function.offset).map(|entry| function.offset + function.word().len()..entry.span.end);
    Ok(span
        .filter(|span| function.source.text.get(span.clone()).is_some_and(|text| text.contains(['{', '\n', '=', ':']))))
}

impl Calls {
    async fn read(&mut self, backend: &dyn Backend, function: &FilePosition, body: Range<usize>) -> Reply<()> {
        let (source, syntax) = (&function.source, function.syntax());
        let has_macros = syntax.has_preprocessor();
        let has_accessors = function.language().has_accessors();
        let words = syntax
            .words()
            .skip_while(|span| span.start < body.start)
            .take_while(|span| span.start < body.end)
            .map(|span| span.start);
        // Any word may be a macro that makes a call.
        let is_site = |at: &usize| {
            syntax.declared_at(*at).is_none()
                && (has_macros || syntax.site(*at).is_call || (has_accessors && syntax.site(*at).is_member))
        };
        let mut offsets: Vec<usize> = words.filter(is_site).chain(syntax.with_role(body.clone(), Role::Call)).collect();
        offsets.retain(|at| !syntax.is_in_directive(*at) || syntax.macro_around(*at).is_some());
        offsets.sort_unstable();
        offsets.dedup();
        let sites: Vec<FilePosition> = offsets.into_iter().map(|offset| source.at(offset)).collect();
        for (site, identity) in sites.iter().zip(backend.identities(&sites).await?) {
            let is_own_accessor = |it: &FilePosition| {
                backend.workspace().has(it.path()) && it.declaration().is_some_and(|it| it.kind == Kind::Accessor)
            };
            let is_passed = has_macros && identity.kind == Some(Kind::Function) && !site.site().is_call;
            if site.site().is_call
                || identity.definitions.iter().any(|it| makes_a_call(it) || is_own_accessor(it))
                || (is_passed && is_called_by_a_macro(backend, site).await?)
            {
                self.add(backend, site, identity).await?;
            }
        }
        for site in operators(function, body.clone()) {
            let callees = backend.definitions(&site).await?.into_iter();
            for callee in
                callees.filter(|it| it.word() == "operator" && it != function && backend.workspace().has(it.path()))
            {
                self.callees.entry(callee).or_default().push(site.clone());
            }
        }
        // `Ledger ledger(1)` and `Ledger ledger;` name only the variable.
        let brackets: Vec<usize> = syntax.with_role(body.clone(), Role::BracketCall).collect();
        let variables =
            syntax.declarations().iter().filter(|it| it.kind == Kind::Variable && body.contains(&it.name.start));
        let variables = variables
            .filter(|it| function.language().has_overloads() && !brackets.iter().any(|at| it.span.contains(at)));
        for variable in variables.collect::<Vec<_>>() {
            let site = source.at(variable.name.start);
            for constructor in constructors_run(backend, &site, variable.span.end).await? {
                self.callees.entry(constructor).or_default().push(site.clone());
            }
        }
        for site in brackets.into_iter().map(|at| source.at(at)) {
            if let Some(constructor) = backend.identity(&site).await?.constructor {
                self.callees.entry(constructor).or_default().push(site);
            }
        }
        Ok(())
    }

    async fn add(&mut self, backend: &dyn Backend, site: &FilePosition, identity: SymbolIdentity) -> Reply<()> {
        let syntax = site.syntax();
        if identity.is_unknown() {
            // Where no grammar tells a call from `if (`, a word that the server passes over may be a keyword.
            let is_name = site.site().is_member
                || syntax.has_role(site.offset, Role::Call) && !site.language().is_built_in(site)
                || !identity.dead_ends.is_empty();
            let cause = match identity.gap {
                Some(gap) => Cause::Gap(gap),
                None if syntax.has_preprocessor() && syntax.is_conditional(site.offset) => Cause::Inactive,
                None if site.site().is_member => Cause::Untyped,
                None if identity.dead_ends.is_empty() => Cause::Unresolved,
                None => Cause::Import,
            };
            self.unverified.extend(is_name.then(|| (site.clone(), cause)));
            return Ok(());
        }
        let is_value = |place: &FilePosition| {
            place.declaration().is_some_and(|it| {
                let is_in_an_interface = place.syntax().parent(it).is_some_and(|it| it.kind == Kind::Interface);
                // `const add = makeAdder()` at the top of a module is a function to all who call it.
                let is_named_function = it.local_to.is_none()
                    && (!it.is_member || is_in_an_interface)
                    && !site.after().starts_with(['[', '.']);
                it.kind.is_value() && !is_named_function
            })
        };
        let is_a_type = |place: &FilePosition| place.declaration().is_some_and(|it| it.kind.is_type());
        let is_initialised = identity.kind == Some(Kind::Field) && !site.syntax().has_role(site.offset, Role::Call);
        if is_initialised || (site.language().converts_by_calling() && identity.definitions.iter().all(is_a_type)) {
            return Ok(());
        }
        if identity.is_local
            || identity.kind == Some(Kind::Field)
            || (!identity.definitions.is_empty() && identity.definitions.iter().all(is_value))
        {
            self.through_values += 1;
            return Ok(());
        }
        let mut places = if identity.ids.is_empty() || identity.is_macro {
            identity.definitions
        } else {
            backend.definitions(site).await?
        };
        // One call has one callee, though a server gives each overload, each assignment, and a class with its constructor.
        crate::query::prefer(&mut places, |it| {
            it.declaration().is_some_and(|it| it.has_body && (it.kind.is_function() || it.kind.is_type()))
        });
        places.dedup_by(|a, b| {
            a.path() == b.path()
                && (a.word() == b.word() && a.syntax().container(a.offset) == b.syntax().container(b.offset)
                    || a.word() != site.word())
        });
        places.into_iter().for_each(|callee| self.callees.entry(callee).or_default().push(site.clone()));
        Ok(())
    }
}

/// The signs in a body that C++ lets a class overload.
fn operators(function: &FilePosition, body: Range<usize>) -> Vec<FilePosition> {
    let (source, syntax, is_sign) = (&function.source, function.syntax(), |it: char| "+-*/%<>=!&|^~[".contains(it));
    let signs = source.text[body.clone()].match_indices(is_sign).map(|(at, _)| source.at(body.start + at));
    let is_code = |it: &FilePosition| syntax.region(it.offset) == Region::Code && !syntax.is_in_directive(it.offset);
    signs.filter(|it| function.language().has_overloads() && !it.before().ends_with(is_sign) && is_code(it)).collect()
}

/// The constructors of the project's own class that a variable's declaration runs, up to `end`, without a bracket.
async fn constructors_run(backend: &dyn Backend, variable: &FilePosition, end: usize) -> Reply<Vec<FilePosition>> {
    let mut run = Vec::new();
    if variable.before().trim_end().ends_with(['*', '&']) {
        return Ok(run);
    }
    for class in backend.type_definitions(variable).await?.iter().filter(|it| backend.workspace().has(it.path())) {
        for constructor in member_of(class, class.word()) {
            let uses = backend.references(&constructor, std::slice::from_ref(variable)).await?.references;
            let is_here = |it: &FilePosition| (variable..&variable.source.at(end)).contains(&it) && !it.site().is_call;
            if uses.iter().any(|it| is_here(&it.position)) {
                run.extend(backend.definitions(&constructor).await?);
            }
        }
    }
    Ok(run)
}

/// Whether a definition is a macro whose body calls something.
fn makes_a_call(place: &FilePosition) -> bool {
    let Some(own) = place.declaration().filter(|it| it.kind == Kind::Macro) else { return false };
    let words = place
        .syntax()
        .words()
        .skip_while(|span| span.start < own.name.end)
        .take_while(|span| span.start < own.span.end);
    words.map(|span| place.source.at(span.start)).any(|word| word.site().is_call && !word.language().is_built_in(&word))
}
