//! What a conversation knows: its outstanding errors, and the checks that keep them current.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Means;
use super::baseline::Baseline;
use super::job::{Job, Look, Order};
use super::outstanding::{Outstanding, Window};
use crate::note::Note;
use crate::query::Asker;

const MAX_REMARKS: usize = 2000;

#[derive(Default)]
pub struct State {
    pub memory: Memory,
    /// The files as they were at the last event.
    pub latest: Option<Arc<Look>>,
    /// The same when they last changed, and when the conversation began.
    pub look: Option<Arc<Look>>,
    pub first_look: Option<Arc<Look>>,
    /// The last state that a stop waited for.
    pub gated: Option<Arc<Look>>,
    /// The last state that was checked to its end.
    settled: Option<Arc<Look>>,
    /// The check of `look`.
    pub job: Option<Job>,
    /// That of an earlier state. It goes on, or steady editing would let no check end.
    elder: Option<Job>,
    baseline_first: bool,
    /// Those of the last check that ended.
    pub doubts: Vec<Note>,
    /// How long the last checks took.
    durations: VecDeque<Duration>,
    /// Whether any check has had a change to look at.
    pub has_checked: bool,
    pub calls: VecDeque<String>,
}

/// The part that outlives the daemon.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    pub outstanding: Outstanding,
    pub agents: BTreeMap<String, Agent>,
    /// What is said only once, and has been.
    remarks: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Agent {
    pub last_event: Option<SystemTime>,
    /// How often it has been sent back since it last stopped.
    pub holds: usize,
}

impl Memory {
    /// Once no more can be remembered, all counts as said.
    pub fn has_mentioned(&self, subject: &str) -> bool {
        self.remarks.len() >= MAX_REMARKS || self.remarks.contains(subject)
    }

    pub fn is_first_mention(&mut self, subject: &str) -> bool {
        self.remarks.len() < MAX_REMARKS && self.remarks.insert(subject.to_owned())
    }
}

impl State {
    pub fn begin(&mut self, look: &Arc<Look>) {
        (self.look, self.first_look, self.settled) = (Some(look.clone()), Some(look.clone()), Some(look.clone()));
    }

    /// Starts a check of this state unless one has been. With `again`, one that has ended does not count.
    pub fn catch_up(&mut self, means: &Means, asker: Asker, baseline: &Arc<Baseline>, look: Arc<Look>, again: bool) {
        self.absorb(baseline);
        self.latest = Some(look.clone());
        // A missing server may have been installed.
        let again = self.job.is_none() && (again || self.doubts.iter().any(|doubt| !doubt.is_lasting()));
        if self.look.as_ref().is_some_and(|last| last.time > look.time || (look.is_like(last) && !again)) {
            return;
        }
        if let Some(job) = self.job.take() {
            job.superseded.cancel();
            self.elder.get_or_insert(job);
        }
        let order = Order {
            baseline: baseline.clone(),
            bases: self.memory.outstanding.bases(),
            baseline_first: self.baseline_first,
        };
        (self.look, self.job) = (Some(look.clone()), Some(Job::start(means, asker, look, order)));
    }

    /// Takes in what the checks have found so far, and lets go of those that have ended.
    pub fn absorb(&mut self, baseline: &Baseline) {
        if let Some(job) = self.elder.take() {
            self.elder = self.absorb_job(job, baseline);
        }
        if let Some(job) = self.job.take() {
            self.job = self.absorb_job(job, baseline);
        }
    }

    /// Returns it if it is still running.
    fn absorb_job(&mut self, job: Job, baseline: &Baseline) -> Option<Job> {
        let (has_ended, findings) = (job.ended.is_cancelled(), job.findings());
        let window = match &self.settled {
            Some(settled) if settled.time > job.look.time => return None,
            Some(settled) => Window { files: job.look.changes_since(settled), after: settled.time },
            None => Window { files: findings.changed.iter().cloned().collect(), after: baseline.time },
        };
        self.has_checked |= !findings.changed.is_empty();
        self.memory.outstanding.absorb(&findings, &job.look, &window);
        if !has_ended {
            return Some(job);
        }
        self.baseline_first = findings.has_unsure && !findings.is_whole;
        self.durations.extend(job.took().filter(|_| !window.files.is_empty()));
        self.durations.drain(..self.durations.len().saturating_sub(2));
        if findings.is_whole {
            self.settled = Some(job.look.clone());
        }
        if !job.superseded.is_cancelled() {
            self.doubts = findings.doubts;
        }
        None
    }

    /// How much longer the running check may take. `None` before any has ended.
    pub fn expected(&self) -> Option<Duration> {
        let spent = self.job.as_ref().map_or(Duration::ZERO, |job| job.began.elapsed());
        let overdue = self.elder.as_ref().map_or(spent, |elder| elder.began.elapsed());
        let usual = self.durations.iter().min().copied();
        // One that has outlasted the others may take as long again.
        Some(usual.filter(|usual| *usual > overdue).map_or(overdue, |usual| usual - spent))
            .filter(|_| usual.is_some() || overdue > Duration::from_secs(1))
    }
}
