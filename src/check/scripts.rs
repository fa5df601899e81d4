//! Build scripts: configuring both sides, which gives a check its units and the scripts' own errors.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::time::Instant;

use super::builds::placed;
use super::compare::Unpaired;
use super::sides::Sides;
use super::{Age, Finding, Tally, notes};
use crate::backend::Progress;
use crate::checker::{Failure, Judgement, Runner, States};
use crate::note::Reply;
use crate::os::clock::Clock;
use crate::query::Asker;

/// What became of one project's scripts, and when their configuring began.
pub type Settled = (Judgement, Instant);

/// Gives `sides` the builds that follow from the scripts of both.
#[tracing::instrument(level = "debug", name = "scripts", skip_all)]
pub async fn settle(
    mut sides: Sides,
    moves: &[(PathBuf, PathBuf)],
    (runner, asker): (&Arc<Runner>, &Asker),
    (clock, progress): (Clock, Progress<'_>),
) -> Reply<(Sides, Vec<Settled>)> {
    let (now, before, selection) = (sides.now.clone(), sides.before.clone(), sides.selection.clone());
    let states = States { now, before, moves: moves.to_vec(), named: selection.paths, wants_all: selection.all };
    let mut settled = Vec::new();
    for database in sides.found.databases.clone() {
        let (began, its) = (Instant::now(), (database.clone(), states.clone(), runner.clone()));
        let is_needed = clock.blocking("reading the build scripts", move |_| its.0.needs_configuring(&its.1, &its.2));
        let configured = match is_needed.await? {
            true => clock.within(database.configure(&states, runner, progress)).await,
            false => Some(None),
        };
        let configured = configured.ok_or_else(|| clock.ran_out("configuring, which goes on in the background"))?;
        let (states, asker) = (states.clone(), asker.clone());
        let settling = clock.blocking("comparing the builds", move |_| {
            let judgement = database.settle(configured, &states, (&asker.caller, asker.checkout()), &mut sides.found);
            (sides, judgement)
        });
        let judgement;
        (sides, judgement) = settling.await?;
        sides.settled.extend(judgement.iter().flat_map(|judgement| judgement.scripts.clone()));
        settled.extend(judgement.map(|judgement| (judgement, began)));
    }
    Ok((sides, settled))
}

pub fn tell((judgement, began): Settled, sides: &Sides, tally: &mut Tally) {
    let (Judgement { about, verdicts, scripts, .. }, selection) = (&judgement, &sides.selection);
    verdicts[0].iter().for_each(|verdict| tally.witnesses.add(verdict, &sides.now));
    let findings = new_errors(&judgement, sides);
    if !scripts.is_empty() || !findings.is_empty() {
        tally.add_checker(about, began);
    }
    match judgement.failure.clone() {
        Some(Failure::Changed(path)) => tally.doubts.push(notes::of_failure(&about.name, Failure::Changed(path))),
        // With no script at stake, the user's database still holds, and without one the server tells the cause.
        Some(Failure::Unable(_)) if scripts.is_empty() => tally.witnesses.is_lasting = false,
        Some(Failure::Unable(why)) => tally.doubts.push(notes::checker_failed(&about.name, &about.subject, &why)),
        None if judgement.is_stopped && findings.is_empty() => tally.doubts.push(notes::not_reached(scripts)),
        None => tally.remarks.extend(judgement.is_stopped.then(|| notes::stopped_early(&about.name))),
    }
    let doubts = judgement.doubts.iter().filter(|(paths, _)| !paths.is_empty());
    tally.doubts.extend(doubts.map(|(paths, why)| notes::unchecked(&about.name, paths, why)));
    let failed = findings.iter().map(|finding| finding.path.clone());
    let files: Vec<_> = judgement.read.iter().cloned().chain(failed).filter(|path| selection.includes(path)).collect();
    tally.report(about.id(), files, findings);
}

/// Older errors are left out, since they may come only from the options that Sextant tried.
fn new_errors(Judgement { verdicts, is_stopped, .. }: &Judgement, sides: &Sides) -> Vec<Finding> {
    let ([Some(now), Some(before)], true) = (verdicts, is_stopped) else { return Vec::new() };
    let errors = placed(now.errors(), &sides.now);
    let known = Unpaired::of(placed(before.errors(), &sides.before)).pair(&errors, sides);
    let new = errors
        .iter()
        .zip(known)
        .filter(|(error, is_known)| !is_known && sides.selection.includes(error.position.path()));
    new.map(|(error, _)| Finding::of(error, Age::New)).collect()
}
