//! A check of planned files, against a checker that misbehaves and with no server to stand in for it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{Checks, Outcome, Planned, Run, survey};
use crate::backend::Server;
use crate::checker::Content;
use crate::checker::fake::{Fake, Flaw};
use crate::config::trust::Consent;
use crate::config::{Home, Launch, Settings};
use crate::os::clock::Clock;
use crate::query::{Asker, Servers};
use crate::search::{Engine, Scope};
use crate::text::paths::name_of;
use crate::text::uri::real_path;

struct NoServers(Arc<Engine>);

impl Servers for NoServers {
    fn engine(&self) -> &Arc<Engine> {
        &self.0
    }

    fn running(&self) -> Vec<Arc<Server>> {
        Vec::new()
    }

    fn start(&self, _: Launch) -> Arc<Server> {
        unreachable!("no preset covers the files")
    }

    fn end<'a>(&'a self, _: &'a Arc<Server>) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }
}

/// The status, and the places of the new errors, when one of the files gets another text.
async fn check(files: &[(&str, &str)], (name, text): (&str, &str), flaw: Flaw) -> String {
    let (folder, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let root = real_path(folder.path());
    files.iter().for_each(|(name, text)| std::fs::write(root.join(name), text).unwrap());
    let home = Home { cache: Some(cache.path().to_owned()), ..Home::default() };
    let settings = Settings::load_at(&root, None, home, Consent::Given);
    let (asker, host) = (Asker::new(&settings, &Scope::resolve(&settings)), NoServers(Arc::new(Engine::cold())));
    let after = [(root.join(name), Content::Bytes(text.as_bytes().into()))].into();
    let planned = Planned { after, before: Default::default(), files: [root.join(name)].into(), moves: Vec::new() };
    let ((changes, selection), checks, tally) = (planned.into_changes(), Checks::default(), Mutex::default());
    let workspace = survey(&host, &asker, Clock::start(Duration::from_secs(600))).await.unwrap();
    let mut run =
        Run::prepare(&checks, &host, &asker, (workspace, &changes), selection, &tally, &|_| {}).await.unwrap();
    Arc::get_mut(&mut run.sides).unwrap().found.builds = vec![Arc::new(Fake::new(&root, cache.path(), flaw))];
    run.check(Duration::MAX, &CancellationToken::new()).await;
    let outcome = Outcome::of(&changes, std::mem::take(&mut *tally.lock().unwrap()), false);
    let places = outcome.errors.iter().map(|error| format!(" {}:{}", name_of(&error.path), error.line));
    format!("{:?}{}", outcome.status, places.collect::<String>())
}

const FILES: [(&str, &str); 3] = [("a.toy", "use lost\n"), ("b.toy", "def fee\n"), ("c.toy", "use fee\n")];

#[tokio::test]
async fn only_new_errors_count_wherever_they_are() {
    assert_eq!(check(&FILES, ("b.toy", "def cost\n"), Flaw::None).await, "Complete c.toy:1");
    assert_eq!(check(&FILES, ("a.toy", "\nuse lost\n"), Flaw::None).await, "Complete");
    assert_eq!(check(&FILES, ("a.toy", "use lost\nuse gone\n"), Flaw::None).await, "Complete a.toy:2");
}

#[tokio::test]
async fn what_a_checker_did_not_reach_is_never_clean() {
    for flaw in [Flaw::Crashes, Flaw::StopsEarly, Flaw::LeavesOut("b.toy")] {
        assert_eq!(check(&FILES, ("b.toy", "def fee\nuse gone\n"), flaw).await, "Partial");
    }
}
