//! The thread on which queries run, so that none of their work holds up the relay.
//!
//! It is one thread: between two of its awaits, a query meets no other query.

use std::sync::OnceLock;

use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// Where no thread can be started, the work runs on the caller's runtime.
pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    static WORKER: OnceLock<Option<Handle>> = OnceLock::new();
    match WORKER.get_or_init(start) {
        Some(worker) => worker.spawn(work),
        None => tokio::spawn(work),
    }
}

/// Dropping the future stops the work at its next await. `None` means that it panicked.
pub async fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Option<T> {
    struct AbortOnDrop<T>(JoinHandle<T>);
    impl<T> Drop for AbortOnDrop<T> {
        fn drop(&mut self) {
            self.0.abort();
        }
    }
    let mut task = AbortOnDrop(spawn(work));
    (&mut task.0).await.ok()
}

fn start() -> Option<Handle> {
    let (sender, started) = std::sync::mpsc::channel();
    // As much stack as a main thread has: syntax trees are walked here.
    let thread = std::thread::Builder::new().name("sextant-query".into()).stack_size(8 << 20).spawn(move || {
        if let Ok(runtime) = super::runtime() {
            _ = sender.send(runtime.handle().clone());
            runtime.block_on(std::future::pending::<()>());
        }
    });
    thread.ok().and_then(|_| started.recv().ok())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn work_that_never_yields_does_not_hold_up_its_caller() {
        let ((began, has_begun), (release, released)) = (oneshot::channel(), std::sync::mpsc::channel());
        let work = run(async move { began.send(()).is_ok() && released.recv_timeout(Duration::from_secs(60)).is_ok() });
        let relay = async { has_begun.await.is_ok() && release.send(()).is_ok() };
        assert_eq!(tokio::join!(work, relay), (Some(true), true));
    }

    #[tokio::test]
    async fn dropped_work_stops() {
        let (held, dropped) = oneshot::channel::<()>();
        let work = run(async move { (std::future::pending::<()>().await, held) });
        assert!(futures_util::FutureExt::now_or_never(work).is_none());
        assert!(dropped.await.is_err());
    }
}
