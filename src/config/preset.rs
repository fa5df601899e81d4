//! What Sextant knows about each language server. All of it is data in `config/presets`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::signal::{Pattern, Signal};
use super::{Packages, TextRules, may_take, nearest};
use crate::os::files::has_extension;
use crate::text::LineEnds;

macro_rules! sources {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("../../config/presets/", $name, ".toml")))),+] };
}

/// In the order in which they are tried for a file.
const SOURCES: &[(&str, &str)] = sources! {
    "clangd" "vue" "typescript-svelte" "typescript-native" "typescript" "svelte" "ty" "pyrefly" "basedpyright" "pyright"
    "gopls" "rust-analyzer" "jdtls" "omnisharp" "intelephense" "lua" "dart" "bash" "ruff"
};

pub static BUILT_IN: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    let read = |(name, source): &(&'static str, &str)| (*name, toml::from_str(source).expect("presets are TOML"));
    let tables: BTreeMap<&str, toml::Table> = SOURCES.iter().map(read).collect();
    let preset = |(name, _): &(&str, &str)| {
        // `like` names a preset that gives the keys which this one leaves out.
        let mut own = tables[name].clone();
        let mut table =
            own.remove("like").map(|like| tables[like.as_str().unwrap_or_default()].clone()).unwrap_or_default();
        table.remove("opencode");
        table.remove("untrusted");
        table.extend(own);
        Preset { name: name.to_string(), built_in: true, ..table.try_into().expect("built-in presets are valid") }
    };
    SOURCES.iter().map(preset).collect()
});

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub built_in: bool,
    pub command: Vec<String>,
    /// Other names of the program; with a `plugin`, the programs that come with that.
    pub programs: Vec<String>,
    /// Folders, at or above the root, in which a project keeps its own copy of the program.
    pub local: Vec<String>,
    /// Folders, at or above the root, of which the nearest goes to the front of the server's `PATH`.
    pub path: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Present if it can read a project without running any of it. Otherwise it starts only in a trusted one.
    pub untrusted: Option<Untrusted>,
    /// What keeps a process that a question starts from writing into the project.
    pub private: Private,
    /// How to get it without `sextant install`.
    pub install: Option<String>,
    /// The ways in which `sextant install` can get it, the best first.
    pub packages: Vec<Packages>,
    /// Its terms, where they are not those of free software.
    pub licence: Option<String>,
    /// The package of a plugin that its tsserver must load.
    pub plugin: Option<String>,
    /// The id of this language's server in OpenCode.
    pub opencode: Option<String>,
    /// The extensions of each language id.
    pub languages: BTreeMap<String, Vec<String>>,
    /// Chosen only where the project shows that it uses this one.
    pub when: Option<Condition>,
    pub navigates: Option<bool>,
    /// Tried in order.
    pub roots: Vec<RootRule>,
    /// The mend when no rule finds a root and the server needs one.
    pub no_root: Option<String>,
    /// Globs on the names of files that define projects.
    pub project_files: Vec<String>,
    /// The names of build scripts that mark no root. They show that a project builds the language.
    pub build_files: Vec<String>,
    pub initialization: Value,
    /// What it gets for `workspace/configuration`, where no editor answers.
    pub settings: Value,
    pub capabilities: Value,
    /// The comments and strings of a language that Sextant does not know.
    #[serde(skip)]
    pub syntax: Option<TextRules>,
    pub ready: Option<Signal>,
    /// It holds a request back until it has loaded the project, so it needs no signal.
    pub answers_when_ready: bool,
    /// It may not see the open text of what a file imports, so a baseline needs a copy on disk.
    pub imports_from_disk: bool,
    /// Progress that no answer depends on.
    pub ignore_progress: Option<Pattern>,
    pub changes: Changes,
    /// It watches the disk by itself, and takes a notification of a change for an error.
    pub watches_files: bool,
    /// It loads a project only when one of its files is opened.
    pub lazy_projects: bool,
    /// It finds each file's project by itself, so one server can take several below its root.
    pub finds_projects: bool,
    /// It answers about a file that is not open.
    pub reads_unopened: bool,
    /// After each change it checks every open file again, ahead of any question.
    pub rechecks_open_files: bool,
    pub line_ends: LineEnds,
    /// Files and folders, at or above a source file, whose change the server needs a restart to see for certain.
    pub inputs: Vec<String>,
    /// Globs on the names of compiled libraries that a project may keep. It reads each only once.
    pub libraries: Vec<String>,
    /// Requests whose cancel breaks it.
    pub never_cancel: Vec<String>,
    pub database: Option<Database>,
    pub package: Option<Package>,
    /// It answers pulls of diagnostics whether or not it announces them.
    pub pulls_diagnostics: bool,
    /// Each of its pushes of diagnostics names a version, from the first on.
    pub names_versions: bool,
    /// A line with an error in its meaning. If the server reports it, it really checks the file.
    pub canary: Option<String>,
    /// For a server whose pushes do not show which text they are for: a last line with an error that quotes `{name}`.
    pub fence: Option<String>,
    /// The codes of warnings that are errors all the same.
    pub errors: Vec<String>,
    /// Patterns on `CODE: MESSAGE`, for the errors that every checker of its language gives.
    pub certain: Vec<Pattern>,
    /// It takes a use of a function or a module that is gone for no error.
    pub misses_removed_names: bool,
    /// Why it may miss errors in any file.
    pub unchecked: Option<String>,
    /// Its list of references cannot be trusted, so each place is asked about.
    pub guesses_references: bool,
    /// It gives no definition for a library's symbol. A hover that matches this shows that it knows one.
    pub library_hover: Option<Pattern>,
    pub quirks: Option<Quirks>,
    /// What follows a query of `workspace/symbol` to make it search the libraries too.
    pub library_symbols: Option<String>,
    /// The length at which `workspace/symbol` stops without saying so.
    pub symbol_limit: Option<usize>,
    /// The same for references.
    pub reference_limit: Option<usize>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Untrusted {
    /// Those of its other names that do run a project's programs.
    pub unsafe_programs: Vec<String>,
    /// A module that it would load from the project, as a path in `node_modules`.
    pub module: Option<String>,
    /// The keys of the initialization option that names the user's own copy in its place.
    pub module_option: Vec<String>,
}

/// `{cache}` stands for the server's own folder.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Private {
    pub env: BTreeMap<String, String>,
    /// Files of its root that it may rewrite, and of which it gets copies in `{cache}`.
    pub copies: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Condition {
    /// The nearest file of one of these names, at or above the source file, must match.
    files: BTreeMap<String, Pattern>,
    /// The extensions for which it is chosen in any project.
    always: Vec<String>,
    /// Where it is not installed, no later preset may stand in.
    pub is_needed: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RootRule {
    Nearest(Vec<String>),
    Outermost(Vec<String>),
    /// The top of the repository, for projects that use each other and have no file that lists them all.
    Repository(Vec<String>),
}

/// How a server comes to see a file that changed on disk.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Changes {
    /// A notification is enough.
    Notify,
    /// Only opening the file is sure.
    #[default]
    Open,
    /// Each file is parsed alone, with its includes, into an index; opening it refreshes its part.
    Index,
}

/// The file in `backend/quirks` that holds what data cannot say of a server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quirks {
    Clangd,
    Gopls,
    Jdtls,
    Omnisharp,
    Pyright,
    Python,
    RustAnalyzer,
    Tsserver,
    TypescriptNative,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Database {
    pub file: String,
    folders: Vec<String>,
    /// The initialization option that names its folder.
    pub option: String,
    /// The flag that does the same, and the environment variable that may hold more flags.
    pub flag: String,
    pub flags_variable: String,
    /// Files that give flags in its place.
    pub substitutes: Vec<String>,
    /// The extensions of the files that it should list.
    units: Vec<String>,
    pub mend: String,
}

/// Packages may be used through declaration files that are generated from their source.
#[derive(Debug, Clone, Deserialize)]
pub struct Package {
    pub manifest: String,
    pub declarations: Vec<String>,
    /// A folder of build output, and the folder of sources that must lie beside it and the manifest.
    output: Option<(String, String)>,
}

impl Preset {
    /// The module that it loads from a project where it may. Presets with a plugin run the same server.
    pub(super) fn module_rules(&self) -> Option<&Untrusted> {
        let plain = || BUILT_IN.iter().find(|other| other.command == self.command && other.untrusted.is_some());
        self.untrusted.as_ref().or_else(|| plain()?.untrusted.as_ref())
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.language(path).is_some()
    }

    /// Whether a file is one of its language's, and no copy that a build made.
    pub fn is_source(&self, path: &Path) -> bool {
        let is_output = |Package { manifest, output, .. }: &Package| {
            output.as_ref().is_some_and(|(output, sources)| {
                let mut folders = path.ancestors().filter(|folder| folder.ends_with(output));
                folders
                    .any(|folder| folder.with_file_name(manifest).is_file() && folder.with_file_name(sources).is_dir())
            })
        };
        self.covers(path) && !self.package.as_ref().is_some_and(is_output)
    }

    pub fn language_of(&self, uri: &str) -> &str {
        let path = Path::new(uri);
        self.language(path).filter(|language| !language.is_empty()).map_or("plaintext", String::as_str)
    }

    fn language(&self, path: &Path) -> Option<&String> {
        self.languages.iter().find(|(_, extensions)| has_extension(path, extensions)).map(|(language, _)| language)
    }

    /// Replaces the extensions, keeping the language of those that are known. Another's language is its extension.
    pub fn set_extensions(&mut self, extensions: &[String]) {
        let mut languages: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for extension in extensions.iter().map(|extension| extension.trim_start_matches('.')) {
            let sample = Path::new("a").with_extension(extension.replace(['/', '\\'], ""));
            let known = std::iter::once(&*self).chain(&*BUILT_IN).find_map(|preset| preset.language(&sample));
            languages.entry(known.map_or(extension, String::as_str).to_owned()).or_default().push(extension.to_owned());
        }
        self.languages = languages;
    }

    /// Whether this preset is the one for a source file.
    pub fn fits(&self, file: &Path) -> bool {
        self.covers(file) && self.navigates != Some(false) && self.when.as_ref().is_none_or(|when| when.holds(file))
    }

    /// Whether it is for such a file in any project.
    pub fn is_usual_for(&self, file: &Path) -> bool {
        self.covers(file) && self.when.as_ref().is_none_or(|when| has_extension(file, &when.always))
    }

    /// Whether Sextant has been told how it behaves. Any other server is told little, so that the relay stays plain.
    pub fn is_described(&self) -> bool {
        self.built_in || self.ready.is_some() || self.answers_when_ready || !self.settings.is_null()
    }

    /// Whether it runs what a built-in preset would.
    pub fn is_as_built_in(&self) -> bool {
        BUILT_IN.iter().any(|other| other.command == self.command && other.initialization == self.initialization)
    }

    /// Whether a command's program is this preset's.
    pub fn runs(&self, program: &str) -> bool {
        let stem = |program: &str| Path::new(program).file_stem().map(|stem| stem.to_string_lossy().into_owned());
        let unversioned = |stem: String| stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').to_owned();
        let wanted = stem(program).map(unversioned);
        let mut own = self.command.first().into_iter().chain(&self.programs);
        self.plugin.is_none() && own.any(|own| stem(own).map(unversioned) == wanted)
    }

    /// The root for a folder, looking no higher than `ceiling`, and never at the home folder or above it.
    pub fn root(&self, folder: &Path, ceiling: Option<&Path>) -> Option<PathBuf> {
        let home = std::env::home_dir();
        let within = |above: &&Path| match ceiling {
            Some(ceiling) => above.starts_with(ceiling),
            None => *above == folder || !home.as_ref().is_some_and(|home| home.starts_with(above)),
        };
        self.roots.iter().find_map(|rule| {
            let (RootRule::Nearest(markers) | RootRule::Outermost(markers) | RootRule::Repository(markers)) = rule;
            let is_marked = |above: &&Path| markers.iter().any(|marker| has_marker(above, marker, folder));
            let mut marked = within_checkout(folder).take_while(within).filter(is_marked);
            let root = match rule {
                RootRule::Nearest(_) => marked.next(),
                RootRule::Outermost(_) => marked.last(),
                RootRule::Repository(_) => {
                    within_checkout(marked.next()?).take_while(within).find(|above| above.join(".git").exists())
                }
            };
            root.map(Path::to_path_buf)
        })
    }
}

impl Condition {
    fn holds(&self, file: &Path) -> bool {
        let nearest = |name: &str| crate::text::read_source(&nearest(name, file.parent()?)?).ok();
        has_extension(file, &self.always)
            || self.files.iter().any(|(name, pattern)| nearest(name).is_some_and(|text| pattern.is_match(&text)))
    }
}

impl Database {
    /// The database that the server finds by itself for a file or folder.
    pub fn find(&self, path: &Path) -> Option<PathBuf> {
        self.places(path).find(|file| file.is_file() && may_take(file, path))
    }

    /// Where it looks, in order.
    pub fn places(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let folders = within_checkout(path).flat_map(|above| self.folders.iter().map(move |folder| above.join(folder)));
        folders.map(|folder| folder.join(&self.file).components().collect())
    }

    pub fn is_unit(&self, path: &Path) -> bool {
        has_extension(path, &self.units)
    }
}

/// A path and the folders above it, up to the top of a linked worktree: what lies beyond is another project's.
pub fn within_checkout(path: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(path), |folder| folder.parent().filter(|_| !is_linked_worktree(folder)))
}

/// Its `.git` points to a folder that has a `commondir`, as a submodule's does not.
fn is_linked_worktree(folder: &Path) -> bool {
    let pointer = crate::text::read_source(&folder.join(".git"));
    pointer.is_ok_and(|pointer| folder.join(pointer.trim_start_matches("gitdir:").trim()).join("commondir").is_file())
}

/// `*.ext` stands for any file with that extension.
fn has_marker(folder: &Path, marker: &str, start: &Path) -> bool {
    match marker.strip_prefix("*.") {
        Some(wanted) => {
            let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            entries.any(|entry| {
                entry.path().extension().is_some_and(|own| own == wanted) && may_take(&entry.path(), start)
            })
        }
        None => may_take(&folder.join(marker), start),
    }
}

/// Adds the keys of `defaults` that `options` leaves out.
pub fn fill_in(options: &mut Value, defaults: &Value) {
    match (options, defaults) {
        (Value::Object(options), Value::Object(defaults)) => {
            for (key, default) in defaults {
                fill_in(options.entry(key).or_insert(Value::Null), default);
            }
        }
        (options @ Value::Null, defaults) => *options = defaults.clone(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_chooses_the_preset() {
        let name = |program| BUILT_IN.iter().find(|preset| preset.runs(program)).map(|preset| preset.name.as_str());
        assert_eq!(name("/usr/bin/clangd-14"), Some("clangd"));
        assert_eq!(name("typescript-language-server.cmd"), Some("typescript"));
        assert_eq!(name("basedpyright-langserver"), Some("basedpyright"));
        assert_eq!(name("node"), None);
    }
}
