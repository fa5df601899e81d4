//! Configuring with CMake.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use async_trait::async_trait;
use regex::Regex;

use super::system::{Facts, Site, Switch, System};
use super::{cmake_cache, cmake_facts};
use crate::checker::files::{has_extension, has_name};
use crate::checker::job::{Output, output};
use crate::checker::{Complaint, Failure, Files};
use crate::config::Origin;

const PRESET_FILES: [&str; 2] = ["CMakePresets.json", "CMakeUserPresets.json"];
/// A preset with one of these in its name is likely the one for daily work.
const USUAL_PRESETS: [&str; 3] = ["default", "dev", "debug"];
/// They come last, so they hold whatever a preset or the user's cache says.
const FIXED: [&str; 8] = [
    "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    "-DFETCHCONTENT_FULLY_DISCONNECTED=ON",
    "-DVCPKG_MANIFEST_INSTALL=OFF",
    "-DHUNTER_ENABLED=OFF",
    // `export(PACKAGE)` would enter the private folder in the user's registry of packages.
    "-DCMAKE_EXPORT_NO_PACKAGE_REGISTRY=ON",
    "-DCMAKE_EXPORT_PACKAGE_REGISTRY=OFF",
    "--trace-expand",
    "--trace-format=json-v1",
];
/// Without a build of the user's to be like: installed packages serve for downloads, and each unit stands alone.
const PRIVATE: [&str; 3] =
    ["-DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=ALWAYS", "-DCMAKE_UNITY_BUILD=OFF", "-DCMAKE_CXX_SCAN_FOR_MODULES=OFF"];

pub struct CMake;

#[async_trait]
impl System for CMake {
    fn is_script(&self, path: &Path) -> bool {
        has_extension(path, &["cmake"]) || path.ends_with("CMakeLists.txt") || has_name(path, &PRESET_FILES)
    }

    fn listing_words(&self) -> &'static [&'static str] {
        &["GLOB", "aux_source_directory", "AUX_SOURCE_DIRECTORY"]
    }

    fn lasting_errors(&self) -> &'static [&'static str] {
        &["Parse error", "Cannot find source file", "No SOURCES given", "add_subdirectory given source"]
    }

    fn options_of(&self, build: &Path, origin: &Origin) -> Vec<String> {
        cmake_cache::arguments(build, &origin.source)
    }

    /// Scripts further down are mostly those of libraries that the project has copied in.
    fn switches(&self, origin: &Origin, files: &Files) -> Vec<Switch> {
        static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?im)^\s*(?<command>\w*option|project)\s*\(\s*(?<name>[\w${}-]+)").expect("it is valid")
        });
        let is_near = |path: &Path| path.ancestors().take(3).any(|folder| folder == origin.source);
        let (mut names, top) = (BTreeSet::new(), files.source(&origin.script()));
        let is_project = |found: &regex::Captures| found["command"].eq_ignore_ascii_case("project");
        let project = DECLARED.captures_iter(&top.text).find(is_project).map(|found| found["name"].to_owned());
        for script in files.below(&origin.source).filter(|path| self.is_script(path) && is_near(path)) {
            let text = &files.source(script).text;
            let options = DECLARED.captures_iter(text).filter(|found| !is_project(found));
            names.extend(options.map(|it| it["name"].replace("${PROJECT_NAME}", project.as_deref().unwrap_or("$"))));
            names.extend(text.contains("BUILD_TESTING").then(|| "BUILD_TESTING".to_owned()));
        }
        names.iter().filter(|name| !name.contains('$')).filter_map(|name| Switch::named(name, ["ON", "OFF"])).collect()
    }

    async fn beginnings(&self, site: &Site<'_>) -> Result<(Vec<Vec<String>>, Vec<Complaint>), Failure> {
        let generator = if site.job.find("ninja").is_ok() { "-GNinja" } else { "-GUnix Makefiles" };
        if let Some(build) = &site.origin.build {
            let options = self.options_of(build, site.origin).into_iter().map(|option| in_mirror(option, site));
            let mut options: Vec<String> = options.collect();
            if !options.iter().any(|option| option.starts_with("-G")) {
                options.push(generator.to_owned());
            }
            return Ok((vec![options], Vec::new()));
        }
        let plain: Vec<String> = PRIVATE.into_iter().chain([generator]).map(String::from).collect();
        let Some(file) = PRESET_FILES.into_iter().find(|name| site.source.join(name).is_file()) else {
            return Ok((vec![plain], Vec::new()));
        };
        let mut listing = site.command();
        listing.arg("--list-presets");
        let listed = output(listing, b"").await?;
        let errors = (!listed.status.success()).then(|| site.complaint([(file, 1)], &listed.stderr));
        let preset =
            usual_preset(&listed.stdout).map(|name| [vec![format!("--preset={name}")], plain.clone()].concat());
        Ok((preset.into_iter().chain([plain]).collect(), Vec::from_iter(errors)))
    }

    async fn configure(&self, site: &Site<'_>, arguments: &[String]) -> Result<Output, Failure> {
        cmake_facts::ask(&site.build)?;
        let mut command = site.command();
        command.arg("-S").arg(&site.source).arg("-B").arg(&site.build).args(arguments).args(FIXED);
        command.arg(format!("--trace-redirect={}", site.build.join(cmake_facts::TRACE).display()));
        output(command, b"").await
    }

    fn errors(&self, site: &Site<'_>, printed: &Output) -> Vec<Complaint> {
        let mut errors: Vec<Complaint> = blocks(&printed.stderr).iter().map(|block| error(block, site)).collect();
        let downloads = Vec::from_iter(cmake_facts::downloads(site)).join(", ");
        if let Some(first) = errors.first_mut().filter(|_| !downloads.is_empty()) {
            first.message += &format!("\n(The project would download {downloads}, and Sextant downloads nothing.)");
        }
        errors
    }

    fn facts(&self, site: &Site<'_>) -> Option<Facts> {
        let mut facts = cmake_facts::read(site)?;
        facts.inputs.extend(PRESET_FILES.map(|name| site.origin.source.join(name)));
        Some(facts)
    }
}

/// An option that names a place in the project must name the mirror's, unless that lacks it and it is only read.
fn in_mirror(option: String, site: &Site) -> String {
    let top = &site.origin.top;
    let is_mirrored = || option.split_once('=').is_some_and(|(_, value)| site.job.path(Path::new(value)).exists());
    if cmake_cache::only_reads(option.trim_start_matches("-D")) && !is_mirrored() {
        return option;
    }
    option.replace(&*top.to_string_lossy(), &site.job.path(top).to_string_lossy())
}

/// CMake lists only the presets whose conditions hold here.
fn usual_preset(listed: &str) -> Option<&str> {
    let names: Vec<&str> = listed.lines().filter_map(|line| line.trim().strip_prefix('"')?.split('"').next()).collect();
    let named = |word: &&str| names.iter().filter(|name| name.to_lowercase().contains(*word)).min_by_key(|it| it.len());
    USUAL_PRESETS.iter().find_map(named).or(names.first()).copied()
}

/// The lines of each error: its head, its indented text and its call stack.
fn blocks(printed: &str) -> Vec<Vec<&str>> {
    let (mut blocks, mut is_inside) = (Vec::<Vec<&str>>::new(), false);
    for line in printed.lines().filter(|line| !line.is_empty()) {
        if line.starts_with("CMake Error") {
            blocks.push(Vec::new());
        }
        is_inside = line.starts_with("CMake Error")
            || (is_inside && line.starts_with([' ', '\t']))
            || (is_inside && line.starts_with("Call Stack"));
        blocks.last_mut().filter(|_| is_inside).into_iter().for_each(|block| block.push(line));
    }
    blocks
}

fn error(block: &[&str], site: &Site) -> Complaint {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:CMake Error(?: \(\w+\))? (?:at|in) |  )(?<path>.+?)(?::(?<line>\d+))?(?: \(\w+\))?:?$")
            .expect("it is valid")
    });
    let (text, stack) = block.split_at(block.iter().position(|it| it.starts_with("Call Stack")).unwrap_or(block.len()));
    let places = text.iter().take(1).chain(stack).filter_map(|line| {
        let found = PLACE.captures(line)?;
        Some((found.name("path")?.as_str(), found.name("line").and_then(|it| it.as_str().parse().ok()).unwrap_or(1)))
    });
    let said = text.iter().enumerate().filter_map(|(index, line)| match index {
        0 => line.strip_prefix("CMake Error:"),
        _ => Some(*line),
    });
    site.complaint(places, &said.collect::<Vec<_>>().join(" "))
}
