//! Git's pre-commit hook, beside any that is there.
//!
//! A shell script gains a few lines and stays where it is, since it may go by its own name. Any other hook is renamed,
//! and Sextant's script runs it.

use std::path::{Path, PathBuf};

use super::files::{refuse, replace};
use super::shown;
use crate::cli::git;
use crate::os::files::rename_unless_taken;
use crate::text::read_source;

/// Only status 1 means new errors: a program that is missing or older stops no commit.
const LINES: &str = "# Added by `sextant init --host git`, and removed with --remove.\n\
                     sextant pre-commit || [ $? -ne 1 ] || exit 1\n";
const SHEBANG: &str = "#!/bin/sh\n";
const KEPT: &str = "pre-commit.before-sextant";
const RUN_KEPT: &str = "kept=\"$(dirname \"$0\")/pre-commit.before-sextant\"\n\
                        [ ! -x \"$kept\" ] || exec \"$kept\" \"$@\"\n";
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];

pub struct PreCommit {
    file: PathBuf,
    /// `None` unless it is a file of text, and no link.
    text: Option<String>,
    /// The folder holds the hooks of other repositories too.
    is_shared: bool,
}

impl PreCommit {
    pub fn find(project: &Path) -> Result<Self, String> {
        let place = |options: &[&str]| {
            git::place(project, options).map_err(|why| format!("{} has no git hooks: {why}.", project.display()))
        };
        let (top, common) = (place(&["--show-toplevel"])?, place(&["--git-common-dir"])?);
        let mut folder = git::place(&top, &["--git-path", "hooks"])?;
        // Husky writes this folder anew at each install, and runs the scripts beside it.
        if folder.ends_with(".husky/_") {
            folder.pop();
        }
        let (file, is_shared) = (folder.join("pre-commit"), !folder.starts_with(top) && !folder.starts_with(common));
        let is_regular = file.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
        Ok(Self { text: is_regular.then(|| std::fs::read_to_string(&file).ok()).flatten(), file, is_shared })
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn is_set_up(&self) -> bool {
        let runs_it = |line: &str| line.contains("sextant pre-commit") && !line.trim_start().starts_with('#');
        read_source(&self.file).is_ok_and(|text| text.lines().any(runs_it))
    }

    /// Why it cannot be added, found before anything is changed.
    pub fn obstacle(&self) -> Option<String> {
        let (file, kept) = (self.file.display(), self.file.with_file_name(KEPT));
        if self.is_set_up() {
            None
        } else if self.is_shared {
            Some(format!(
                "{file} is outside this repository, so others may run it too. Nothing was changed: \
                 add `sextant pre-commit` to it yourself, or set core.hooksPath for this repository."
            ))
        } else {
            let is_taken = self.place_in_script().is_none() && kept.symlink_metadata().is_ok();
            is_taken.then(|| refuse(format!("{} is left from an earlier hook.", kept.display())))
        }
    }

    pub fn add(&self, project: &Path) -> Result<Vec<String>, String> {
        let (name, kept) = (shown(&self.file, project), self.file.with_file_name(KEPT));
        if self.is_set_up() {
            return Ok(vec!["Nothing to change: git is set up.".to_owned()]);
        }
        if let Some((text, place)) = self.text.as_ref().zip(self.place_in_script()) {
            replace(&self.file, &[&text[..place], LINES, &text[place..]].concat())?;
            return Ok(vec![format!("Changed {name}"), "  runs `sextant pre-commit` first".to_owned()]);
        }
        let has_other = self.file.symlink_metadata().is_ok();
        if has_other {
            rename_unless_taken(&self.file, &kept).map_err(|error| format!("Cannot rename {name}: {error}."))?;
        }
        let written = replace(&self.file, &[SHEBANG, LINES, if has_other { RUN_KEPT } else { "" }].concat());
        written.inspect_err(|_| _ = has_other.then(|| rename_unless_taken(&kept, &self.file)))?;
        make_executable(&self.file).map_err(|error| format!("Cannot make {name} executable: {error}."))?;
        let then = if has_other { format!(", and then the earlier hook, now {KEPT}") } else { String::new() };
        Ok(vec![format!("Created {name}"), format!("  runs `sextant pre-commit`{then}")])
    }

    pub fn remove(&self, project: &Path) -> Result<Vec<String>, String> {
        let (name, kept) = (shown(&self.file, project), self.file.with_file_name(KEPT));
        let Some(rest) = self.text.as_ref().filter(|text| text.contains(LINES)).map(|text| text.replace(LINES, ""))
        else {
            return Ok(vec![match self.is_set_up() {
                true => format!("Note: {name} runs `sextant pre-commit` in a line of your own, which is kept."),
                false => "Nothing to change: git is not set up.".to_owned(),
            }]);
        };
        let line = match rest.strip_prefix(SHEBANG) {
            Some(RUN_KEPT) if kept.symlink_metadata().is_ok() => {
                std::fs::rename(&kept, &self.file).map(|()| format!("Restored the earlier {name}"))
            }
            Some("" | RUN_KEPT) => std::fs::remove_file(&self.file).map(|()| format!("Deleted {name}")),
            _ => return replace(&self.file, &rest).map(|()| vec![format!("Changed {name}")]),
        };
        Ok(vec![line.map_err(|error| format!("Cannot change {name}: {error}."))?])
    }

    /// Where lines can be added to a shell script that runs: at its top, since it may end in `exec` or `exit`.
    fn place_in_script(&self) -> Option<usize> {
        let is_huskys = self.file.with_file_name("").ends_with(".husky");
        let text = self.text.as_ref().filter(|_| is_huskys || is_executable(&self.file))?;
        let Some(after) = text.strip_prefix("#!") else { return Some(0) };
        let (line, _) = after.split_once('\n')?;
        let is_shell = line.split([' ', '\t']).any(|word| SHELLS.contains(&word.rsplit('/').next().unwrap_or(word)));
        is_shell.then_some("#!\n".len() + line.len())
    }
}

#[cfg(unix)]
fn is_executable(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0)
}

#[cfg(unix)]
fn make_executable(file: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = file.metadata()?.permissions().mode();
    std::fs::set_permissions(file, PermissionsExt::from_mode(mode | (mode & 0o444) >> 2))
}

/// Git for Windows goes by the first line.
#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    true
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> std::io::Result<()> {
    Ok(())
}
