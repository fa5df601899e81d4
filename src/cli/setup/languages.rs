//! Which servers a project's files need.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::config::{Caller, Launch, Preset, Settings};

/// Enough to meet every language of a project, and a bound for a command that is run in the home folder.
const MAX_ENTRIES: usize = 200_000;
/// Other people's code, where no ignore file says so.
const FOREIGN: [&str; 5] = ["node_modules", "site-packages", "venv", "CMakeFiles", "target"];

pub struct Language {
    pub preset: Preset,
    /// A typical source file.
    pub sample: PathBuf,
}

pub fn files(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let walk = ignore::WalkBuilder::new(&settings.opened)
        .require_git(false)
        // A project may lie in a folder that an outer repository ignores.
        .parents(false)
        .filter_entry(|entry| entry.depth() == 0 || !FOREIGN.iter().any(|name| entry.file_name() == *name))
        .build();
    let files = walk.take(MAX_ENTRIES).flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files.map(ignore::DirEntry::into_path)
}

/// The servers that queries would use: one that is missing gives way to its language's usual one, if that is there.
pub fn find(settings: &Settings) -> Vec<Language> {
    let (presets, mut found) = (Caller::new(settings).chosen_presets(), Vec::<Language>::new());
    for language in asked_for(settings) {
        let may_give_way =
            language.preset.when.as_ref().is_some_and(|it| !it.is_needed) && language.launch(settings).program.is_err();
        let usual = presets.iter().find(|it| may_give_way && it.is_usual_for(&language.sample));
        let usual = usual.map(|preset| Language { preset: preset.clone(), sample: language.sample.clone() });
        let language = usual.filter(|it| it.launch(settings).program.is_ok()).unwrap_or(language);
        found.extend(found.iter().all(|it| it.preset.name != language.preset.name).then_some(language));
    }
    found
}

/// The servers that the project's files ask for, in the order of the presets.
pub fn asked_for(settings: &Settings) -> Vec<Language> {
    let presets = Caller::new(settings).chosen_presets();
    // Choosing between two presets may read the disk, so that is done only for the best file of each extension.
    let mut best = BTreeMap::new();
    for file in files(settings) {
        let Some(preset) = presets.iter().find(|preset| preset.covers(&file)) else { continue };
        let candidate = (oddness(preset, &file, &settings.opened), file);
        let known = best.entry(candidate.1.extension().map(ToOwned::to_owned)).or_insert_with(|| candidate.clone());
        *known = candidate.min(known.clone());
    }
    let mut samples: Vec<_> = best.into_values().collect();
    samples.sort();
    let mut chosen = BTreeMap::new();
    // A component is the sample of a server that reads scripts too.
    samples.sort_by_key(|(_, sample)| !presets.iter().any(|it| it.when.is_some() && it.is_usual_for(sample)));
    for (_, sample) in samples {
        if let Some(index) = presets.iter().position(|preset| preset.fits(&sample)) {
            chosen.entry(index).or_insert(sample);
        }
    }
    chosen.into_iter().map(|(index, sample)| Language { preset: presets[index].clone(), sample }).collect()
}

/// Least for a file that the project's build is likely to include, and that defines something: not a header,
/// `vite.config.ts`, a script, or a short list of includes.
fn oddness(preset: &Preset, file: &Path, project: &Path) -> (bool, bool, bool, bool, usize) {
    let relative = file.strip_prefix(project).unwrap_or(file);
    (
        preset.database.as_ref().is_some_and(|database| !database.is_unit(file)),
        file.file_stem().is_some_and(|stem| stem.to_string_lossy().contains('.')),
        !relative.iter().any(|name| name == "src"),
        file.file_stem().is_some_and(|stem| stem == "index") || file.metadata().is_ok_and(|file| file.len() < 4096),
        relative.iter().count(),
    )
}

impl Language {
    /// How its server would be started.
    pub fn launch(&self, settings: &Settings) -> Launch {
        let root = self.sample.parent().and_then(|folder| self.preset.root(folder, None));
        let root = root.as_ref().unwrap_or(&settings.opened);
        Caller::new(settings).launch(self.preset.clone(), root, root, serde_json::Value::Null)
    }
}
