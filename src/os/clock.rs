//! One question's time limit. Every wait goes through it.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::note::{Fault, Reply};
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

    /// Ends early enough to give an answer with what has been checked.
    pub fn for_checking(self) -> Self {
        Self { end: self.end - (self.limit / 10).min(Duration::from_secs(2)), ..self }
    }

    /// Ends after `patience`, if that is sooner.
    pub fn at_most(self, patience: Duration) -> Self {
        Self { end: self.end.min(Instant::now() + patience), ..self }
    }

    /// Ends after `patience`, if that is later.
    pub fn at_least(self, patience: Duration) -> Self {
        Self { end: self.end.max(Instant::now() + patience), ..self }
    }

    /// Half of what [`Self::for_checking`] keeps back.
    pub fn spare(self) -> Duration {
        (self.limit / 20).min(Duration::from_secs(1))
    }

    pub fn is_over(self) -> bool {
        self.end <= Instant::now()
    }

    pub fn ran_out(self, doing: &str) -> Fault {
        Fault::TimeLimit { limit: self.limit, doing: doing.to_owned() }
    }

    /// `None` when the time ran out first. The work is boxed, since each async function around it would double its size.
    pub fn within<T>(self, work: impl Future<Output = T>) -> impl Future<Output = Option<T>> {
        let work = Box::pin(work);
        async move { timeout_at(self.end, work).await.ok() }
    }

    /// `doing` ends the sentence "The time ran out while".
    pub fn limit<T>(self, doing: &str, work: impl Future<Output = Reply<T>>) -> impl Future<Output = Reply<T>> {
        let work = self.within(work);
        async move { work.await.unwrap_or_else(|| Err(self.ran_out(doing))) }
    }

    /// Runs `work` on another thread. Its flag is set when the time runs out or the question is cancelled.
    pub async fn blocking<T: Send + 'static>(
        self,
        doing: &str,
        work: impl FnOnce(&AtomicBool) -> T + Send + 'static,
    ) -> Reply<T> {
        let done = self.within(blocking(move |stop| Ok(work(stop)))).await;
        done.ok_or_else(|| self.ran_out(doing))?.map_err(Fault::Internal)
    }
}
