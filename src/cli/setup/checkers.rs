//! `sextant doctor`'s rows on the project's own checkers. None is run.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::report::Report;
use super::shown;
use crate::check::builds_of;
use crate::checker::Files;
use crate::config::Settings;
use crate::os::clock::Clock;
use crate::project::Workspace;
use crate::query::Asker;
use crate::search::{Engine, Scope};
use crate::text::count;

pub async fn list(report: &mut Report, settings: &Settings, scope: &Scope) {
    let (asker, engine) = (Asker::new(settings, scope), Arc::new(Engine::cold()));
    let roots = vec![asker.checkout().to_owned()];
    let Ok(workspace) = Workspace::survey(&engine, roots, Some(scope), Clock::start(asker.timeout)).await else {
        return;
    };
    let (found, _) = builds_of(&asker, &Files::new(workspace.into(), Default::default(), Default::default()));
    let mut programs = BTreeMap::<_, usize>::new();
    for about in found.at_first().map(|build| build.about()) {
        *programs.entry((&about.name, &about.program)).or_default() += 1;
    }
    for ((name, program), builds) in programs {
        report.row("Checkers", format!("{name}: {}, for {}", shown(program, &settings.opened), count(builds, "build")));
    }
    let mut missing = BTreeMap::<_, Vec<_>>::new();
    found.missing.iter().for_each(|(name, folder, why)| missing.entry((name, why)).or_default().push(folder));
    for ((name, why), folders) in missing {
        let more = if folders.len() > 1 { format!(" and {} more", folders.len() - 1) } else { String::new() };
        report.row("Checkers", format!("{name} would check {}{more}, but {why}", folders[0].display()));
    }
    if found.at_first().next().is_none() {
        report.row("Checkers", "none; the language servers check in their place");
    }
}
