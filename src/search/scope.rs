//! Which directories are external.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::database::database_folders;
use super::excludes::Excludes;
use super::rules::Rules;
use crate::config::{Problem, Settings, is_secret};
use crate::text::uri::real_path;

/// The external directories of one opened directory, and the rules for them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scope {
    /// Real paths. One lies in another only where a search of the outer one would not reach it.
    pub directories: Vec<PathBuf>,
    /// What is wrong with the directories. The problems of the settings files stay in [`Settings`].
    pub problems: Vec<Problem>,
    pub opened: PathBuf,
    pub config_directory: Option<PathBuf>,
    pub max_results: usize,
    /// Where the answer of a read or a search ends, whatever its `limit`, as [`super::quoted_length`] counts.
    pub max_answer: Option<usize>,
    /// Files of credentials are neither read nor searched.
    pub hides_secrets: bool,
    pub(super) is_strict: bool,
    /// A folder that the built-in tool has searched already.
    pub(super) searched: Option<PathBuf>,
    home: Option<PathBuf>,
    exclude_patterns: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Excludes>,
}

impl Scope {
    pub fn resolve(settings: &Settings) -> Self {
        let options = &settings.search;
        let mut scope = Self {
            directories: Vec::new(),
            problems: Vec::new(),
            opened: settings.opened.clone(),
            config_directory: settings.config_directory.clone(),
            max_results: options.max_results,
            max_answer: None,
            hides_secrets: settings.hides_secrets,
            is_strict: options.strict_path_restrictions,
            searched: None,
            home: settings.home.folder.clone(),
            exclude_patterns: options.exclude_patterns.clone(),
            compiled: OnceLock::new(),
        };
        for error in options.exclude_patterns.iter().filter_map(|pattern| Excludes::glob(pattern).err()) {
            let message = format!("An entry of excludePatterns is ignored: {error}.");
            scope.problems.push(Problem::error("INVALID_EXCLUDE_PATTERN", message, "Correct the glob."));
        }
        let mut directories = scope.declared(settings);
        if let Some(folder) = &options.compile_commands_dir
            && settings.is_within_trust(&scope.join(scope.anchor(), Path::new(folder)))
        {
            directories.extend(scope.compiled_folders(folder, &directories));
        }
        directories.retain(|directory| settings.is_within_trust(directory));
        scope.directories = scope.merged(directories);
        scope
    }

    /// The same scope with other directories. Relative ones start at the opened directory.
    pub fn with_directories(&self, directories: &[PathBuf]) -> Result<Self, String> {
        let resolve = |directory: &PathBuf| {
            let path = self.join(&self.opened, directory);
            match why_no_directory(&path) {
                None => Ok(path),
                Some(reason) => Err(format!("Cannot search {}: {reason}. Name an existing folder.", path.display())),
            }
        };
        let directories = self.merged(directories.iter().map(resolve).collect::<Result<_, _>>()?);
        // What was wrong with the configured directories no longer matters.
        let problems = self.problems.iter().filter(|problem| problem.code == "INVALID_EXCLUDE_PATTERN");
        Ok(Self { directories, problems: problems.cloned().collect(), ..self.clone() })
    }

    /// Whether `excludePatterns` keeps a real path out of searches. It applies only in the external directories.
    pub fn excludes(&self, path: &Path) -> bool {
        let relative = self.directories.iter().filter_map(|directory| path.strip_prefix(directory).ok());
        let from_innermost = relative.min_by_key(|relative| relative.as_os_str().len());
        from_innermost.is_some_and(|relative| self.compiled_excludes().covers(relative))
    }

    pub(super) fn compiled_excludes(&self) -> &Excludes {
        self.compiled.get_or_init(|| Excludes::new(&self.exclude_patterns))
    }

    /// Equal for two scopes that show the same files.
    pub fn identity(&self) -> String {
        format!("{:?}", (&self.opened, &self.directories, &self.exclude_patterns, self.hides_secrets))
    }

    /// Whether a file's content must not reach the asker.
    pub fn hides(&self, path: &Path) -> bool {
        self.hides_secrets && is_secret(path)
    }

    pub fn is_external(&self, real: &Path) -> bool {
        self.directories.iter().any(|directory| real.starts_with(directory))
    }

    /// The real path that a tool's argument names.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        self.join(&self.opened, path.as_ref())
    }

    pub(super) fn narrowed(&self, directories: Vec<PathBuf>, searched: PathBuf, max_answer: Option<usize>) -> Self {
        Self { directories, max_answer, searched: Some(searched), problems: Vec::new(), ..self.clone() }
    }

    fn join(&self, base: &Path, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => real_path(&home.join(rest)),
            _ => real_path(&base.join(path)),
        }
    }

    fn anchor(&self) -> &Path {
        self.config_directory.as_ref().unwrap_or(&self.opened)
    }

    fn declared(&mut self, settings: &Settings) -> Vec<PathBuf> {
        let shared = settings.search.directories.iter().map(|entry| (Path::new(entry), "`directories`"));
        let own = settings.user_directories.iter().map(|entry| (Path::new(entry), ".ext-search.json"));
        let entries: Vec<_> = shared.chain(own).collect();
        let base = match &settings.search.root {
            Some(root) => self.base(Path::new(root), entries.iter().map(|(entry, _)| *entry)),
            None => settings.worktree.clone().unwrap_or_else(|| self.anchor().to_owned()),
        };
        let mut directories = Vec::new();
        for (entry, source) in entries {
            let path = self.join(&base, entry);
            match why_no_directory(&path) {
                // A warning would tell which paths exist there.
                _ if !settings.is_within_trust(&path) => {}
                None => directories.push(path),
                Some(reason) => self.problems.push(Problem::warning(
                    "MISSING_DIRECTORY",
                    format!("The external directory {} is not searched: {reason}.", path.display()),
                    format!("Correct \"{}\" in {source}; relative paths start at {}.", entry.display(), base.display()),
                )),
            }
        }
        directories
    }

    /// People write `root` from the config directory, as documented, and from the opened one.
    fn base<'a>(&mut self, root: &Path, entries: impl Iterator<Item = &'a Path> + Clone) -> PathBuf {
        let relative = entries.filter(|entry| entry.is_relative() && !entry.starts_with("~"));
        let finds_some = |base: &Path| relative.clone().any(|entry| self.join(base, entry).is_dir());
        let (documented, other) = (self.join(self.anchor(), root), self.join(&self.opened, root));
        if finds_some(&documented) || !finds_some(&other) {
            return documented;
        }
        let message = format!(
            "`root` (\"{}\") finds no directory from the config directory, so it is taken from the opened one: {}.",
            root.display(),
            other.display()
        );
        let mend = format!("Write it relative to {}, and it works wherever OpenCode opens.", self.anchor().display());
        self.problems.push(Problem::warning("ROOT_FROM_OPENED_DIRECTORY", message, mend));
        other
    }

    /// The outermost folders of a compilation database's sources that nothing else covers.
    fn compiled_folders(&mut self, setting: &str, declared: &[PathBuf]) -> Vec<PathBuf> {
        let path = self.join(self.anchor(), Path::new(setting));
        let file = if path.is_file() { path } else { path.join("compile_commands.json") };
        let Ok(folders) = database_folders(&file).map_err(|problem| self.problems.push(problem)) else {
            return Vec::new();
        };
        let mut outermost: Vec<PathBuf> = Vec::new();
        // Sorted, so a folder comes straight before those inside it.
        for folder in folders.iter() {
            let is_covered = outermost
                .last()
                .into_iter()
                .chain(declared)
                .map(PathBuf::as_path)
                .chain([self.anchor()])
                .any(|outer| folder.starts_with(outer));
            if !is_covered && folder.is_dir() {
                outermost.push(folder.clone());
            }
        }
        if outermost.is_empty() && !folders.iter().any(|folder| declared.iter().any(|it| folder.starts_with(it))) {
            let (file, anchor) = (file.display(), self.anchor().display());
            let message = format!("{file} gives no external directory: it lists no existing source outside {anchor}.");
            let mend = "Generate it again if it is from another checkout, or list the folders in `directories`.";
            self.problems.push(Problem::warning("NO_EXTERNAL_DIRECTORY", message, mend));
        }
        outermost
    }

    /// Drops each directory that a search of another one covers, and keeps the order of the rest.
    fn merged(&self, directories: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut sorted: Vec<_> = directories.into_iter().zip(0usize..).collect();
        sorted.sort();
        let (mut kept, mut around) = (Vec::new(), Vec::<PathBuf>::new());
        for (directory, place) in sorted {
            around.retain(|outer| directory.starts_with(outer));
            let is_reached = around.last().is_some_and(|outer| {
                let relative = directory.strip_prefix(outer).unwrap_or(&directory);
                !self.compiled_excludes().covers(relative) && !Rules::hide(outer, &directory)
            });
            if !is_reached {
                around.push(directory.clone());
                kept.push((place, directory));
            }
        }
        kept.sort();
        kept.into_iter().map(|(_, directory)| directory).collect()
    }
}

fn why_no_directory(path: &Path) -> Option<String> {
    match path.metadata() {
        Ok(metadata) if !metadata.is_dir() => Some("it is not a folder".to_owned()),
        Ok(_) => path.to_str().is_none().then(|| "its path is not valid Unicode".to_owned()),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Some("it does not exist".to_owned()),
        Err(error) => Some(error.to_string()),
    }
}
