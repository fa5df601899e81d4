//! `sextant init`: OpenCode's plugin and its place in `opencode.json`, and the settings of other agents.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::agents::AGENTS;
use super::edit::{Edit, add_sextant, ext_search, remove_sextant};
use super::languages::{self, Language};
use super::{json, plugin, shown};
use crate::config::{Caller, Settings, declares_plugin, parse_jsonc, settings_files, trust};
use crate::text::{count, uri::real_path};

/// A settings file's new text.
pub struct Rewrite {
    pub file: PathBuf,
    pub text: String,
    /// One line for each. Without any, the file is left alone.
    pub changes: Vec<String>,
}

/// Sets up the opened directory or undoes that, and returns the lines that say what changed.
pub fn init(settings: &Settings, hosts: &[String], removes: bool, symbol_finder: bool) -> Result<Vec<String>, String> {
    let (project, is_wanted) = (&settings.opened, |host: &str| hosts.iter().any(|wanted| wanted == host));
    // First, so that a file that cannot be edited leaves the project as it was.
    let agents = AGENTS.iter().filter(|agent| is_wanted(agent.program));
    let plans = agents.map(|it| Ok((it, it.plan(project, removes)?))).collect::<Result<Vec<_>, String>>()?;
    let mut lines = match (is_wanted("opencode"), removes) {
        (true, false) => add_opencode(settings, symbol_finder)?,
        (true, true) => remove_opencode(settings)?,
        (false, _) => Vec::new(),
    };
    for (agent, rewrites) in plans {
        let before = lines.len();
        rewrites.iter().try_for_each(|rewrite| rewrite.apply(project, &mut lines))?;
        if lines.len() == before {
            lines.push(format!("Nothing to change: {} is {}set up.", agent.name, if removes { "not " } else { "" }));
        }
        lines.extend((!removes).then(|| format!("Left for you, once: {}.", agent.trust)));
    }
    if !removes {
        let was_trusted = trust::is_remembered(project, &settings.home);
        let line = super::trust(settings, false).unwrap_or_else(|why| format!("Note: it is not trusted. {why}"));
        lines.extend((!was_trusted).then_some(line));
    }
    if !removes && !is_wanted("opencode") {
        let missing = languages::find(settings).into_iter().filter_map(|it| it.launch(settings).program.err());
        lines.extend(missing.map(|remark| format!("Note: {remark}")));
    }
    Ok(lines)
}

impl Rewrite {
    fn apply(&self, project: &Path, lines: &mut Vec<String>) -> Result<(), String> {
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

fn remove_opencode(settings: &Settings) -> Result<Vec<String>, String> {
    let (project, file, mut lines) = (&settings.opened, settings_file(&settings.opened), Vec::new());
    let edit = remove_sextant(&read_settings(&file)?, &Caller::new(settings).all_presets());
    let Edit { text, changes } = edit.map_err(|why| refuse(format!("{}: {why}.", file.display())))?;
    Rewrite { file, text, changes }.apply(project, &mut lines)?;
    lines.extend(plugin::uninstall(project).then(|| format!("Deleted the plugin in {}", plugin::FOLDER)));
    lines.extend(lines.is_empty().then(|| "Nothing to change: OpenCode is not set up.".to_owned()));
    Ok(lines)
}

fn add_opencode(settings: &Settings, wants_symbol_finder: bool) -> Result<Vec<String>, String> {
    let project = &settings.opened;
    let languages = languages::find(settings);
    let file = settings_file(project);
    let Edit { text, changes } = edited(&file, &languages, settings)?;

    let mut lines = Vec::new();
    let was_installed = plugin::is_installed(project);
    let had_symbol_finder = plugin::has_symbol_finder(project);
    let outdated = plugin::outdated(project, wants_symbol_finder || had_symbol_finder);
    for (path, content) in &outdated {
        if *path == plugin::skill(project) && path.exists() {
            let kept = path.with_added_extension("old");
            std::fs::copy(path, &kept).map_err(|error| format!("Cannot write {}: {error}.", kept.display()))?;
            lines.push(format!("Moved a file that is no skill to {}", shown(&kept, project)));
        }
        replace(path, content)?;
    }
    if !outdated.is_empty() {
        let verb = if was_installed { "Updated" } else { "Installed" };
        lines.push(format!("{verb} the plugin in {} ({})", plugin::FOLDER, count(outdated.len(), "file")));
    }
    if wants_symbol_finder && !had_symbol_finder {
        lines.push("  with the symbol-finder tool and the go-to-definition skill".to_owned());
    }
    Rewrite { file: file.clone(), text, changes }.apply(project, &mut lines)?;
    lines.push(match lines.is_empty() {
        true => "Nothing to change: the plugin and its settings are up to date.".to_owned(),
        false => "Start OpenCode here, or restart it. `sextant doctor` checks the set-up.".to_owned(),
    });
    lines.extend(remarks(settings, &file, &languages).into_iter().map(|remark| format!("Note: {remark}")));
    Ok(lines)
}

/// The file that declares the plugin, or else has the settings that `init` changes, or else whose keys win.
fn settings_file(project: &Path) -> PathBuf {
    let files = ["opencode.jsonc", "opencode.json"].map(|name| project.join(name));
    let with = |holds: fn(&Value) -> bool| files.iter().find(|file| parse_jsonc(file).is_ok_and(|it| holds(&it)));
    let found = with(declares_plugin).or_else(|| with(|settings| ext_search(settings).is_some()));
    let found = found.or_else(|| with(|it| ["lsp", "permission", "plugin"].iter().any(|key| !it[key].is_null())));
    found.or(files.iter().find(|file| file.exists())).unwrap_or(&files[1]).clone()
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

fn edited(file: &Path, languages: &[Language], settings: &Settings) -> Result<Edit, String> {
    // OpenCode's own client gets the server of a language that it has an id for.
    let presets = Caller::new(settings).chosen_presets();
    let known = |it: &Language| presets.iter().find(|preset| preset.opencode.is_some() && preset.fits(&it.sample));
    let needed: Vec<_> = languages.iter().filter_map(known).collect();
    let others = settings_files(&settings.opened, &settings.home).into_iter().filter(|other| other != file);
    let others: Vec<_> = others.filter_map(|other| parse_jsonc(&other).ok()).collect();
    add_sextant(&read_settings(file)?, (&needed, &Caller::new(settings).all_presets()), &others)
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
    if plugin::has_edited_skill(&settings.opened) {
        let skill = shown(&plugin::skill(&settings.opened), &settings.opened);
        remarks.push(format!("{skill} was edited, and is kept. To get this version's, delete it and run this again."));
    }
    for other in settings_files(&settings.opened, &settings.home) {
        if parse_jsonc(&other).is_ok_and(|settings| ext_search(&settings).is_some()) {
            let other = other.display();
            remarks
                .push(format!("{other} still loads ext-search. Give its options to Sextant's entry, and remove it."));
        }
    }
    let outer = settings.opened.parent().and_then(|parent| Settings::load(parent, None).opencode_file);
    if let Some(outer) = outer.filter(|outer| outer != file) {
        remarks.push(format!("{} declares the plugin too. Keep only one of the two entries.", outer.display()));
    }
    remarks
}

/// Deletes a file, and the folders in the project that this leaves empty.
pub fn delete(file: &Path, project: &Path) -> io::Result<()> {
    std::fs::remove_file(file)?;
    _ = file.ancestors().skip(1).take_while(|folder| *folder != project).try_for_each(std::fs::remove_dir);
    Ok(())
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
        crate::os::files::replace(&temporary, &real)
    };
    write().map_err(|error| {
        _ = std::fs::remove_file(&temporary);
        format!("Cannot write {}: {error}. Mend that and run `sextant init` again.", path.display())
    })
}
