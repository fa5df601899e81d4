//! Reading and replacing the files that `init` edits.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{json, shown};
use crate::config::parse_jsonc;
use crate::text::uri::real_path;

/// A settings file's new text.
pub struct Rewrite {
    pub file: PathBuf,
    pub text: String,
    /// One line for each. Without any, the file is left alone.
    pub changes: Vec<String>,
}

impl Rewrite {
    pub fn apply(&self, project: &Path, lines: &mut Vec<String>) -> Result<(), String> {
        let Self { file, text, changes } = self;
        if changes.is_empty() {
            return Ok(());
        }
        let verb = if json::is_blank(text) && !file.is_symlink() {
            delete(file, project).map_err(|error| format!("Cannot delete {}: {error}.", file.display()))?;
            "Deleted"
        } else {
            let verb = if file.exists() { "Changed" } else { "Created" };
            replace(file, text).map(|()| verb)?
        };
        lines.push(format!("{verb} {}", shown(file, project)));
        lines.extend(changes.iter().map(|change| format!("  {change}")));
        Ok(())
    }
}

pub fn refuse(reason: String) -> String {
    format!("{reason} Nothing was changed: correct the file and run `sextant init` again.")
}

/// Empty for a file that does not exist.
pub fn read_settings(file: &Path) -> Result<String, String> {
    if !file.exists() {
        return Ok(String::new());
    }
    if !file.is_file() || file.extension().is_none_or(|extension| extension != "toml") {
        parse_jsonc(file).map_err(|problem| refuse(problem.message))?;
    }
    std::fs::read_to_string(file).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => refuse(format!("{} is not saved as UTF-8.", file.display())),
        _ => refuse(format!("Cannot read {}: {error}.", file.display())),
    })
}

/// Deletes a file, and the folders in the project that this leaves empty.
pub fn delete(file: &Path, project: &Path) -> io::Result<()> {
    std::fs::remove_file(file)?;
    _ = file.ancestors().skip(1).take_while(|folder| *folder != project).try_for_each(std::fs::remove_dir);
    Ok(())
}

/// Writes beside the file and renames, so that an interruption leaves the old file or the new one, whole.
pub fn replace(path: &Path, content: &str) -> Result<(), String> {
    // A link to a file in someone's dotfiles stays a link.
    let real = real_path(path);
    let temporary = real.with_file_name(format!(".sextant-{}.tmp", std::process::id()));
    let write = || {
        let permissions = real.metadata().ok().map(|metadata| metadata.permissions());
        if permissions.as_ref().is_some_and(std::fs::Permissions::readonly) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        real.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        _ = std::fs::remove_file(&temporary);
        let mut file = std::fs::File::create_new(&temporary)?;
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
        file.write_all(content.as_bytes())?;
        file.sync_all()?;
        drop(file);
        crate::os::files::replace(&temporary, &real)
    };
    write().map_err(|error| {
        _ = std::fs::remove_file(&temporary);
        format!("Cannot write {}: {error}. Mend that and run `sextant init` again.", path.display())
    })
}
