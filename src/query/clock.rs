//! One question's time limit. Every wait goes through it.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::{Note, Outcome};
use crate::os::threads::blocking;

#[derive(Debug, Clone, Copy)]
pub struct Clock {
    limit: Duration,
    end: Instant,
}

impl Clock {
    pub fn start(limit: Duration) -> Self {
        Self { limit, end: Instant::now() + limit }
    }

    /// Ends early enough to ask the server for what it has.
    pub fn for_waiting(self) -> Self {
        Self { end: self.end - (self.limit / 4).min(Duration::from_secs(5)), ..self }
    }

    /// Ends early enough to name what encloses each result.
    pub fn for_checking(self) -> Self {
        Self { end: self.end - (self.limit / 10).min(Duration::from_secs(2)), ..self }
    }

    pub fn is_over(self) -> bool {
        self.end <= Instant::now()
    }

    pub fn ran_out(self, doing: &str) -> Note {
        Note::time_limit(self.limit, doing)
    }

    /// `None` when the time ran out first.
    pub async fn within<T>(self, work: impl Future<Output = T>) -> Option<T> {
        timeout_at(self.end, work).await.ok()
    }

    /// Runs `work` on another thread. Its flag is set when the time runs out or the question is cancelled.
    pub async fn blocking<T: Send + 'static>(
        self,
        doing: &str,
        work: impl FnOnce(&AtomicBool) -> T + Send + 'static,
    ) -> Outcome<T> {
        let done = self.within(blocking(move |stop| Ok(work(stop)))).await;
        done.ok_or_else(|| self.ran_out(doing))?.map_err(|why| Note::undelivered(&why))
    }
}
