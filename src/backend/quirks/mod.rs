//! What a server does differently, where that takes more than data in its preset. Each server has a file.
//!
//! The trait's own methods are plain LSP, which is all that a user's own server gets.

mod clangd;
mod clangd_database;
mod clangd_index;
mod gopls;
mod jdtls;
mod omnisharp;
mod pyright;
mod python;
mod rust_analyzer;
mod rust_library;
mod tool;
mod tsconfig;
mod tsserver;
mod typescript_native;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::diagnostics::Published;
use super::{Listing, Report, ServerSession};
use crate::config::{self, Launch, Preset};
use crate::lang::{FilePosition, Source, SymbolIdentity};
use crate::mux::View;
use crate::note::{Fault, Reply};
use crate::text::LineEnds;

pub use clangd_database::database_of;
pub use python::site_packages;

type Session<'a> = ServerSession<'a>;

pub(super) fn of(preset: &Preset) -> &'static dyn Quirks {
    match preset.quirks {
        None => &Plain,
        Some(config::Quirks::Clangd) => &clangd::Clangd,
        Some(config::Quirks::Gopls) => &gopls::Gopls,
        Some(config::Quirks::Jdtls) => &jdtls::Jdtls,
        Some(config::Quirks::Omnisharp) => &omnisharp::OmniSharp,
        Some(config::Quirks::Pyright) => &pyright::Pyright,
        Some(config::Quirks::Python) => &python::Python,
        Some(config::Quirks::RustAnalyzer) => &rust_analyzer::RustAnalyzer,
        Some(config::Quirks::Tsserver) => &tsserver::Tsserver,
        Some(config::Quirks::TypescriptNative) => &typescript_native::TypescriptNative,
    }
}

/// The arguments of a process that is about to start.
pub fn arguments_of(launch: &Launch) -> Vec<String> {
    launch.arguments().chain(of(&launch.preset).more_arguments(launch)).collect()
}

impl ServerSession<'_> {
    pub(super) fn quirks(&self) -> &'static dyn Quirks {
        of(&self.server.launch.preset)
    }
}

struct Plain;

impl Quirks for Plain {}

#[async_trait]
pub(super) trait Quirks: Sync {
    /// What the server reads for the sake of a file, besides the `inputs` of its preset.
    fn inputs(&self, _: &Launch, _: &Source) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Keeps what the server is about to store for a file's project from showing as a change to that project.
    fn prepare_storage(&self, _: &Launch, _: &Source) {}

    /// Whether `published` asks for a file's diagnostics in a way of the server's own.
    fn asks_for_diagnostics(&self) -> bool {
        false
    }

    /// Changes the command of a process that no client shares.
    fn make_private(&self, _command: &mut Vec<String>) {}

    /// Where it counts the lines of a request otherwise than those of a reply.
    fn line_ends_of_requests(&self) -> Option<LineEnds> {
        None
    }

    /// The files whose build conditions can leave this one, or a part of it, out.
    fn switching_files(&self, _: &Session<'_>, source: &Arc<Source>) -> Vec<Arc<Source>> {
        vec![source.clone()]
    }

    /// Whether it comes from the server's way of reading the file, and no compiler would give it.
    fn is_invented(&self, _: &Published, _: &Source) -> bool {
        false
    }

    /// Whether an error in place of diagnostics only means that the file is in no build.
    fn is_left_out(&self, _: &Fault) -> bool {
        false
    }

    /// Those of these files that only another build takes in, where the server would load that build for them.
    async fn of_other_builds(&self, _: &Session<'_>, _: &[PathBuf]) -> Reply<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Whether nothing in a file or in the settings can have it checked less than the others of its folder and type.
    fn is_checked_like_its_neighbours(&self, _: &Launch, _: &Source) -> bool {
        false
    }

    fn why_unchecked(&self, _: &Source) -> &'static str {
        "a build constraint or the project's settings leave it out"
    }

    /// A line to put before a file's text, where the server would otherwise leave some of its errors out.
    fn prelude(&self, _: &Launch, _: &Source) -> Option<&'static str> {
        None
    }

    /// Why a file in which the server finds no error may have some.
    async fn doubt_about_silence(&self, _: &Session<'_>, _: &Arc<Source>) -> Reply<Option<String>> {
        Ok(None)
    }

    /// The first of these offsets in conditional code that the build does not compile.
    async fn first_left_out(&self, _: &Session<'_>, _: &Arc<Source>, _: &[usize]) -> Reply<Option<usize>> {
        Ok(None)
    }

    /// Raises the doubts about the project of an open file.
    async fn check_project(&self, _: &Session<'_>, _: &Arc<Source>) -> Reply<()> {
        Ok(())
    }

    /// The same once the server is ready.
    async fn check_loaded(&self, _: &Session<'_>, _: &Arc<Source>) -> Reply<()> {
        Ok(())
    }

    /// Why it could not load the project, where its signal does not say.
    async fn cause_of_trouble(&self, _: &Session<'_>) -> Option<String> {
        None
    }

    /// Readies the server's folder for a new process, and gives the arguments that depend on what is there.
    fn more_arguments(&self, _: &Launch) -> Vec<String> {
        Vec::new()
    }

    /// Work that comes before a question, and that may call for a new process.
    async fn prepare(&self, _: &Session<'_>) -> Reply<()> {
        Ok(())
    }

    /// Makes it read its lists of files again. Returns whether it can.
    async fn reload(&self, _: &Session<'_>) -> Reply<bool> {
        Ok(false)
    }

    async fn is_built(&self, _: &Session<'_>, _: &Arc<Source>) -> Reply<bool> {
        Ok(true)
    }

    /// The positions lie in one batch of files.
    async fn identities(&self, session: &Session<'_>, positions: &[FilePosition]) -> Reply<Vec<SymbolIdentity>> {
        session.identities_by_definition(positions).await
    }

    async fn definition_in(
        &self,
        session: &Session<'_>,
        view: View,
        position: &FilePosition,
    ) -> Reply<Vec<FilePosition>> {
        session.ask_definition(view, position).await
    }

    async fn definitions(&self, session: &Session<'_>, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        let _pin = session.open(&position.source).await?;
        let found = session.locations(super::Feature::Definition, position).await;
        if found.as_ref().is_ok_and(|found| !found.is_empty()) {
            return found;
        }
        // The position may lie in code that a build condition leaves out.
        let known = session.identify(std::slice::from_ref(position)).await?.into_iter().flat_map(|it| it.definitions);
        Some(known.collect::<Vec<_>>()).filter(|known| !known.is_empty()).map_or(found, Ok)
    }

    async fn references(&self, session: &Session<'_>, anchor: &FilePosition, hits: &[FilePosition]) -> Reply<Listing> {
        session.list_references(anchor, hits).await
    }

    /// Those that `textDocument/implementation` leaves out.
    async fn more_implementations(
        &self,
        _: &Session<'_>,
        _: &FilePosition,
        _: &[FilePosition],
    ) -> Reply<Vec<FilePosition>> {
        Ok(Vec::new())
    }

    /// The diagnostics that an editor would get. `source` is the view's text of an open file.
    async fn published(&self, session: &Session<'_>, view: View, source: &Source) -> Reply<Vec<Published>> {
        session.pull_or_await(view, source).await
    }

    async fn report(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<Report> {
        session.report(source, true).await
    }
}
