//! Finding a project's compilation databases: the user's own, and those that Sextant would make.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::configure::Scripts;
use super::pairs::Pair;
use super::{Listing, database, is_c, units};
use crate::backend::database_of;
use crate::checker::project::{Database, Found, Project};
use crate::config::Origin;
use crate::text::uri::real_path;

/// The units of a private database are known only once it is configured, which `sides` does.
pub(in crate::checker) fn find(project: &Project, found: &mut Found) {
    let files = project.files;
    let Some(kind) = project.preset("clangd").database.filter(|_| project.wants("c")) else { return };
    let mut folders: BTreeSet<&Path> = files.at_stake.iter().filter_map(|path| path.parent()).collect();
    folders.extend(files.all().iter().filter(|path| kind.is_unit(path)).filter_map(|path| path.parent()));
    if folders.is_empty() || !files.all().iter().chain(&files.at_stake).any(|path| is_c(path)) {
        return;
    }
    let (mut launch, seeker) = (project.server("clangd", &project.caller.directory), project.caller.seeker(&kind));
    // One that follows from the opened folder's scripts does not hold for every folder.
    launch.database.take_if(|_| launch.origin.is_some());
    let (mut own, mut sources) = (BTreeSet::new(), BTreeSet::new());
    for folder in folders {
        match database_of(&launch, &folder.join("unit.c")).filter(|file| launch.database.is_some() || file.exists()) {
            Some(file) => _ = own.insert(file),
            None => sources.extend(seeker.source_of(folder)),
        }
    }
    let (private, others): (Vec<Origin>, Vec<Origin>) =
        sources.iter().filter_map(|source| seeker.origin_in(source)).partition(Origin::is_private);
    found.files_of_flags.extend(others.iter().map(|origin| origin.database.clone()));
    own.extend(others.into_iter().map(|origin| origin.database));
    let scripts_of = |origin: Origin| Arc::new(Scripts::new(origin, &launch.env, files));
    let mut seen = BTreeSet::new();
    for file in own {
        let Some(entries) = database::entries(&file, files).filter(|_| seen.insert(real_path(&file))) else { continue };
        let origin = seeker.origin_of(&file, entries.first().map(|entry| &*entry.directory));
        units(project, found, Listing::of(&file, entries.iter().map(Pair::same).collect()));
        found.databases.push(Database { file, scripts: origin.map(scripts_of) });
    }
    for origin in private {
        found.databases.push(Database { file: origin.database.clone(), scripts: Some(scripts_of(origin)) });
    }
    let scripts = found.databases.iter().filter_map(|database| database.scripts.clone());
    found.configurers.extend(scripts.filter(|scripts| scripts.is_installed()).map(|scripts| scripts as _));
}
