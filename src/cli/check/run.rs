//! Asking for a check of the current folder's project.

use std::time::Duration;

use anyhow::Result;

use crate::check::{Outcome, Request};
use crate::cli::navigate::spinner;
use crate::cli::{settings, warn};
use crate::config::Settings;
use crate::host::Link;
use crate::query::Asker;
use crate::search::Scope;

pub struct Checking {
    pub settings: Settings,
    pub scope: Scope,
    timeout: Option<Duration>,
}

impl Checking {
    pub fn here(timeout: Option<Duration>) -> Result<Self> {
        let settings = settings()?;
        let scope = Scope::resolve(&settings);
        scope.problems.iter().for_each(warn);
        Ok(Self { settings, scope, timeout })
    }

    pub async fn run(&self, request: Request) -> Outcome {
        let mut asker = Asker::new(&self.settings, &self.scope);
        asker.timeout = self.timeout.unwrap_or(asker.timeout);
        let (link, (spinner, show)) = (Link::new(), spinner());
        let outcome = link.check(asker, request, show).await;
        spinner.finish_and_clear();
        link.close().await;
        outcome
    }
}
