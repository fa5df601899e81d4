//! Finding what a name means when no file is given.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Candidate, Wanted};
use crate::backend::{Backend, Feature, bare_name};
use crate::config::Preset;
use crate::lang::{FilePosition, SymbolIdentity, files_of, member_of, type_at};
use crate::locate::nearest_names;
use crate::note::Reply;
use crate::query::verify::{Lineage, Twins, whole_identity};
use crate::syntax::FileSyntax;
use crate::text::read_source;

/// How many uses, in how many files, are compared to learn which symbols they are.
const MAX_USES: (usize, usize) = (500, 16);
/// How much code is read for names near a misspelt one.
const MAX_SCANNED_BYTES: usize = 32 << 20;

/// The declarations among the hits of a name that fit what was typed, by syntax alone.
pub fn declared(hits: &[FilePosition], wanted: &Wanted, preset: &Preset) -> Vec<Candidate> {
    fitting(hits.iter().filter_map(Candidate::declared_at).collect(), wanted, preset)
}

fn fitting(mut all: Vec<Candidate>, wanted: &Wanted, preset: &Preset) -> Vec<Candidate> {
    all.retain(|it| it.name() == wanted.symbol.name && it.is_qualified_by(&wanted.symbol.qualifiers));
    wanted.narrow(&mut all, Some(preset));
    all
}

/// How each declaration among some hits would be asked for.
pub fn qualified_names(hits: &[FilePosition]) -> Vec<String> {
    let declared = hits.iter().filter_map(Candidate::declared_at).filter(|it| !it.is_local);
    let names: BTreeSet<String> = declared.map(|it| it.path[it.path.len().saturating_sub(2)..].join(".")).collect();
    names.into_iter().take(5).collect()
}

/// The different symbols that a name could mean in the language of `sample`, which has been entered.
#[tracing::instrument(level = "debug", name = "resolve", skip_all)]
pub async fn candidates(backend: &dyn Backend, wanted: &Wanted, sample: &Path) -> Reply<Vec<Candidate>> {
    let (name, preset) = (&wanted.symbol.name, backend.preset());
    let hits = backend.workspace().hits(name, preset, sample).await?.code;
    let mut all: Vec<Candidate> = hits.iter().filter_map(Candidate::declared_at).collect();
    for file in files_of(&hits).iter().filter(|file| !file.syntax.is_parsed() && backend.supports(Feature::Outline)) {
        let outline = backend.outline(file).await?;
        let named = outline.0.iter().map(|entry| Candidate::outlined(file, &outline, entry));
        all.extend(named.filter(|it| hits.binary_search(&it.position).is_ok()));
    }
    let mut found = fitting(all.clone(), wanted, preset);
    let mut owners: Vec<String> = wanted.symbol.qualifiers.last().cloned().into_iter().collect();
    if found.is_empty() && !owners.is_empty() {
        (found, owners) = inherited(backend, wanted, &all, sample).await?;
    }
    // A macro may declare it, or a library; and a local name does not hide those.
    if found.iter().all(|it| {
        it.is_local || it.kind == "property" && it.position.declaration().is_some_and(|it| it.kind.is_value())
    }) {
        let used = used(backend, wanted, &hits, &owners).await?;
        found = if used.is_empty() { found } else { used };
    }
    if found.is_empty() && backend.supports(Feature::Symbols) {
        found = listed(backend, wanted).await?;
    }
    let mut found = distinct(backend, found).await?;
    if found.is_empty() {
        let is_qualified = |hit: &&FilePosition| {
            owners.is_empty() || hit.syntax().qualifier(hit.offset).is_some_and(|it| owners[0] == it)
        };
        found.extend(hits.iter().find(is_qualified).map(|hit| use_at(hit, name)));
    }
    Ok(found)
}

/// The member that the last qualifier has from a supertype, or under another of its names; and the names of those.
async fn inherited(
    backend: &dyn Backend,
    wanted: &Wanted,
    all: &[Candidate],
    sample: &Path,
) -> Reply<(Vec<Candidate>, Vec<String>)> {
    let mut owners: Vec<String> = wanted.symbol.qualifiers.last().cloned().into_iter().collect();
    let mut types = backend.workspace().hits(&owners[0], backend.preset(), sample).await?.code;
    if types.iter().all(|hit| type_at(hit).is_none()) {
        types.truncate(1);
        types = backend.identities(&types).await?.into_iter().flat_map(|identity| identity.definitions).collect();
    }
    let mut found = Vec::new();
    for start in types.iter().filter(|hit| type_at(hit).is_some()) {
        for supertype in Lineage::of(backend, start, true).await?.types {
            owners.push(supertype.word().to_owned());
            let mut members: Vec<_> =
                member_of(&supertype, &wanted.symbol.name).iter().filter_map(Candidate::declared_at).collect();
            if members.is_empty() {
                // Go and Rust write a type's methods outside it.
                members
                    .extend(all.iter().filter(|it| it.owner().is_some_and(|owner| owner == supertype.word())).cloned());
            }
            if !members.is_empty() {
                found.extend(members);
                break;
            }
        }
    }
    wanted.narrow(&mut found, Some(backend.preset()));
    Ok((found, owners))
}

/// The uses that the server resolves to something that the project's text does not declare.
async fn used(
    backend: &dyn Backend,
    wanted: &Wanted,
    hits: &[FilePosition],
    owners: &[String],
) -> Reply<Vec<Candidate>> {
    let is_qualified = |hit: &FilePosition| {
        hit.syntax().qualifier(hit.offset).is_some_and(|it| owners.iter().any(|owner| owner == it))
    };
    let mut uses: Vec<FilePosition> = hits
        .iter()
        .filter(|hit| hit.declaration().is_none() && hit.syntax().macro_around(hit.offset).is_none())
        .cloned()
        .collect();
    crate::query::prefer(&mut uses, is_qualified);
    let last = files_of(&uses).into_iter().nth(MAX_USES.1);
    uses.retain(|hit| last.as_ref().is_none_or(|last| hit.path() < &*last.path));
    uses.truncate(MAX_USES.0);
    let mut found: Vec<(FilePosition, SymbolIdentity)> = Vec::new();
    for (hit, identity) in uses.iter().zip(backend.identities(&uses).await?) {
        let declared: Vec<Candidate> = identity.definitions.iter().filter_map(Candidate::declared_at).collect();
        let has_owner = identity.owner.as_deref().is_some_and(|owner| owners.contains(&bare_name(owner)));
        let fits = owners.is_empty()
            || is_qualified(hit)
            || has_owner
            || declared.iter().any(|it| it.is_qualified_by(&wanted.symbol.qualifiers));
        let is_local = identity.is_local || declared.iter().any(|it| it.is_local);
        if fits && !is_local && !identity.is_unknown() && !found.iter().any(|(_, known)| known.meets(&identity)) {
            found.push((hit.clone(), identity));
        }
    }
    Ok(found.iter().map(|(hit, _)| use_at(hit, &wanted.symbol.name)).collect())
}

fn use_at(hit: &FilePosition, name: &str) -> Candidate {
    Candidate { position: hit.clone(), kind: "use of", path: vec![name.to_owned()], is_local: false, home: None }
}

/// What the server knows by this name that the project never spells, such as a library's interface.
async fn listed(backend: &dyn Backend, wanted: &Wanted) -> Reply<Vec<Candidate>> {
    let name = &wanted.symbol.name;
    let qualified = wanted.symbol.qualifiers.last().map(|last| format!("{last}.{name}"));
    let beyond = backend.preset().library_symbols.as_ref().map(|mark| format!("{name}{mark}"));
    for query in [qualified, Some(name.clone()), beyond].into_iter().flatten() {
        let listed = backend
            .symbols(&query)
            .await?
            .into_iter()
            .filter(|it| it.position.word() == name && !it.position.site().is_import);
        let found = fitting(
            listed.map(|it| Candidate::declared_at(&it.position).unwrap_or(Candidate::listed(it))).collect(),
            wanted,
            backend.preset(),
        );
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}

/// Keeps one place of each symbol: of a declaration and its definitions, the one that the build compiles.
async fn distinct(backend: &dyn Backend, all: Vec<Candidate>) -> Reply<Vec<Candidate>> {
    let mut ranked = Vec::new();
    for candidate in all {
        let FilePosition { source, offset, .. } = &candidate.position;
        let is_bare = candidate.position.declaration().is_some_and(|it| !it.has_body);
        ranked.push(((!backend.is_built(source).await?, is_bare, source.syntax.is_conditional(*offset)), candidate));
    }
    ranked.sort_by(|a, b| (a.0, &a.1.position).cmp(&(b.0, &b.1.position)));
    // Parsing many files to tell their symbols apart would cost more than a list of candidates is worth.
    let is_cheap = files_of(ranked.iter().map(|(_, it)| &it.position)).len() <= MAX_USES.1;
    let mut kept: Vec<(Candidate, SymbolIdentity)> = Vec::new();
    'candidates: for (_, candidate) in &ranked {
        let is_alike = |other: &Candidate| {
            other.owner().is_none() || candidate.owner().is_none() || other.owner() == candidate.owner()
        };
        let has_namesake = ranked.iter().filter(|(_, other)| is_alike(other)).nth(1).is_some();
        let asks = has_namesake && (is_cheap || kept.len() < 2);
        let identity =
            if asks { whole_identity(backend, &candidate.position).await? } else { SymbolIdentity::default() };
        for (other, known) in kept.iter().filter(|(other, _)| asks && is_alike(other)) {
            let by_syntax = identity.ids.is_empty() || known.ids.is_empty();
            let is_twin = match candidate.position.language().has_prototypes() {
                true => {
                    (by_syntax || identity.is_macro)
                        && other.path == candidate.path
                        && other.kind == candidate.kind
                        && candidate.position.syntax().is_conditional(candidate.position.offset)
                }
                false => Twins(backend).are(&other.position, &candidate.position).await? == Some(true),
            };
            let is_one = (identity.meets(known) || identity.definitions.contains(&other.position))
                && (other.owner() == candidate.owner() || !by_syntax);
            if is_twin || (is_one && !are_programs(backend, &ranked, other, candidate).await?) {
                continue 'candidates;
            }
        }
        kept.push((candidate.clone(), identity));
    }
    kept.sort_by(|a, b| a.0.position.cmp(&b.0.position));
    Ok(kept.into_iter().map(|(candidate, _)| candidate).collect())
}

/// Whether two units of the build each define a name that no header declares for them.
async fn are_programs<R>(
    backend: &dyn Backend,
    all: &[(R, Candidate)],
    one: &Candidate,
    other: &Candidate,
) -> Reply<bool> {
    let Some(database) = &backend.preset().database else { return Ok(false) };
    let defines = |it: &Candidate| it.position.declaration().is_some_and(|it| it.has_body && it.kind.is_function());
    let are_apart = one.position.path() != other.position.path() && defines(one) && defines(other);
    Ok(are_apart
        && all.iter().all(|(_, it)| database.is_unit(it.position.path()))
        && backend.is_built(&other.position.source).await?)
}

/// The names in these files' code that are nearest to one that none of them has.
pub fn near_names(files: impl Iterator<Item = std::path::PathBuf>, name: &str, stop: &AtomicBool) -> Vec<String> {
    let (mut words, mut scanned) = (BTreeSet::new(), 0);
    for path in files.take_while(|_| !stop.load(Ordering::Relaxed)) {
        let text = read_source(&path).unwrap_or_default();
        let syntax = FileSyntax::new(text.as_str().into(), &path);
        words.extend(nearest_names(name, syntax.words().map(|span| &text[span])));
        scanned += text.len();
        if scanned > MAX_SCANNED_BYTES {
            break;
        }
    }
    nearest_names(name, words.iter().map(String::as_str))
}
