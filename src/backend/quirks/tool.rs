//! Runs a program of a language's toolchain as its server would: in its root, with its environment.

use std::ffi::OsStr;

use tokio::io::AsyncReadExt;

use crate::config::Launch;
use crate::note::{Fault, Reply};
use crate::os::process::{Pipes, ProcessTree};

/// Its output and its complaints, whatever its exit status.
pub(super) async fn run(launch: &Launch, name: &str, arguments: &[&OsStr]) -> Reply<(Vec<u8>, String)> {
    let failed = |error: &dyn std::fmt::Display| Fault::Unavailable(format!("{name} could not be run: {error}"));
    let program = which::which_in(name, launch.env.get("PATH"), &launch.root).map_err(|error| failed(&error))?;
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).current_dir(&launch.root).env_clear().envs(launch.private_environment());
    let (tree, Pipes { mut stdout, mut stderr, .. }) = ProcessTree::spawn(command).map_err(|error| failed(&error))?;
    let (mut output, mut complaints) = (Vec::new(), Vec::new());
    tokio::try_join!(stdout.read_to_end(&mut output), stderr.read_to_end(&mut complaints))
        .map_err(|error| failed(&error))?;
    tree.kill().await;
    Ok((output, String::from_utf8_lossy(&complaints).into_owned()))
}
