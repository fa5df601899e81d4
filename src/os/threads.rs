//! Locks, and blocking work that can be called off.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Ignores poison: one question's panic must not take a server or an index from everyone else.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on another thread. A cancel only drops the future, so that raises the flag which `work` is given.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce(&AtomicBool) -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    struct RaiseOnDrop(Arc<AtomicBool>);
    impl Drop for RaiseOnDrop {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let stop = RaiseOnDrop(Arc::default());
    let flag = stop.0.clone();
    tokio::task::spawn_blocking(move || work(&flag)).await.map_err(|error| format!("Sextant failed: {error}."))?
}
