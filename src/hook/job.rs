//! The check of one state of the files, in the background.

use std::collections::{BTreeSet, HashSet};
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use futures_util::future::{FutureExt, try_join_all};
use tokio::task::AbortHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Means;
use super::baseline::Baseline;
use crate::check::{Age, Changes, Finding, Head, Names, Run, Selection, Since, Tally, Toolset, notes, survey};
use crate::note::{Fault, Note};
use crate::os::clock::Clock;
use crate::os::threads::lock;
use crate::project::Workspace;
use crate::query::Asker;
use crate::syntax::Grammar;

/// Nobody waits for a job, so it has far longer than a question.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
/// How many of the commits that a merge joins are compared with.
const MAX_FOREIGN: usize = 2;

/// One state of the files, and of what is installed for them.
pub struct Look {
    pub time: SystemTime,
    pub listing: Arc<Workspace>,
    pub toolset: Toolset,
}

/// Dropping it ends the check.
pub struct Job {
    pub look: Arc<Look>,
    pub ended: CancellationToken,
    /// Once the files have moved on, it only waits for the checkers that have begun.
    pub superseded: CancellationToken,
    pub began: Instant,
    shared: Arc<Shared>,
    task: AbortHandle,
}

/// What the conversation knows that bears on a job.
pub struct Order {
    pub baseline: Arc<Baseline>,
    /// The names of the commits against which the outstanding errors were found.
    pub bases: BTreeSet<String>,
    pub baseline_first: bool,
}

#[derive(Default)]
struct Shared {
    comparisons: OnceLock<Comparisons>,
    failure: OnceLock<Note>,
    took: OnceLock<Duration>,
}

/// An error is outstanding if it is new in each.
struct Comparisons {
    /// The name of the foreign commits. Empty while there are none.
    base: String,
    /// The conversation's own baseline is the last.
    tallies: Vec<Mutex<Tally>>,
    changed: BTreeSet<PathBuf>,
}

/// What a job has found so far.
#[derive(Default)]
pub struct Findings {
    pub base: String,
    /// Each with whether a foreign commit may have it too.
    pub errors: Vec<(Finding, bool)>,
    pub has_unsure: bool,
    pub changed: BTreeSet<PathBuf>,
    pub names: Arc<Names>,
    /// No other error is outstanding.
    pub is_whole: bool,
    pub doubts: Vec<Note>,
}

impl Look {
    pub async fn take(means: &Means, asker: &Asker, earlier: Option<Arc<Self>>) -> Result<Arc<Self>, Note> {
        let time = SystemTime::now();
        let listing = survey(&*means.host, asker, Clock::start(TIME_LIMIT)).await?;
        let known =
            earlier.as_ref().filter(|earlier| listing.is_listing_of(&earlier.listing)).map(|earlier| &earlier.toolset);
        Ok(Arc::new(Self { time, toolset: Toolset::of(asker, &listing, known).await?, listing }))
    }

    /// Generated code counts, and no other ignored file.
    pub fn changes_since(&self, older: &Self) -> Vec<PathBuf> {
        let mut changes = BTreeSet::from_iter(self.listing.changes_since(&older.listing));
        changes.extend(
            self.listing.all_changes_since(&older.listing).into_iter().filter(|path| Grammar::of(path).is_some()),
        );
        changes.into_iter().collect()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.toolset == other.toolset && self.changes_since(other).is_empty()
    }
}

impl Job {
    pub fn start(means: &Means, asker: Asker, look: Arc<Look>, order: Order) -> Self {
        let (ended, superseded, shared, began) =
            (CancellationToken::new(), CancellationToken::new(), Arc::<Shared>::default(), Instant::now());
        let work = Work {
            means: means.clone(),
            asker,
            listing: look.listing.clone(),
            order,
            superseded: superseded.clone(),
            shared: shared.clone(),
        };
        let guard = ended.clone().drop_guard();
        let task = tokio::spawn(async move {
            let _ends = guard;
            let own_fault = |_| Err(Fault::Internal("Sextant met a fault of its own".to_owned()).into());
            if let Err(why) = AssertUnwindSafe(work.check()).catch_unwind().await.unwrap_or_else(own_fault) {
                _ = work.shared.failure.set(why);
            }
            _ = work.shared.took.set(began.elapsed());
        });
        Self { look, ended, superseded, began, shared, task: task.abort_handle() }
    }

    /// Once it has ended, if there was code to check.
    pub fn took(&self) -> Option<Duration> {
        let has_checked = self.shared.comparisons.get()?.tallies.iter().any(|tally| !lock(tally).files.is_empty());
        self.shared.took.get().copied().filter(|_| has_checked)
    }

    pub fn findings(&self) -> Findings {
        let (has_ended, failure) = (self.ended.is_cancelled(), self.shared.failure.get());
        let mut findings = Findings { doubts: Vec::from_iter(failure.cloned()), ..Findings::default() };
        let Some(Comparisons { base, tallies, changed }) = self.shared.comparisons.get() else { return findings };
        let mut new_in_others: Vec<HashSet<(PathBuf, u32)>> = Vec::new();
        findings.is_whole = has_ended && failure.is_none();
        for (index, tally) in tallies.iter().enumerate() {
            let tally = lock(tally);
            let mut errors = tally.errors();
            findings.has_unsure |= errors.iter().any(|error| error.age == Age::Unsure);
            findings.is_whole &= tally.is_accounted_for
                && !tally.doubts.iter().any(|doubt| doubt.is_about_time() || doubt.is_about_change());
            findings.doubts.extend(tally.doubts.iter().filter(|_| has_ended && index == 0).cloned());
            errors.retain(|error| error.age == Age::New);
            if index + 1 < tallies.len() {
                new_in_others.push(errors.into_iter().map(|error| (error.path, error.line)).collect());
                continue;
            }
            let may_be_foreign =
                |error: &Finding| !new_in_others.iter().all(|new| new.contains(&(error.path.clone(), error.line)));
            findings.errors = errors.into_iter().map(|error| (error.clone(), may_be_foreign(&error))).collect();
            findings.names = tally.names.clone();
        }
        Findings { base: base.clone(), changed: changed.clone(), ..findings }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Work {
    means: Means,
    asker: Asker,
    listing: Arc<Workspace>,
    order: Order,
    superseded: CancellationToken,
    shared: Arc<Shared>,
}

impl Work {
    async fn check(&self) -> Result<(), Note> {
        let Self { means, asker, listing, order, .. } = self;
        let mut all = Vec::new();
        for pinned in self.foreign_heads().await.map_err(notes::git)? {
            all.push(
                Changes::read(listing, asker, &Since { pinned, takes_all_uncommitted: true, ..Since::default() })
                    .await?,
            );
        }
        let base = all.iter().map(|changes| &*changes.label).collect::<Vec<_>>().join(", ");
        // A commit of the conversation's own may lie below a foreign one, and its errors stay outstanding.
        if all.is_empty() || order.baseline.has_uncommitted_files() || order.bases.iter().any(|other| *other != base) {
            all.push(order.baseline.changes(listing, asker).await?);
        }
        let (tallies, changed) = (all.iter().map(|_| Mutex::default()).collect(), all[0].paths());
        let comparisons = self.shared.comparisons.get_or_init(|| Comparisons { base, tallies, changed });
        let mut runs = Vec::new();
        for (changes, tally) in all.iter().zip(&comparisons.tallies) {
            let selection = Selection { baseline_first: order.baseline_first, ..Selection::default() };
            runs.push(async move {
                let run = Run::prepare(
                    &means.checks,
                    &*means.host,
                    asker,
                    (listing.clone(), changes),
                    selection,
                    tally,
                    &|_| {},
                );
                run.await?.check(Duration::ZERO, &self.superseded).await;
                Ok::<_, Note>(())
            });
        }
        try_join_all(runs).await.map(drop)
    }

    /// The baselines that other people's commits have brought.
    async fn foreign_heads(&self) -> Result<Vec<Vec<Head>>, String> {
        let histories = &self.order.baseline.histories;
        let foreign =
            try_join_all(histories.iter().map(|history| history.foreign_commits(self.asker.caller.is_trusted))).await?;
        let heads = |index: usize| {
            let each = histories.iter().zip(&foreign).map(|(history, commits)| {
                let commit = commits.get(index).or(commits.last()).or(history.head.commit.as_ref());
                Head { commit: commit.cloned(), ..history.head.clone() }
            });
            each.collect()
        };
        Ok((0..foreign.iter().map(Vec::len).max().unwrap_or(0).min(MAX_FOREIGN)).map(heads).collect())
    }
}
