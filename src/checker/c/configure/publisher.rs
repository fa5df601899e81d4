//! Keeping the private compilation database of a language server level with the disk.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use tokio::time::Instant;

use super::configuration::{Configuration, write_if_different};
use super::scripts::Scripts;
use crate::backend::{Configurer, Progress};
use crate::checker::c::database::Entry;
use crate::checker::{Build, Failure, Files, Runner, Verdict};
use crate::config::{Launch, Origin};
use crate::os::clock::Clock;
use crate::os::threads::{blocking, lock};
use crate::project::Workspace;
use crate::search::Engine;
use crate::text::clip;

/// For this long an outcome holds while the project's files stay the same. Then what is installed may have changed.
const HOLDS_FOR: Duration = Duration::from_secs(3);
/// The asker's own limit is shorter.
const LIST_WITHIN: Duration = Duration::from_secs(600);
/// How often it starts over because a file changed while the project was copied.
const MAX_ATTEMPTS: usize = 4;

pub struct Publisher {
    runner: Arc<Runner>,
    /// By the database.
    last: Mutex<HashMap<PathBuf, Last>>,
}

struct Last {
    workspace: Arc<Workspace>,
    at: Instant,
    outcome: Result<(), String>,
}

#[async_trait]
impl Configurer for Publisher {
    #[tracing::instrument(level = "debug", name = "configure", skip_all)]
    async fn refresh(&self, launch: &Launch, engine: &Arc<Engine>, progress: Progress<'_>) -> Result<(), String> {
        let Some(origin) = &launch.origin else { return Ok(()) };
        let mut attempts = 1;
        loop {
            let listing = Workspace::survey(engine, vec![origin.top.clone()], None, Clock::start(LIST_WITHIN));
            let workspace = Arc::new(listing.await.map_err(|fault| fault.to_string())?);
            if let Some(outcome) = self.recall(origin, &workspace) {
                return outcome;
            }
            let outcome = match self.publish(launch, origin, &workspace, progress).await {
                Err(Failure::Changed(_)) if attempts < MAX_ATTEMPTS => {
                    attempts += 1;
                    continue;
                }
                Err(Failure::Changed(path)) => Err(format!("{} kept changing, so ask again", path.display())),
                Err(Failure::Unable(why)) => Err(format!("{} {why}", origin.system.program())),
                Ok(()) => Ok(()),
            };
            let last = Last { workspace, at: Instant::now(), outcome: outcome.clone() };
            lock(&self.last).insert(origin.database.clone(), last);
            return outcome;
        }
    }
}

impl Publisher {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self { runner, last: Mutex::default() }
    }

    fn recall(&self, origin: &Origin, workspace: &Workspace) -> Option<Result<(), String>> {
        let all = &mut lock(&self.last);
        all.retain(|_, last| last.at.elapsed() < HOLDS_FOR);
        let last = all.get(&origin.database).filter(|last| workspace.is_listing_of(&last.workspace))?;
        (last.outcome.is_err() || origin.database.is_file()).then(|| last.outcome.clone())
    }

    async fn publish(
        &self,
        launch: &Launch,
        origin: &Origin,
        workspace: &Arc<Workspace>,
        progress: Progress<'_>,
    ) -> Result<(), Failure> {
        let files = Files::new(workspace.clone(), Default::default(), Default::default());
        let scripts = Arc::new(Scripts::new(origin.clone(), &launch.env, &files));
        let verdict = configure(&self.runner, &scripts, &files, progress).await?;
        let file = Scripts::outcome_of(&verdict).ok_or_else(|| Failure::Unable(cause(&verdict)))?;
        let (file, database) = (file.to_owned(), origin.database.clone());
        blocking(move |_| Ok(write_database(&file, &database))).await.map_err(Failure::Unable)?
    }
}

/// It says what it is doing only if no kept verdict comes first.
pub async fn configure(
    runner: &Arc<Runner>,
    scripts: &Arc<Scripts>,
    files: &Arc<Files>,
    progress: Progress<'_>,
) -> Result<Arc<Verdict>, Failure> {
    if !scripts.is_installed() {
        return Err(Failure::Unable("is not on PATH. Install it, and Sextant configures the project".to_owned()));
    }
    let build: Arc<dyn Build> = scripts.clone();
    if let Some(known) = runner.listing(&build, files).await? {
        return Ok(known);
    }
    progress(format!("Configuring {} with {}", build.about().directory.display(), build.about().name));
    runner.verdict(&build, files, BTreeSet::new()).await
}

/// Why configuring failed. It ends the sentence that begins with the program's name.
pub fn cause(verdict: &Verdict) -> String {
    let Some(error) = verdict.errors().next() else { return "cannot configure the project".to_owned() };
    let (message, remark) = error.message.split_once('\n').unwrap_or((&error.message, ""));
    let said = format!("{} {remark}", clip(message, 300));
    format!("cannot configure the project. {}:{}: {}", error.path.display(), error.line, said.trim_end())
}

/// A server is restarted when its database changes, so that is written only when it must be.
fn write_database(configuration: &Path, database: &Path) -> Result<(), Failure> {
    let (mark, name) = (database.with_file_name("made-from"), configuration.to_string_lossy());
    if database.is_file() && std::fs::read_to_string(&mark).is_ok_and(|old| old == name) {
        return Ok(());
    }
    let written = |entry: &Arc<Entry>| {
        let arguments = [&*entry.compiler, "-c"].into_iter().chain(entry.arguments.iter().map(String::as_str));
        let (directory, file) = (entry.directory.to_string_lossy(), entry.file.to_string_lossy());
        json!({"directory": directory, "file": file, "arguments": arguments.collect::<Vec<_>>()})
    };
    let entries: Vec<_> = Configuration::load(configuration)?.entries.iter().map(written).collect();
    if entries.is_empty() {
        return Err(Failure::Unable("configures the project, which then has no unit of C or C++".to_owned()));
    }
    write_if_different(database, json!(entries).to_string().as_bytes())?;
    Ok(std::fs::write(mark, name.as_bytes())?)
}
