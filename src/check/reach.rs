//! The files of one language that some changes can break. It errs towards too many.
//!
//! A type can flow through any number of files that never spell its name, so every file that depends on a changed
//! one, at any depth, is reached, unless `spread` shows that nothing flows there.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use globset::{Glob, GlobSet};

use crate::backend::{Source, Workspace};
use crate::config::Preset;
use crate::locate::spellings;
use crate::syntax::{Grammar, Habit, words};
use crate::text::read_source;

/// A longer chain of settings that extend each other is a loop.
const MAX_EXTENDS: usize = 8;

const PACKAGE_KEYS: [&str; 11] = [
    "name",
    "type",
    "exports",
    "imports",
    "main",
    "module",
    "browser",
    "types",
    "typings",
    "typesVersions",
    "workspaces",
];
/// The endings of the files that a compilation database is made from.
const BUILD_SCRIPTS: [&str; 6] = ["CMakeLists.txt", ".cmake", "meson.build", "Makefile", "Makefile.am", "configure.ac"];
const CARGO_INPUTS: [&str; 3] = ["Cargo.lock", ".cargo/config.toml", "rust-toolchain.toml"];

#[derive(Default)]
pub struct Reach {
    /// Those that are likeliest to be broken come first.
    pub files: Vec<PathBuf>,
    /// Files that no server reads: changed inputs of the build, and those with code that may use a changed file.
    pub embedded: Vec<PathBuf>,
    /// Whether settings have changed, which bear on a file whatever it spells.
    pub sets_up: bool,
}

pub struct Language<'a> {
    pub workspace: &'a Workspace,
    pub preset: &'a Preset,
    pub stop: &'a AtomicBool,
}

impl Language<'_> {
    /// `changed` are the files as they were.
    pub fn reach(&self, changed: &[Arc<Source>]) -> Reach {
        let all: Vec<_> = self.workspace.files().filter(|path| self.preset.is_source(path)).collect();
        let own: HashSet<&Path> = changed.iter().map(|old| &*old.path).collect();
        let is_all_changed = all.iter().all(|path| own.contains(&**path));
        let sets_up =
            is_all_changed || changed.iter().any(|old| self.is_settings(&old.path, 0) && !self.resolves_as_before(old));
        let unread: Vec<_> =
            changed.iter().filter(|old| self.is_unread_input(old)).map(|old| old.path.clone()).collect();
        let changed: Vec<_> = changed.iter().filter(|old| sets_up || self.may_be_read(&old.path)).cloned().collect();
        if changed.is_empty() {
            return Reach { files: Vec::new(), embedded: unread, sets_up: false };
        }
        let grammar = self.grammar();
        let has = |habit| grammar.is_some_and(|grammar| grammar.has(habit));
        let keeps_interface = |old: &Arc<Source>| {
            let now = self.workspace.source(&old.path);
            let is_same = || {
                old.syntax
                    .interface(0..old.text.len())
                    .is_some_and(|it| Some(it) == now.syntax.interface(0..now.text.len()))
            };
            old.exists && now.exists && old.text != now.text && is_same()
        };
        // A compiler's run covers all of its files, whatever has changed.
        let may_narrow =
            !sets_up && [Habit::ModulesAreValues, Habit::FolderIsPackage, Habit::ServerDecides].into_iter().any(has);
        let (inward, changed): (Vec<_>, Vec<_>) =
            changed.into_iter().partition(|old| may_narrow && keeps_interface(old));
        let dependants = match () {
            () if sets_up => None,
            () if changed.is_empty() => Some(BTreeSet::new()),
            () if has(Habit::Preprocessor) => self.includers(&changed),
            () if has(Habit::ModulesAreValues) => self.importers(&changed, &all),
            () if has(Habit::ServerDecides) => self.spellers(&changed),
            () if self.preset.languages.contains_key("go") => Some(self.packages_above(&changed, &all)),
            () => None,
        };
        let is_global = dependants.is_none();
        let dependants = dependants.map(|it| it.into_iter().chain(inward.iter().map(|old| old.path.clone())));
        let mut files: Vec<PathBuf> = dependants.map_or(all, |it| it.collect::<BTreeSet<_>>().into_iter().collect());
        files.retain(|path| self.preset.is_source(path) && self.workspace.has(path));
        let spelling = if files.len() > own.len() { self.spelling_changed_names(&changed) } else { BTreeSet::new() };
        files.sort_by_key(|path| (!own.contains(&**path), !spelling.contains(path)));
        let is_embedded = |path: &PathBuf| !self.preset.covers(path) && grammar.is_some_and(|it| it.may_be_in(path));
        let mut embedded: Vec<_> = self.workspace.files().filter(is_embedded).collect();
        if !embedded.is_empty() {
            let read = own.iter().copied().filter(|path| self.preset.covers(path)).chain(files.iter().map(|it| &**it));
            let names: HashSet<_> =
                read.filter(|path| !inward.iter().any(|it| it.path == *path)).map(module_name).collect();
            let uses_one = |path: &PathBuf| {
                let text = read_source(path).unwrap_or_default();
                let is_inline = |script: &str| !script.split('>').next().is_some_and(|tag| tag.contains("src="));
                let has_code =
                    path.extension().is_none_or(|it| it != "html") || text.split("<script").skip(1).any(is_inline);
                let imports = |line: &&str| {
                    (is_global && has_code && !line.contains("src="))
                        || ["import", "require", "from"].iter().any(|it| line.contains(it))
                };
                text.lines().filter(imports).any(|line| names.iter().any(|name| !spellings(line, name).is_empty()))
            };
            embedded.retain(|path| !has(Habit::Preprocessor) && (own.contains(&**path) || uses_one(path)));
        }
        embedded.extend(unread);
        Reach { sets_up: sets_up && !files.is_empty(), files, embedded }
    }

    /// Whether a `package.json` differs only in what has no bearing on modules, such as its scripts and versions.
    fn resolves_as_before(&self, old: &Source) -> bool {
        let read = |source: &Source| {
            let all: serde_json::Value = serde_json::from_str(&source.text).ok()?;
            Some(PACKAGE_KEYS.map(|key| all[key].to_string()))
        };
        let now = self.workspace.source(&old.path);
        old.path.ends_with("package.json") && old.text != now.text && read(old).is_some_and(|it| Some(it) == read(&now))
    }

    /// Whether a change can break the build in a way that the server does not see.
    fn is_unread_input(&self, old: &Source) -> bool {
        let (path, name) = (&old.path, file_name(&old.path));
        if let Some(kind) = &self.preset.database {
            let is_a_script = BUILD_SCRIPTS.iter().any(|it| name.ends_with(it));
            return is_a_script && path.parent().and_then(|folder| kind.find(folder)).is_some();
        }
        let embeds = |user: &PathBuf| {
            let text = &self.workspace.source(user).text;
            text.lines().any(|line| line.starts_with("//go:embed") && line.contains(&name))
        };
        self.preset.languages.contains_key("go")
            && !self.workspace.has(path)
            && self.workspace.containing("//go:embed", false, self.stop).iter().any(embeds)
    }

    /// Whether it is a file of another type that C code includes.
    pub fn is_included(&self, path: &Path) -> bool {
        self.preset.database.is_some()
            && Grammar::of(path).is_none_or(|it| it.has(Habit::Preprocessor))
            && self.workspace.is_included(path, self.stop)
    }

    fn grammar(&self) -> Option<&'static Grammar> {
        self.preset.languages.values().flatten().find_map(|it| Grammar::of(&Path::new("a").with_extension(it)))
    }

    /// Whether the server may read a file as code or as a module.
    pub fn may_be_read(&self, path: &Path) -> bool {
        let is_used = |grammar: &Grammar| match () {
            () if grammar.may_be_in(path) => true,
            () if grammar.has(Habit::Preprocessor) => self.is_included(path),
            () if self.preset.languages.contains_key("rust") => {
                let users = || self.workspace.containing(&format!("{}\"", file_name(path)), false, self.stop);
                CARGO_INPUTS.iter().any(|it| path.ends_with(it)) || users().iter().any(|user| self.preset.covers(user))
            }
            () => {
                grammar.has(Habit::Structural) && path.extension().is_some_and(|it| it == "json") && {
                    let name = format!("/{}", file_name(path));
                    self.workspace.containing(&name, false, self.stop).iter().any(|user| self.preset.covers(user))
                }
            }
        };
        self.preset.covers(path) || self.grammar().is_some_and(is_used)
    }

    /// Whether a file sets how the server reads the others, or is named by one that does.
    pub fn is_settings(&self, path: &Path, depth: usize) -> bool {
        if settings_names(self.preset).is_match(file_name(path)) {
            return true;
        }
        let may_extend = |path: &Path| path.extension().is_some_and(|it| it == "json" || it == "toml");
        let extends_it = |other: &PathBuf| {
            other != path
                && may_extend(other)
                && self.workspace.source(other).text.contains("extends")
                && self.is_settings(other, depth + 1)
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        may_extend(path)
            && depth < MAX_EXTENDS
            && self.workspace.containing(&stem, false, self.stop).iter().any(extends_it)
    }

    /// `None` where the build includes a changed header in every unit.
    fn includers(&self, changed: &[Arc<Source>]) -> Option<BTreeSet<PathBuf>> {
        let mut reached: BTreeSet<PathBuf> = changed.iter().map(|old| old.path.clone()).collect();
        let (mut waiting, mut forced) = (reached.iter().cloned().collect::<Vec<_>>(), None);
        while let Some(path) = waiting.pop().filter(|_| !self.stop.load(Ordering::Relaxed)) {
            let (name, is_unit) = (file_name(&path), self.preset.database.as_ref().is_some_and(|it| it.is_unit(&path)));
            if !is_unit && forced.get_or_insert_with(|| self.forced_includes(&path)).contains(&name) {
                return None;
            }
            for other in self.workspace.containing(&name, false, self.stop) {
                let may_include = || self.preset.covers(&other) || self.may_be_read(&other);
                if !reached.contains(&other) && names_file(&Source::read(&other).text, &name) && may_include() {
                    reached.insert(other.clone());
                    waiting.push(other);
                }
            }
        }
        Some(reached)
    }

    /// The names of the files that follow `-include` among the build's flags, and of those that these include.
    fn forced_includes(&self, near: &Path) -> HashSet<String> {
        let Some(kind) = &self.preset.database else { return HashSet::new() };
        let roots = self.workspace.root_paths();
        let databases = [near].into_iter().chain(roots.iter().map(|it| &**it)).filter_map(|place| kind.find(place));
        let others = near.ancestors().flat_map(|folder| self.preset.inputs.iter().map(move |name| folder.join(name)));
        let mut names = HashSet::new();
        for file in databases.chain(others).collect::<BTreeSet<_>>() {
            let text = read_source(&file).unwrap_or_default();
            let forced = text.split("-include").skip(1).filter_map(|rest| {
                let mut words = rest.split(|it: char| it.is_whitespace() || "\",[]=\\".contains(it));
                words.find(|word| !["", "-Xclang"].contains(word))
            });
            for written in forced.collect::<BTreeSet<_>>() {
                // A precompiled header's is generated, so no search finds it.
                for source in file.ancestors().skip(1).take(2).map(|folder| Source::read(&folder.join(written))) {
                    names.extend(source.syntax.includes().chain([written]).map(|it| file_name(Path::new(it))));
                }
            }
        }
        names
    }

    /// `None` where a reached file declares names for all files.
    fn importers(&self, changed: &[Arc<Source>], all: &[PathBuf]) -> Option<BTreeSet<PathBuf>> {
        let own: HashSet<&Path> = changed.iter().map(|old| &*old.path).collect();
        let is_ambient =
            |it: &Source| self.preset.covers(&it.path) && !it.text.trim().is_empty() && it.syntax.is_ambient();
        if changed.iter().any(|old| is_ambient(old)) {
            return None;
        }
        let sources: Vec<_> = all.iter().map(|path| self.workspace.source(path)).collect();
        let (more, weight) = (own.iter().map(|it| it.to_path_buf()), |path: &Path| u64::from(own.contains(path)));
        let weights = self.workspace.heaviest_dependency(&sources, more, (&weight, 1), self.stop);
        let reached = sources.iter().zip(weights).filter(|(it, weight)| *weight > 0 || own.contains(&*it.path));
        let dependants: Vec<_> =
            reached.map(|(source, _)| (!is_ambient(source)).then(|| source.clone())).collect::<Option<_>>()?;
        let pairs: Vec<_> = changed.iter().map(|old| (old.clone(), self.workspace.source(&old.path))).collect();
        let is_known = pairs.iter().all(|(old, now)| old.text != now.text);
        let narrowed = is_known.then(|| super::spread::reached(&pairs, &dependants)).flatten();
        Some(narrowed.unwrap_or_else(|| dependants.iter().map(|source| source.path.clone()).collect()))
    }

    /// The files that spell a name which a changed file declares at its top, and so on from those. A type cannot leave
    /// a file otherwise. `None` in a language with more at the top of a file than that, and where a parse fails.
    fn spellers(&self, changed: &[Arc<Source>]) -> Option<BTreeSet<PathBuf>> {
        let mut reached: BTreeSet<PathBuf> = changed.iter().map(|old| old.path.clone()).collect();
        let mut waiting: Vec<_> =
            changed.iter().flat_map(|old| [old.clone(), self.workspace.source(&old.path)]).collect();
        let mut names = HashSet::new();
        while let Some(source) = waiting.pop().filter(|_| !self.stop.load(Ordering::Relaxed)) {
            let syntax = &source.syntax;
            let is_whole = syntax.has_habit(Habit::TypesNameFiles) && syntax.interface(0..source.text.len()).is_some();
            let at_top = syntax.declarations().iter().filter(|it| syntax.parent(it).is_none() && it.local_to.is_none());
            let own: Vec<String> = is_whole.then(|| at_top.map(|it| syntax.name(it).to_owned()).collect())?;
            for name in own.into_iter().filter(|name| names.insert(name.clone())) {
                let users = self.workspace.containing(&name, true, self.stop).into_iter();
                let new = users.filter(|it| self.preset.covers(it) && reached.insert(it.clone()));
                waiting.extend(new.map(|path| self.workspace.source(&path)));
            }
        }
        Some(reached)
    }

    /// In Go a folder is a package, and an import spells its module's name and its way from there.
    fn packages_above(&self, changed: &[Arc<Source>], all: &[PathBuf]) -> BTreeSet<PathBuf> {
        let mut folders: BTreeSet<PathBuf> = changed.iter().filter_map(|it| Some(it.path.parent()?.into())).collect();
        let mut waiting: Vec<_> = folders.iter().cloned().collect();
        while let Some(folder) = waiting.pop().filter(|_| !self.stop.load(Ordering::Relaxed)) {
            let name = go_import_path(&folder).unwrap_or_else(|| file_name(&folder));
            for user in self.workspace.containing(&format!("{name}\""), false, self.stop) {
                let package = user.parent().filter(|_| self.preset.covers(&user));
                waiting.extend(package.filter(|it| folders.insert(it.into())).map(Path::to_owned));
            }
        }
        all.iter().filter(|path| path.parent().is_some_and(|folder| folders.contains(folder))).cloned().collect()
    }

    /// The files that spell a declaration whose text has changed. They only come first.
    fn spelling_changed_names(&self, changed: &[Arc<Source>]) -> BTreeSet<PathBuf> {
        const MAX_NAMES: usize = 8;
        let mut names = Vec::new();
        for old in changed.iter().take(MAX_NAMES) {
            let now = self.workspace.source(&old.path);
            let named = old.syntax.declarations().iter().filter(|it| it.local_to.is_none() && it.kind.is_named());
            let edited = named.filter(|it| !now.text.contains(&old.text[it.span.clone()]));
            names.extend(edited.map(|it| words::first_word(old.syntax.name(it))).take(MAX_NAMES));
        }
        names.retain(|name| !name.is_empty());
        names.iter().take(MAX_NAMES).flat_map(|name| self.workspace.containing(name, false, self.stop)).collect()
    }

    /// Whether the baseline asked for a file of this name, although this one was only added since.
    pub fn was_asked_for(&self, added: &Path, before: &dyn Fn(&Path) -> Arc<Source>) -> bool {
        let name = module_name(added);
        let users = self.workspace.containing(&name, false, self.stop).into_iter().filter(|it| self.preset.covers(it));
        users.map(|user| before(&user)).any(|old| match old.syntax.has_habit(Habit::Preprocessor) {
            true => names_file(&old.text, &file_name(added)),
            false => old.syntax.modules().into_iter().flatten().any(|it| it.split(['/', '.']).any(|part| part == name)),
        })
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
    }
    joined
}

/// The names of the files from which a server takes its settings.
pub fn settings_names(preset: &Preset) -> GlobSet {
    let names = preset.project_files.iter().chain(&preset.inputs).chain(preset.database.iter().map(|it| &it.file));
    GlobSet::new(names.filter_map(|name| Glob::new(name).ok())).unwrap_or_default()
}

/// Whether a text has the name as a whole file's, in quotes or angle brackets.
fn names_file(text: &str, name: &str) -> bool {
    text.match_indices(name)
        .any(|(at, _)| text[..at].ends_with(['"', '<', '/', '\\']) && text[at + name.len()..].starts_with(['"', '>']))
}

fn go_import_path(folder: &Path) -> Option<String> {
    let (top, text) = folder.ancestors().find_map(|it| Some((it, read_source(&it.join("go.mod")).ok()?)))?;
    let module = text.lines().find_map(|line| line.trim().strip_prefix("module"))?.split_whitespace().next()?;
    let way: Vec<_> = folder.strip_prefix(top).ok()?.iter().map(|name| name.to_string_lossy()).collect();
    Some(match way.first() {
        Some(first) if first == "vendor" => way[1..].join("/"),
        Some(_) => format!("{}/{}", module.trim_matches('"'), way.join("/")),
        None => module.trim_matches('"').to_owned(),
    })
}

/// The word by which an import names a file.
pub fn module_name(path: &Path) -> String {
    match file_name(path).split('.').next().unwrap_or_default() {
        "index" | "__init__" => file_name(path.parent().unwrap_or(path)),
        stem => stem.to_owned(),
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
