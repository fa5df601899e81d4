//! What one agent's conversation is to be told after each of its tools.
//!
//! The baseline stays the conversation's beginning. A check runs in the background and covers only what the latest
//! changes can reach, so an event waits for it no longer than its budget, and the next event finds it further on.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, Shared, join_all};
use serde::{Deserialize, Serialize};
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use super::run::{Run, Selection, roots_of};
use super::start::Start;
use super::told::Told;
use super::{Checker, MAX_ATTEMPTS, Note, Tally, survey, symbols};
use crate::backend::{Backend, Clock, Fault, ServerSession, Source, Workspace};
use crate::mux::View;
use crate::os::threads::lock;
use crate::query::{Asker, Choices, Servers};
use crate::search::repository_of;

const MAX_CONVERSATIONS: usize = 32;
const UNTRUSTED: &str = "Sextant runs none of this project's programs, since it is not trusted. If the user trusts it, \
                         they can run `sextant trust` there.";
const STILL_RUNNING: &str = "Sextant has not finished checking the latest changes. What it finds follows a later tool \
                             call; `sextant check` waits for it.";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Event {
    pub conversation: String,
    /// How long the agent may be kept waiting.
    pub budget: Duration,
    pub kind: EventKind,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum EventKind {
    /// With `continues`, a conversation that is known keeps its baseline.
    Began { continues: bool },
    ToolRan {
        /// What the agent was shown of the tool's result.
        shown: String,
        /// The one identifier that it searched for.
        searched: Option<String>,
    },
}

/// The last one used comes first.
#[derive(Default)]
pub struct Conversations(Mutex<VecDeque<Arc<Conversation>>>);

struct Conversation {
    id: String,
    asker: Asker,
    start: Shared<BoxFuture<'static, Result<Arc<Start>, Note>>>,
    state: Mutex<State>,
}

type Texts = BTreeMap<PathBuf, Arc<Source>>;

#[derive(Default)]
struct State {
    /// The files as they were for the last check that was told to its end.
    settled: Option<Arc<Workspace>>,
    /// The text of each changed file at the last check that covered its change. What it reaches is measured from that.
    checked: Arc<Texts>,
    /// Changes that this check had no time for.
    unfinished: BTreeSet<PathBuf>,
    job: Option<Job>,
    told: Told,
}

/// A check of one state of the files. Dropping it ends the check.
struct Job {
    listing: Arc<Workspace>,
    causes: BTreeSet<PathBuf>,
    tally: Arc<Mutex<Tally>>,
    ended: CancellationToken,
    task: AbortHandle,
    was_announced: bool,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Checker {
    /// The text for the agent; empty when there is nothing to say.
    pub async fn hook(self: &Arc<Self>, host: Arc<dyn Servers>, asker: Asker, event: Event) -> String {
        let clock = Clock::start(event.budget);
        let conversation = self.conversations.find(&host, asker, &event);
        let EventKind::ToolRan { shown, searched } = event.kind else {
            tokio::spawn(warm(host, conversation.asker.clone()));
            clock.within(conversation.start.clone()).await;
            return String::new();
        };
        let is_current = clock.within(conversation.catch_up(self, &host)).await;
        while let Some(ended) = conversation.running().filter(|_| !clock.is_over()) {
            clock.within(ended.cancelled()).await;
        }
        let note = async { symbols::note(&*host, &conversation.asker, searched.as_deref()?, &shown).await };
        let symbols = clock.within(note).await.flatten();
        // Last, so that nothing counts as told for an event that is cancelled.
        let mut lines = match is_current {
            Some(Ok(())) => conversation.tell(&shown),
            Some(Err(why)) => lock(&conversation.state).told.doubts([&why], &conversation.asker.scope.opened, ""),
            None => vec![STILL_RUNNING.to_owned()],
        };
        lines.extend(symbols);
        lines.join("\n")
    }
}

impl Conversations {
    fn find(&self, host: &Arc<dyn Servers>, asker: Asker, event: &Event) -> Arc<Conversation> {
        let all = &mut *lock(&self.0);
        // A shell wanders, and only another worktree of the repository is another place of work.
        let is_it = |it: &Arc<Conversation>| {
            let (own, other) = (it.asker.project(), asker.project());
            let is_elsewhere = || repository_of(own).is_some_and(|it| Some(it) == repository_of(other));
            it.id == event.conversation && (own == other || !is_elsewhere())
        };
        let known = all.iter().position(is_it).and_then(|index| all.remove(index));
        let known = known.filter(|_| !matches!(event.kind, EventKind::Began { continues: false }));
        let is_late = matches!(event.kind, EventKind::ToolRan { .. });
        let found = known.unwrap_or_else(|| Conversation::begin(host.clone(), asker, &event.conversation, is_late));
        all.push_front(found.clone());
        all.truncate(MAX_CONVERSATIONS);
        found
    }
}

impl Conversation {
    fn begin(host: Arc<dyn Servers>, asker: Asker, id: &str, is_late: bool) -> Arc<Self> {
        let own = asker.clone();
        let taking = tokio::spawn(async move {
            let (clock, project) = (Clock::start(own.timeout), own.project());
            let taking = async {
                let listing = survey(&*host, &own, clock).await?;
                let start =
                    if is_late { Start::late(listing, project).await } else { Start::now(listing, project).await }?;
                start.confirm(&*survey(&*host, &own, clock).await?);
                Ok(Arc::new(start))
            };
            clock.within(taking).await.unwrap_or_else(|| Err(clock.ran_out("taking the baseline").into()))
        });
        let start = taking.map(|taken| taken.unwrap_or_else(|error| Err(Fault::Internal(error.to_string()).into())));
        Arc::new(Self { id: id.to_owned(), asker, start: start.boxed().shared(), state: Mutex::default() })
    }

    /// Starts a check of the files as they are, unless one has been.
    async fn catch_up(&self, checker: &Arc<Checker>, host: &Arc<dyn Servers>) -> Result<(), Note> {
        let start = self.start.clone().await?;
        let listing = survey(&**host, &self.asker, Clock::start(self.asker.timeout)).await?;
        let state = &mut *lock(&self.state);
        if state.job.as_ref().is_some_and(|job| listing.changes_since(&job.listing).is_empty()) {
            return Ok(());
        }
        let mut causes = BTreeSet::from_iter(listing.changes_since(state.settled.as_ref().unwrap_or(&start.listing)));
        causes.extend(start.edited.iter().filter(|_| state.settled.is_none()).cloned());
        causes.extend(state.job.take().iter().flat_map(|job| job.causes.clone()));
        if causes.is_empty() {
            return Ok(());
        }
        causes.extend(state.unfinished.clone());
        let (tally, ended) = (Arc::<Mutex<Tally>>::default(), CancellationToken::new());
        let (checker, host, asker) = (checker.clone(), host.clone(), self.asker.clone());
        let (own_tally, own_causes, guard) = (tally.clone(), causes.clone(), ended.clone().drop_guard());
        let (again, earlier) = (state.told.files(), state.checked.clone());
        let task = tokio::spawn(async move {
            let _ends = guard;
            let selection = Selection { causes: own_causes, earlier: &earlier, paths: &[], again, all: false };
            let checking = std::panic::AssertUnwindSafe(check(&checker, &*host, &asker, &start, selection, &own_tally));
            let own_fault = |_| Err(Fault::Internal("Sextant met a fault of its own".to_owned()).into());
            if let Err(why) = checking.catch_unwind().await.unwrap_or_else(own_fault) {
                lock(&own_tally).parts.push(Err(vec![why]));
            }
        });
        state.job = Some(Job { listing, causes, tally, ended, task: task.abort_handle(), was_announced: false });
        Ok(())
    }

    fn running(&self) -> Option<CancellationToken> {
        lock(&self.state).job.as_ref().map(|job| job.ended.clone()).filter(|ended| !ended.is_cancelled())
    }

    fn tell(&self, shown: &str) -> Vec<String> {
        let (State { settled, checked, unfinished, job: slot, told }, base) =
            (&mut *lock(&self.state), &self.asker.scope.opened);
        let start = self.start.peek().and_then(|start| start.as_ref().ok());
        let mut lines = Vec::from_iter(start.and_then(|start| start.caveat).and_then(|caveat| told.once(caveat)));
        let Some(job) = slot else { return lines };
        lines.extend((!self.asker.caller.is_trusted).then(|| told.once(UNTRUSTED)).flatten());
        let (tally, has_ended) = (job.tally.clone(), job.ended.is_cancelled());
        let tally = lock(&tally);
        let since =
            if start.is_some_and(|it| !it.edited.is_empty()) { "git's HEAD" } else { "this conversation began" };
        lines.extend(told.errors(&tally, since, base, shown));
        if has_ended {
            lines.extend(told.doubts(tally.doubts(), base, shown));
            let is_cut_short = tally.is_spoilt() || tally.doubts().any(Note::is_about_time);
            *unfinished = if is_cut_short { job.causes.clone() } else { BTreeSet::new() };
            let covered = tally.texts.iter().filter(|_| !is_cut_short);
            Arc::make_mut(checked).extend(covered.map(|it| (it.path.clone(), it.clone())));
            *settled = slot.take().map(|job| job.listing.clone());
        } else if !std::mem::replace(&mut job.was_announced, true) {
            lines.push(STILL_RUNNING.to_owned());
        }
        lines
    }
}

async fn check(
    checker: &Checker,
    host: &dyn Servers,
    asker: &Asker,
    start: &Start,
    selection: Selection<'_>,
    tally: &Mutex<Tally>,
) -> Result<(), Note> {
    let clock = Clock::start(asker.timeout);
    for _ in 0..MAX_ATTEMPTS {
        *lock(tally) = Tally::default();
        let workspace = survey(host, asker, clock).await?;
        let changes = clock.within(start.changes(&workspace)).await.ok_or_else(|| clock.ran_out("reading git"))??;
        let run = Run { checker, host, asker, workspace, changes: &changes, tally, progress: &|_| {} };
        run.check(selection.clone()).await;
        let read =
            selection.causes.iter().filter(|it| changes.old.contains_key(*it) || selection.earlier.contains_key(*it));
        lock(tally).texts = read.map(|path| run.workspace.source(path)).collect();
        if !lock(tally).is_spoilt() || clock.for_waiting().is_over() {
            break;
        }
    }
    Ok(())
}

/// Starts the server of each of the project's languages, on one of its files.
async fn warm(host: Arc<dyn Servers>, asker: Asker) -> Option<()> {
    let (clock, choices) = (Clock::start(asker.timeout), Choices::new(&asker));
    let (presets, opened): (Vec<_>, _) = (choices.presets().cloned().collect(), asker.scope.opened.clone());
    let workspace = survey(&*host, &asker, clock).await.ok()?;
    let sampling = workspace.search(move |workspace, _| {
        let files: Vec<_> = workspace.files().filter(|path| path.starts_with(&opened)).collect();
        let oddness = |path: &&PathBuf| (!path.iter().any(|name| name == "src"), path.iter().count());
        let sample =
            |preset: &crate::config::Preset| files.iter().filter(|it| preset.is_source(it)).min_by_key(oddness);
        presets.iter().filter_map(sample).cloned().collect::<BTreeSet<_>>()
    });
    let enter = async |file: PathBuf| {
        let server = choices.server(&*host, &file, &[]).ok()?;
        let roots = (roots_of(&asker, &server), Some(&asker.scope));
        let session = ServerSession::connect(&server, View::Query(None), roots, &file, (clock, &|_| {})).await.ok()?;
        session.enter(&session.workspace().source(&file)).await.ok()
    };
    let mut entering = Vec::new();
    for file in sampling.await.ok()? {
        entering.push(enter(file));
    }
    join_all(entering).await.into_iter().collect()
}
