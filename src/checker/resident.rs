//! A checker that stays between runs. It takes a line of JSON, and answers with one.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::time::Instant;

use super::residents::{Label, Resident, Residents};
use super::{Failure, Job};
use crate::os::process::{Pipes, ProcessTree};
use crate::os::threads::lock;
use crate::text::clip;

/// Marks an answer among whatever a project's plugins print.
const MARK: &str = "sextant-answer ";
const MAX_COMPLAINT_BYTES: usize = 1000;

/// Lists a resident as at work while it lasts.
struct Shift<'a>(&'a Residents, u32);

impl Job {
    /// Asks the resident of this `key`, which is started anew unless it has this `setup`.
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        (key, setup): (u64, u64),
        command: Command,
        request: Value,
    ) -> Result<T, Failure> {
        let known = lock(&self.residents.idle).remove(&key);
        let mut resident = match known {
            Some(mut resident) if resident.setup == setup => match self.exchange(&mut resident, &request).await {
                Some(answer) => return self.keep(key, resident, &answer),
                // It may have been killed while it was idle.
                None => Resident::start(self, command, setup)?,
            },
            _ => Resident::start(self, command, setup)?,
        };
        match self.exchange(&mut resident, &request).await {
            Some(answer) => self.keep(key, resident, &answer),
            None => {
                resident.tree.kill().await;
                let said = resident.last_words.await.unwrap_or_default();
                Err(Failure::Unable(format!("gave no verdict: {}", self.text(String::from_utf8_lossy(&said).trim()))))
            }
        }
    }

    async fn exchange(&self, resident: &mut Resident, request: &Value) -> Option<String> {
        let shift = Shift(&self.residents, resident.tree.pid()?);
        lock(&self.residents.at_work).insert(shift.1, resident.label.clone());
        resident.stdin.write_all(format!("{request}\n").as_bytes()).await.ok()?;
        loop {
            let mut line = Vec::new();
            resident.stdout.read_until(b'\n', &mut line).await.ok().filter(|length| *length > 0)?;
            if let Some((_, answer)) = String::from_utf8_lossy(&line).split_once(MARK) {
                return Some(answer.to_owned());
            }
        }
    }

    fn keep<T: DeserializeOwned>(&self, key: u64, mut resident: Resident, answer: &str) -> Result<T, Failure> {
        let unreadable = |error| Failure::Unable(format!("gave no verdict ({error}): {}", clip(answer, 200)));
        let answer = serde_json::from_str(answer).map_err(unreadable)?;
        resident.since = Instant::now();
        lock(&self.residents.idle).insert(key, resident);
        Ok(answer)
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        lock(&self.0.at_work).remove(&self.1);
    }
}

impl Resident {
    fn start(job: &Job, command: Command, setup: u64) -> Result<Self, Failure> {
        let (tree, Pipes { stdin, stdout, mut stderr }) = ProcessTree::spawn(command)?;
        let last_words = tokio::spawn(async move {
            let (mut tail, mut buffer) = (Vec::new(), vec![0; 8 << 10]);
            while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
                tail.extend_from_slice(&buffer[..length]);
                tail.drain(..tail.len().saturating_sub(MAX_COMPLAINT_BYTES));
            }
            tail
        });
        let label = Arc::new(Label { name: job.about.name.clone(), directory: job.about.directory.clone() });
        Ok(Self { label, since: Instant::now(), tree, setup, stdin, stdout: BufReader::new(stdout), last_words })
    }
}
