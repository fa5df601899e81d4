//! `sextant init`: the plugin, and its place in `opencode.json`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::edit::{Edit, add_sextant};
use super::languages::{self, Language};
use super::{plugin, shown};
use crate::config::{Caller, Settings, declares_plugin, parse_jsonc};
use crate::text::{count, uri::real_path};

/// Sets up the opened directory, and returns the lines that say what changed.
pub fn init(settings: &Settings, wants_symbol_finder: bool) -> Result<Vec<String>, String> {
    let project = &settings.opened;
    let languages = languages::find(settings);
    // First, so that a file that cannot be edited leaves the project as it was.
    let file = settings_file(project);
    let edit = edited(&file, &languages, settings)?;

    let mut lines = Vec::new();
    let was_installed = plugin::is_installed(project);
    let had_symbol_finder = plugin::has_symbol_finder(project);
    let outdated = plugin::outdated(project, wants_symbol_finder || had_symbol_finder);
    for (path, content) in &outdated {
        replace(path, content)?;
    }
    if !outdated.is_empty() {
        let verb = if was_installed { "Updated" } else { "Installed" };
        lines.push(format!("{verb} the plugin in {} ({})", plugin::FOLDER, count(outdated.len(), "file")));
    }
    if wants_symbol_finder && !had_symbol_finder {
        lines.push("  with the symbol-finder tool and the go-to-definition skill".to_owned());
    }
    if !edit.changes.is_empty() {
        lines.push(format!("{} {}", if file.exists() { "Changed" } else { "Created" }, shown(&file, project)));
        lines.extend(edit.changes.iter().map(|change| format!("  {change}")));
        replace(&file, &edit.text)?;
    }
    lines.push(match lines.is_empty() {
        true => "Nothing to change: the plugin and its settings are up to date.".to_owned(),
        false => "Start OpenCode here, or restart it. `sextant doctor` checks the set-up.".to_owned(),
    });
    lines.extend(remarks(settings, &file, &languages).into_iter().map(|remark| format!("Note: {remark}")));
    Ok(lines)
}

/// The file that declares the plugin, or else the one whose keys win.
fn settings_file(project: &Path) -> PathBuf {
    let files = ["opencode.jsonc", "opencode.json"].map(|name| project.join(name));
    let declaring = files.iter().find(|file| parse_jsonc(file).is_ok_and(|settings| declares_plugin(&settings)));
    declaring.or(files.iter().find(|file| file.exists())).unwrap_or(&files[1]).clone()
}

fn edited(file: &Path, languages: &[Language], settings: &Settings) -> Result<Edit, String> {
    let refuse =
        |reason: String| format!("{reason} Nothing was changed: correct the file and run `sextant init` again.");
    let mut text = String::new();
    if file.exists() {
        parse_jsonc(file).map_err(|problem| refuse(problem.message))?;
        text = std::fs::read_to_string(file).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => refuse(format!("{} is not saved as UTF-8.", file.display())),
            _ => refuse(format!("Cannot read {}: {error}.", file.display())),
        })?;
    }
    let needed: Vec<_> = languages.iter().map(|language| &language.preset).collect();
    add_sextant(&text, &needed, &Caller::new(settings).all_presets())
        .map_err(|reason| refuse(format!("{}: {reason}.", file.display())))
}

/// What `init` cannot mend, and the user will want to know.
fn remarks(settings: &Settings, file: &Path, languages: &[Language]) -> Vec<String> {
    let missing = languages.iter().filter_map(|language| language.launch(settings).program.err());
    let mut remarks: Vec<_> = missing.collect();
    if languages.is_empty() {
        remarks.push("no source file here has a preset server. Run `sextant init` again when one does.".to_owned());
    } else if parse_jsonc(file).is_ok_and(|settings| settings["lsp"] == false) {
        remarks.push("`lsp` is false and stays so: OpenCode shows no errors after an edit.".to_owned());
    }
    let outer = settings.opened.parent().and_then(|parent| Settings::load(parent, None).opencode_file);
    if let Some(outer) = outer.filter(|outer| outer != file) {
        remarks.push(format!("{} declares the plugin too. Keep only one of the two entries.", outer.display()));
    }
    remarks
}

/// Writes beside the file and renames, so that an interruption leaves the old file or the new one, whole.
fn replace(path: &Path, content: &str) -> Result<(), String> {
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
        std::fs::rename(&temporary, &real)
    };
    write().map_err(|error| {
        _ = std::fs::remove_file(&temporary);
        format!("Cannot write {}: {error}. Mend that and run `sextant init` again.", path.display())
    })
}
