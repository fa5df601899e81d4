//! jdtls says that it is ready when an import has failed, and knows Lombok only as an agent of its Java machine.
//!
//! Which Lombok a project uses shows only after the import. So the first process finds it and the second runs with it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Quirks, Session};
use crate::backend::diagnostics::Published;
use crate::backend::{Doubt, Listing};
use crate::config::{Launch, fingerprint};
use crate::lang::{FilePosition, Source};
use crate::mux::{Mux, State};
use crate::note::Reply;
use crate::text::{read_source, uri};

/// It publishes the errors of build files after it has said that there are some, and on a busy machine well after.
const CAUSE_WITHIN: Duration = Duration::from_secs(10);
const GRADLE_FILES: [&str; 4] = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];
const BUILD_FILE_ENDINGS: [&str; 6] =
    ["pom.xml", ".gradle", ".gradle.kts", "gradle.properties", "gradle-wrapper.properties", ".versions.toml"];
const IF_MENDED_ELSEWHERE: &str = "If the mend changes no build file, run `sextant stop` after it";

pub struct Jdtls;

/// What one process leaves for the next, in the server's folder.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Kept {
    lombok: Option<PathBuf>,
    /// The fingerprint of the build files.
    builds: String,
    /// They have changed, or the import failed. jdtls would answer from what it has kept of that import.
    is_stale: bool,
    /// Names the folder of its data. The process before may still be writing into the last one.
    attempt: u32,
}

#[derive(Default, Deserialize)]
struct ClassPath {
    classpaths: Vec<PathBuf>,
    modulepaths: Vec<PathBuf>,
}

#[async_trait]
impl Quirks for Jdtls {
    fn more_arguments(&self, launch: &Launch) -> Vec<String> {
        let mut kept = Kept::read(launch);
        if std::mem::take(&mut kept.is_stale) {
            _ = std::fs::remove_dir_all(kept.data(launch));
            kept.attempt = kept.attempt.wrapping_add(1);
            kept.write(launch);
        }
        let mut arguments = Vec::new();
        if !launch.command.iter().any(|word| word == "-data") {
            arguments.extend(["-data".to_owned(), kept.data(launch).to_string_lossy().into_owned()]);
        }
        let lombok = kept.lombok.filter(|jar| jar.is_file() && !has_own_lombok(launch));
        arguments.extend(lombok.map(|jar| format!("--jvm-arg=-javaagent:{}", jar.display())));
        arguments
    }

    async fn prepare(&self, session: &Session<'_>) -> Reply<()> {
        follow_build_files(session);
        if is_settled(session) {
            return Ok(());
        }
        session.until_running().await?;
        let has_spoken = |mux: &Mux| (mux.signal().is_some() || *mux.state() != State::Running).then_some(());
        (session.progress)(format!("{} is importing the project", session.server.name()));
        session.clock.for_waiting().within(session.server.until(has_spoken)).await;
        find_lombok(session).await
    }

    async fn check_loaded(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<()> {
        self.check_project(session, source).await?;
        find_lombok(session).await
    }

    /// A search waits until the JDK is indexed, and cannot make the answer complete. Each hit is asked about instead.
    async fn references(&self, session: &Session<'_>, anchor: &FilePosition, hits: &[FilePosition]) -> Reply<Listing> {
        if session.is_in_trouble() { Ok(Listing::default()) } else { session.list_references(anchor, hits).await }
    }

    async fn check_project(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<()> {
        let launch = &session.server.launch;
        let is_gradle = |root: &PathBuf| GRADLE_FILES.iter().any(|name| root.join(name).is_file());
        let root = source.path.parent().and_then(|folder| launch.preset.root(folder, None)).filter(is_gradle);
        let Some(root) = root.filter(|_| has_imported(session)) else { return Ok(()) };
        // Where Gradle cannot even be started, it reports nothing and reads each file alone.
        let projects = projects(session).await?;
        if !projects.iter().filter_map(|project| uri::to_path(project)).any(|folder| folder.starts_with(&root)) {
            let why = failed(launch, logged_error(launch).unwrap_or_else(|| why_no_gradle(launch, &root)));
            session.doubt(Doubt::NotLoaded { server: session.server.name().to_owned(), why });
        }
        Ok(())
    }

    async fn cause_of_trouble(&self, session: &Session<'_>) -> Option<String> {
        let (launch, patience) = (&session.server.launch, session.clock.for_waiting().at_most(CAUSE_WITHIN));
        let cause = match logged_error(launch) {
            None => patience.within(session.server.until(build_error)).await,
            logged => logged,
        };
        Some(failed(launch, cause.unwrap_or_else(|| "The import failed, and its log gives no cause".to_owned())))
    }
}

/// Whether the import has ended, with no failure that is known.
fn has_imported(session: &Session<'_>) -> bool {
    let has_signalled = session.server.mux().signal().is_some();
    has_signalled && session.trouble().is_none() && !session.is_in_trouble()
}

fn is_settled(session: &Session<'_>) -> bool {
    let process = &session.server.memory().process;
    process.is_prepared && !process.needs_restart
}

/// Has a new process import afresh after any change to them, also one that no process was there for.
fn follow_build_files(session: &Session<'_>) {
    let launch = &session.server.launch;
    let is_build_file = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.starts_with(&launch.root) && BUILD_FILE_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    let files: BTreeSet<_> = session.workspace.files().filter(is_build_file).collect();
    let texts: String = files.iter().map(|path| read_source(path).unwrap_or_default()).collect();
    let (builds, kept) = (fingerprint(&format!("{files:?}{texts}")), Kept::read(launch));
    if builds != kept.builds {
        let has_changed = !kept.builds.is_empty();
        Kept { builds, is_stale: kept.is_stale || has_changed, ..kept }.write(launch);
        let process = &mut session.server.memory().process;
        process.needs_restart |= has_changed && process.started.is_some();
    }
}

fn has_own_lombok(launch: &Launch) -> bool {
    launch.command.iter().any(|word| word.contains("-javaagent") && word.contains("lombok"))
}

/// Asks for another process if this one lacks the projects' Lombok. The class paths are final once it is idle.
async fn find_lombok(session: &Session<'_>) -> Reply<()> {
    let (launch, is_prepared) = (&session.server.launch, session.server.memory().process.is_prepared);
    if is_prepared || !has_imported(session) || has_own_lombok(launch) {
        return Ok(());
    }
    let is_final = !session.is_busy();
    let starts = session.server.mux().starts();
    let projects = projects(session).await?;
    let ask =
        |project| execute::<ClassPath>(session, "java.project.getClasspaths", json!([project, r#"{"scope":"test"}"#]));
    let paths = try_join_all(projects.iter().map(ask)).await?;
    let jars = paths.into_iter().flat_map(|path| [path.classpaths, path.modulepaths].concat());
    // One agent serves all modules, and the newest knows the most.
    let lombok = jars.filter_map(|jar| Some((lombok_version(&jar)?, jar))).max().map(|(_, jar)| jar);
    if session.server.mux().starts() != starts {
        return Ok(());
    }
    let kept = Kept::read(launch);
    let is_news = kept.lombok != lombok && (lombok.is_some() || !projects.is_empty());
    if is_news {
        // What the first process compiled lacks the methods that Lombok makes.
        Kept { lombok, is_stale: true, ..kept }.write(launch);
    }
    let process = &mut session.server.memory().process;
    process.needs_restart |= is_news;
    process.is_prepared = is_final;
    Ok(())
}

/// Of `lombok-1.18.30.jar`. It is empty for `lombok.jar`, and for Debian's `lombok-debian.jar`.
fn lombok_version(jar: &Path) -> Option<Vec<u32>> {
    let rest = jar.file_name()?.to_str()?.strip_prefix("lombok")?.strip_suffix(".jar")?.trim_start_matches('-');
    let is_lombok = ["", "debian"].contains(&rest) || rest.starts_with(|c: char| c.is_ascii_digit());
    (is_lombok && jar.is_file()).then(|| rest.split('.').map_while(|number| number.parse().ok()).collect())
}

async fn projects(session: &Session<'_>) -> Reply<Vec<String>> {
    execute(session, "java.project.getAll", json!([])).await
}

/// A refusal counts as an empty answer: it refuses for a project whose import failed.
async fn execute<T: DeserializeOwned + Default>(session: &Session<'_>, command: &str, arguments: Value) -> Reply<T> {
    let reply = session.ask("workspace/executeCommand", json!({"command": command, "arguments": arguments})).await;
    reply.or_else(|fault| if fault.is_refusal() { Ok(T::default()) } else { Err(fault) })
}

/// The first error in a build file, or else on a project's folder.
fn build_error(mux: &Mux) -> Option<String> {
    let errors = mux.unopened_reports().filter_map(|(key, report)| {
        let path = uri::to_path(key).filter(|path| path.extension().is_none_or(|extension| extension != "java"))?;
        let items: Vec<Published> = report.get(&["params", "diagnostics"])?;
        let error = items.into_iter().find(|item| item.severity == Some(1))?;
        let line = if path.is_dir() { String::new() } else { format!(":{}", error.range.start.line + 1) };
        Some((path.is_dir(), format!("{}{line}: {}", path.display(), error.message)))
    });
    errors.min().map(|(_, error)| error)
}

/// The innermost cause of the first failure of an import that this process logged.
fn logged_error(launch: &Launch) -> Option<String> {
    let log = read_source(&Kept::read(launch).data(launch).join(".metadata/.log")).ok()?;
    let is_failure = |entry: &&str| ["Failed to import", "Synchronize project"].iter().any(|it| entry.contains(it));
    let entry = log.rsplit("!SESSION").next()?.split("!ENTRY").find(is_failure)?;
    let lines: Vec<_> =
        entry.lines().filter_map(|it| it.strip_prefix("!MESSAGE ").or(it.strip_prefix("Caused by: "))).collect();
    Some(format!("{} {}", lines.first()?, lines[1..].last().unwrap_or(&"")))
}

fn why_no_gradle(launch: &Launch, root: &Path) -> String {
    let root_name = root.display();
    if root.join("gradle/wrapper/gradle-wrapper.properties").is_file() {
        format!(
            "The Gradle of the wrapper in {root_name} gave no Java project. `./gradlew help` downloads it, or says why not"
        )
    } else if launch.env.contains_key("GRADLE_HOME") {
        format!("Gradle gave no Java project for {root_name}. `gradle help` there says why")
    } else {
        format!(
            "{root_name} has no Gradle wrapper, no `gradle` is on PATH, and none could be downloaded. Install Gradle"
        )
    }
}

/// Has the next process import afresh, and words the cause.
fn failed(launch: &Launch, cause: String) -> String {
    Kept { is_stale: true, ..Kept::read(launch) }.write(launch);
    let cause = crate::text::clip(&cause.split_whitespace().collect::<Vec<_>>().join(" "), 500);
    format!("{}. {IF_MENDED_ELSEWHERE}", cause.trim_end_matches('.'))
}

impl Kept {
    fn file(launch: &Launch) -> PathBuf {
        launch.own_folder().join("sextant.json")
    }

    fn read(launch: &Launch) -> Self {
        read_source(&Self::file(launch)).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn write(&self, launch: &Launch) {
        _ = std::fs::write(Self::file(launch), serde_json::to_string(self).unwrap_or_default());
    }

    /// jdtls's own choice depends only on the last part of the root's name.
    fn data(&self, launch: &Launch) -> PathBuf {
        launch.own_folder().join(format!("data-{}", self.attempt))
    }
}
