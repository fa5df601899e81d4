//! Ending the daemons of earlier releases, whose servers would otherwise run beside the new daemon's.

use std::fs::{File, TryLockError};
use std::time::Duration;

use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use super::exchange::{PROMPTLY, converse};
use super::protocol::{Opening, Status};
use crate::os::socket::Runtime;

const ASK_EVERY: Duration = Duration::from_secs(5);

/// Stops each one as soon as no editor uses its servers.
pub async fn retire_earlier(runtime: Runtime) {
    let retire = |earlier: Runtime| async move {
        while let Some(status) = ask::<Status>(&earlier, Opening::Status).await {
            if status.servers.iter().all(|server| server.clients == 0) {
                tracing::info!("stopping the daemon that holds {}", earlier.file("lock").display());
                ask::<()>(&earlier, Opening::Stop).await;
                return;
            }
            sleep(ASK_EVERY).await;
        }
    };
    join_all(runtime.earlier().into_iter().map(retire)).await;
}

/// Returns, with whether there was any, once they have ended.
pub async fn stop_earlier(runtime: &Runtime) -> bool {
    let stop = async |earlier: Runtime| {
        let answers = ask::<Status>(&earlier, Opening::Status).await.is_some();
        ask::<()>(&earlier, Opening::Stop).await;
        while answers && is_locked(&earlier) {
            sleep(Duration::from_millis(5)).await;
        }
        answers
    };
    let stopping = join_all(runtime.earlier().into_iter().filter(is_locked).map(stop));
    timeout(2 * PROMPTLY, stopping).await.is_ok_and(|stopped| stopped.contains(&true))
}

async fn ask<T: DeserializeOwned>(runtime: &Runtime, opening: Opening) -> Option<T> {
    let connection = runtime.connect_async().await.ok()?;
    timeout(PROMPTLY, converse(connection.stream, opening.frame().ok()?, &|_| {})).await.ok()?.ok()
}

pub fn is_locked(runtime: &Runtime) -> bool {
    File::open(runtime.file("lock")).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
