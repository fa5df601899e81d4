//! Getting ready for a conversation's first edit.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{OptionFuture, join_all};

use super::Means;
use super::baseline::Baseline;
use crate::backend::{Backend, ServerSession};
use crate::check::{Changes, Run, Selection, Tally, roots_of, survey};
use crate::config::Preset;
use crate::mux::View;
use crate::os::clock::Clock;
use crate::project::Workspace;
use crate::query::{Asker, Choices};

/// How often the forerunners are asked whether they have started, and how long before each time.
const MAX_WAITS: usize = 30;
const WAIT: Duration = Duration::from_secs(2);

/// Starts the servers, notes what is installed, and has the checkers of a small project judge the baseline.
pub async fn warm(means: Means, asker: Asker, listing: Arc<Workspace>, baseline: Arc<Baseline>) {
    let checkers = async {
        let (changes, tally) = (baseline.changes(&listing, &asker).await.ok()?, Mutex::default());
        let run = prepare(&means, &asker, (listing.clone(), &changes), &tally).await?;
        let forerunners = run.has_forerunners().then(|| warm_forerunners(&means, &asker, &baseline, listing.clock));
        Some(tokio::join!(run.warm(), OptionFuture::from(forerunners)))
    };
    tokio::join!(checkers, start_servers(&means, &asker, &listing));
}

/// The agent edits meanwhile, so each try takes the files as they are then.
async fn warm_forerunners(means: &Means, asker: &Asker, baseline: &Arc<Baseline>, clock: Clock) -> Option<()> {
    for _ in 0..MAX_WAITS {
        tokio::time::sleep(WAIT).await;
        let listing = survey(&*means.host, asker, clock).await.ok()?;
        let (changes, tally) = (baseline.changes(&listing, asker).await.ok()?, Mutex::default());
        if prepare(means, asker, (listing, &changes), &tally).await?.warm_forerunners().await {
            break;
        }
    }
    Some(())
}

async fn prepare<'a>(
    means: &'a Means,
    asker: &'a Asker,
    state: (Arc<Workspace>, &'a Changes),
    tally: &'a Mutex<Tally>,
) -> Option<Run<'a>> {
    Run::prepare(&means.checks, &*means.host, asker, state, Selection::default(), tally, &|_| {}).await.ok()
}

/// Starts the server of each of the project's languages, on one of its files.
async fn start_servers(means: &Means, asker: &Asker, listing: &Arc<Workspace>) -> Option<()> {
    let (clock, choices) = (Clock::start(asker.timeout), Choices::new(asker));
    let (presets, opened): (Vec<_>, _) = (choices.presets().cloned().collect(), asker.scope.opened.clone());
    let sampling = listing.search(move |workspace, _| {
        let files: Vec<_> = workspace.files().filter(|path| path.starts_with(&opened)).collect();
        let oddness = |path: &&PathBuf| (!path.iter().any(|name| name == "src"), path.iter().count());
        let sample = |preset: &Preset| files.iter().filter(|path| preset.is_source(path)).min_by_key(oddness);
        presets.iter().filter_map(sample).cloned().collect::<BTreeSet<_>>()
    });
    let enter = async |file: PathBuf| {
        let server = choices.server(&*means.host, &file, &[]).ok()?;
        let roots = (roots_of(asker, &server), Some(&asker.scope));
        let session = ServerSession::connect(&server, View::Query(None), roots, &file, (clock, &|_| {})).await.ok()?;
        session.enter(&session.workspace().source(&file)).await.ok()
    };
    let mut entering = Vec::new();
    for file in sampling.await.ok()? {
        entering.push(enter(file));
    }
    join_all(entering).await.into_iter().collect()
}
