//! gopls understands only the Go that it was built with: its parser and type checker are that release's.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::nearest;
use super::preset::{Preset, Quirks};
use crate::text::read_source;

/// A server that was built with an older Go than a module asks for.
pub struct Outdated {
    built: Release,
    needed: Release,
}

/// The minor and the patch number of a Go 1.
#[derive(Clone, Copy)]
struct Release(u32, u32);

impl Preset {
    /// Whether its program is too old for the language of a source file. This may run the program for a moment.
    pub fn outdated(&self, program: &Path, source: &Path) -> Option<Outdated> {
        let needed = needed_for(source).filter(|_| self.quirks == Some(Quirks::Gopls))?;
        let about: Value = serde_json::from_str(&output(Command::new(program).args(["version", "-json"]))?).ok()?;
        let built = Release::parse(about["GoVersion"].as_str()?)?;
        (built.0 < needed.0).then_some(Outdated { built, needed })
    }
}

/// Has `go install` build with a release that understands a source file. `go` fetches that one if it is older itself.
pub fn choose_toolchain(install: &mut Command, source: &Path) {
    let mut asking = Command::new(install.get_program());
    asking.args(["env", "GOVERSION"]).current_dir(install.get_current_dir().unwrap_or(Path::new(".")));
    let own = output(&mut asking).and_then(|version| Release::parse(&version));
    if let Some((_, Release(minor, patch))) = own.zip(needed_for(source)).filter(|(own, needed)| own.0 < needed.0) {
        install.env("GOTOOLCHAIN", format!("go1.{minor}.{patch}+auto"));
    }
}

fn needed_for(source: &Path) -> Option<Release> {
    let manifest = read_source(&nearest("go.mod", source.parent()?)?).ok()?;
    manifest.lines().find_map(|line| Release::parse(line.trim().strip_prefix("go ")?))
}

fn output(command: &mut Command) -> Option<String> {
    String::from_utf8(command.stdin(Stdio::null()).output().ok()?.stdout).ok()
}

impl Release {
    /// From `1.26`, `go1.25.4` or `go1.27rc1`.
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.trim().trim_start_matches("go").strip_prefix("1.")?.split('.');
        let mut number = || parts.next()?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        Some(Self(number()?, number().unwrap_or(0)))
    }
}

impl std::fmt::Display for Outdated {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "it was built with Go 1.{}, and the module is written in Go 1.{}", self.built.0, self.needed.0)
    }
}
