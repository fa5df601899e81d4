//! Which servers a project's files need.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::checker::is_test_data;
use crate::config::{Caller, Launch, Preset, Settings};

/// Enough to meet every language of a project, and a bound for a command that is run in the home folder.
const MAX_ENTRIES: usize = 200_000;
/// Other people's code, where no ignore file says so.
const FOREIGN: [&str; 5] = ["node_modules", "site-packages", "venv", "CMakeFiles", "target"];
/// A language that has one file in this many is the project's own, whatever builds it.
const SHARE: usize = 10;

pub struct Language {
    pub preset: Preset,
    /// A typical source file.
    pub sample: PathBuf,
    /// Otherwise the project only has some such files, as data for its tests or as a stray tool.
    pub is_built: bool,
}

/// A project's files of one extension.
struct Kind {
    sample: (Oddness, PathBuf),
    /// How many are no data for tests.
    own: usize,
}

/// Least for a file that the project's build is likely to include, and that defines something.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Oddness {
    is_test_data: bool,
    is_header: bool,
    /// Such as `vite.config.ts`.
    has_dotted_name: bool,
    is_outside_src: bool,
    is_slight: bool,
    depth: usize,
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
        let usual =
            usual.map(|preset| Language { preset: preset.clone(), sample: language.sample.clone(), ..language });
        let language = usual.filter(|it| it.launch(settings).program.is_ok()).unwrap_or(language);
        found.extend(found.iter().all(|it| it.preset.name != language.preset.name).then_some(language));
    }
    found
}

/// The servers that the project's files ask for, in the order of the presets.
pub fn asked_for(settings: &Settings) -> Vec<Language> {
    let presets = Caller::new(settings).chosen_presets();
    let (mut kinds, build_files) = survey(settings, &presets);
    // A component is the sample of a server that reads scripts too.
    let is_component = |sample: &Path| presets.iter().any(|it| it.when.is_some() && it.is_usual_for(sample));
    kinds.sort_by_key(|kind| (!is_component(&kind.sample.1), kind.sample.clone()));
    let all: usize = kinds.iter().map(|kind| kind.own).sum();
    let mut chosen = BTreeMap::new();
    // Choosing between two presets may read the disk, so that is done only for the best file of each extension.
    for Kind { sample: (_, sample), own } in kinds {
        if let Some(index) = presets.iter().position(|preset| preset.fits(&sample)) {
            chosen.entry(index).or_insert((sample, 0)).1 += own;
        }
    }
    let language = |(index, (sample, own)): (usize, (PathBuf, usize))| {
        let preset: Preset = presets[index].clone();
        let has_build = || {
            let is_its_script = |file: &PathBuf| preset.build_files.iter().any(|name| file.ends_with(name));
            build_files.iter().any(is_its_script) || sample.parent().and_then(|it| preset.root(it, None)).is_some()
        };
        let is_built = own * SHARE >= all || (own > 0 && has_build());
        Language { preset, sample, is_built }
    };
    chosen.into_iter().map(language).collect()
}

/// The kinds of source file, and the presets' `build_files` that are no data for tests.
fn survey(settings: &Settings, presets: &[Preset]) -> (Vec<Kind>, Vec<PathBuf>) {
    let (mut kinds, mut build_files) = (BTreeMap::new(), Vec::new());
    for file in files(settings) {
        if presets.iter().flat_map(|preset| &preset.build_files).any(|name| file.ends_with(name)) {
            build_files.extend((!is_sample(&file, settings)).then(|| file.clone()));
        }
        let Some(preset) = presets.iter().find(|preset| preset.covers(&file)) else { continue };
        let extension = file.extension().map(ToOwned::to_owned);
        let candidate = (Oddness::of(preset, &file, settings), file);
        let kind = kinds.entry(extension).or_insert_with(|| Kind { sample: candidate.clone(), own: 0 });
        kind.own += usize::from(!candidate.0.is_test_data);
        kind.sample = candidate.min(kind.sample.clone());
    }
    (kinds.into_values().collect(), build_files)
}

/// Whether a file lies among the data of the project's tests.
pub fn is_sample(file: &Path, settings: &Settings) -> bool {
    is_test_data(file, &settings.opened)
}

impl Oddness {
    fn of(preset: &Preset, file: &Path, settings: &Settings) -> Self {
        let relative = file.strip_prefix(&settings.opened).unwrap_or(file);
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        Self {
            is_test_data: is_sample(file, settings),
            is_header: preset.database.as_ref().is_some_and(|database| !database.is_unit(file)),
            has_dotted_name: stem.contains('.'),
            is_outside_src: !relative.iter().any(|name| name == "src"),
            is_slight: stem == "index" || file.metadata().is_ok_and(|file| file.len() < 4096),
            depth: relative.iter().count(),
        }
    }
}

impl Language {
    /// How its server would be started.
    pub fn launch(&self, settings: &Settings) -> Launch {
        let root = self.sample.parent().and_then(|folder| self.preset.root(folder, None));
        let root = root.as_ref().unwrap_or(&settings.opened);
        Caller::new(settings).launch(self.preset.clone(), root, root, serde_json::Value::Null)
    }
}
