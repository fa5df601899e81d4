//! The whole answer: each build that is not proved independent of the changes, judged now and in the baseline.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::compare::{Unpaired, origins, tidy};
use super::run::Run;
use super::sides::Sides;
use super::{Age, Finding, notes};
use crate::backend::{Diagnostic, Doubt};
use crate::checker::{Build, Compiled, Complaint, Failure, Files, Part, Reached, Runner, Verdict, link};
use crate::note::Note;
use crate::os::threads::lock;

const FEW_FILES: usize = 30;

/// What became of one build.
pub struct Judged {
    pub build: Arc<dyn Build>,
    pub outcome: Outcome,
}

pub enum Outcome {
    /// No change bears on it. It reads these files, as far as anybody asked.
    Independent(Option<Arc<Verdict>>),
    /// With the errors that the baseline had too.
    Ran(Arc<Verdict>, Vec<Diagnostic>),
    /// It failed, or its server is quicker.
    LeftToServer,
}

/// What the changes alone show of a build.
enum Bearing {
    None,
    /// With the files to judge, for a checker that takes any.
    Sure(BTreeSet<PathBuf>),
    /// On so few files that the checker's own language server, which stays warm, is quicker.
    Few,
    /// It depends on whether the build reads one of these.
    Through(Vec<PathBuf>),
}

impl Run<'_> {
    pub(super) async fn judge_builds(&self) -> Vec<Judged> {
        let runner = self.checks.runner.clone();
        let Ok((mut builds, listings)) =
            self.work(move |sides, stop| sides.with_installed_files(sides.in_order(stop), &runner)).await
        else {
            return std::future::pending().await;
        };
        listings.iter().for_each(|listing| self.tally().witnesses.add(listing, &self.sides.now));
        let mut judged = Vec::new();
        let unaffected = builds.extract_if(.., |(_, bearing)| matches!(bearing, Bearing::None));
        judged.extend(unaffected.map(|(build, _)| Judged { build, outcome: Outcome::Independent(None) }));
        let (done, all) = (AtomicUsize::new(0), builds.len());
        let at_once = std::thread::available_parallelism().map_or(2, usize::from) + 1;
        let mut running = Vec::new();
        for (build, bearing) in builds {
            let done = &done;
            self.tally()
                .unfinished
                .insert(build.about().id(), (build.about().name.clone(), build.about().subject.clone()));
            running.push(async move {
                (self.progress)(format!(
                    "Running {}: {} of {all}",
                    build.about().name,
                    done.load(Ordering::Relaxed) + 1
                ));
                let judged = self.judge(build, bearing).await;
                done.fetch_add(1, Ordering::Relaxed);
                judged
            });
        }
        judged.extend(stream::iter(running).buffer_unordered(at_once).collect::<Vec<_>>().await);
        self.link(&judged).await.unwrap_or_else(|failure| self.doubt(notes::of_failure("The linker's check", failure)));
        judged
    }

    /// Another form of a build, for what the usual one left out.
    pub(super) async fn judge_variant(&self, build: Arc<dyn Build>) -> Judged {
        self.judge(build, Bearing::Sure(BTreeSet::new())).await
    }

    async fn judge(&self, build: Arc<dyn Build>, bearing: Bearing) -> Judged {
        let (began, about) = (Instant::now(), build.about());
        let outcome = match self.outcome(&build, bearing).await {
            Ok(outcome) => outcome,
            Err(Failure::Changed(path)) => {
                self.doubt(Doubt::FileChanged(path).into());
                Outcome::Independent(None)
            }
            Err(Failure::Unable(why)) => {
                let note = notes::checker_failed(&about.name, &about.subject, &why);
                // clangd compiles a unit with the same flags, and no server has another checker's opinions.
                if about.is_unit && !about.is_reconfigured() {
                    self.tally().remarks.push(note)
                } else {
                    self.doubt(note)
                }
                self.tally().witnesses.is_lasting = false;
                Outcome::LeftToServer
            }
        };
        let tally = &mut self.tally();
        tally.unfinished.remove(&about.id());
        match &outcome {
            Outcome::Ran(verdict, _) => {
                tally.add_checker(about, began);
                tally.witnesses.add(verdict, &self.sides.now);
            }
            Outcome::Independent(Some(listing)) => tally.witnesses.add(listing, &self.sides.now),
            _ => {}
        }
        Judged { build, outcome }
    }

    async fn outcome(&self, build: &Arc<dyn Build>, bearing: Bearing) -> Result<Outcome, Failure> {
        let (runner, Sides { now, .. }) = (&self.checks.runner, &*self.sides);
        let wanted = match bearing {
            Bearing::None => return Ok(Outcome::Independent(None)),
            Bearing::Few => return Ok(Outcome::LeftToServer),
            Bearing::Sure(wanted) => wanted,
            Bearing::Through(paths) => match self.listing_without(build, &paths).await {
                Err(Failure::Changed(path)) => return Err(Failure::Changed(path)),
                Ok(Some(listing)) => return Ok(Outcome::Independent(Some(listing))),
                _ => BTreeSet::new(),
            },
        };
        if self.sides.selection.baseline_first && !build.about().is_unit {
            _ = runner.verdict(build, &self.sides.before, wanted.clone()).await;
        }
        let verdict = runner.verdict(build, now, wanted).await?;
        let mut errors: Vec<Diagnostic> = verdict.errors().map(|error| error.placed(now)).collect();
        errors.retain(|error| build.about().replaces.is_none() || self.sides.is_beyond_opinion(error));
        tidy(&mut errors);
        let at_first = |error: &Diagnostic| if self.sides.is_surely_new(error) { Age::New } else { Age::Unsure };
        self.report(build, &verdict, &errors, &errors.iter().map(at_first).collect::<Vec<_>>());
        let ages = self.ages(build, &verdict, &errors).await?;
        self.report(build, &verdict, &errors, &ages);
        let is_stopped = verdict.parts.iter().any(|part| part.reached != Reached::End);
        if build.about().is_reconfigured() && is_stopped && !ages.contains(&Age::New) {
            let unit = std::slice::from_ref(&build.about().subject);
            let note = notes::unchecked(&build.about().name, unit, "its build has changed, and older errors stop it");
            self.doubt(Note { cause: notes::HIDDEN_BY_OLD_ERRORS.to_owned(), ..note });
        }
        let known = errors.into_iter().zip(ages).filter(|(_, age)| *age != Age::New).map(|(error, _)| error);
        Ok(Outcome::Ran(verdict, known.collect()))
    }

    /// What the build reads, if that has none of these paths, and had none.
    async fn listing_without(
        &self,
        build: &Arc<dyn Build>,
        paths: &[PathBuf],
    ) -> Result<Option<Arc<Verdict>>, Failure> {
        let (runner, Sides { now, before, .. }) = (&self.checks.runner, &*self.sides);
        let reads_one = |listing: &Verdict| match build.about().finds_by_name {
            true => listing.reads.iter().any(|read| paths.iter().any(|path| path.file_name() == read.file_name())),
            false => paths
                .iter()
                .any(|path| listing.reads.contains(path) || build.output_read_for(path, listing, now).is_some()),
        };
        let Some(listing) = runner.listing(build, now).await?.filter(|listing| !reads_one(listing)) else {
            return Ok(None);
        };
        let may_have_left = |path: &PathBuf| !now.exists(path) || build.steers_imports(path);
        if !build.about().finds_by_name && paths.iter().any(may_have_left) {
            return Ok(runner.listing(build, before).await?.filter(|old| !reads_one(old)).map(|_| listing));
        }
        Ok(Some(listing))
    }

    fn report(&self, build: &Arc<dyn Build>, verdict: &Verdict, errors: &[Diagnostic], ages: &[Age]) {
        let selection = &self.sides.selection;
        let asked = errors.iter().zip(ages).filter(|(error, _)| selection.reports(error.position.path()));
        let findings = asked.map(|(error, age)| Finding::of(error, *age)).collect();
        let reached = verdict.parts.iter().filter(|part| part.reached != Reached::Nothing).flat_map(|part| &part.files);
        self.tally().report(build.about().id(), reached.filter(|path| selection.includes(path)).cloned(), findings);
    }

    #[tracing::instrument(level = "debug", name = "baseline", skip_all)]
    async fn ages(
        &self,
        build: &Arc<dyn Build>,
        verdict: &Verdict,
        errors: &[Diagnostic],
    ) -> Result<Vec<Age>, Failure> {
        let Sides { now, before, first_sight, .. } = &*self.sides;
        let has_moved_on = lock(first_sight).has_moved_on(&**build, verdict, now);
        let origins: BTreeSet<PathBuf> =
            origins(errors, &self.sides).iter().map(|source| source.path.clone()).collect();
        if !has_moved_on {
            // A file that has not changed, and has no error now, is taken to have had none.
            let clean =
                whole_files(verdict).filter(|path| !origins.contains(*path) && !before.replaced.contains_key(*path));
            lock(first_sight).note(&**build, clean.cloned().collect(), Vec::new());
        }
        if origins.is_empty() {
            return Ok(vec![Age::New; errors.len()]);
        }
        (self.progress)(format!("Running {} on the baseline", build.about().name));
        let wanted = if build.about().takes_files { origins.clone() } else { BTreeSet::new() };
        let old = match self.checks.runner.verdict(build, before, wanted).await {
            Err(Failure::Unable(why)) => {
                return Ok(self.unsure(
                    errors,
                    vec![Age::Unsure; errors.len()],
                    &format!("{} {why}.", build.about().name),
                ));
            }
            old => old?,
        };
        let mut unpaired = Unpaired::of(placed(old.errors(), before));
        let known = unpaired.pair(errors, &self.sides);
        let was_hidden = hidden_by_mended(&old, &unpaired, before);
        let age = |(error, known): (&Diagnostic, bool)| match known {
            true => Age::Known,
            false if was_hidden.contains(error.position.path()) => Age::Unsure,
            false => Age::New,
        };
        let ages =
            self.unsure(errors, errors.iter().zip(known).map(age).collect(), "Other errors stopped the checker there.");
        if let Some(path) = self.changes.unknown.iter().find(|path| {
            path.is_dir() || !path.exists() || verdict.reads.contains(*path) || build.is_settings(path, now)
        }) {
            let ages = ages.into_iter().map(|age| if age == Age::Known { Age::Unsure } else { age }).collect();
            return Ok(self.unsure(errors, ages, &notes::old_text_unknown(std::slice::from_ref(path))));
        }
        if has_moved_on {
            return Ok(self.since_first_sight(build, errors, ages, &old));
        }
        lock(first_sight).note(
            &**build,
            whole_files(&old).chain(&origins).cloned().collect(),
            old.errors().cloned().collect(),
        );
        Ok(ages)
    }

    /// An error that both sides have with today's packages is old only if it was there with those of then.
    fn since_first_sight(
        &self,
        build: &Arc<dyn Build>,
        errors: &[Diagnostic],
        mut ages: Vec<Age>,
        old: &Verdict,
    ) -> Vec<Age> {
        let (judged, noted) = lock(&self.sides.first_sight).noted(&**build);
        let known = Unpaired::of(placed(&noted, &self.sides.before)).pair(errors, &self.sides);
        // Installing what was missing brings out errors that were there all along.
        let has_mended = noted
            .iter()
            .any(|error| whole_files(old).any(|path| *path == error.path) && !old.errors().any(|still| still == error));
        for ((error, age), _) in
            errors.iter().zip(&mut ages).zip(known).filter(|((_, age), known)| **age == Age::Known && !known)
        {
            *age = if judged.contains(error.position.path()) && !has_mended { Age::New } else { Age::Unsure };
        }
        self.unsure(errors, ages, "Installed packages or generated files have changed since, and may be their cause.")
    }

    /// Raises the doubt about those that may be old, if there are any.
    fn unsure(&self, errors: &[Diagnostic], ages: Vec<Age>, why: &str) -> Vec<Age> {
        let unsure =
            errors.iter().zip(&ages).filter(|(_, age)| **age == Age::Unsure).map(|(error, _)| error.position.path());
        let paths: BTreeSet<PathBuf> =
            unsure.filter(|path| self.sides.selection.includes(path)).map(Path::to_owned).collect();
        if !paths.is_empty() {
            self.doubt(notes::no_baseline(&Vec::from_iter(paths), why));
        }
        ages
    }

    /// A build that does not compile is not linked either.
    async fn link(&self, judged: &[Judged]) -> Result<(), Failure> {
        let (runner, Sides { now, before, found, .. }) = (&self.checks.runner, &*self.sides);
        let mut units = Vec::new();
        for Judged { build, outcome } in judged.iter().filter(|judged| judged.build.about().is_unit) {
            match outcome {
                Outcome::Ran(verdict, known) if verdict.errors().count() > known.len() => return Ok(()),
                Outcome::Ran(verdict, _) => units.push(async move {
                    Ok::<_, Failure>(Compiled {
                        build: build.clone(),
                        now: verdict.clone(),
                        before: runner.verdict(build, before, BTreeSet::new()).await?,
                    })
                }),
                _ => {}
            }
        }
        if units.is_empty() || before.replaced.is_empty() || self.sides.selection.is_trial {
            return Ok(());
        }
        (self.progress)("Comparing the units' symbols with the baseline's".to_owned());
        let all: Vec<Arc<dyn Build>> = found.builds.iter().filter(|build| build.about().is_unit).cloned().collect();
        let linking = link(runner, &all, &futures_util::future::try_join_all(units).await?, [before, now]).await?;
        let errors = linking.errors.iter().filter(|error| self.sides.selection.includes(&error.path));
        self.tally().report(0, [], errors.map(|error| Finding::of(&error.placed(now), Age::New)).collect());
        linking.doubts.into_iter().for_each(|(path, why)| self.doubt(notes::unchecked("The compiler", &[path], &why)));
        for database in found.databases.iter().filter(|_| !linking.crossings.is_empty()) {
            let Some(Ok(built)) = database.tests(now, runner, self.progress).await else { continue };
            for crossing in &linking.crossings {
                if let Some(target) = built.end_without(&crossing.user, &crossing.definers) {
                    let why = format!(
                        "the target `{target}` is not built with what defines `{}`, so it may not link",
                        crossing.symbol
                    );
                    self.doubt(notes::unchecked("The compiler", std::slice::from_ref(&crossing.user), &why));
                }
            }
        }
        Ok(())
    }
}

type Bearings = Vec<(Arc<dyn Build>, Bearing)>;

impl Sides {
    /// A package may have been written over where it lies. Also returns the lists that show where none has.
    fn with_installed_files(&self, mut builds: Bearings, runner: &Runner) -> (Bearings, Vec<Arc<Verdict>>) {
        let mut listings = Vec::new();
        for (build, bearing) in builds.iter_mut().filter(|(build, bearing)| {
            !build.about().is_unit && !build.about().takes_files && !matches!(bearing, Bearing::Sure(_))
        }) {
            let Some(listing) = runner.last_listing(&**build) else { continue };
            match lock(&self.first_sight).has_moved_on(&**build, &listing, &self.now) {
                true => *bearing = Bearing::Sure(BTreeSet::new()),
                false => listings.push(listing),
            }
        }
        (builds, listings)
    }

    /// The likeliest to be broken come first.
    fn in_order(&self, stop: &AtomicBool) -> Bearings {
        let named = self.selection.paths.iter().filter(|path| path.is_file());
        let causes: Vec<&PathBuf> = self.now.at_stake.iter().chain(named).collect();
        let mut builds: Vec<_> =
            self.found.builds.iter().map(|build| (build.clone(), self.bearing(&**build, &causes, stop))).collect();
        builds.sort_by_cached_key(|(build, bearing)| {
            let about = build.about();
            let is_sure = matches!(bearing, Bearing::Sure(_));
            let spells_one =
                is_sure && about.is_unit && self.names.spelt_in(&self.now.source(&about.subject)).next().is_some();
            (!is_sure, !causes.iter().any(|path| build.owns(path)), !spells_one)
        });
        builds
    }

    fn bearing(&self, build: &dyn Build, causes: &[&PathBuf], stop: &AtomicBool) -> Bearing {
        let owned = || self.now.all().iter().filter(|path| build.owns(path) && self.selection.includes(path));
        let wanted = |paths: &mut dyn Iterator<Item = &PathBuf>| {
            Bearing::Sure(paths.take_while(|_| build.about().takes_files).cloned().collect())
        };
        let is_a_link = |path: &Path| self.now.links().contains_key(path) || self.before.links().contains_key(path);
        let is_a_folder = |path: &Path| path.is_dir() || !(self.now.exists(path) || self.before.exists(path));
        let bears_on_all = |path: &&PathBuf| {
            is_a_folder(path)
                || (is_a_link(path) && (build.may_read(path) || path.extension().is_none()))
                || build.is_settings(path, &self.now)
        };
        if self.selection.is_trial && build.about().is_unit && !self.selection.includes(&build.about().subject) {
            return Bearing::None;
        }
        if self.selection.all
            || build.about().is_altered
            || causes.iter().any(bears_on_all)
            || lock(&self.first_sight).has_other_packages(build, &self.now)
        {
            return wanted(&mut owned());
        }
        let is_named = |path: &Path| build.is_code(path) && self.selection.paths.iter().any(|named| named == path);
        let read = causes.iter().copied().filter(|path| build.may_read(path) || is_named(path));
        let read: Vec<PathBuf> = read.chain(&*build.about().regenerated).cloned().collect();
        if read.is_empty() {
            return Bearing::None;
        }
        if read.iter().any(|path| build.is_near(path)) && !build.about().takes_files {
            return Bearing::Sure(BTreeSet::new());
        }
        if build.has_list() {
            return Bearing::Through(read);
        }
        if !build.about().follows_imports {
            return Bearing::Sure(BTreeSet::new());
        }
        let reached: Vec<&PathBuf> = owned()
            .filter(|path| {
                read.iter().any(|it| build.is_code(it)) && (self.is_required(path) || self.may_depend(path, stop))
            })
            .collect();
        let has_server = self.servers.contains(&build.about().name) && build.about().agrees_with_server;
        match reached.len() {
            0 => Bearing::None,
            ..=FEW_FILES if build.about().takes_files && has_server => Bearing::Few,
            _ => wanted(&mut reached.into_iter()),
        }
    }
}

pub(super) fn placed<'c>(errors: impl IntoIterator<Item = &'c Complaint>, files: &Files) -> Vec<Diagnostic> {
    let mut errors = errors.into_iter().map(|error| error.placed(files)).collect();
    tidy(&mut errors);
    errors
}

fn whole_files(verdict: &Verdict) -> impl Iterator<Item = &PathBuf> {
    verdict.parts.iter().filter(|part| part.reached == Reached::End).flat_map(|part| &part.files)
}

/// The files that the baseline's run did not finish, if an error that stopped it is gone.
fn hidden_by_mended<'v>(old: &'v Verdict, unpaired: &Unpaired, before: &Files) -> BTreeSet<&'v Path> {
    let is_mended = |part: &&Part| {
        part.reached == Reached::OwnErrors && part.errors.iter().any(|error| unpaired.has(&error.placed(before)))
    };
    let mended: Vec<&Part> = old.parts.iter().filter(is_mended).collect();
    let blocked = old.parts.iter().filter(|part| part.reached == Reached::Nothing && !mended.is_empty());
    let whole: BTreeSet<&PathBuf> = whole_files(old).collect();
    let blocked = blocked.flat_map(|part| &part.files).filter(|path| !whole.contains(path));
    mended.iter().flat_map(|part| &part.files).chain(blocked).map(PathBuf::as_path).collect()
}
