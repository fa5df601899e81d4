//! The OpenCode plugin's files, which travel inside the binary.

use std::path::{Path, PathBuf};

use crate::text::read_source;

/// As `opencode.json` names it.
pub const FOLDER: &str = "./.opencode/plugins/sextant";

macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        [$((concat!($folder, $name), include_str!(concat!("../../../plugin/", $name)))),+]
    };
}

/// The entry point is last: until it is written, nothing loads the others.
const PLUGIN: [(&str, &str); 13] = files!(".opencode/plugins/sextant/":
    "tools/lsp.json", "tools/check.json", "tools/impact.json", "tools/refactor.json", "tools/deps_read.json", "connection.ts", "messenger.ts",
    "sextant.ts", "gate1.ts", "opencode1.ts", "opencode2.ts", "package.json", "index.ts");
const SYMBOL_FINDER: [(&str, &str); 1] = files!(".opencode/plugins/sextant/": "tools/symbol-finder.json");
const SKILL: [(&str, &str); 1] = files!(".opencode/": "skills/go-to-definition/SKILL.md");
/// The plugin is not the project's code: this keeps it out of a model's searches and of reference checks.
const IGNORE: [(&str, &str); 1] = [(".opencode/plugins/sextant/.ignore", "*\n")];

pub fn is_installed(project: &Path) -> bool {
    project.join(FOLDER).is_dir()
}

pub fn has_symbol_finder(project: &Path) -> bool {
    SYMBOL_FINDER.iter().all(|(name, _)| project.join(name).exists())
}

pub fn skill(project: &Path) -> PathBuf {
    project.join(SKILL[0].0)
}

/// Whether the user has made the skill their own. A file without front matter is no skill: OpenCode passes it over.
pub fn has_edited_skill(project: &Path) -> bool {
    read_source(&skill(project)).is_ok_and(|text| text.starts_with("---") && !text.lines().eq(SKILL[0].1.lines()))
}

/// Deletes what `init` installed, and returns whether there was any.
pub fn uninstall(project: &Path) -> bool {
    let is_own_skill = read_source(&skill(project)).is_ok_and(|text| text.lines().eq(SKILL[0].1.lines()));
    let files = PLUGIN.iter().chain(&SYMBOL_FINDER).chain(&IGNORE).chain(SKILL.iter().filter(|_| is_own_skill));
    files.filter(|(name, _)| super::files::delete(&project.join(name), project).is_ok()).count() > 0
}

/// The files that are missing from a project or differ from this binary's, with what they should hold.
pub fn outdated(project: &Path, with_symbol_finder: bool) -> Vec<(PathBuf, &'static str)> {
    let optional =
        SYMBOL_FINDER.iter().chain(SKILL.iter().filter(|_| !has_edited_skill(project))).filter(|_| with_symbol_finder);
    let files = optional.chain(&IGNORE).chain(&PLUGIN).map(|(name, content)| (project.join(name), *content));
    // By lines, because git may have changed the line ends.
    files.filter(|(path, content)| !read_source(path).is_ok_and(|text| text.lines().eq(content.lines()))).collect()
}
