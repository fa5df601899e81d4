//! Ending a daemon that a signal has stopped, so that whoever waits for it can start another.

use std::time::Duration;

use crate::os::process::{kill, stopped_at};
use crate::os::threads::blocking;

/// How often a front end that is waiting looks at its daemon.
pub const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Watchdog {
    /// The daemon's, where the system tells it.
    pid: Option<u32>,
    /// Its processor time at the last look, if it was stopped then.
    stopped_at: Option<u64>,
}

impl Watchdog {
    pub fn new(pid: Option<u32>) -> Self {
        Self { pid, stopped_at: None }
    }

    /// It takes two looks with no work between them: a throttle stops a process too, but briefly.
    pub fn look(self) -> Self {
        let Some(pid) = self.pid else { return self };
        let now = stopped_at(pid);
        if now.is_some() && now == self.stopped_at {
            tracing::warn!("ending the daemon, process {pid}, which a signal has stopped");
            kill(pid);
            return Self::new(None);
        }
        Self { stopped_at: now, ..self }
    }

    /// Keeps looking for as long as `waiting` takes.
    pub async fn during<T>(mut self, waiting: impl Future<Output = T>) -> T {
        let looking = async {
            loop {
                tokio::time::sleep(LOOK_EVERY).await;
                self = blocking(move |_| Ok(self.look())).await.unwrap_or(self);
            }
        };
        tokio::select! {
            biased;
            outcome = waiting => outcome,
            never = looking => never,
        }
    }
}
