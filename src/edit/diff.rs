//! A change as a unified diff, with git's headers, so that `git apply` and `patch` take it.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use crate::lang::{Change, moved};

/// `files` are those that move. Paths are written from `base`.
pub fn unified(change: &Change, files: &[PathBuf], base: &Path) -> String {
    let shown = |path: &Path| crate::text::paths::relative(base, path).replace(char::is_control, "?");
    let (edited, mut text) = (change.files(), String::new());
    let mut paths: Vec<&PathBuf> = edited.iter().map(|source| &source.path).chain(files).collect();
    paths.sort();
    paths.dedup();
    for path in paths {
        let (old, new) = (shown(path), shown(&moved(&change.moves, path)));
        if !change.moves.is_empty() {
            _ = writeln!(text, "diff --git a/{old} b/{new}");
        }
        if old != new {
            _ = writeln!(text, "rename from {old}\nrename to {new}");
        }
        let Ok(index) = edited.binary_search_by(|source| source.path.cmp(path)) else { continue };
        let (before, after) = (&*edited[index].text, change.new_text(&edited[index]).unwrap_or_default());
        // A tab ends a name that has a space in it.
        let named = |side, name: &str| format!("{side}/{name}{}", if name.contains(' ') { "\t" } else { "" });
        let before_name = if edited[index].exists { named("a", &old) } else { "/dev/null".to_owned() };
        let lines = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(before, &after);
        _ = write!(text, "{}", lines.unified_diff().context_radius(1).header(&before_name, &named("b", &new)));
    }
    text
}
