//! The compilation database that clangd uses for a file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Session;
use crate::config::{Launch, named_database, within_checkout};
use crate::note::Reply;
use crate::search::database_sources;

/// The compilation database that the server uses for a file.
pub(super) fn database_for(session: &Session<'_>, path: &Path) -> Option<PathBuf> {
    database_of(&session.server.launch, path)
}

pub fn database_of(launch: &Launch, path: &Path) -> Option<PathBuf> {
    let kind = launch.preset.database.as_ref()?;
    let named = || settings_files(path).find_map(|file| named_database(&file, &kind.file));
    launch.database.clone().or_else(named).or_else(|| kind.find(path.parent()?))
}

/// The units of the file's database; `None` without one that can be read.
pub(super) async fn listed_with(session: &Session<'_>, path: &Path) -> Reply<Option<Arc<HashSet<PathBuf>>>> {
    let Some(file) = database_for(session, path) else { return Ok(None) };
    session.clock.blocking("reading the compilation database", move |_| database_sources(&file).ok()).await
}

pub fn settings_files(path: &Path) -> impl Iterator<Item = PathBuf> {
    within_checkout(path).skip(1).map(|folder| folder.join(".clangd")).filter(|file| file.is_file())
}
