//! How far clangd's index can be believed, and references without waiting for it.
//!
//! Only files that spell a name can refer to it. The index speaks for those that it has read as they are now, and
//! the others are opened. So an index that is unfinished, prebuilt, remote or of another revision costs only time.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Session;
use super::clangd_database::{database_for, listed_with};
use crate::backend::{Feature, Listing};
use crate::lang::{FilePosition, Source, SymbolIdentity, by_file, files_of};
use crate::note::Reply;
use crate::os::files::changed_at;

/// How long an index that is being built is awaited for what only it can tell.
const PATIENCE: Duration = Duration::from_secs(10);
/// With more units than this, it will not be ready within that time.
const SMALL_PROJECT: usize = 300;
const MAX_ROUNDS: usize = 8;

#[tracing::instrument(level = "debug", skip_all, fields(?anchor, hits = hits.len()))]
pub async fn references(session: &Session<'_>, anchor: &FilePosition, hits: &[FilePosition]) -> Reply<Listing> {
    session.hold(&anchor.source).await?;
    let files = files_of(hits);
    if let Some(kept) = session.kept_listing(anchor, &files).await? {
        return Ok(kept);
    }
    if anchor.word() == "operator" && !hits.is_empty() {
        read_every_unit(session, anchor).await?;
    }
    let _pins = session.open_all(&session.skewed(hits.iter())).await?;
    let own = session.identify(std::slice::from_ref(anchor)).await?.pop().unwrap_or_default();
    let spelt: BTreeSet<&FilePosition> = hits.iter().collect();
    let (mut has_waited, mut has_no_rival, mut read) = (false, None, HashSet::new());
    for _ in 0..MAX_ROUNDS {
        let was_finished = is_finished(session);
        let mut listing = ask(session, anchor, true).await?;
        let unsure = unsure(session, files_of(listing.positions().chain(hits)), was_finished).await?;
        // Whatever its age, an index that lists the only symbol of a name at a place that spells it is right there.
        let mut is_believed = |it: &FilePosition| {
            !unsure.contains(it.path())
                || (spelt.contains(it) && *has_no_rival.get_or_insert_with(|| has_one_declaration(hits)))
        };
        let doubted: Vec<_> =
            listing.references.extract_if(.., |it| !is_believed(&it.position)).map(|it| it.position).collect();
        let listed: BTreeSet<&FilePosition> = listing.positions().collect();
        let left: Vec<FilePosition> = hits.iter().filter(|hit| !listed.contains(hit)).cloned().collect();
        let has_asked = identify(session, &left, &own, was_finished).await?;
        // A use that does not spell the name lies in a file without hits.
        let mut unread = self::unsure(session, files_of(&doubted), was_finished).await?;
        unread
            .retain(|path| session.server.launch.preset.covers(path) && !hits.is_empty() && read.insert(path.clone()));
        session.read_through(&unread.iter().map(|path| session.workspace.source(path)).collect::<Vec<_>>()).await?;
        if has_asked || !unread.is_empty() {
            continue;
        }
        if !was_finished && !has_waited && needs_includer(session, &left).await? {
            has_waited = true;
            await_small_index(session, anchor.path()).await?;
            continue;
        }
        mark_declarations(session, anchor, &mut listing).await?;
        if was_finished && !hits.is_empty() {
            session.keep_listing(anchor, &files, &listing, false);
        }
        return Ok(listing);
    }
    Err(session.refusal(Feature::References.method(), "its index keeps changing"))
}

/// What the index gives as a definition, once it has read that file as it is now.
pub async fn definitions(session: &Session<'_>, position: &FilePosition) -> Reply<Vec<FilePosition>> {
    await_small_index(session, position.path()).await?;
    let _pin = session.open(&position.source).await?;
    let found = session.locations(Feature::Definition, position).await?;
    let unsure = unsure(session, files_of(&found), is_finished(session)).await?;
    if unsure.is_empty() {
        return Ok(found);
    }
    session.read_through(&unsure.iter().map(|path| session.workspace.source(path)).collect::<Vec<_>>()).await?;
    session.locations(Feature::Definition, position).await
}

fn is_finished(session: &Session<'_>) -> bool {
    let has_signalled = session.server.mux().signal().is_some();
    has_signalled && !session.is_busy()
}

async fn await_small_index(session: &Session<'_>, path: &Path) -> Reply<()> {
    if !is_finished(session) && listed_with(session, path).await?.is_some_and(|units| units.len() <= SMALL_PROJECT) {
        _ = session.until_idle(session.clock.for_waiting().at_most(PATIENCE)).await;
    }
    Ok(())
}

async fn ask(session: &Session<'_>, anchor: &FilePosition, with_declarations: bool) -> Reply<Listing> {
    let located =
        session.located(Feature::References.method(), session.references_at(anchor, with_declarations)).await?;
    let mut listing = Listing::of(located, session.server.launch.preset.reference_limit);
    listing.references.retain(|it| !session.workspace.is_foreign(it.position.path()));
    Ok(listing)
}

/// A declaration that a macro makes, or that the grammar misreads, is known only by the server's leaving it out.
async fn mark_declarations(session: &Session<'_>, anchor: &FilePosition, listing: &mut Listing) -> Reply<()> {
    let uses = ask(session, anchor, false).await?;
    if !listing.is_cut {
        let uses: BTreeSet<&FilePosition> = uses.positions().collect();
        listing.references.iter_mut().for_each(|it| it.declares = !uses.contains(&it.position));
    }
    Ok(())
}

/// An operator is used without being spelt, so any file with a statement may hold a use.
async fn read_every_unit(session: &Session<'_>, anchor: &FilePosition) -> Reply<()> {
    if listed_with(session, anchor.path()).await?.is_some() {
        session.until_ready().await;
    }
    let all = session.workspace.find((";", false), &session.server.launch.preset, anchor.path(), |_| vec![0]).await?;
    let mut unsure: Vec<_> = unsure(session, files_of(&all), is_finished(session)).await?.into_iter().collect();
    unsure.sort();
    session.read_through(&unsure.iter().map(|path| session.workspace.source(path)).collect::<Vec<_>>()).await
}

/// Learns what the hits refer to, opening as few files as it can. Returns whether any was new.
async fn identify(
    session: &Session<'_>,
    hits: &[FilePosition],
    own: &SymbolIdentity,
    is_finished: bool,
) -> Reply<bool> {
    if !session.shares_memory() || !session.is_sound() {
        let unsure = unsure(session, files_of(hits), is_finished).await?;
        let unread: Vec<_> = files_of(hits)
            .into_iter()
            .filter(|it| unsure.contains(&it.path) && session.server.launch.preset.covers(&it.path))
            .collect();
        return session.read_through(&unread).await.map(|()| !unread.is_empty());
    }
    let known = session.recall(hits).await?;
    let mut waiting: Vec<FilePosition> =
        hits.iter().zip(known).filter(|(_, it)| it.is_none()).map(|(hit, _)| hit.clone()).collect();
    let has_any = !waiting.is_empty();
    while !waiting.is_empty() && self::is_finished(session) == is_finished {
        (session.progress)(format!(
            "Reading the files that spell {}: {} left",
            waiting[0].word(),
            by_file(&waiting).count()
        ));
        let size: usize = by_file(&waiting).take(session.batch_size()).map(<[_]>::len).sum();
        let batch: Vec<FilePosition> = waiting.drain(..size).collect();
        let mut others: Vec<SymbolIdentity> = Vec::new();
        for (hit, other) in batch.iter().zip(session.identify(&batch).await?) {
            // The index knows the other symbol's references too, which spares parsing their files.
            let is_plain = other.ids.len() == 1
                && !other.is_local
                && other.gap.is_none()
                && (other.owner != own.owner || other.is_macro);
            if waiting.is_empty() || !is_plain || other.meets(own) || others.iter().any(|it| it.meets(&other)) {
                continue;
            }
            let _pin = session.open(&hit.source).await?;
            let listing = ask(session, hit, false).await?;
            let (unsure, listed) =
                (unsure(session, files_of(&waiting), is_finished).await?, listing.positions().collect::<BTreeSet<_>>());
            let settled: Vec<_> = waiting
                .extract_if(.., |it| listed.contains(it) && !unsure.contains(it.path()) && it.word() == hit.word())
                .collect();
            session.remember(&settled, &vec![other.clone(); settled.len()]);
            others.push(other);
        }
    }
    Ok(has_any)
}

/// Whether a hit means nothing in a header that is read alone, and may do so in a unit that includes it.
async fn needs_includer(session: &Session<'_>, hits: &[FilePosition]) -> Reply<bool> {
    let is_unit = |path: &Path| session.server.launch.preset.database.as_ref().is_some_and(|kind| kind.is_unit(path));
    let is_blank = |known: Option<SymbolIdentity>| known.is_none_or(|identity| identity.is_unknown());
    let known = session.recall(hits).await?;
    Ok(hits
        .iter()
        .zip(known)
        .any(|(hit, known)| !is_unit(hit.path()) && !hit.syntax().is_in_directive(hit.offset) && is_blank(known)))
}

fn has_one_declaration(hits: &[FilePosition]) -> bool {
    let declared = hits.iter().filter_map(|hit| Some((hit, hit.declaration()?)));
    let (bodies, prototypes): (Vec<_>, Vec<_>) = declared.partition(|(_, it)| it.has_body);
    let paths: HashSet<_> = bodies.iter().chain(&prototypes).map(|(hit, it)| hit.syntax().path_to(it)).collect();
    paths.len() == 1 && bodies.len() <= 1 && prototypes.len() <= 1
}

/// The files that the server has not read as they are now, with their includes as those are now.
async fn unsure(session: &Session<'_>, files: Vec<Arc<Source>>, is_finished: bool) -> Reply<HashSet<PathBuf>> {
    let mut unsure: HashSet<PathBuf> =
        session.misremembered(files.clone()).iter().map(|file| file.path.clone()).collect();
    let (aged, unopened): (Vec<_>, Vec<_>) = {
        let process = &session.server.memory().process;
        let unopened = files.iter().filter(|file| !process.seen.contains_key(&file.path)).cloned().collect();
        (files.iter().map(|file| (file.clone(), process.seen_at(&file.path))).collect(), unopened)
    };
    let behind = session.are_behind(aged).await?;
    unsure.extend(files.iter().zip(behind).filter(|(_, is_behind)| *is_behind).map(|(file, _)| file.path.clone()));
    if is_finished {
        learn_index_ages(session, &unopened).await?;
    }
    let process = &session.server.memory().process;
    let is_indexed = |file: &Source| is_finished && process.is_indexed.get(&file.path) == Some(&true);
    unsure.extend(unopened.iter().filter(|file| !is_indexed(file)).map(|file| file.path.clone()));
    Ok(unsure)
}

/// After a header has changed, clangd indexes again only one of the units that include it. So a file's part of the
/// index counts only if it was stored after the last change to anything that the file includes.
async fn learn_index_ages(session: &Session<'_>, files: &[Arc<Source>]) -> Reply<()> {
    let mut files = files.to_vec();
    files.retain(|file| !session.server.memory().process.is_indexed.contains_key(&file.path));
    if files.is_empty() {
        return Ok(());
    }
    let is_unit = |path: &Path| session.server.launch.preset.database.as_ref().is_some_and(|kind| kind.is_unit(path));
    let (mut folders, mut unlisted) = (BTreeSet::from([session.server.launch.root.clone()]), HashSet::new());
    for file in &files {
        // The index lies beside the database, or beside its `build` folder.
        folders.extend(
            database_for(session, &file.path).iter().flat_map(|it| it.ancestors().skip(1).take(2)).map(Path::to_owned),
        );
        if is_unit(&file.path) && listed_with(session, &file.path).await?.is_none_or(|it| !it.contains(&file.path)) {
            unlisted.insert(file.path.clone());
        }
    }
    let ages = session.workspace.search(move |workspace, stop| {
        let since_epoch =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |age| age.as_millis() as u64);
        let mut stored: HashMap<String, u64> = HashMap::new();
        for shard in
            folders.iter().flat_map(|folder| std::fs::read_dir(folder.join(".cache/clangd/index"))).flatten().flatten()
        {
            // `name.cpp.HASH.idx`. Files of one name cannot be told apart, so the oldest counts for all.
            let name = Path::new(&shard.file_name()).with_extension("").with_extension("").display().to_string();
            let time = changed_at(&shard.path()).map_or(0, since_epoch);
            stored.entry(name).and_modify(|oldest| *oldest = time.min(*oldest)).or_insert(time);
        }
        let changed = |path: &Path| changed_at(path).map_or(0, since_epoch);
        let newest = workspace.heaviest_dependency(&files, std::iter::empty(), (&changed, 0), stop);
        let is_indexed = |(file, newest): (&Arc<Source>, u64)| {
            let stored = file.path.file_name().and_then(|name| stored.get(&*name.to_string_lossy()));
            (file.path.clone(), !unlisted.contains(&file.path) && stored.is_some_and(|stored| *stored >= newest))
        };
        files.iter().zip(newest).map(is_indexed).collect::<Vec<_>>()
    });
    let ages = ages.await?;
    session.server.memory().process.is_indexed.extend(ages);
    Ok(())
}
