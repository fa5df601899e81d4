//! Where an import leads: it spells the name of a module, and the way from there to a folder.

use std::path::{Path, PathBuf};

use super::packages::{FAMILY, Go};
use crate::lang::Scopes;
use crate::lang::codebase::is_of;
use crate::lang::{Codebase, Imports, Source};
use crate::text::paths::{folder_of, name_of, relative};
use crate::text::read_source;

impl Imports for Go {
    fn importers(&self, path: &Path, codebase: &dyn Codebase) -> Option<Vec<PathBuf>> {
        let folder = folder_of(path);
        let name = import_path(folder).unwrap_or_else(|| name_of(folder));
        let beside = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let importing = codebase.containing(&format!("{name}\"")).into_iter().filter(|other| is_of(FAMILY, other));
        Some(beside.filter(|other| codebase.has(other)).chain(importing).collect())
    }

    fn may_have_embedded(&self, path: &Path, codebase: &dyn Codebase) -> bool {
        codebase.code_with(FAMILY, &["//go:embed"]).iter().any(|user| path.starts_with(folder_of(&user.path)))
    }

    /// Even an empty file must name its package.
    fn without_code(&self, source: &Source) -> String {
        self.package_name(source).map_or_else(String::new, |name| format!("package {name}\n"))
    }
}

/// The folder of the module around a folder, and that module's name.
pub fn module_around(folder: &Path) -> Option<(&Path, String)> {
    let (top, text) = folder.ancestors().find_map(|above| Some((above, read_source(&above.join("go.mod")).ok()?)))?;
    let name = text.lines().find_map(|line| line.trim().strip_prefix("module"))?.split_whitespace().next()?;
    Some((top, name.trim_matches('"').to_owned()))
}

pub fn import_path(folder: &Path) -> Option<String> {
    let (top, module) = module_around(folder)?;
    let way = relative(top, folder);
    Some(match way.strip_prefix("vendor/") {
        Some(vendored) => vendored.to_owned(),
        None if way.is_empty() => module,
        None => format!("{module}/{way}"),
    })
}
