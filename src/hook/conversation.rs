//! One conversation, and what its agents are told as it goes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use futures_util::future::{BoxFuture, FutureExt, Shared};

use super::authors::{Authors, Claims, Origin};
use super::baseline::{Arrival, Baseline, Beginning};
use super::job::Look;
use super::outstanding::{Entry, Outstanding};
use super::shown::Shown;
use super::state::{Memory, State};
use super::store::Store;
use super::{Event, Means, Reply, Tool, message, symbols, warm};
use crate::note::{Fault, Note};
use crate::os::clock::Clock;
use crate::os::files::changed_at;
use crate::os::threads::{blocking, lock};
use crate::query::Asker;

const MAX_TOLD_AT_ONCE: usize = 10;
const MAX_CALLS: usize = 16;
/// How long an event waits for the first errors of a check that it does not wait out.
const GLANCE: Duration = Duration::from_millis(350);
const POLL: Duration = Duration::from_millis(25);
/// The first check of a project with more files is not expected to be quick.
const SMALL_PROJECT: usize = 150;

pub struct Conversation {
    pub id: String,
    pub checkout: PathBuf,
    asker: Mutex<Asker>,
    baseline: Shared<BoxFuture<'static, Result<Arc<Baseline>, Note>>>,
    pub state: Arc<Mutex<State>>,
    claims: Mutex<Claims>,
    store: Store,
}

/// One event of one agent.
pub struct Turn<'a> {
    pub conversation: &'a Conversation,
    /// The other conversations in the same checkout.
    pub neighbours: Vec<Arc<Conversation>>,
    pub means: Means,
    pub agent: String,
    /// Paths are told from this folder.
    pub base: PathBuf,
    pub clock: Clock,
    pub patience: Duration,
}

impl Conversation {
    pub fn begin(means: &Means, asker: Asker, id: &str, arrival: Arrival) -> Arc<Self> {
        let (state, store) = (Arc::<Mutex<State>>::default(), Store::of(&asker, id));
        let (means, own_asker, own_state, own_store) = (means.clone(), asker.clone(), state.clone(), store.clone());
        let taking = tokio::spawn(async move {
            let look = Look::take(&means, &own_asker, None).await?;
            let baseline = Arc::new(Baseline::take(&look.listing, &own_asker, arrival).await?);
            if baseline.beginning != Beginning::AtCommit {
                lock(&own_state).begin(&look);
            }
            let saved = baseline.clone();
            let saving = blocking(move |_| {
                own_store.write("state", &(Memory::default(), Claims::default()));
                saved.save(&own_store);
                own_store.prune();
                Ok(())
            });
            _ = saving.await;
            if arrival == Arrival::AtItsStart {
                tokio::spawn(warm::warm(means, own_asker, look.listing.clone(), baseline.clone()));
            }
            Ok(baseline)
        });
        let baseline = taking.map(|taken| taken.unwrap_or_else(|error| Err(Fault::Internal(error.to_string()).into())));
        let (id, checkout, baseline) = (id.to_owned(), asker.checkout().to_owned(), baseline.boxed().shared());
        Arc::new(Self { id, checkout, asker: asker.into(), baseline, state, claims: Mutex::default(), store })
    }

    pub fn stored(asker: &Asker, id: &str) -> Option<Arc<Self>> {
        let (store, mut state) = (Store::of(asker, id), State::default());
        let baseline = std::future::ready(Ok(Arc::new(Baseline::load(&store)?))).boxed().shared();
        let claims: Claims;
        (state.memory, claims) = store.read("state").unwrap_or_default();
        let (id, checkout, state) = (id.to_owned(), asker.checkout().to_owned(), Arc::new(state.into()));
        Some(Arc::new(Self {
            id,
            checkout,
            asker: asker.clone().into(),
            baseline,
            state,
            claims: claims.into(),
            store,
        }))
    }

    pub fn began(&self) -> Option<SystemTime> {
        Some(self.baseline.peek()?.as_ref().ok()?.time)
    }

    pub fn has_failed(&self) -> bool {
        self.baseline.peek().is_some_and(Result::is_err)
    }

    /// Settings, trust and the environment may change as it goes.
    pub fn follow(&self, asker: Asker) {
        let own = &mut *lock(&self.asker);
        if own.scope.opened == asker.scope.opened {
            *own = asker;
        }
    }

    pub fn asker(&self) -> Asker {
        lock(&self.asker).clone()
    }

    pub fn save(&self, state: &State) {
        self.store.write("state", &(&state.memory, &*lock(&self.claims)));
    }
}

impl<'a> Turn<'a> {
    pub fn new(
        conversation: &'a Arc<Conversation>,
        all: &[Arc<Conversation>],
        means: &Means,
        event: &Event,
        clock: Clock,
    ) -> Self {
        let is_neighbour =
            |other: &&Arc<Conversation>| other.checkout == conversation.checkout && other.id != conversation.id;
        let neighbours = all.iter().filter(is_neighbour).cloned().collect();
        // At a stop, the first is the one where the agent is.
        let here = all.iter().find(|other| other.id == conversation.id).unwrap_or(conversation);
        let base = event.home.clone().unwrap_or_else(|| here.asker().scope.opened);
        Self {
            conversation,
            neighbours,
            means: means.clone(),
            agent: event.agent.clone(),
            base,
            clock,
            patience: event.patience,
        }
    }

    pub async fn begin(&self) -> Reply {
        self.clock.within(self.conversation.baseline.clone()).await;
        Reply::default()
    }

    /// Tells again what the agent has heard, and is still so.
    pub async fn repeat(&self) -> Reply {
        let mut forgotten = Vec::new();
        for entry in lock(&self.conversation.state).memory.outstanding.entries() {
            forgotten
                .extend(entry.heard.remove(&self.agent).then(|| (entry.error.path.clone(), entry.error.text.clone())));
        }
        if forgotten.is_empty() {
            return self.begin().await;
        }
        let Some(Ok(baseline)) = self.clock.within(self.catch_up(false)).await else { return Reply::default() };
        self.wait(&baseline).await;
        let was_heard =
            |entry: &Entry| forgotten.iter().any(|(path, text)| *path == entry.error.path && *text == entry.error.text);
        let state = &mut lock(&self.conversation.state);
        let for_agent = self.tell(state, &baseline, &Tool::default(), was_heard).unwrap_or_default();
        self.conversation.save(state);
        Reply { for_agent, ..Reply::default() }
    }

    pub async fn after_tool(&self, tool: &Tool) -> Reply {
        if !self.note_call(tool) {
            return Reply::default();
        }
        let (caught_up, asker) = (self.clock.within(self.catch_up(false)).await, self.conversation.asker());
        let waiting = async {
            if let Some(Ok(baseline)) = &caught_up {
                self.wait(baseline).await;
            }
        };
        let symbols = async { symbols::note(&*self.means.host, &asker, tool.searched.as_deref()?, &tool.shown).await };
        let tests = self.clock.within(self.tests_left_out(&tool.commands).boxed());
        let ((), symbols, tests) = tokio::join!(waiting, self.clock.within(symbols), tests);
        // Last, so that nothing counts as heard for an event that is cancelled.
        let (state, mut lines) = (&mut lock(&self.conversation.state), Vec::new());
        match caught_up {
            Some(Ok(baseline)) => {
                lines.extend(self.tell(state, &baseline, tool, |_| true));
                lines.extend(self.remarks(state, &baseline, &tool.shown));
            }
            Some(Err(why)) => lines.push(format!("Sextant is not checking for errors: {}", why.to_line(&self.base))),
            None => {}
        }
        if let Some((reminder, subjects)) = tests.flatten() {
            subjects.iter().for_each(|subject| _ = state.memory.is_first_mention(subject));
            lines.extend((!reminder.is_empty()).then_some(reminder));
        }
        self.conversation.save(state);
        lines.extend(symbols.flatten());
        Reply { for_agent: lines.join("\n"), ..Reply::default() }
    }

    /// Notes what it wrote. False for a call that has been reported before.
    fn note_call(&self, tool: &Tool) -> bool {
        let state = &mut lock(&self.conversation.state);
        if tool.call.as_ref().is_some_and(|call| state.calls.contains(call)) {
            return false;
        }
        state.calls.push_front(tool.call.clone().unwrap_or_default());
        state.calls.truncate(MAX_CALLS);
        let others_last = state.memory.agents.values().filter_map(|agent| agent.last_event).max();
        let last = state.memory.agents.entry(self.agent.clone()).or_default().last_event.replace(SystemTime::now());
        let last = last.or(others_last).or(state.first_look.as_ref().map(|look| look.time));
        let claims = &mut lock(&self.conversation.claims);
        tool.written.iter().for_each(|path| claims.add(path, &self.agent, true));
        // A file's time lags the clock by up to a tick.
        let is_fresh = |path: &&PathBuf| changed_at(path).map(|time| time + Duration::from_millis(10)) > last;
        tool.named.iter().filter(is_fresh).for_each(|path| claims.add(path, &self.agent, false));
        true
    }

    pub async fn baseline(&self) -> Result<Arc<Baseline>, Note> {
        self.conversation.baseline.clone().await
    }

    /// Sees to it that the files as they are get checked. That goes on if the event runs out of time.
    pub async fn catch_up(&self, again: bool) -> Result<Arc<Baseline>, Note> {
        let (baseline, state) = (self.conversation.baseline.clone(), self.conversation.state.clone());
        let (means, asker) = (self.means.clone(), self.conversation.asker());
        let catching_up = tokio::spawn(async move {
            let baseline = baseline.await?;
            let latest = lock(&state).latest.clone();
            let look = Look::take(&means, &asker, latest).await?;
            lock(&state).catch_up(&means, asker, &baseline, look, again);
            Ok(baseline)
        });
        catching_up.await.unwrap_or_else(|error| Err(Fault::Internal(error.to_string()).into()))
    }

    /// Waits for the check if it should end soon, and otherwise for a moment, in case of first errors.
    async fn wait(&self, baseline: &Baseline) {
        let (ended, whole, glance) = {
            let state = lock(&self.conversation.state);
            let Some(job) = &state.job else { return };
            let is_small = || job.look.listing.files().nth(SMALL_PROJECT).is_none() || self.patience > GLANCE * 10;
            let whole = match state.expected() {
                Some(expected) => (expected <= self.patience).then(|| self.clock.at_most(self.patience * 2)),
                None => is_small().then_some(self.clock),
            };
            (job.ended.clone(), whole, self.clock.at_most(GLANCE.saturating_sub(job.began.elapsed())))
        };
        if let Some(whole) = whole {
            whole.within(ended.cancelled()).await;
        }
        while !ended.is_cancelled() && !glance.is_over() && !self.has_news(baseline) {
            glance.at_most(POLL).within(ended.cancelled()).await;
        }
    }

    fn has_news(&self, baseline: &Baseline) -> bool {
        let state = &mut *lock(&self.conversation.state);
        state.absorb(baseline);
        let Some(look) = &state.look else { return false };
        state.memory.outstanding.present(look).iter().any(|entry| !entry.heard.contains(&self.agent))
    }

    pub fn authors(&self) -> Authors<'_> {
        let others = self.neighbours.iter().map(|other| lock(&other.claims).clone()).collect();
        Authors { agent: &self.agent, own: lock(&self.conversation.claims).clone(), others }
    }

    /// The present errors: the agent's own first, and among those the ones in the files that it has just `written`.
    pub fn in_order<'e>(
        &self,
        outstanding: &'e mut Outstanding,
        look: &Look,
        written: &[PathBuf],
    ) -> Vec<(Origin, &'e mut Entry)> {
        let authors = self.authors();
        let mut errors: Vec<_> =
            outstanding.present(look).into_iter().map(|entry| (authors.origin(&entry.causes), entry)).collect();
        errors.sort_by_cached_key(|(origin, Entry { error, causes, .. })| {
            let is_from = |path: &PathBuf| causes.iter().any(|cause| cause.path == *path);
            (
                *origin,
                !written.contains(&error.path),
                !written.iter().any(is_from),
                !is_from(&error.path),
                error.path.clone(),
                error.line,
                error.column,
            )
        });
        errors
    }

    /// The errors that the agent has not heard, from this tool or before.
    fn tell(
        &self,
        state: &mut State,
        baseline: &Baseline,
        tool: &Tool,
        is_wanted: impl Fn(&Entry) -> bool,
    ) -> Option<String> {
        state.absorb(baseline);
        let (base, shown) = (self.base.clone(), Shown::of(&tool.shown));
        let mut errors = self.in_order(&mut state.memory.outstanding, state.look.as_ref()?, &tool.written);
        let files: std::collections::BTreeSet<PathBuf> =
            errors.iter().map(|(_, entry)| entry.error.path.clone()).collect();
        for (_, entry) in errors.iter_mut().filter(|(_, entry)| !entry.heard.contains(&self.agent)) {
            let is_meant = |path: &Path| match base.join(path) {
                whole if whole.exists() => whole == entry.error.path,
                _ => files.iter().filter(|file| file.ends_with(path)).eq([&entry.error.path]),
            };
            if shown.has(&entry.error, is_meant) {
                entry.heard.insert(self.agent.clone());
            }
        }
        errors.retain(|(_, entry)| !entry.heard.contains(&self.agent) && is_wanted(entry));
        let lines = message::lines(&errors, MAX_TOLD_AT_ONCE, &base);
        errors.iter_mut().take(lines.len()).for_each(|(_, entry)| _ = entry.heard.insert(self.agent.clone()));
        (!lines.is_empty()).then(|| message::news(&lines, errors.len(), baseline.beginning))
    }

    /// Each reason for which errors may go unheard, once in a conversation.
    fn remarks(&self, state: &mut State, baseline: &Baseline, shown: &str) -> Vec<String> {
        let asker = self.conversation.asker();
        let mut remarks = Vec::new();
        remarks.extend(
            (baseline.beginning == Beginning::Missed).then(|| ("missed".to_owned(), message::MISSED.to_owned())),
        );
        remarks.extend(
            (state.has_checked && !asker.caller.is_trusted)
                .then(|| ("untrusted".to_owned(), message::UNTRUSTED.to_owned())),
        );
        let goes_by_itself = |doubt: &Note| {
            doubt.is_about_time()
                || doubt.is_about_change()
                || (doubt.may_follow_from_errors() && !state.memory.outstanding.is_empty())
        };
        for doubt in state
            .doubts
            .iter()
            .filter(|doubt| state.job.is_none() && !goes_by_itself(doubt) && !shown.contains(&doubt.message))
        {
            remarks.push((
                doubt.code.to_string(),
                format!("Sextant could not check everything: {}", doubt.to_line(&self.base)),
            ));
        }
        remarks
            .into_iter()
            .filter(|(subject, _)| state.memory.is_first_mention(subject))
            .map(|(_, line)| line)
            .collect()
    }
}
