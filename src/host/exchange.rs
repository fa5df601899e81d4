//! One request to a daemon, and its answer.

use std::time::Duration;

use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio_util::codec::FramedRead;

use super::protocol::{PROGRESS, REFUSED, STOPPED};
use crate::os::socket::{Reader, Writer};
use crate::wire::{Frame, Framer, Kind, Message};

/// How long the daemon has for what takes it no time, or past a query's own limit.
pub(super) const PROMPTLY: Duration = Duration::from_secs(5);

pub(super) enum Failure {
    /// No daemon can run.
    Absent(String),
    /// The connection ended without an answer.
    Lost,
    Final(String),
}

pub(super) async fn converse<T: DeserializeOwned>(
    (reader, mut writer): (Reader, Writer),
    opening: Frame,
    progress: &(dyn Fn(String) + Sync),
) -> Result<T, Failure> {
    for piece in opening.encode() {
        writer.write_all(&piece).await.map_err(|_| Failure::Lost)?;
    }
    let mut frames = FramedRead::new(reader, Framer::default());
    while let Some(message) = frames.next().await.and_then(|body| Message::parse(body.ok()?).ok()) {
        let line = || message.params()[0].as_str().unwrap_or_default().to_owned();
        match (message.kind(), message.method()) {
            (Kind::Response, _) => {
                return message
                    .get(&["result"])
                    .ok_or_else(|| Failure::Final("the daemon is of another build; run `sextant stop`".into()));
            }
            (_, PROGRESS) => progress(line()),
            (_, REFUSED) => return Err(Failure::Final(line())),
            (_, STOPPED) => return Err(Failure::Final("the daemon was stopped".into())),
            _ => {}
        }
    }
    Err(Failure::Lost)
}
