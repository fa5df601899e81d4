//! Finding the `opencode.json` that declares the plugin.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::Document;
use super::expand::expand;
use super::{Home, Problem, Settings, may_take};
use crate::text::read_source;
use crate::text::uri::{real_path, to_path};

/// In the order in which they win, where a folder has several.
const FILES: [&str; 4] = [".opencode/opencode.jsonc", ".opencode/opencode.json", "opencode.jsonc", "opencode.json"];

/// What the OpenCode plugin knows of its own declaration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declaration {
    /// The file that declared the plugin. OpenCode 2 does not tell.
    pub file: Option<PathBuf>,
    pub options: Value,
}

/// The plugin's declaration, wherever it came from.
#[derive(Default)]
pub struct Declared {
    pub document: Option<Document>,
    /// Absent for a declaration in OpenCode's global settings.
    pub config_directory: Option<PathBuf>,
    /// The way to the options in the document.
    pub keys: Vec<String>,
    pub options: Value,
}

pub fn find(settings: &Settings, given: Option<&Declaration>, problems: &mut Vec<Problem>) -> Option<Declared> {
    let Settings { opened, home, .. } = settings;
    let Some(given) = given else { return discover(settings, problems) };
    let declared = match &given.file {
        Some(file) => {
            let document = Document::jsonc(file).ok().map(|document| expanded(document, settings, &mut Vec::new()));
            let keys = document.as_ref().and_then(|document| entry(&document.value)).map(|entry| entry.keys);
            let config_directory = config_directory(file, opened, home);
            Declared { document, config_directory, keys: keys.unwrap_or_default(), options: Value::Null }
        }
        None => discover(settings, problems).unwrap_or_default(),
    };
    Some(Declared { options: given.options.clone(), ..declared })
}

/// The settings files that OpenCode merges for an opened directory, the nearest first.
pub fn settings_files(opened: &Path, home: &Home) -> Vec<PathBuf> {
    let project = opened.ancestors().flat_map(|folder| FILES.map(|name| folder.join(name)));
    let global = home.opencode.iter().flat_map(|folder| FILES[2..].iter().map(|name| folder.join(name)));
    project.filter(|file| may_take(file, opened)).chain(global.filter(|file| file.exists())).collect()
}

fn is_global(file: &Path, home: &Home) -> bool {
    home.opencode.as_deref() == file.parent()
}

/// Only what Sextant reads is expanded: the rest may name the user's secrets. So may all of an untrusted project's.
fn expanded(mut document: Document, settings: &Settings, problems: &mut Vec<Problem>) -> Document {
    if settings.untrusted.is_some() && !is_global(&document.path, &settings.home) {
        return document;
    }
    let options = entry(&document.value).map(|entry| format!("/{}", entry.keys.join("/")));
    for pointer in options.iter().map(String::as_str).chain(["/lsp"]) {
        document.value.pointer_mut(pointer).into_iter().for_each(|it| expand(it, &document.path, settings, problems));
    }
    document
}

fn discover(settings: &Settings, problems: &mut Vec<Problem>) -> Option<Declared> {
    let Settings { opened, home, .. } = settings;
    let may_read = |file: &PathBuf| is_global(file, home) || settings.may_read_settings(file);
    settings_files(opened, home).into_iter().filter(may_read).find_map(|file| {
        let config_directory = config_directory(&file, opened, home);
        match Document::jsonc(&file) {
            Ok(document) if !declares_plugin(&document.value) => None,
            Ok(document) => {
                let document = expanded(document, settings, problems);
                let Entry { keys, options, .. } = entry(&document.value)?;
                Some(Declared { document: Some(document), config_directory, keys, options })
            }
            // A broken file that never mentions Sextant is not Sextant's to report.
            Err(_) if read_source(&file).is_ok_and(|text| !text.contains("sextant")) => None,
            Err(problem) => {
                problems.push(problem);
                Some(Declared { config_directory, ..Declared::default() })
            }
        }
    })
}

fn config_directory(file: &Path, opened: &Path, home: &Home) -> Option<PathBuf> {
    let mut folder = file.parent().filter(|folder| folder.is_absolute())?;
    // `~/.opencode` is global: as a config directory it would approve reading the whole home folder.
    if folder.ends_with(".opencode") {
        folder = folder.parent().filter(|parent| Some(real_path(parent)) != home.folder)?;
    }
    Some(real_path(folder)).filter(|folder| opened.starts_with(folder))
}

/// Whether OpenCode's settings load the plugin.
pub fn declares_plugin(settings: &Value) -> bool {
    entry(settings).is_some()
}

/// The list that loads the plugin, the plugin's place in it, and its options.
pub fn plugin_options(settings: &Value) -> Option<(String, usize, Value)> {
    entry(settings).and_then(|Entry { keys, options, .. }| Some((keys[0].clone(), keys[1].parse().ok()?, options)))
}

/// The folder from which a settings file loads the plugin.
pub fn plugin_folder(document: &Document) -> Option<PathBuf> {
    let Entry { folder, .. } = entry(&document.value)?;
    Some(real_path(&to_path(&folder).unwrap_or_else(|| document.path.with_file_name("").join(folder))))
}

struct Entry {
    folder: String,
    /// The way to the options.
    keys: Vec<String>,
    options: Value,
}

/// Version 2 also has `plugins`, whose entries are objects.
fn entry(settings: &Value) -> Option<Entry> {
    ["plugin", "plugins"].into_iter().find_map(|list| {
        settings[list].as_array()?.iter().enumerate().find_map(|(index, entry)| {
            let (path, key, options) = match entry {
                Value::Array(_) => (&entry[0], "1", &entry[1]),
                Value::Object(_) => (&entry["package"], "options", &entry["options"]),
                _ => (entry, "1", &Value::Null),
            };
            let folder = path.as_str()?.trim_end_matches("index.ts").trim_end_matches(['/', '\\']);
            let keys = vec![list.to_owned(), index.to_string(), key.to_owned()];
            (folder.ends_with("sextant") && !folder.starts_with('-')).then(|| Entry {
                folder: folder.to_owned(),
                keys,
                options: options.clone(),
            })
        })
    })
}
