//! A project's checkers and the packages that are installed for them, as one value that changes when they do.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::recent::identity_of;
use super::sides::builds_of;
use crate::checker::{Build, Files, hash_of};
use crate::note::Reply;
use crate::project::Workspace;
use crate::query::Asker;

#[derive(Clone, Default)]
pub struct Toolset {
    identity: u64,
    asker: u64,
    /// Stands for the units of C, whose flags are in a listed file.
    units: u64,
    others: Vec<Arc<dyn Build>>,
    lacks_one: bool,
}

impl Toolset {
    /// `known` was taken of the very same listing. It spares looking for the builds.
    #[tracing::instrument(level = "debug", name = "toolset", skip_all)]
    pub async fn of(asker: &Asker, workspace: &Arc<Workspace>, known: Option<&Self>) -> Reply<Self> {
        let (files, asker) = (Files::new(workspace.clone(), Default::default(), Default::default()), asker.clone());
        let known = known.filter(|known| known.asker == identity_of(&asker) && !known.lacks_one).cloned();
        let take = move |_: &_, _: &_| {
            let toolset = known.unwrap_or_else(|| {
                let found = builds_of(&asker, &files).0;
                let (units, others): (Vec<_>, _) = found.builds.into_iter().partition(|build| build.about().is_unit);
                let (asker, lacks_one) = (identity_of(&asker), !found.missing.is_empty());
                Self { identity: 0, asker, units: hash_of_builds(&units, &files), others, lacks_one }
            });
            Self { identity: hash_of((toolset.units, hash_of_builds(&toolset.others, &files))), ..toolset }
        };
        workspace.search(take).await
    }
}

impl PartialEq for Toolset {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

/// A further build with the same packages makes no difference.
fn hash_of_builds(builds: &[Arc<dyn Build>], files: &Files) -> u64 {
    hash_of(BTreeSet::from_iter(builds.iter().map(|build| (files.hash(&build.about().program), build.packages(files)))))
}
