//! Rust's standard library, where Cargo cannot download the crates that it depends on.
//!
//! rust-analyzer then reads that library with no ties between its crates, and knows neither `Option` nor `assert_eq!`.
//! Shown the same folders without their workspace's manifest, it ties them by rules of its own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Session;
use crate::config::{Launch, fingerprint};
use crate::mux::{Mux, State};
use crate::note::Reply;

const VARIABLE: &str = "RUST_SRC_PATH";
/// From the message of its status.
const FAILURE: &str = "metadata with dependencies for sysroot";

/// A process that has met the failure is replaced.
pub(super) async fn prepare(session: &Session<'_>) -> Reply<()> {
    let (server, launch) = (&session.server, &session.server.launch);
    let is_chosen = launch.env.contains_key(VARIABLE) || server.environment().contains_key(VARIABLE);
    // An editor would open the library's files by the paths of the links.
    if launch.is_clients || launch.program.is_err() || is_chosen {
        return Ok(());
    }
    let is_offline = launch.env.get("CARGO_NET_OFFLINE").is_some_and(|value| value == "true");
    if !is_offline && !has_failed(session).await? {
        return Ok(());
    }
    let Some(folder) = link_library(launch).await else { return Ok(()) };
    let is_running = *server.mux().state() == State::Running;
    let memory = &mut *server.memory();
    let is_new = memory.environment.insert(VARIABLE.to_owned(), folder.to_string_lossy().into_owned()).is_none();
    memory.process.needs_restart |= is_new && is_running;
    Ok(())
}

/// One that has yet to start is given the time to load its project.
async fn has_failed(session: &Session<'_>) -> Reply<bool> {
    let says_so = |mux: &Mux| mux.signal().is_some_and(|(_, status)| status["message"].to_string().contains(FAILURE));
    if *session.server.mux().state() != State::Running {
        session.until_running().await?;
        let has_loaded = |mux: &Mux| mux.signal().is_some_and(|(_, status)| status["quiescent"] == true);
        let is_known = |mux: &Mux| (says_so(mux) || has_loaded(mux) || *mux.state() != State::Running).then_some(());
        session.clock.for_waiting().within(session.server.until(is_known)).await;
    }
    Ok(says_so(&session.server.mux()))
}

/// A folder of links to the library's crates. `None` without their sources, or where no link can be made.
async fn link_library(launch: &Launch) -> Option<PathBuf> {
    let (printed, _) = super::tool::run(launch, "rustc", &["--print", "sysroot"].map(OsStr::new)).await.ok()?;
    let sysroot = String::from_utf8(printed).ok()?;
    let crates = std::fs::read_dir(Path::new(sysroot.trim()).join("lib/rustlib/src/rust/library")).ok()?;
    let folder = launch.own_folder().join(format!("library-{}", fingerprint(&sysroot)));
    std::fs::create_dir_all(&folder).ok()?;
    for entry in crates.flatten().filter(|entry| entry.path().is_dir()) {
        _ = crate::os::files::link(&entry.path(), &folder.join(entry.file_name()));
    }
    folder.join("core").is_dir().then_some(folder)
}
