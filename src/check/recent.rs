//! The outcomes of the last checks. Each holds for as long as nothing that it rests on has changed.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::run::Run;
use super::sides::builds_of;
use super::witnesses::Witnesses;
use super::{Git, Head, Outcome, Request};
use crate::checker::{Files, Found, hash_of};
use crate::os::threads::lock;
use crate::project::Workspace;
use crate::query::Asker;

const MAX_KEPT: usize = 4;

#[derive(Default)]
pub struct Recent(Mutex<VecDeque<Arc<Kept>>>);

struct Kept {
    asker: u64,
    request: Request,
    files: Arc<Files>,
    heads: Vec<Head>,
    builds: u64,
    witnesses: Witnesses,
    outcome: Outcome,
}

impl Recent {
    #[tracing::instrument(level = "debug", skip_all)]
    pub async fn recall(&self, asker: &Asker, request: &Request, workspace: &Arc<Workspace>) -> Option<Outcome> {
        let (identity, all) = (identity_of(asker), lock(&self.0).clone());
        let is_it = |kept: &Arc<Kept>| {
            kept.asker == identity && kept.request == *request && workspace.is_listing_of(&kept.files.workspace)
        };
        let kept = all.into_iter().find(is_it)?;
        let heads_hold = async {
            for Head { folder, revision, commit } in &kept.heads {
                let git = Git { folder: folder.clone(), is_trusted: asker.caller.is_trusted };
                git.commit(revision).await.ok().filter(|now| now == commit)?;
            }
            Some(())
        };
        let (files, asker, its) =
            (Files::new(workspace.clone(), BTreeMap::new(), kept.files.at_stake.clone()), asker.clone(), kept.clone());
        let rest_holds = workspace.search(move |_, _| {
            identity_of_builds(&builds_of(&asker, &files).0, &files) == its.builds && its.witnesses.hold(&files)
        });
        let (heads_hold, rest_holds) = tokio::join!(heads_hold, rest_holds);
        (heads_hold.is_some() && rest_holds == Ok(true)).then(|| kept.outcome.again())
    }

    pub fn keep(&self, run: &Run, request: &Request, witnesses: Witnesses, outcome: &Outcome) {
        if !witnesses.is_lasting || !outcome.is_lasting() || request.earlier.is_some() || request.merge_base {
            return;
        }
        let (files, heads) = (run.sides.now.clone(), run.changes.heads.clone());
        let (asker, builds) = (identity_of(run.asker), identity_of_builds(&run.sides.found, &files));
        let all = &mut lock(&self.0);
        all.retain(|other| other.asker != asker || other.request != *request);
        all.push_front(Arc::new(Kept {
            asker,
            request: request.clone(),
            files,
            heads,
            builds,
            witnesses,
            outcome: outcome.clone(),
        }));
        all.truncate(MAX_KEPT);
    }
}

pub(super) fn identity_of(asker: &Asker) -> u64 {
    hash_of((
        asker.caller.identity(),
        asker.checkout(),
        asker.servers.to_string(),
        asker.may_start,
        asker.scope.identity(),
    ))
}

fn identity_of_builds(found: &Found, files: &Files) -> u64 {
    let each =
        found.at_first().map(|build| (build.about().id(), files.hash(&build.about().program), build.packages(files)));
    hash_of(each.collect::<Vec<_>>())
}
