//! TypeScript's own server speaks plain LSP, and has only its settings files to be followed.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::tsconfig::{Settings, WHY_UNCHECKED};
use super::{Quirks, Session};
use crate::config::Launch;
use crate::lang::Source;
use crate::note::Reply;

pub struct TypescriptNative;

#[async_trait]
impl Quirks for TypescriptNative {
    fn inputs(&self, _: &Launch, source: &Source) -> Vec<PathBuf> {
        Settings::of(source).files
    }

    fn is_checked_like_its_neighbours(&self, _: &Launch, source: &Source) -> bool {
        Settings::always_check(source)
    }

    fn why_unchecked(&self, _: &Source) -> &'static str {
        WHY_UNCHECKED
    }

    async fn check_project(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<()> {
        Settings::of(source).raise_doubt(session);
        Ok(())
    }
}
