//! The files that git tracks and a sparse checkout leaves out.

use std::path::PathBuf;
use std::sync::Arc;

use crate::note::{Fault, Reply};
use crate::project::Workspace;
use crate::search::not_checked_out;

impl Workspace {
    pub async fn not_checked_out(self: &Arc<Self>) -> Reply<Vec<PathBuf>> {
        let mut roots = self.root_paths();
        roots.retain(|root| crate::search::may_be_sparse(root));
        if roots.is_empty() {
            return Ok(Vec::new());
        }
        let listing = self.search(move |_, stop| {
            roots.iter().map(|root| not_checked_out(root, stop)).collect::<Result<Vec<_>, String>>()
        });
        Ok(listing.await?.map_err(Fault::Internal)?.concat())
    }
}
