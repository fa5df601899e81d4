//! The files of one language that depend on some changes, at any depth. It errs towards too many.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use globset::{Glob, GlobSet};

use crate::checker::Files;
use crate::config::Preset;
use crate::lang::{BUILD_SCRIPTS, Source};
use crate::locate::spellings;
use crate::project::Workspace;
use crate::syntax::Grammar;
use crate::text::paths::name_of;
use crate::text::read_source;
use crate::text::uri::real_path;

/// A longer chain of settings that extend each other is a loop.
const MAX_EXTENDS: usize = 8;

#[derive(Clone, Copy)]
pub struct Reach<'a> {
    pub now: &'a Files,
    pub before: &'a Files,
    pub preset: &'a Preset,
    pub stop: &'a AtomicBool,
}

impl Reach<'_> {
    fn workspace(&self) -> &Workspace {
        &self.now.workspace
    }

    fn rules(&self) -> &'static dyn crate::lang::Language {
        crate::lang::of_preset(self.preset)
    }

    pub fn grammar(&self) -> Option<&'static Grammar> {
        self.preset.languages.values().flatten().find_map(|it| Grammar::of(&Path::new("a").with_extension(it)))
    }

    /// Whether a change bears on every file, whatever that imports.
    pub fn is_all_at_stake(&self) -> bool {
        let is_a_folder = |path: &Path| {
            let is_a_link = self.now.links().contains_key(path) || self.before.links().contains_key(path);
            (is_a_link && path.extension().is_none())
                || path.is_dir()
                || !(self.now.exists(path) || self.before.exists(path))
        };
        self.now
            .at_stake
            .iter()
            .any(|path| is_a_folder(path) || (self.is_settings(path, 0) && !self.resolves_as_before(path)))
    }

    /// The changed files that the language reads, and the links through which it may read those.
    pub fn changed(&self) -> BTreeSet<PathBuf> {
        let mut changed: BTreeSet<PathBuf> =
            self.now.at_stake.iter().filter(|path| self.may_be_read(path)).cloned().collect();
        for link in self.now.links().keys() {
            let target = real_path(link);
            let inside = self.now.at_stake.iter().filter_map(|path| path.strip_prefix(&target).ok());
            changed.extend(
                inside.map(|inner| link.iter().chain(inner).collect::<PathBuf>()).filter(|path| self.may_be_read(path)),
            );
        }
        changed
    }

    /// The changed files and all that depend on them. `None` where that may be any file.
    #[tracing::instrument(level = "debug", skip_all)]
    pub fn dependants(&self) -> Option<BTreeSet<PathBuf>> {
        let changed = self.changed();
        if self.is_all_at_stake() {
            return None;
        }
        let rules = self.rules();
        let was_for_all = |old: Arc<Source>| {
            self.preset.covers(&old.path) && !old.text.trim().is_empty() && rules.declares_for_all(&old).is_yes()
        };
        if changed.iter().map(|path| self.before.source(path)).any(was_for_all) {
            return None;
        }
        let sources = || {
            self.now.all().iter().filter(|path| self.preset.is_source(path)).map(|path| self.now.source(path)).collect()
        };
        let reached = self.workspace().dependants(rules, changed, sources, self.stop)?;
        (!rules.is_forced_on_all(&reached, &self.files_of_flags(&reached))).then_some(reached)
    }

    /// The files from which the compiler's flags for these may come.
    fn files_of_flags(&self, files: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let Some(kind) = &self.preset.database else { return BTreeSet::new() };
        let roots = self.workspace().root_paths();
        let folders: BTreeSet<&Path> =
            files.iter().filter_map(|path| path.parent()).chain(roots.iter().map(|root| &**root)).collect();
        let above: BTreeSet<&Path> = folders.iter().flat_map(|folder| folder.ancestors()).collect();
        let others = above.into_iter().flat_map(|folder| self.preset.inputs.iter().map(move |name| folder.join(name)));
        folders.iter().filter_map(|folder| kind.find(folder)).chain(others).collect()
    }

    /// Files that no server reads, with code that may use one of `dependants`.
    pub fn embedders(&self, dependants: impl FnOnce() -> Option<BTreeSet<PathBuf>>) -> Vec<PathBuf> {
        let is_embedder =
            |path: &&PathBuf| !self.preset.covers(path) && self.grammar().is_some_and(|it| it.may_be_in(path));
        let mut files: Vec<PathBuf> = self.now.all().iter().filter(is_embedder).cloned().collect();
        let changed = if files.is_empty() || self.preset.database.is_some() { BTreeSet::new() } else { self.changed() };
        if changed.is_empty() {
            return Vec::new();
        }
        let dependants = dependants();
        let all = || {
            self.now
                .all()
                .iter()
                .filter(|path| self.preset.covers(path))
                .chain(&changed)
                .map(|path| self.rules().module_name(path))
                .collect()
        };
        let names: HashSet<String> = dependants
            .as_ref()
            .map_or_else(all, |paths| paths.iter().map(|path| self.rules().module_name(path)).collect());
        let uses_one = |path: &PathBuf| {
            let text = read_source(path).unwrap_or_default();
            let is_inline = |script: &str| !script.split('>').next().is_some_and(|tag| tag.contains("src="));
            let has_code =
                path.extension().is_none_or(|it| it != "html") || text.split("<script").skip(1).any(is_inline);
            let imports = |line: &&str| {
                (dependants.is_none() && has_code && !line.contains("src="))
                    || ["import", "require", "from"].iter().any(|it| line.contains(it))
            };
            text.lines().filter(imports).any(|line| names.iter().any(|name| !spellings(line, name).is_empty()))
        };
        files.retain(|path| changed.contains(path) || uses_one(path));
        files
    }

    fn resolves_as_before(&self, path: &Path) -> bool {
        self.before.replaced.contains_key(path)
            && self.rules().resolves_alike(&self.before.source(path), &self.now.source(path))
    }

    /// Whether it is one of the files that a compilation database is made from, which nothing here reads.
    pub fn is_a_build_script(&self, path: &Path, has_database: bool) -> bool {
        let is_named = BUILD_SCRIPTS.iter().any(|ending| name_of(path).ends_with(ending));
        is_named
            && self
                .preset
                .database
                .as_ref()
                .is_some_and(|kind| has_database || path.parent().and_then(|folder| kind.find(folder)).is_some())
    }

    /// Whether it is gone, and a pattern may have embedded it.
    pub fn may_have_been_embedded(&self, path: &Path) -> bool {
        !self.preset.covers(path)
            && !self.now.exists(path)
            && self.rules().may_have_embedded(path, &self.workspace().until(self.stop))
    }

    /// Whether it is a file that a unit includes.
    pub fn is_included(&self, path: &Path) -> bool {
        self.preset.database.is_some() && self.rules().reads(path, &self.workspace().until(self.stop))
    }

    /// Whether the server may read a file as code or as a module.
    pub fn may_be_read(&self, path: &Path) -> bool {
        self.preset.covers(path)
            || self.grammar().is_some_and(|grammar| grammar.may_be_in(path))
            || self.rules().reads(path, &self.workspace().until(self.stop))
    }

    /// Whether a file sets how the server reads the others, or is named by one that does.
    pub fn is_settings(&self, path: &Path, depth: usize) -> bool {
        if settings_names(self.preset).is_match(name_of(path)) {
            return true;
        }
        let may_extend = |path: &Path| path.extension().is_some_and(|it| it == "json" || it == "toml");
        let extends_it = |other: &PathBuf| {
            other != path
                && may_extend(other)
                && self.now.source(other).text.contains("extends")
                && self.is_settings(other, depth + 1)
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        may_extend(path)
            && depth < MAX_EXTENDS
            && self.workspace().containing(&stem, false, self.stop).iter().any(extends_it)
    }

    /// Whether the baseline asked for a file of this name, although this one was only added since.
    pub fn was_asked_for(&self, added: &Path) -> bool {
        let name = self.rules().module_name(added);
        let users =
            self.workspace().containing(&name, false, self.stop).into_iter().filter(|it| self.preset.covers(it));
        users.map(|user| self.before.source(&user)).any(|old| self.rules().asks_for(&old, added))
    }
}

/// One preset for each language, with the files and the settings of all its servers: a change crosses between those.
pub fn by_language<'p>(presets: impl Iterator<Item = &'p Preset>) -> Vec<Preset> {
    let family = |preset: &Preset| Grammar::of_preset(preset).map(Grammar::family);
    let mut joined: Vec<Preset> = Vec::new();
    for preset in presets.filter(|it| !it.languages.is_empty()) {
        let is_alike = |other: &&mut Preset| other.built_in && preset.built_in && family(other) == family(preset);
        let Some(other) = joined.iter_mut().find(is_alike) else {
            joined.push(preset.clone());
            continue;
        };
        other.languages.extend(preset.languages.clone());
        other.project_files.extend(preset.project_files.iter().cloned());
        other.inputs.extend(preset.inputs.iter().cloned());
        other.certain.extend(preset.certain.iter().cloned());
    }
    joined
}

/// The names of the files from which a server takes its settings.
pub fn settings_names(preset: &Preset) -> GlobSet {
    let names = preset
        .project_files
        .iter()
        .chain(&preset.inputs)
        .chain(&preset.libraries)
        .chain(preset.database.iter().map(|it| &it.file));
    GlobSet::new(names.filter_map(|name| Glob::new(name).ok())).unwrap_or_default()
}
