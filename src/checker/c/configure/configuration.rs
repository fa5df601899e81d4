//! What is kept of a run: the commands, with the project's real paths, and the generated files that they may read.
//!
//! Those files go into a folder that is named by their content. So both sides of a check have theirs at the same time,
//! and a command changes only when it must.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::system::{Facts, Site};
use crate::checker::c::database::{self, Entry};
use crate::checker::c::is_c;
use crate::checker::c::paths::Role;
use crate::checker::files::has_extension;
use crate::checker::{Failure, hash_of};
use crate::os::files::{changed_at, link};
use crate::os::threads::lock;
use crate::text::read_bytes;
use crate::text::uri::real_path;

/// How many folders of generated files are kept, and how many configurations in each.
const MAX_KEPT: usize = 12;
/// The parts of such a folder: for what was written into the build folder, and among the sources.
const BUILD: &str = "build";
const SOURCE: &str = "source";

#[derive(Serialize, Deserialize)]
pub struct Configuration {
    pub entries: Vec<Arc<Entry>>,
    /// Where its generated files are.
    pub folder: PathBuf,
    /// Each by its path in that folder, with the hash of its content.
    pub generated: BTreeMap<PathBuf, u64>,
    /// As in [`Facts`].
    pub links: BTreeMap<String, Vec<String>>,
    pub steps: BTreeSet<String>,
    pub tests: crate::lang::BuiltTests,
}

#[derive(Hash)]
enum Generated {
    Bytes(Vec<u8>),
    /// To this real path, or to this one in the folder.
    Link(PathBuf),
}

/// Turns the paths of a run into those that last.
struct Keeper<'a> {
    site: &'a Site<'a>,
    folder: PathBuf,
    /// The real folders into which configuring wrote code.
    written_into: BTreeSet<PathBuf>,
}

impl Configuration {
    /// `strays` are what the run wrote among the sources. Returns the file from which it can be loaded.
    pub fn keep(site: &Site, facts: Facts, strays: &[PathBuf]) -> Result<PathBuf, Failure> {
        let database = site.build.join("compile_commands.json");
        // CMake writes none for a project without a unit.
        let bytes = if database.exists() { fs::read(&database)? } else { b"[]".to_vec() };
        let entries = database::parse(&bytes, &database)
            .ok_or_else(|| Failure::Unable("wrote a compilation database that cannot be read".to_owned()))?;
        let files = generated_files(site, strays);
        let generated: BTreeMap<PathBuf, u64> = files.iter().map(|(path, it)| (path.clone(), hash_of(it))).collect();
        let all = site.origin.cache.join("generated");
        let folder = all.join(format!("{:016x}", hash_of(&generated)));
        write_once(&folder, &files)?;
        let in_sources = generated.keys().filter_map(|path| path.strip_prefix(SOURCE).ok()?.parent());
        let written_into = in_sources.map(|inner| site.origin.top.iter().chain(inner).collect()).collect();
        let keeper = Keeper { site, folder: folder.clone(), written_into };
        let entries = entries.iter().filter(|entry| !entry.is_a_header()).map(|entry| keeper.entry(entry)).collect();
        let kept = Self {
            entries,
            folder: folder.clone(),
            generated,
            links: facts.links,
            steps: facts.steps,
            tests: facts.tests,
        };
        let bytes = serde_json::to_vec(&kept).map_err(std::io::Error::other)?;
        let file = folder.join(format!("configurations/{:016x}.json", hash_of(&bytes)));
        write_if_different(&file, &bytes)?;
        prune(&file.with_file_name(""), &file);
        prune(&all, &folder);
        Ok(file)
    }

    pub fn load(file: &Path) -> Result<Self, Failure> {
        Ok(serde_json::from_slice(&fs::read(file)?).map_err(std::io::Error::other)?)
    }

    /// The generated files that the other lacks or has otherwise, or that only it has: by their paths in the folder.
    pub fn differences<'c>(&'c self, other: &'c Self) -> BTreeSet<&'c PathBuf> {
        let all = self.generated.keys().chain(other.generated.keys());
        all.filter(|path| self.generated.get(*path) != other.generated.get(*path)).collect()
    }

    /// Where a build of the user's would have put a generated file, if that is among the sources.
    pub fn among_sources(generated: &Path, top: &Path) -> Option<PathBuf> {
        Some(top.join(generated.strip_prefix(SOURCE).ok()?))
    }
}

impl Keeper<'_> {
    fn entry(&self, entry: &Entry) -> Arc<Entry> {
        let mut entry = entry.with_paths(&self.site.origin.source, |role, seen| self.paths(role, &seen));
        let build = self.folder.join(BUILD);
        for word in entry.arguments.iter_mut().chain([&mut entry.compiler]) {
            *word = self.site.plain(word).replace("<build>", &build.to_string_lossy());
        }
        // A name in quotes is looked for beside its includer, and the two no longer lie in one folder.
        let own = entry.file.parent().filter(|_| !self.written_into.is_empty());
        if let Some(beside) = own.and_then(|folder| self.stand_in(folder)) {
            _ = fs::create_dir_all(&beside);
            entry.arguments.insert(0, format!("-iquote{}", beside.display()));
        }
        let others = self.written_into.iter().flat_map(|real| self.stand_in(real).into_iter().chain([real.clone()]));
        entry.arguments.extend(others.map(|folder| format!("-idirafter{}", folder.display())));
        Arc::new(entry)
    }

    fn paths(&self, role: Role, seen: &Path) -> Vec<PathBuf> {
        if role == Role::Includes && seen.file_stem().is_some_and(|stem| stem == "cmake_pch") {
            return self.precompiled_headers(seen);
        }
        let (kept, other) = match seen.strip_prefix(&self.site.build) {
            // Only the user's build has what is generated while building.
            Ok(inner) => {
                let inside = |folder: &Path| folder.iter().chain(inner).collect::<PathBuf>();
                (Some(inside(&self.folder.join(BUILD))), self.site.origin.build.as_deref().map(inside))
            }
            Err(_) => {
                let real = real_of(self.site, seen);
                let holds_generated = self.written_into.iter().any(|folder| folder.starts_with(&real));
                (self.stand_in(&real).filter(|kept| holds_generated || kept.is_file()), Some(real))
            }
        };
        match role {
            Role::Searches => kept.into_iter().chain(other).collect(),
            _ if kept.as_ref().is_some_and(|kept| kept.exists()) => Vec::from_iter(kept),
            _ => Vec::from_iter(other.or(kept)),
        }
    }

    /// CMake's header names them by absolute paths, which would lead a compiler out of its mirror.
    fn precompiled_headers(&self, header: &Path) -> Vec<PathBuf> {
        let text = fs::read_to_string(header).unwrap_or_default();
        let names = text.lines().filter_map(|line| line.strip_prefix("#include "));
        let names = names.map(|name| Path::new(name.trim_matches(['"', '<', '>'])));
        names.flat_map(|it| if it.is_absolute() { self.paths(Role::Reads, it) } else { vec![it.to_owned()] }).collect()
    }

    /// Where what was generated at a real path is kept.
    fn stand_in(&self, real: &Path) -> Option<PathBuf> {
        let inner = real.strip_prefix(&self.site.origin.top).ok()?;
        Some(self.folder.join(SOURCE).iter().chain(inner).collect())
    }
}

fn real_of(site: &Site, seen: &Path) -> PathBuf {
    site.job.outside_mirror(seen).unwrap_or_else(|| seen.to_owned())
}

/// By their paths in the folder that keeps them.
fn generated_files(site: &Site, strays: &[PathBuf]) -> BTreeMap<PathBuf, Generated> {
    let in_sources = strays.iter().filter_map(|real| {
        Some((Path::new(SOURCE).join(real.strip_prefix(&site.origin.top).ok()?), site.job.path(real)))
    });
    let mut all: Vec<(PathBuf, PathBuf)> = in_sources.collect();
    let mut waiting = vec![PathBuf::new()];
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(site.build.join(&folder)).into_iter().flatten().flatten() {
            let inner = folder.join(entry.file_name());
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true => waiting.extend((!is_of_the_system(&inner)).then_some(inner)),
                false => all.push((Path::new(BUILD).join(inner), entry.path())),
            }
        }
    }
    all.into_iter().filter_map(|(path, place)| Some((path, Generated::read(&place, site)?))).collect()
}

/// Whether a folder holds only the build system's trials and notes.
fn is_of_the_system(folder: &Path) -> bool {
    let is_of_a_target = has_extension(folder, &["dir"]);
    [".cmake", "meson-private", "meson-info", "meson-logs"].iter().any(|name| folder.ends_with(name))
        || (folder.parent().is_some_and(|above| above.ends_with("CMakeFiles")) && !is_of_a_target)
}

impl Generated {
    /// `None` for what no compiler reads.
    fn read(place: &Path, site: &Site) -> Option<Self> {
        if place.is_symlink() {
            let target = real_path(place);
            let inner = target.strip_prefix(&site.build).ok().map(|inner| Path::new(BUILD).join(inner));
            return (target.is_dir() || (is_c(place) && target.exists()))
                .then(|| Self::Link(inner.unwrap_or_else(|| real_of(site, &target))));
        }
        let is_code = is_c(place) || has_extension(place, &["def", "inc", "tbl", "rsp", "s", "S", "asm"]);
        let bytes = (is_code || place.extension().is_none()).then(|| read_bytes(place).ok()).flatten()?;
        match String::from_utf8(bytes) {
            Ok(text) if is_code || text.contains("#include") => Some(Self::Bytes(site.plain(&text).into_bytes())),
            Err(error) if is_code => Some(Self::Bytes(error.into_bytes())),
            _ => None,
        }
    }
}

/// A folder that is there is whole, since it gets its name last.
fn write_once(folder: &Path, files: &BTreeMap<PathBuf, Generated>) -> std::io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let (draft, build) = (folder.with_extension(std::process::id().to_string()), folder.join(BUILD));
    _ = fs::remove_dir_all(&draft);
    fs::create_dir_all(&draft)?;
    for (path, content) in files {
        let place = draft.join(path);
        fs::create_dir_all(place.with_file_name(""))?;
        match content {
            Generated::Link(target) => link(&folder.join(target), &place)?,
            Generated::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) => fs::write(place, text.replace("<build>", &build.to_string_lossy()))?,
                Err(_) => fs::write(place, bytes)?,
            },
        }
    }
    // Another process may have been quicker.
    fs::rename(&draft, folder).or_else(|error| if folder.is_dir() { fs::remove_dir_all(&draft) } else { Err(error) })
}

/// Whoever follows the file sees no change unless there is one, and never half of it.
pub fn write_if_different(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    static WRITING: Mutex<()> = Mutex::new(());
    // A process has one name for its draft.
    let _turn = lock(&WRITING);
    if fs::read(file).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let draft = file.with_extension(std::process::id().to_string());
    fs::create_dir_all(file.with_file_name(""))?;
    fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, file))
}

fn prune(folder: &Path, in_use: &Path) {
    let all = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut others: Vec<PathBuf> = all.filter(|path| path != in_use).collect();
    others.sort_by_cached_key(|path| std::cmp::Reverse(changed_at(path)));
    others.iter().skip(MAX_KEPT).for_each(|old| _ = fs::remove_file(old).or_else(|_| fs::remove_dir_all(old)));
}
