//! Git as the user has it. In a hook, its variables name the index that is about to be committed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::text::{clip, uri::real_path};

pub fn output(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
    let output = command.output().map_err(|error| format!("git could not be run: {error}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!("git failed: {}", clip(String::from_utf8_lossy(&output.stderr).trim(), 400))),
    }
}

/// The place that `git rev-parse` names.
pub fn place(folder: &Path, options: &[&str]) -> Result<PathBuf, String> {
    let line = output(folder, &[&["rev-parse"], options].concat())?;
    Ok(real_path(&folder.join(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']))))
}

pub fn has_commit(folder: &Path, name: &str) -> bool {
    output(folder, &["rev-parse", "--verify", "--quiet", name]).is_ok()
}

/// The files that a command lists.
pub fn names(folder: &Path, arguments: &[&str]) -> Result<Vec<String>, String> {
    let listing = output(folder, &[arguments, &["-z"]].concat())?;
    Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect())
}
