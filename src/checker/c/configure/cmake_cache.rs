//! The options of a user's `CMakeCache.txt`, as arguments for another build folder.

use std::path::Path;

use crate::text::read_source;

/// The others are what CMake has worked out for itself.
const CHOSEN_TYPES: [&str; 5] = ["BOOL", "STRING", "PATH", "FILEPATH", "UNINITIALIZED"];
/// These only name what is read, such as what a package manager has put into the build folder.
const SEARCH_PATHS: [&str; 4] =
    ["CMAKE_TOOLCHAIN_FILE", "CMAKE_PREFIX_PATH", "CMAKE_MODULE_PATH", "VCPKG_INSTALLED_DIR"];

/// An option that names the build folder is left out, or configuring would write there.
pub fn arguments(build: &Path, source: &Path) -> Vec<String> {
    let cache = read_source(&build.join("CMakeCache.txt")).unwrap_or_default();
    let mut arguments = Vec::new();
    for line in cache.lines().filter(|line| !line.starts_with(['#', '/'])) {
        let Some((name, kind, value)) = parts(line) else { continue };
        let names_build = build != source && value.contains(&*build.to_string_lossy()) && !only_reads(line);
        let is_unset = value.ends_with("-NOTFOUND") || (value.is_empty() && name.starts_with("FETCHCONTENT_"));
        // No other generator writes a database.
        if name == "CMAKE_GENERATOR" && (value.contains("Ninja") || value.contains("Makefiles")) {
            arguments.push(format!("-G{value}"));
        } else if CHOSEN_TYPES.contains(&kind) && !names_build && !is_unset && name != "FETCHCONTENT_BASE_DIR" {
            arguments.push(format!("-D{line}"));
        }
    }
    arguments.extend(fetched(build));
    arguments
}

/// Whether an option, as the cache writes it, names a place into which configuring writes nothing.
pub fn only_reads(option: &str) -> bool {
    parts(option).is_some_and(|(name, kind, value)| {
        SEARCH_PATHS.contains(&name)
            || name.starts_with("FETCHCONTENT_SOURCE_DIR_")
            || (kind == "FILEPATH" && Path::new(value).is_file())
    })
}

fn parts(line: &str) -> Option<(&str, &str, &str)> {
    let (key, value) = line.split_once('=')?;
    key.rsplit_once(':').map(|(name, kind)| (name, kind, value))
}

/// What the user's build has downloaded serves Sextant's too.
fn fetched(build: &Path) -> Vec<String> {
    let folders = std::fs::read_dir(build.join("_deps")).into_iter().flatten().flatten();
    let argument = |folder: std::fs::DirEntry| {
        let name = folder.file_name().to_str()?.strip_suffix("-src")?.to_uppercase();
        Some(format!("-DFETCHCONTENT_SOURCE_DIR_{name}:PATH={}", folder.path().display()))
    };
    let mut arguments: Vec<String> = folders.filter_map(argument).collect();
    arguments.sort();
    arguments
}
