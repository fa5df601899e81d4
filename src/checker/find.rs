//! Recognising a project's builds from its files.

use std::path::Path;
use std::sync::Arc;

use super::project::{Found, Project};
use super::{Build, Files, c, cargo, go, plain, python, tsc};
use crate::config::{Caller, Preset};

/// A project that is not trusted has none.
#[tracing::instrument(level = "debug", name = "find_builds", skip_all)]
pub fn find(caller: &Caller, chosen: &[Preset], root: &Path, files: &Arc<Files>) -> Found {
    let mut found = Found::default();
    if !caller.is_trusted {
        return found;
    }
    let project = Project::new(caller, chosen, root, files);
    plain::find_users(&project, &mut found);
    let users = found.builds.clone();
    for find in [tsc::find, python::find, go::find, cargo::find, c::databases::find, plain::find] {
        find(&project, &mut found);
    }
    let is_replaced = |build: &Arc<dyn Build>| {
        let replaces = |own: &Arc<dyn Build>| {
            let mut code = files.below(&build.about().directory).filter(|path| build.is_code(path));
            !Arc::ptr_eq(own, build)
                && build.about().directory.starts_with(&own.about().directory)
                && code.any(|path| own.is_code(path))
        };
        !users.iter().any(|own| Arc::ptr_eq(own, build)) && users.iter().any(replaces)
    };
    found.builds.retain(|build| project.allows(&build.about().name) && !is_replaced(build));
    found.missing.retain(|(name, ..)| project.allows(name));
    found
}

/// Whether many projects do without a checker, so that its lack is not worth a remark.
pub fn is_optional(checker: &str) -> bool {
    checker == "tsc"
}
