//! `sextant init`: OpenCode's plugin and its place in `opencode.json`, the settings of other agents, and git's hook.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::agents::{AGENTS, Agent};
use super::edit::{Edit, add_sextant, ext_search, remove_sextant};
use super::files::{Rewrite, read_settings, refuse, replace};
use super::languages::{self, Language};
use super::pre_commit::PreCommit;
use super::{plugin, shown};
use crate::config::{Caller, Settings, declares_plugin, parse_jsonc, settings_files, trust};
use crate::text::count;

/// Sets up the opened directory or undoes that, and returns the lines that say what changed.
pub fn init(settings: &Settings, hosts: &[String], removes: bool, symbol_finder: bool) -> Result<Vec<String>, String> {
    let (project, is_wanted) = (&settings.opened, |host: &str| hosts.iter().any(|wanted| wanted == host));
    // First, so that a file that cannot be edited leaves the project as it was.
    let agents: Vec<&Agent> = AGENTS.iter().filter(|agent| is_wanted(agent.program)).collect();
    let plan = |agent: &Agent| if removes { agent.removal(project, &agents) } else { agent.setting_up(project) };
    let plans = agents.iter().map(|agent| Ok((agent, plan(agent)?))).collect::<Result<Vec<_>, String>>()?;
    let git = is_wanted("git").then(|| PreCommit::find(project)).transpose()?;
    if let Some(why) = git.as_ref().filter(|_| !removes).and_then(PreCommit::obstacle) {
        return Err(why);
    }
    let mut lines = match (is_wanted("opencode"), removes) {
        (true, false) => add_opencode(settings, symbol_finder)?,
        (true, true) => remove_opencode(settings)?,
        (false, _) => Vec::new(),
    };
    // Two agents may read one file, and then plan the same for it.
    let mut done = HashSet::new();
    for (agent, rewrites) in plans {
        let before = lines.len();
        let mut rewrites = rewrites.iter().filter(|rewrite| done.insert(rewrite.file.clone()));
        rewrites.try_for_each(|rewrite| rewrite.apply(project, &mut lines))?;
        if lines.len() == before {
            lines.push(format!("Nothing to change: {} is {}set up.", agent.name, if removes { "not " } else { "" }));
        }
        lines.extend((!removes).then(|| format!("Left for you, once: {}.", agent.trust)));
    }
    if let Some(git) = git {
        lines.extend(if removes { git.remove(project) } else { git.add(project) }?);
    }
    // Trust is for agents: git's hook is a command of the user's.
    if !removes && hosts.iter().any(|host| host != "git") {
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
