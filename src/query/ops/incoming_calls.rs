//! `incomingCalls`: the references that call the symbol, and the calls that run it without spelling its name.

use std::collections::BTreeSet;

use super::{Context, references};
use crate::backend::{Backend, Feature};
use crate::lang::{FilePosition, member_of, owner_of, type_at};
use crate::locate::spellings;
use crate::note::{Note, Reply};
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::verify::{Cause, Lineage, ReferenceCheck};
use crate::query::{Item, Operation, Outcome};
use crate::syntax::words::last_word;
use crate::syntax::{Kind, Role};

/// How many callers one question follows further.
const MAX_FOLLOWED: usize = 100;

/// The calls of one symbol.
struct Calls<'b> {
    sites: BTreeSet<FilePosition>,
    /// The first is of the symbol.
    checks: Vec<ReferenceCheck<'b>>,
    notes: Vec<Note>,
}

/// With a depth, each caller's own calls follow its first one.
pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::References, Operation::IncomingCalls)?;
    let Calls { sites, mut checks, mut notes } = Calls::of(context.backend, &subject.position, &subject.name).await?;
    let (mut followed, mut listed) = (BTreeSet::from([checks[0].anchor.clone()]), Vec::new());
    let mut waiting: Vec<(FilePosition, usize, usize)> = sites.into_iter().rev().map(|site| (site, 0, 0)).collect();
    while let Some((site, depth, check)) = waiting.pop() {
        let is_wanted = depth + 1 < context.paging.depth && !context.backend.workspace().is_dependency(site.path());
        let caller = caller_at(&site).filter(|caller| is_wanted && followed.insert(caller.clone()));
        listed.push((site, depth, check));
        let Some(caller) = caller else { continue };
        if followed.len() > MAX_FOLLOWED {
            notes.push(Note::too_many_callers(MAX_FOLLOWED));
            continue;
        }
        let further = Calls::of(context.backend, &caller, caller.word()).await?;
        waiting.extend(further.sites.into_iter().rev().map(|site| (site, depth + 1, checks.len())));
        checks.extend(further.checks);
        notes.extend(further.notes);
    }
    if context.paging.depth == 1 {
        listed.sort_by_cached_key(|(site, ..)| context.backend.workspace().is_dependency(site.path()));
    }
    let ((page, total), mut items) = (context.paging.page(listed, |(site, ..)| site), Vec::new());
    for (call, depth, check) in &page {
        let item = references::item(context, &checks[*check], call).await;
        items.push(Item { name: item.container.clone(), depth: (context.paging.depth > 1).then_some(*depth), ..item });
    }
    Ok(Findings { notes, ..context.checked(&Vec::from_iter(&checks), (items, total)).await? })
}

/// The function with a name around a call.
fn caller_at(site: &FilePosition) -> Option<FilePosition> {
    let function = site.syntax().around(site.offset).find(|around| around.kind.is_function())?;
    function.kind.is_named().then(|| site.source.at(function.name.start))
}

impl<'b> Calls<'b> {
    async fn of(backend: &'b dyn Backend, position: &FilePosition, name: &str) -> Reply<Self> {
        let (mut check, mut notes) = (ReferenceCheck::run(backend, position, name).await?, Vec::new());
        // Without a grammar, only the server knows a call that has no bracket.
        let mut reported = BTreeSet::new();
        if !position.syntax().is_parsed() {
            match backend.call_sites(&check.anchor).await {
                Ok(Some(sites)) => reported.extend(sites),
                Err(fault) if !fault.is_refusal() => notes.push(fault.into()),
                _ => notes.push(Note::derived(backend.name(), "call hierarchy", "references")),
            }
        }
        let uses = check.references.iter().filter(|it| check.role_of(it).is_none() && !it.site().is_import);
        for argument in uses.clone().filter(|it| it.syntax().has_preprocessor() && !it.site().is_call) {
            reported.extend(is_called_by_a_macro(backend, argument).await?.then(|| argument.clone()));
        }
        let (mut sites, others): (BTreeSet<_>, BTreeSet<_>) =
            uses.cloned().partition(|it| reported.contains(it) || is_call(&check, it));
        let others =
            others.iter().filter(|it| !it.syntax().is_quoted(it.offset) && !it.before().ends_with("</")).count();
        if others > 0 && !check.declaration().is_some_and(|(_, own)| own.kind.is_type()) {
            notes.push(Note::other_uses(name, others));
        }
        if check.declaration().is_some_and(|(place, _)| place.language().is_called_implicitly(place)) {
            notes.push(Note::called_implicitly(name));
        }
        let of_classes = construction_sites(backend, &mut check, &mut sites).await?;
        Ok(Self { sites, checks: [check].into_iter().chain(of_classes).collect(), notes })
    }
}

/// Adds the places that run a constructor without spelling its name. Returns the checks that found them.
pub async fn construction_sites<'b>(
    backend: &'b dyn Backend,
    check: &mut ReferenceCheck<'b>,
    sites: &mut BTreeSet<FilePosition>,
) -> Reply<Vec<ReferenceCheck<'b>>> {
    match check.declaration().map(|(place, own)| (place.clone(), own.kind)) {
        Some(_) if check.identity.class.is_some() => doubt_forwarding(check),
        Some((place, Kind::Constructor)) => return constructions(backend, &place, sites).await,
        Some((_, Kind::Class)) => sites.extend(subclasses(check).iter().flat_map(|it| marked(it, Role::SuperCall))),
        _ => {}
    }
    Ok(Vec::new())
}

fn is_call(check: &ReferenceCheck, reference: &FilePosition) -> bool {
    let kind = check.declaration().map(|(_, declaration)| declaration.kind);
    // These run wherever they are referred to.
    if kind == Some(Kind::Accessor)
        || check.identity.class.is_some()
        || check.name.starts_with("operator") && check.name != check.anchor.word()
    {
        return true;
    }
    let is_expansion = reference.syntax().has_preprocessor() && reference.word() != check.name;
    match check.expands_to_a_call(reference) {
        Some(calls) => calls,
        // A macro pastes the name.
        None if is_expansion => kind.is_some_and(Kind::is_function),
        None => reference.site().is_call,
    }
}

/// Whether a name is a whole argument of a macro that calls that parameter, as in `RUN_TEST(flush)`.
pub(super) async fn is_called_by_a_macro(backend: &dyn Backend, argument: &FilePosition) -> Reply<bool> {
    const MAX_STEPS: usize = 8;
    let mut waiting = vec![argument.clone()];
    for _ in 0..MAX_STEPS {
        let Some(argument) = waiting.pop() else { break };
        let Some((name, index)) = call_around(&argument) else { continue };
        let head = format!("define {}(", name.word());
        let defining = backend.workspace().search(move |workspace, stop| workspace.containing(&head, false, stop));
        let files: Vec<_> = defining.await?.iter().map(|path| backend.workspace().source(path)).collect();
        let mut definitions: Vec<_> = files
            .iter()
            .flat_map(|it| spellings(&it.text, name.word()).into_iter().map(|span| it.at(span.start)))
            .collect();
        // Asking costs a parse, and a function that takes a callback is far more common than a library's macro.
        if definitions.is_empty() && !name.word().contains(char::is_lowercase) {
            definitions = backend.identity(&name).await?.definitions;
        }
        for place in definitions {
            let own = place
                .syntax()
                .macro_around(place.offset + place.word().len())
                .filter(|it| it.name.start == place.offset);
            let Some((own, text)) = own.map(|it| (it, &place.source.text)) else { continue };
            let parameter =
                text[own.parameters.clone()].trim_matches(['(', ')']).split(',').nth(index).unwrap_or_default();
            for span in spellings(&text[own.parameters.end..own.span.end], parameter.trim()) {
                let used = place.source.at(own.parameters.end + span.start);
                if used.after().trim_start_matches([' ', ')']).starts_with('(') {
                    return Ok(true);
                }
                waiting.push(used);
            }
        }
    }
    Ok(false)
}

/// The name that is called with this one as a whole argument, and the argument's index.
fn call_around(argument: &FilePosition) -> Option<(FilePosition, usize)> {
    let (before, after) = (argument.before().trim_end(), argument.after().trim_start());
    let (mut depth, mut index) = (0, 0);
    let opening = before.bytes().enumerate().rev().take(1000).find(|(_, byte)| {
        depth += i32::from(*byte == b')') - i32::from(*byte == b'(');
        index += usize::from(depth == 0 && *byte == b',');
        depth < 0
    });
    let (opening, _) = opening.filter(|_| before.ends_with(['(', ',']) && after.starts_with([')', ',']))?;
    let name = before[..opening].trim_end();
    Some((argument.source.at(name.len() - last_word(name).len()), index))
        .filter(|(it, _)| !it.word().is_empty() && !last_word(name).is_empty())
}

/// `make_unique<Valve>(1)` and `valves.emplace_back(1)` may run a constructor that no server lists there.
fn doubt_forwarding(check: &mut ReferenceCheck) {
    let mut doubts: Vec<FilePosition> = Vec::new();
    for hit in check.others() {
        let syntax = hit.syntax();
        if syntax.has_role(hit.offset, Role::Forwarded)
            && !hit.before().trim_end_matches(|it| it != '<').ends_with("_cast<")
        {
            doubts.push(hit.clone());
        } else if syntax.is_nested_type(hit.offset) {
            let calls = syntax.with_role(0..usize::MAX, Role::Call).map(|offset| hit.source.at(offset));
            doubts.extend(calls.filter(|call| call.word().contains("emplace")));
        }
    }
    doubts.into_iter().for_each(|position| check.doubt(position, Cause::Forwarded));
    let inherits = |it: &&FilePosition| it.site().is_import && it.syntax().qualifier(it.offset) == Some(it.word());
    for using in check.others().chain(&check.references).filter(inherits).cloned().collect::<Vec<_>>() {
        check.doubt(using, Cause::Inherited);
    }
}

/// Adds the calls of a constructor's class, and of each subclass that inherits it. Returns the checks of those.
async fn constructions<'b>(
    backend: &'b dyn Backend,
    constructor: &FilePosition,
    calls: &mut BTreeSet<FilePosition>,
) -> Reply<Vec<ReferenceCheck<'b>>> {
    let (mut classes, mut checks): (Vec<_>, Vec<ReferenceCheck>) =
        (owner_of(constructor).into_iter().collect(), Vec::new());
    while let Some(class) = classes.get(checks.len()).cloned() {
        let check = ReferenceCheck::run(backend, &class, class.word()).await?;
        calls.extend(
            check.references.iter().filter(|it| it.site().is_call).cloned().chain(marked(&class, Role::OwnCall)),
        );
        for subclass in subclasses(&check) {
            let lineage = Lineage::of(backend, &subclass, true).await?.types;
            let nearest = lineage.iter().map(|it| member_of(it, constructor.word())).find(|found| !found.is_empty());
            if nearest.is_some_and(|found| found.contains(constructor)) && !classes.contains(&subclass) {
                classes.push(subclass);
            } else {
                calls.extend(marked(&subclass, Role::SuperCall));
            }
        }
        checks.push(check);
    }
    Ok(checks)
}

/// The types that name the checked one as a base.
pub(super) fn subclasses(check: &ReferenceCheck) -> Vec<FilePosition> {
    let deriving = |base: &FilePosition| {
        let declaration = base.syntax().around(base.offset).find(|it| it.bases.contains(&base.offset))?;
        Some(base.source.at(declaration.name.start))
    };
    check.references.iter().filter_map(deriving).collect()
}

/// The places in a class's own text that have a role.
fn marked(class: &FilePosition, role: Role) -> Vec<FilePosition> {
    let (syntax, Some(own)) = (class.syntax(), type_at(class)) else { return Vec::new() };
    let is_own =
        |offset: &usize| syntax.around(*offset).find(|it| it.kind.has_members()).is_some_and(|it| it.name == own.name);
    syntax.with_role(own.span.clone(), role).filter(is_own).map(|offset| class.source.at(offset)).collect()
}
