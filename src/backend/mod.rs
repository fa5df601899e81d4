//! One language server as a typed, ready and fresh oracle.
//!
//! A [`Server`] lives as long as its host keeps it. A [`ServerSession`] is one question's dealings with it: the
//! session lists the project as a [`Workspace`], tells the server what changed, waits until it is ready, and then
//! answers as a [`Backend`]. A request that cannot be answered is a [`Fault`]. What makes the answers unsure is a
//! [`Doubt`], and only a session without one gives an [`Attestation`].

mod answers;
mod baseline;
mod configurer;
mod dependencies;
mod diagnostics;
mod documents;
mod edits;
mod evidence;
#[cfg(test)]
pub mod fake;
mod fence;
mod identity;
mod inputs;
mod lsp;
mod memory;
mod outline;
mod peers;
mod pin;
mod private;
mod quirks;
mod readiness;
mod references;
mod server;
mod session;
mod sync;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use crate::config::Preset;
use crate::lang::{FilePosition, Probe, Replacement, Source, SymbolIdentity};
use crate::note::Reply;
use crate::os::threads::lock;
use crate::project::Workspace;

pub use configurer::Configurer;
pub use diagnostics::{Diagnostic, Report, Severity, pull_for_agent};
pub use evidence::{Attestation, Doubt, Inferred};
pub use lsp::{Feature, NamedPosition, bare_name};
pub use outline::{Entry, Outline};
pub use pin::Pin;
pub use private::private_launch;
pub use quirks::{arguments_of, database_of, site_packages};
pub use references::Listing;
#[cfg(test)]
pub use references::Reference;
pub use server::{Lease, Server};
pub use session::{Peers, ServerSession};
pub use sync::{refresh_open, report_changes};

/// Takes a line on what a question is waiting for.
pub type Progress<'a> = &'a (dyn Fn(String) + Send + Sync);

/// What `query` may ask of a server. Every position in a reply lies in the [`Workspace`]'s text of its file.
#[async_trait]
pub trait Backend: Sync {
    fn preset(&self) -> &Preset;
    fn workspace(&self) -> &Arc<Workspace>;
    fn supports(&self, feature: Feature) -> bool;
    fn report_progress(&self, line: String);

    /// Makes the server ready for questions about a file. Nothing is attested without it.
    async fn enter(&self, source: &Arc<Source>) -> Reply<()>;

    /// Whether some server says what names mean in a file that this one does not read. A missing one is a fault.
    async fn has_reader(&self, _: &Arc<Source>) -> Reply<bool> {
        Ok(false)
    }

    /// What the name at each position refers to. The positions are in order.
    async fn identities(&self, positions: &[FilePosition]) -> Reply<Vec<SymbolIdentity>>;

    /// What `name` would refer to as a member of the value of an expression.
    async fn member_of_value(&self, source: &Arc<Source>, value: Range<usize>, name: &str) -> Reply<SymbolIdentity>;

    /// The server's own references to a symbol, once it has had the chance to read the files of `hits`.
    async fn references(&self, anchor: &FilePosition, hits: &[FilePosition]) -> Reply<Listing>;

    async fn definitions(&self, position: &FilePosition) -> Reply<Vec<FilePosition>>;
    async fn type_definitions(&self, position: &FilePosition) -> Reply<Vec<FilePosition>>;

    /// `references` tell in which projects to look.
    async fn implementations(&self, anchor: &FilePosition, references: &[FilePosition]) -> Reply<Vec<FilePosition>>;

    /// What the name in each probe would refer to.
    async fn probe(&self, probes: &[Probe]) -> Reply<Vec<SymbolIdentity>>;

    /// What the server's own rename would change.
    async fn rename_edits(&self, position: &FilePosition, name: &str) -> Reply<Vec<Replacement>>;

    /// What it would edit for a move.
    async fn move_edits(&self, from: &Path, to: &Path) -> Reply<Vec<Replacement>>;

    /// Where each of some places is defined while the server holds `drafts`, in whose texts the places lie.
    /// `None` for a server that would read other files from the disk.
    async fn definitions_with(
        &self,
        drafts: &[Arc<Source>],
        places: &[FilePosition],
    ) -> Reply<Option<Vec<Vec<FilePosition>>>>;

    async fn hover(&self, position: &FilePosition) -> Reply<Option<String>>;
    async fn call_items(&self, position: &FilePosition) -> Reply<Vec<NamedPosition>>;

    /// Where the server's call hierarchy says that a function is called; `None` if it has none.
    async fn call_sites(&self, position: &FilePosition) -> Reply<Option<Vec<FilePosition>>>;

    async fn outline(&self, source: &Arc<Source>) -> Reply<Arc<Outline>>;

    /// The server's own matches for a name. They may be too few, and need not spell it.
    async fn symbols(&self, query: &str) -> Reply<Vec<NamedPosition>>;

    async fn diagnostics(&self, source: &Arc<Source>) -> Reply<Report>;

    /// Whether the project's build takes the file in, so that the server reads it with its real settings.
    async fn is_built(&self, source: &Arc<Source>) -> Reply<bool>;

    /// After an empty reply about a file: replaces a server that lives on and sees nothing.
    async fn check_health(&self, source: &Arc<Source>) -> Reply<()>;

    /// Whether all replies so far came from one ready process and one state of the files.
    async fn attest(&self) -> Result<Attestation, Vec<Doubt>>;

    fn name(&self) -> &str {
        &self.preset().name
    }

    async fn identity(&self, position: &FilePosition) -> Reply<SymbolIdentity> {
        Ok(self.identities(std::slice::from_ref(position)).await?.pop().unwrap_or_default())
    }
}
