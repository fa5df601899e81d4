//! What a conversation hears of its change's impact, unasked.

use std::time::Duration;

use super::conversation::Turn;
use crate::check::{Changes, survey};
use crate::impact::Study;
use crate::lang::Command;
use crate::os::threads::lock;
use crate::query::Asker;

/// Neither remark is worth a longer wait.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_LISTED: usize = 10;

impl Turn<'_> {
    /// The likely tests that a run has left out, and that the agent has neither run nor heard of.
    pub async fn tests_left_out(&self, run: &[Command]) -> Option<(String, Vec<String>)> {
        run.iter().find(|command| Study::runs_tests(command))?;
        let (asker, mut subjects) = (self.conversation.asker(), Vec::new());
        let (study, changes) = self.study(&asker).await?;
        let is_new = |path: &std::path::Path| {
            subjects.push(format!("test {} {}", self.agent, path.display()));
            subjects.last().is_some_and(|subject| !lock(&self.conversation.state).memory.has_mentioned(subject))
        };
        let outcome = study.left_out(&changes, run, is_new).await.ok()?;
        Some((outcome.to_reminder(&self.base).unwrap_or_default(), subjects))
    }

    pub async fn leftovers(&self) -> Option<String> {
        let asker = self.conversation.asker();
        let (study, changes) = self.study(&asker).await?;
        let unused = study.leftovers(&changes).await.ok().filter(|unused| !unused.is_empty())?;
        let lines = unused.iter().take(MAX_LISTED).map(|unused| format!("\n  {}", unused.to_line(&self.base)));
        let rest = (unused.len() > MAX_LISTED)
            .then(|| format!("\n  and {} more; `sextant impact` lists them", unused.len() - MAX_LISTED));
        Some(format!("The changes have also left these unused:{}", lines.chain(rest).collect::<String>()))
    }

    async fn study<'a>(&'a self, asker: &'a Asker) -> Option<(Study<'a>, Changes)> {
        let clock = self.clock.at_most(PATIENCE);
        let workspace = survey(&*self.means.host, asker, clock).await.ok()?;
        let changes = self.baseline().await.ok()?.changes(&workspace, asker).await.ok()?;
        Some((Study::new((&*self.means.host, &self.means.checks), asker, workspace, (clock, &|_| {})), changes))
    }
}
