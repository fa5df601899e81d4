//! The declarations and imports that a change has left without a use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::declarations::{Versions, is_a_unit, label};
use super::notes;
use super::outcome::Unused;
use crate::check::Sessions;
use crate::edit::Asking;
use crate::lang::names::{is_in_a_binding, uses, uses_of};
use crate::lang::{Binding, Change, Codebase, Drafts, FilePosition, Source, code_hits, is_among_tests, part_at};
use crate::note::Note;
use crate::project::Workspace;
use crate::query::{Evidence, ReferenceCheck, cover};
use crate::syntax::{Grammar, Kind, Region};
use crate::text::differences;
use crate::text::paths::folder_of;

/// A declaration, and the places in other code that spell its name.
struct Candidate {
    declared: FilePosition,
    hits: Vec<FilePosition>,
    /// Whether a use that it may have lost was outside the tests.
    served_the_product: bool,
}

/// With the reasons for which there may be others.
pub async fn find(
    workspace: &Arc<Workspace>,
    sessions: &Sessions<'_>,
    versions: &[Versions],
) -> Result<(Vec<Unused>, Vec<Note>), Note> {
    let copies: Vec<Versions> =
        versions.iter().map(|own| Versions { old: own.old.clone(), now: own.now.clone() }).collect();
    let candidates = workspace.search(move |workspace, stop| candidates(&copies, &workspace.until(stop))).await?;
    let (mut unused, mut doubts) = (Vec::new(), Vec::new());
    for candidate in &candidates {
        match judge(candidate, sessions).await {
            Ok(found) => unused.extend(found),
            Err(note) if note.is_about_time() => {
                doubts.push(note);
                break;
            }
            Err(note) => doubts.push(note),
        }
    }
    for own in versions.iter().filter(|own| own.old.exists && own.now.exists) {
        match unused_imports(own, workspace, sessions).await {
            Ok(found) => unused.extend(found),
            Err(note) => doubts.push(note),
        }
    }
    unused.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    Ok((unused, doubts))
}

fn candidates(versions: &[Versions], codebase: &dyn Codebase) -> Vec<Candidate> {
    let mut lost: BTreeMap<(&str, String), Vec<FilePosition>> = BTreeMap::new();
    for own in versions.iter().filter(|own| own.now.language().is_refactored()) {
        let Some(family) = Grammar::of(&own.now.path).map(Grammar::family) else { continue };
        for (name, place) in lost_uses(own) {
            lost.entry((family, name)).or_default().push(place);
        }
    }
    let mut candidates = Vec::new();
    for ((family, name), places) in lost {
        let files = codebase.code_with(family, &[&name]);
        let hits =
            files.iter().filter(|file| !codebase.is_dependency(&file.path)).flat_map(|file| code_hits(file, &name));
        let (declared, hits): (Vec<_>, Vec<_>) = hits.partition(|hit| hit.declaration().is_some());
        for declared in declared {
            let losses: Vec<&FilePosition> = places.iter().filter(|place| may_have_meant(place, &declared)).collect();
            let was_there = versions
                .iter()
                .find(|own| own.now.path == declared.path())
                .is_none_or(|own| code_hits(&own.old, &name).iter().any(|hit| hit.declaration().is_some()));
            if !losses.is_empty()
                && was_there
                && may_be_a_leftover(&declared)
                && declared.language().implicit_use(&declared, codebase).is_none()
                && declared.language().unnamed_uses(&declared, codebase).is_empty()
            {
                let served_the_product = losses.iter().any(|place| !is_for_tests(place, codebase));
                candidates.push(Candidate { declared, hits: hits.clone(), served_the_product });
            }
        }
    }
    candidates
}

/// The places of the old text that a change has touched and that use a name, each with that name as it is declared.
fn lost_uses(Versions { old, now }: &Versions) -> Vec<(String, FilePosition)> {
    let edits = differences(&old.text, &now.text);
    let (mut lines, mut growth) = (Vec::new(), (0, 0));
    for (index, (span, text)) in edits.iter().enumerate() {
        growth = (growth.0 + text.len(), growth.1 + span.len());
        // An edit may open a comment or a string, which takes in the lines up to the next one.
        let follows = span.end + growth.0 - growth.1;
        let is_open = follows > 0
            && follows < now.text.len()
            && now.syntax.region(follows - 1) != Region::Code
            && now.syntax.region(follows) != Region::Code;
        let end = if is_open { edits.get(index + 1).map_or(span.end, |(next, _)| next.start) } else { span.end };
        lines.extend((span.start < end).then_some(span.start..end));
    }
    let is_touched = |offset: usize| {
        lines.get(lines.partition_point(|line| line.end <= offset)).is_some_and(|line| line.start <= offset)
    };
    let bindings: Vec<Binding> = old.language().statements(old).into_iter().flat_map(|own| own.bindings).collect();
    let touched: BTreeSet<&str> =
        lines.iter().flat_map(|line| crate::syntax::words::split(&old.text[line.clone()]).texts()).collect();
    let mut lost = Vec::new();
    for word in touched {
        let free = uses(old, word);
        let is_a_use = |hit: &FilePosition| hit.site().is_member || free.contains(hit) || hit.before().ends_with("::");
        let imported = bindings.iter().find(|own| own.import.local == word).and_then(|own| own.import.name.as_deref());
        let name = imported.filter(|name| *name != "default").unwrap_or(word);
        let hits = code_hits(old, word)
            .into_iter()
            .filter(|hit| is_touched(hit.offset) && hit.declaration().is_none() && !is_in_a_binding(hit));
        lost.extend(hits.filter(is_a_use).map(|hit| (name.to_owned(), hit)));
    }
    lost
}

/// No server has the old text, so this goes by what that file could see.
fn may_have_meant(lost: &FilePosition, declared: &FilePosition) -> bool {
    let (source, language, name) = (&lost.source, lost.language(), declared.word());
    if declared.declaration().is_some_and(|own| own.is_member || !own.qualifiers.is_empty()) {
        return lost.site().is_member || lost.before().ends_with("::") || lost.path() == declared.path();
    }
    let has_its_own = source
        .syntax
        .declarations()
        .iter()
        .any(|own| source.syntax.name(own) == name && is_a_unit(source, own) && !own.is_member && own.has_body);
    let module = language.module_name(declared.path());
    match lost.path() == declared.path() {
        true => !lost.site().is_member,
        false if lost.site().is_member => [&module, &crate::text::paths::name_of(folder_of(declared.path()))]
            .iter()
            .any(|own| source.text.contains(*own)),
        false => {
            !has_its_own && (source.syntax.imports(name) || source.syntax.imports_every_name() || language.is_native())
        }
    }
}

fn may_be_a_leftover(declared: &FilePosition) -> bool {
    let is_of_its_kind = |kind: Kind| ![Kind::Field, Kind::EnumMember, Kind::Test, Kind::Constructor].contains(&kind);
    declared.declaration().is_some_and(|own| {
        is_a_unit(&declared.source, own) && is_of_its_kind(own.kind) && (own.has_body || !own.kind.is_function())
    })
}

fn is_for_tests(place: &FilePosition, codebase: &dyn Codebase) -> bool {
    let roots = codebase.roots();
    let root = roots.iter().find(|root| place.path().starts_with(root)).map_or(Path::new(""), |root| root);
    is_among_tests(place.path(), root) || place.language().is_in_inner_test(place)
}

async fn judge(
    Candidate { declared, hits, served_the_product }: &Candidate,
    sessions: &Sessions<'_>,
) -> Result<Option<Unused>, Note> {
    let (backend, language) = (sessions.of(declared.path()).await?, declared.language());
    let codebase = backend.workspace().view();
    let Some(own) = declared.declaration().filter(|_| !language.is_public(declared, &[], &codebase)) else {
        return Ok(None);
    };
    let is_inside = |place: &FilePosition| {
        let parts = place
            .syntax()
            .around(place.offset)
            .filter(|it| it.kind == Kind::Impl && place.syntax().name(it) == declared.word());
        (place.path() == declared.path() && own.span.contains(&place.offset))
            || part_at(place).is_some()
            || parts.count() > 0
    };
    let is_a_use = |place: &&FilePosition| !is_inside(place) && !is_in_a_binding(place);
    let serves_the_product =
        |place: &&FilePosition| !is_for_tests(place, &codebase) || is_for_tests(declared, &codebase);
    // One use is proof enough, and far quicker to find than all.
    if let Some(hit) =
        hits.iter().filter(is_a_use).find(serves_the_product).filter(|hit| backend.preset().covers(hit.path()))
    {
        backend.enter(&hit.source).await?;
        if backend.identity(hit).await?.definitions.contains(declared) {
            return Ok(None);
        }
    }
    let mut check = ReferenceCheck::run(backend, declared, declared.word()).await?;
    check.read_texts().await?;
    let references = Vec::from_iter(check.references.iter().cloned());
    let used = references.iter().filter(|place| check.role_of(place).is_none()).chain(&check.texts);
    let used: Vec<&FilePosition> =
        used.filter(is_a_use).filter(|place| !place.syntax().is_in_comment(place.offset)).collect();
    let overrides = references.iter().any(|place| {
        own.is_member
            && check.role_of(place).is_some()
            && place != declared
            && place.declaration().is_some_and(|it| it.has_body == own.has_body)
    });
    let is_suspected = check.suspects.keys().any(|hit| is_a_use(&hit) && serves_the_product(&hit));
    if used.iter().any(serves_the_product)
        || (!used.is_empty() && !served_the_product)
        || overrides
        || language.is_public(declared, &references, &codebase)
    {
        return Ok(None);
    }
    if is_suspected || cover(backend, Evidence::Checks(&[&check])).await.is_err() {
        return Err(notes::may_be_unused(declared));
    }
    let symbol = label(&declared.source, own);
    Ok(Some(Unused {
        path: declared.path().to_owned(),
        line: declared.place().line,
        symbol,
        is_import: false,
        only_in_tests: !used.is_empty(),
    }))
}

async fn unused_imports(
    Versions { old, now }: &Versions,
    workspace: &Arc<Workspace>,
    sessions: &Sessions<'_>,
) -> Result<Vec<Unused>, Note> {
    let (language, codebase) = (now.language(), workspace.view());
    let mut used: Vec<Binding> = Vec::new();
    for statement in language.statements(old) {
        used.extend(statement.bindings.iter().filter(|own| !uses_of(old, &statement, &own.import).is_empty()).cloned());
    }
    let unused = Drafts::of(&Change::default(), &codebase)?.unused_among(&now.path, &used);
    let mut bindings: Vec<Binding> = unused
        .into_iter()
        .flat_map(|(statement, import)| statement.bindings.into_iter().filter(move |own| own.import == import))
        .collect();
    if !bindings.is_empty() {
        let whole = 0..now.text.len();
        let needed = language.used_unspelt(now, &bindings, &[whole], &Asking::new(workspace, sessions)).await?;
        bindings.retain(|own| !needed.contains(&own.import.local));
    }
    Ok(bindings.into_iter().map(|own| unused_import(now, own)).collect())
}

fn unused_import(file: &Arc<Source>, Binding { import, item }: Binding) -> Unused {
    Unused {
        path: file.path.clone(),
        line: file.at(item.start).place().line,
        symbol: import.local,
        is_import: true,
        only_in_tests: false,
    }
}
