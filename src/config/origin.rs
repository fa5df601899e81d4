//! Where a compilation database comes from: a build system, its sources, and the user's build folder if there is one.

use std::path::{Path, PathBuf};

use super::above::repository_top;
use super::preset::{Database, within_checkout};
use crate::text::read_source;
use crate::text::uri::real_path;

/// How far below the sources a build folder is looked for, as in `out/build/debug`.
const MAX_DEPTH: usize = 3;
/// How many entries of one folder are looked at.
const MAX_ENTRIES: usize = 500;

/// The build systems that Sextant cannot configure, by their files, each with how to get a database from it.
const OTHER_SYSTEMS: [(&[&str], &str); 3] = [
    (
        &["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"],
        "Add hedron_compile_commands to the Bazel workspace, then run: bazel run @hedron_compile_commands//:refresh_all",
    ),
    (&["GNUmakefile", "Makefile", "makefile"], "Generate one from a whole build: bear -- make -B"),
    (&["configure", "configure.ac"], "Generate one from a whole build: ./configure && bear -- make"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BuildSystem {
    CMake,
    Meson,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub system: BuildSystem,
    /// The folder of the top build script.
    pub source: PathBuf,
    /// The checkout around it, all of which its scripts may read.
    pub top: PathBuf,
    /// The user's own build folder, whose options hold for Sextant's too.
    pub build: Option<PathBuf>,
    /// Sextant's folder for what it configures from these sources.
    pub cache: PathBuf,
    pub database: PathBuf,
}

/// Who looks for an origin.
pub struct Seeker<'a> {
    pub kind: &'a Database,
    pub opened: &'a Path,
    pub is_trusted: bool,
    /// The programs that the user has turned off.
    pub disabled: &'a [String],
    /// Holds Sextant's folder for each project.
    pub caches: PathBuf,
}

impl BuildSystem {
    const ALL: [Self; 2] = [Self::CMake, Self::Meson];

    pub fn program(self) -> &'static str {
        match self {
            Self::CMake => "cmake",
            Self::Meson => "meson",
        }
    }

    pub fn script(self) -> &'static str {
        match self {
            Self::CMake => "CMakeLists.txt",
            Self::Meson => "meson.build",
        }
    }

    /// The system that made a build folder, and from which sources.
    pub fn of_build(folder: &Path) -> Option<(Self, PathBuf)> {
        if let Ok(cache) = read_source(&folder.join("CMakeCache.txt")) {
            let source = cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="))?;
            return Some((Self::CMake, real_path(Path::new(source))));
        }
        let info = read_source(&folder.join("meson-info/meson-info.json")).ok()?;
        let info: serde_json::Value = serde_json::from_str(&info).ok()?;
        Some((Self::Meson, real_path(Path::new(info["directories"]["source"].as_str()?))))
    }

    /// A subfolder's script declares no project, and cannot be configured alone.
    fn has_project_in(self, folder: &Path) -> bool {
        let declares = |line: &str| {
            let (command, _) = line.split_once('(').unwrap_or_default();
            command.trim().eq_ignore_ascii_case("project")
        };
        read_source(&folder.join(self.script())).is_ok_and(|text| text.lines().any(declares))
    }
}

impl Origin {
    /// Whether Sextant makes the database, since the user has none.
    pub fn is_private(&self) -> bool {
        self.database.starts_with(&self.cache)
    }

    pub fn script(&self) -> PathBuf {
        self.source.join(self.system.script())
    }
}

impl Seeker<'_> {
    /// For a folder whose server would find no database and no flags by itself.
    pub fn origin(&self, folder: &Path) -> Option<Origin> {
        self.origin_in(&self.source_of(folder)?)
    }

    /// The outermost project around such a folder.
    pub fn source_of(&self, folder: &Path) -> Option<PathBuf> {
        let top = self.top();
        let around: Vec<&Path> = within_checkout(folder).take_while(|above| above.starts_with(top)).collect();
        let is_a_project = |above: &&Path| BuildSystem::ALL.iter().any(|system| system.has_project_in(above));
        let source = around.into_iter().rev().find(is_a_project)?;
        (!self.has_own_flags(folder)).then(|| source.to_owned())
    }

    /// The user's newest build folder wins, whatever its name. Without a database there, Sextant makes one.
    pub fn origin_in(&self, source: &Path) -> Option<Origin> {
        let mut builds = Vec::new();
        find_builds(source, source, MAX_DEPTH, &mut builds);
        let written = |path: PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let newest = builds.into_iter().max_by_key(|(_, build)| (written(build.join(&self.kind.file)), build.clone()));
        let (system, build) = match newest {
            Some((system, build)) => (system, Some(build)),
            None => {
                let mut systems = BuildSystem::ALL.into_iter().filter(|system| self.may_run(*system));
                (systems.find(|system| system.has_project_in(source))?, None)
            }
        };
        let own = build.as_ref().map(|build| build.join(&self.kind.file)).filter(|file| file.is_file());
        (own.is_some() || self.may_run(system)).then(|| self.assemble(system, source, build, own))
    }

    /// That of a database of the user's. It may be a link or a copy, so `compiled_in` is where one of its commands runs.
    pub fn origin_of(&self, database: &Path, compiled_in: Option<&Path>) -> Option<Origin> {
        let real = real_path(database);
        let mut folders = real.parent().into_iter().chain(compiled_in.into_iter().flat_map(Path::ancestors));
        let (build, (system, source)) = folders.find_map(|folder| Some((folder, BuildSystem::of_build(folder)?)))?;
        (self.may_run(system) && source.starts_with(self.top()))
            .then(|| self.assemble(system, &source, Some(real_path(build)), Some(database.to_owned())))
    }

    fn assemble(&self, system: BuildSystem, source: &Path, build: Option<PathBuf>, own: Option<PathBuf>) -> Origin {
        let cache = real_path(&self.caches).join(super::packages::fingerprint(&source.to_string_lossy()));
        let database = own.unwrap_or_else(|| cache.join("configured").join(&self.kind.file));
        let top = within_checkout(source).take_while(|above| above.starts_with(self.top())).last().unwrap_or(source);
        Origin { system, source: source.to_owned(), top: top.to_owned(), build, cache, database }
    }

    fn may_run(&self, system: BuildSystem) -> bool {
        self.is_trusted && !self.disabled.iter().any(|name| name == system.program())
    }

    /// No script above it is run, since the user's trust ends there.
    fn top(&self) -> &Path {
        let holds_all_projects = |top: &&Path| std::env::home_dir().is_some_and(|home| home.starts_with(top));
        repository_top(self.opened).filter(|top| !holds_all_projects(top)).unwrap_or(self.opened)
    }

    fn has_own_flags(&self, folder: &Path) -> bool {
        let gives_flags = |above: &Path| {
            self.kind.substitutes.iter().any(|name| above.join(name).is_file())
                || named_database(&above.join(".clangd"), &self.kind.file).is_some_and(|file| file.is_file())
        };
        self.kind.find(folder).is_some() || within_checkout(folder).any(gives_flags)
    }
}

fn find_builds(folder: &Path, source: &Path, depth: usize, found: &mut Vec<(BuildSystem, PathBuf)>) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES);
    for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file())) {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let may_hold_builds = folder != source || ["build", "out", "bin", "target"].iter().any(|it| name.contains(it));
        match BuildSystem::of_build(&entry.path()) {
            Some((system, of)) => found.extend((of == source).then(|| (system, real_path(&entry.path())))),
            None if depth > 1 && may_hold_builds => find_builds(&entry.path(), source, depth - 1, found),
            None => {}
        }
    }
}

/// What `CompilationDatabase` in a `.clangd` file names.
pub fn named_database(settings: &Path, name: &str) -> Option<PathBuf> {
    let text = read_source(settings).ok()?;
    let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let folder = lines.find_map(|line| line.split_once("CompilationDatabase:"))?.1.split([',', '}']).next()?;
    let folder = folder.trim().trim_matches(['"', '\'']);
    (!["Ancestors", "None", ""].contains(&folder)).then(|| settings.with_file_name(folder).join(name))
}

impl Database {
    /// How to get one for a file, by the build system that its project has.
    pub fn mend_for(&self, file: &Path) -> String {
        let top = repository_top(file);
        let around = || within_checkout(file).skip(1).take_while(|above| top.is_none_or(|top| above.starts_with(top)));
        let has = |name: &str| around().any(|above| above.join(name).is_file());
        let by_itself = "In a trusted project (`sextant trust`), Sextant configures it privately";
        match BuildSystem::ALL.into_iter().find(|system| has(system.script())) {
            Some(BuildSystem::CMake) => {
                format!("Generate one: cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON. {by_itself}")
            }
            Some(BuildSystem::Meson) => format!("Generate one: meson setup build. {by_itself}"),
            None => {
                let other = OTHER_SYSTEMS.iter().find(|(names, _)| names.iter().any(|name| has(name)));
                other.map_or(&*self.mend, |(_, mend)| mend).to_owned()
            }
        }
    }
}
