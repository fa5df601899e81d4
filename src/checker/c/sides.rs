//! The units of a check whose two sides may have different ones: a build script or a database has changed, or a file
//! has moved. Only the units whose commands differ are then altered, and all others keep their verdicts.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::configure::{Configuration, Scripts, cause, configure};
use super::database::{self, Entry};
use super::pairs::{Pair, Side, pair};
use super::{Listing, is_c, is_spelt, linkage, replace_units};
use crate::backend::Progress;
use crate::checker::project::Database;
use crate::checker::project::{Found, Project};
use crate::checker::{About, Build, Failure, Files, Runner, Verdict};
use crate::config::Caller;

/// What is compared.
#[derive(Clone)]
pub struct States {
    pub now: Arc<Files>,
    pub before: Arc<Files>,
    /// Files and folders, each from its old path to its present one.
    pub moves: Vec<(PathBuf, PathBuf)>,
    /// What is to be checked although it has not changed.
    pub named: Vec<PathBuf>,
    pub wants_all: bool,
}

/// The verdicts on the scripts of one database.
pub struct Configured {
    scripts: Arc<Scripts>,
    now: Result<Arc<Verdict>, Failure>,
    before: Result<Arc<Verdict>, Failure>,
}

/// What a check must tell of one project's build scripts.
#[derive(Default)]
pub struct Judgement {
    pub about: About,
    /// Those of the present and of the baseline, as far as there are any.
    pub verdicts: [Option<Arc<Verdict>>; 2],
    /// The scripts at stake that this accounts for, be it with a doubt.
    pub scripts: Vec<PathBuf>,
    /// Those of them that configuring read.
    pub read: Vec<PathBuf>,
    /// The present has errors that the baseline lacks, so its units are taken to be the baseline's.
    pub is_stopped: bool,
    pub failure: Option<Failure>,
    /// Each with the scripts that it is about.
    pub doubts: Vec<(Vec<PathBuf>, String)>,
}

impl Database {
    /// Whether the check needs its scripts configured. It searches the project.
    pub fn needs_configuring(&self, states: &States, runner: &Runner) -> bool {
        let Some(scripts) = &self.scripts else { return false };
        let States { now, before, .. } = states;
        let known = runner.last_listing(&**scripts).filter(|it| Scripts::outcome_of(it).is_some()).unwrap_or_default();
        let changed = || now.at_stake.iter().filter(|path| !scripts.is_output(path));
        let may_be_read = |path: &PathBuf| known.reads.contains(path) || is_named_by(scripts, path, now);
        let has_come_or_gone = |path: &PathBuf| is_c(path) && now.has(path) != before.has(path);
        let needs_units = || {
            let source = &scripts.origin.source;
            let is_near = |path: &PathBuf| path.starts_with(source) || source.starts_with(path);
            states.wants_all
                || states.named.iter().any(|path| is_c(path) || (path.is_dir() && is_near(path)))
                || changed().any(|path| is_c(path) || path.is_dir() || is_spelt(path, now))
        };
        changed().chain(&states.named).any(|path| scripts.is_script(path))
            || (scripts.origin.is_private() && needs_units())
            || (changed().any(has_come_or_gone) && (!states.moves.is_empty() || scripts.list_folders(now)))
            || changed().any(may_be_read)
    }

    /// `None` where Sextant cannot configure the build.
    pub async fn tests(
        &self,
        files: &Arc<Files>,
        runner: &Arc<Runner>,
        progress: Progress<'_>,
    ) -> Option<Result<crate::lang::BuiltTests, Failure>> {
        let verdict = configure(runner, self.scripts.as_ref()?, files, progress).await;
        Some(verdict.and_then(|verdict| {
            let file = Scripts::outcome_of(&verdict).ok_or_else(|| Failure::Unable(cause(&verdict)))?;
            Ok(Configuration::load(file)?.tests)
        }))
    }

    pub async fn configure(&self, states: &States, runner: &Arc<Runner>, progress: Progress<'_>) -> Option<Configured> {
        let scripts = self.scripts.clone()?;
        let before = match states.before.has(&scripts.origin.script()) {
            true => configure(runner, &scripts, &states.before, progress).await,
            false => Ok(Arc::default()),
        };
        Some(Configured { now: configure(runner, &scripts, &states.now, progress).await, before, scripts })
    }

    /// Gives `found` the units of both sides in place of those of the present, where there is a difference.
    pub fn settle(
        &self,
        configured: Option<Configured>,
        states: &States,
        (caller, root): (&Caller, &Path),
        found: &mut Found,
    ) -> Option<Judgement> {
        let own = self.own_entries(&states.now);
        let judged =
            configured.map(|configured| configured.judge(&self.file, own.as_deref().map(Vec::as_slice), states));
        let (judgement, listing) = judged.unzip();
        let verdicts = judgement.iter().flat_map(|judgement| judgement.verdicts.iter().flatten());
        found.files_of_flags.extend(verdicts.filter_map(|verdict| Some(Scripts::outcome_of(verdict)?.to_owned())));
        let listing = listing.flatten().or_else(|| self.as_written(&own?, states, root));
        if let Some(listing) = listing {
            let listing = Listing { before: Some(states.before.clone()), ..listing };
            replace_units(&Project::new(caller, &[], root, &states.now), found, listing);
        }
        judgement
    }

    fn own_entries(&self, files: &Files) -> Option<Arc<Vec<Arc<Entry>>>> {
        let is_private = self.scripts.as_ref().is_some_and(|scripts| scripts.origin.is_private());
        if is_private { None } else { database::entries(&self.file, files) }
    }

    /// By the user's database alone. `None` where that is the same for both sides.
    fn as_written(&self, entries: &[Arc<Entry>], states: &States, root: &Path) -> Option<Listing> {
        let (real, States { now, before, moves, .. }) = (crate::text::uri::real_path(&self.file), states);
        let changed = [&self.file, &real].into_iter().find(|path| now.at_stake.contains(*path) && now.has(path));
        if changed.is_none() && moves.is_empty() {
            return None;
        }
        let is_known = |path: &&PathBuf| before.replaced.contains_key(*path) || now.replaced.contains_key(*path);
        let old = changed.filter(is_known).and_then(|path| database::entries(path, before));
        let pairs = match &old {
            Some(old) => pair(Side { entries, generated: None }, Side { entries: old, generated: None }, root),
            None => entries.iter().map(|entry| Pair { is_altered: changed.is_some(), ..Pair::same(entry) }).collect(),
        };
        Some(Listing::of(&self.file, pairs.into_iter().map(|pair| pair.after(moves, root)).collect()))
    }
}

/// A guess that configuring reads a file. Scripts list most files of C, and read few.
fn is_named_by(scripts: &Scripts, path: &Path, files: &Files) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let reads_it = |script: PathBuf| {
        let text = &files.source(&script).text;
        text.match_indices(&*name).any(|(at, _)| {
            let call = text[..at].rsplit(')').next().unwrap_or_default().to_lowercase();
            ["read", "strings", "configure_file", "copy"].iter().any(|word| call.contains(word))
        })
    };
    scripts.spelling(&name, files).any(|script| !is_c(path) || reads_it(script))
}

impl Configured {
    /// There is no listing where neither side configures.
    fn judge(self, database: &Path, own: Option<&[Arc<Entry>]>, states: &States) -> (Judgement, Option<Listing>) {
        let mut judgement = self.judgement(states);
        let loaded = [&self.now, &self.before].map(|verdict| {
            let verdict = verdict.clone()?;
            Scripts::outcome_of(&verdict).map(Configuration::load).transpose()
        });
        let [now, before] = match loaded {
            [Ok(now), Ok(before)] => [now, before],
            [Err(failure), _] | [_, Err(failure)] => return (Judgement { failure: Some(failure), ..judgement }, None),
        };
        let listing = match (now.filter(|_| !judgement.is_stopped), before) {
            (Some(now), Some(before)) => Some(self.compare([&now, &before], database, own, states, &mut judgement)),
            (Some(now), None) => {
                let why = "the baseline has no configuration, so its link lines cannot be compared";
                judgement.doubts.push((judgement.scripts.clone(), why.to_owned()));
                let pairs = now.entries.iter().map(|entry| Pair { is_altered: true, ..Pair::same(entry) });
                Some(self.listing(database, pairs.collect()))
            }
            (None, Some(before)) if own.is_none() => {
                let moved = |entry| Pair::same(entry).after(&states.moves, &self.scripts.origin.source);
                Some(self.listing(database, before.entries.iter().map(moved).collect()))
            }
            (None, _) => None,
        };
        self.doubt_unread(states, &mut judgement);
        (judgement, listing)
    }

    fn judgement(&self, states: &States) -> Judgement {
        let verdicts = [&self.now, &self.before].map(|verdict| verdict.clone().ok());
        let [now, before] = verdicts.clone().map(Option::unwrap_or_default);
        let read_by = |verdict: &Verdict, path: &PathBuf| verdict.parts.iter().any(|part| part.files.contains(path));
        let is_its = |path: &&PathBuf| {
            let is_read = read_by(&now, path) || read_by(&before, path);
            self.scripts.is_script(path) && (is_read || path.starts_with(&self.scripts.origin.source))
        };
        let at_stake: BTreeSet<&PathBuf> = states.now.at_stake.iter().chain(&states.named).collect();
        let scripts: Vec<PathBuf> = at_stake.into_iter().filter(is_its).cloned().collect();
        let is_stopped = now.errors().any(|error| before.errors().all(|old| old.message != error.message))
            && Scripts::outcome_of(&before).is_some();
        let is_stuck = !is_stopped && Scripts::outcome_of(&now).is_none();
        Judgement {
            about: self.scripts.about().clone(),
            read: scripts.iter().filter(|path| read_by(&now, path)).cloned().collect(),
            failure: is_stuck.then(|| Failure::Unable(cause(&now))),
            verdicts,
            scripts,
            is_stopped,
            doubts: Vec::new(),
        }
    }

    fn compare(
        &self,
        [now, before]: [&Configuration; 2],
        database: &Path,
        own: Option<&[Arc<Entry>]>,
        states: &States,
        judgement: &mut Judgement,
    ) -> Listing {
        let origin = &self.scripts.origin;
        let [present, old] = [now, before].map(|it| Side { entries: &it.entries, generated: Some(&it.folder) });
        let (mut pairs, differences) = (pair(present, old, &origin.source), now.differences(before));
        let mut doubts = linkage::doubts(now, before, &pairs, &judgement.scripts);
        let among_sources = differences.iter().filter_map(|path| Configuration::among_sources(path, &origin.top));
        doubts.extend(among_sources.filter(|path| states.now.exists(path)).take(1).map(|path| {
            format!("configuring would write {} anew, and the compiler may read the one that is there", path.display())
        }));
        if let Some(unknown) = own.and_then(|own| prefer_own(&mut pairs, own, differences.is_empty(), &states.now)) {
            let why = format!("the database lists {}, which configuring with its options does not", unknown.display());
            doubts.extend((!judgement.scripts.is_empty()).then_some(why));
        }
        let about = if judgement.scripts.is_empty() { vec![origin.script()] } else { judgement.scripts.clone() };
        judgement.doubts.extend(doubts.into_iter().map(|why| (about.clone(), why)));
        let regenerated = differences.iter().map(|path| now.folder.join(path)).collect();
        Listing { regenerated, ..self.listing(database, pairs) }
    }

    fn listing(&self, database: &Path, pairs: Vec<Pair>) -> Listing {
        Listing { made_in: Some(self.scripts.origin.cache.clone()), ..Listing::of(database, pairs) }
    }

    /// Any other script that a whole configuration did not read is another platform's, and no part of this build.
    fn doubt_unread(&self, States { now, before, .. }: &States, judgement: &mut Judgement) {
        let Some(verdict) = self.now.as_ref().ok().filter(|_| !judgement.is_stopped && judgement.failure.is_none())
        else {
            return;
        };
        let has_given_up = verdict.errors().next().is_some();
        let is_missed = |path: &&PathBuf| {
            now.has(path)
                && !judgement.read.contains(path)
                && (has_given_up || path.ends_with(self.scripts.origin.system.script()))
        };
        let missed: Vec<PathBuf> = judgement.scripts.iter().filter(is_missed).cloned().collect();
        let why = match has_given_up {
            true => format!("with all its options it {}", cause(verdict)),
            false => "the build's options leave it out".to_owned(),
        };
        judgement.doubts.extend((!missed.is_empty()).then_some((missed, why)));
        let is_unknown = |path: &&PathBuf| {
            now.at_stake.contains(*path) && !now.replaced.contains_key(*path) && !before.replaced.contains_key(*path)
        };
        let unknown: Vec<PathBuf> = judgement.read.iter().filter(is_unknown).cloned().collect();
        judgement.doubts.extend((!unknown.is_empty()).then(|| (unknown, "nothing kept its old text".to_owned())));
    }
}

/// A unit that the change leaves alone keeps the user's own command, if `all_alike` says that no generated file
/// differs. So does one that neither side has. Returns such a one.
fn prefer_own(pairs: &mut Vec<Pair>, own: &[Arc<Entry>], all_alike: bool, files: &Files) -> Option<PathBuf> {
    let by_unit: HashMap<_, _> = own.iter().map(|entry| ((&entry.file, &entry.target), entry)).collect();
    for pair in pairs.iter_mut().filter(|pair| all_alike && !pair.is_altered) {
        let theirs = pair.entry().and_then(|entry| by_unit.get(&(&entry.file, &entry.target)).copied()).cloned();
        *pair = theirs.as_ref().map_or_else(|| pair.clone(), Pair::same);
    }
    let known: BTreeSet<PathBuf> = pairs.iter().filter_map(|pair| Some(pair.entry()?.file.clone())).collect();
    let others: Vec<_> = own.iter().filter(|entry| !known.contains(&entry.file) && files.has(&entry.file)).collect();
    pairs.extend(others.iter().copied().map(Pair::same));
    others.first().map(|entry| entry.file.clone())
}
