//! Ending the daemons of earlier releases, whose servers would otherwise run beside the new daemon's.

use std::time::Duration;

use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::daemon::is_locked;
use super::link::{PROMPTLY, converse};
use super::protocol::{OPEN, Opening, Status};
use crate::os::socket::{Runtime, Version};
use crate::wire::Message;

const ASK_EVERY: Duration = Duration::from_secs(5);

/// Stops each one as soon as no editor uses its servers.
pub async fn retire_earlier(runtime: Runtime) {
    let retire = async |earlier: (Version, Runtime)| {
        while let Some(status) = ask::<Status>(&earlier, Opening::Status).await {
            if status.servers.iter().all(|server| server.clients == 0) {
                tracing::info!("stopping the daemon of version {:?}", earlier.0);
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
    let running: Vec<_> = runtime.earlier().into_iter().filter(|(_, it)| is_locked(it)).collect();
    let stop = async |earlier: &(Version, Runtime)| {
        ask::<()>(earlier, Opening::Stop).await;
        while is_locked(&earlier.1) {
            sleep(Duration::from_millis(5)).await;
        }
    };
    _ = timeout(2 * PROMPTLY, join_all(running.iter().map(stop))).await;
    !running.is_empty()
}

async fn ask<T: DeserializeOwned>((version, runtime): &(Version, Runtime), opening: Opening) -> Option<T> {
    // Before 0.2, an opening came without a greeting around it.
    let bare = || Message::request(&0.into(), OPEN, json!(opening)).into();
    let frame = if version[..] < [0, 2][..] { bare() } else { opening.frame().ok()? };
    let connection = runtime.connect_async().await.ok()?;
    timeout(PROMPTLY, converse(connection.stream, frame, &|_| {})).await.ok()?.ok()
}
