//! Configuring with Meson.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use async_trait::async_trait;
use regex::Regex;

use super::system::{Facts, Site, Switch, System, matters_to_linker};
use crate::checker::files::{has_extension, has_name};
use crate::checker::job::{Output, output};
use crate::checker::{Complaint, Failure, Files};
use crate::config::Origin;
use crate::text::read_source;

const OPTION_FILES: [&str; 2] = ["meson.options", "meson_options.txt"];

pub struct Meson;

#[async_trait]
impl System for Meson {
    fn is_script(&self, path: &Path) -> bool {
        path.ends_with("meson.build") || has_name(path, &OPTION_FILES) || has_extension(path, &["wrap"])
    }

    fn listing_words(&self) -> &'static [&'static str] {
        &["run_command", "fs.exists", "fs.is_"]
    }

    fn lasting_errors(&self) -> &'static [&'static str] {
        &["Expecting ", "Unknown function", "Unknown variable"]
    }

    /// Meson keeps what it was told on the command line.
    fn options_of(&self, build: &Path, _: &Origin) -> Vec<String> {
        let told = read_source(&build.join("meson-private/cmd_line.txt")).unwrap_or_default();
        let arguments = |(name, value): (&str, &str)| match name {
            "wrap_mode" | "backend" => Vec::new(),
            "cross_file" | "native_file" => {
                let files = value.split('\'').skip(1).step_by(2);
                files.map(|file| format!("--{}={file}", name.replace('_', "-"))).collect()
            }
            _ => vec![format!("-D{name}={value}")],
        };
        told.lines().filter_map(|line| line.split_once(" = ")).flat_map(arguments).collect()
    }

    fn switches(&self, origin: &Origin, files: &Files) -> Vec<Switch> {
        static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)^\s*\(\s*'(?<name>[\w-]+)'.*?\btype\s*:\s*'(?<type>boolean|feature)'")
                .expect("it is valid")
        });
        let sources = OPTION_FILES.map(|name| files.source(&origin.source.join(name)));
        let texts = sources.map(|source| format!("\n{}", &*source.text));
        let declared = texts.iter().flat_map(|text| text.split("\noption")).filter_map(|text| DECLARED.captures(text));
        let values = |kind: &str| if kind == "boolean" { ["true", "false"] } else { ["enabled", "disabled"] };
        declared.filter_map(|found| Switch::named(&found["name"], values(&found["type"]))).collect()
    }

    async fn beginnings(&self, site: &Site<'_>) -> Result<(Vec<Vec<String>>, Vec<Complaint>), Failure> {
        let options = site.origin.build.iter().flat_map(|build| self.options_of(build, site.origin));
        let top = &site.origin.top;
        let in_mirror = |option: String| match option.split_once('=') {
            Some((flag, file)) if Path::new(file).starts_with(top) && site.job.files.has(Path::new(file)) => {
                format!("{flag}={}", site.job.path(Path::new(file)).display())
            }
            _ => option,
        };
        Ok((vec![options.map(in_mirror).collect()], Vec::new()))
    }

    async fn configure(&self, site: &Site<'_>, arguments: &[String]) -> Result<Output, Failure> {
        let mut command = site.command();
        command.args(["setup", "--backend=ninja", "--wrap-mode=nodownload"]).args(arguments);
        command.arg(&site.build).arg(&site.source);
        output(command, b"").await
    }

    /// It stops at its first error, and one in a subproject that it can do without comes earlier.
    fn errors(&self, site: &Site<'_>, printed: &Output) -> Vec<Complaint> {
        static ERROR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^(?:(?<path>.+?):(?<line>\d+):\d+: )?ERROR: (?<text>.*)").expect("it is valid")
        });
        let last = ERROR.captures_iter(&printed.stdout).last().map(|found| {
            let line = found.name("line").and_then(|digits| digits.as_str().parse().ok());
            site.complaint(found.name("path").map(|path| path.as_str()).zip(line), &found["text"])
        });
        Vec::from_iter(last)
    }

    fn facts(&self, site: &Site<'_>) -> Option<Facts> {
        let listed = std::fs::read(site.build.join("meson-info/intro-buildsystem_files.json")).ok()?;
        let mut facts = Facts::default();
        let listed: Vec<PathBuf> = serde_json::from_slice(&listed).ok()?;
        facts.inputs.extend(listed.iter().filter_map(|path| site.input(path)));
        facts.inputs.extend(OPTION_FILES.map(|name| site.origin.source.join(name)));
        let wraps = site.job.files.below(&site.origin.source).filter(|path| has_extension(path, &["wrap"]));
        facts.inputs.extend(wraps.cloned());
        let ninja = std::fs::read_to_string(site.build.join("build.ninja")).ok()?;
        ninja.split("\nbuild ").skip(1).for_each(|statement| _ = add_statement(statement, site, &mut facts));
        Some(facts)
    }
}

/// Only `build.ninja` has the link lines and the other commands in every version of Meson.
fn add_statement(statement: &str, site: &Site, facts: &mut Facts) -> Option<()> {
    let (outputs, rest) = statement.lines().next()?.split_once(": ")?;
    let (output, mut words) = (outputs.split(' ').next()?, rest.split(' '));
    let variable = |name: &str| statement.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "));
    match words.next()? {
        "REGENERATE_BUILD" => {
            let read = words.filter(|word| word.starts_with("../")).map(|word| site.build.join(word));
            facts.inputs.extend(read.map(|path| site.job.real(path)).filter(|path| site.job.files.has(path)));
        }
        rule if rule.starts_with("CUSTOM_COMMAND") && !output.starts_with("meson-") => {
            facts.steps.insert(site.plain(variable("COMMAND")?));
        }
        rule if rule.contains("_LINKER") && !rule.starts_with("STATIC") => {
            let words = variable("LINK_ARGS").unwrap_or_default().split(' ').map(|word| word.trim_matches('\''));
            let line = words.filter(|word| matters_to_linker(word)).map(|word| unversioned(&site.plain(word)));
            facts.links.insert(unversioned(output), line.collect());
        }
        _ => {}
    }
    Some(())
}

fn unversioned(file: &str) -> String {
    file.split_once(".so.").map_or_else(|| file.to_owned(), |(name, _)| format!("{name}.so"))
}
