//! What the checkers did not reach, and the changes may have: it goes to a language server, or becomes a doubt.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::builds::{Judged, Outcome};
use super::names::edited_lines;
use super::notes;
use super::run::Run;
use super::served::Errand;
use super::sides::Sides;
use crate::checker::{Build, Part, Reached, Verdict};
use crate::lang::{FilePosition, Source};
use crate::note::{Note, Reply};
use crate::os::files::changed_at;
use crate::syntax::{Region, lexer};

/// In how many units a header's conditional code is looked for.
const MAX_UNITS: usize = 4;
const OLDER_ERRORS: &str = "older errors stop the compiler";

/// How far the builds got with each file.
#[derive(Default)]
struct Coverage {
    /// Each with the builds and the parts that judged it.
    judged: HashMap<PathBuf, Vec<(usize, usize)>>,
    /// Each with a build that an error kept from it.
    blocked: HashMap<PathBuf, Block>,
    /// Files of builds that no change bears on.
    independent: HashSet<PathBuf>,
    /// The bodies of functions in which an older error may hide new ones, each with its build.
    stuck_bodies: Vec<(usize, PathBuf, Range<usize>)>,
}

#[derive(Clone, Copy)]
struct Block {
    build: usize,
    /// It hides whatever the changes broke there, and nobody has been told.
    is_old: bool,
    is_leaf: bool,
}

#[derive(Default)]
struct Rest {
    errands: BTreeMap<PathBuf, Errand>,
    /// By the checker and the reason.
    unchecked: BTreeMap<(String, String), Vec<PathBuf>>,
    /// The places that matter in judged files whose checker may pass over some code.
    places: Vec<Vec<FilePosition>>,
    /// The builds whose wider form may reach more.
    narrow: BTreeSet<usize>,
    /// Those that errors kept from a file that matters.
    blocked: BTreeSet<usize>,
    /// The changed files that a build leaves out, by that build.
    strays: BTreeMap<usize, Vec<PathBuf>>,
    notes: Vec<Note>,
}

impl Run<'_> {
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn account_for_rest(&self, judged: Vec<Judged>) -> Reply<()> {
        let (mut rest, mut judged) = self.rest_of(judged).await?;
        if !rest.blocked.is_empty() {
            for index in rest.blocked {
                let Some(build) = judged[index].build.unblocked() else { continue };
                if let Some(further) = self.clock.for_checking().within(self.judge_variant(build)).await {
                    judged[index] = further;
                }
            }
            (rest, judged) = self.rest_of(judged).await?;
        }
        let taken_in = self.take_in(&rest.strays, &judged).await;
        if !taken_in.is_empty() {
            judged.extend(taken_in);
            (rest, judged) = self.rest_of(judged).await?;
        }
        let wider: Vec<Arc<dyn Build>> =
            rest.narrow.iter().filter_map(|index| judged[*index].build.widened()).collect();
        if !wider.is_empty() {
            for build in wider {
                let judging = self.clock.for_checking().within(self.judge_variant(build));
                judged.extend(judging.await);
            }
            (rest, judged) = self.rest_of(judged).await?;
        }
        rest.notes.into_iter().for_each(|note| self.doubt(note));
        for ((checker, why), files) in &rest.unchecked {
            let cause = if why == OLDER_ERRORS { notes::HIDDEN_BY_OLD_ERRORS } else { "" };
            self.doubt(notes::unchecked(checker, files, why).because(cause.to_owned()));
        }
        self.remark_on_checkers(&judged);
        self.serve(rest.errands).await;
        self.look_for_removed_names().await?;
        self.audit();
        Ok(())
    }

    /// A write must not leave a file out of its build, so a trial takes none in.
    async fn take_in(&self, strays: &BTreeMap<usize, Vec<PathBuf>>, judged: &[Judged]) -> Vec<Judged> {
        let mut further = Vec::new();
        for (index, paths) in strays.iter().filter(|_| !self.sides.selection.is_trial) {
            let Some(build) = judged[*index].build.taking_in(paths, &self.sides.now) else { continue };
            further.extend(self.clock.for_checking().within(self.judge_variant(build)).await);
            let tally = &mut self.tally();
            let taken = Vec::from_iter(paths.iter().filter(|path| tally.files.contains(*path)).cloned());
            tally.remarks.extend((!taken.is_empty()).then(|| notes::taken_in(&taken)));
        }
        further
    }

    async fn rest_of(&self, judged: Vec<Judged>) -> Reply<(Rest, Vec<Judged>)> {
        let not_checked_out = self.changes.not_checked_out.clone();
        let finding = self.work(move |sides, stop| {
            let coverage = Coverage::of(&judged, sides);
            let mut rest = Finder { sides, judged: &judged, coverage: &coverage, stop, rest: Rest::default() }.find();
            rest.notes.extend(sides.sparse_doubt(&not_checked_out, stop));
            (rest, coverage, judged)
        });
        let (mut rest, coverage, judged) = finding.await?;
        for places in std::mem::take(&mut rest.places) {
            let path = places[0].path().to_owned();
            let judges = &coverage.judged[&path];
            let Some(first) = self.skipped(places, judges, &judged).await?.into_iter().next() else { continue };
            let about = judged[judges[0].0].build.about();
            if about.server_stands_in {
                rest.errands.insert(path, Errand { agrees: about.agrees_with_server, is_suspect: true });
            } else {
                let why = format!("a build condition leaves out line {}", first.place().line);
                rest.unchecked.entry((about.name.clone(), why)).or_default().push(path);
                rest.narrow.insert(judges[0].0);
            }
        }
        Ok((rest, judged))
    }

    /// Those of one file's places that every build which judged it passed over.
    async fn skipped(
        &self,
        mut places: Vec<FilePosition>,
        judges: &[(usize, usize)],
        judged: &[Judged],
    ) -> Reply<Vec<FilePosition>> {
        for parts in judges.chunk_by(|a, b| a.0 == b.0).take(MAX_UNITS) {
            let Judged { build, outcome: Outcome::Ran(verdict, _) } = &judged[parts[0].0] else { continue };
            let parts: Vec<&Part> = parts.iter().map(|(_, part)| &verdict.parts[*part]).collect();
            let asking = self.clock.within(self.checks.runner.skipped(build, &self.sides.now, &parts, &places));
            places =
                asking.await.ok_or_else(|| self.clock.ran_out("looking for code that is left out"))?.unwrap_or(places);
            if places.is_empty() {
                break;
            }
        }
        Ok(places)
    }

    fn remark_on_checkers(&self, judged: &[Judged]) {
        let is_at_stake = |folder: &Path| {
            self.sides
                .now
                .at_stake
                .iter()
                .any(|path| path.starts_with(folder) && self.sides.languages.iter().any(|it| it.covers(path)))
        };
        let missing = self
            .sides
            .found
            .missing
            .iter()
            .filter(|(name, folder, _)| !crate::checker::is_optional(name) && is_at_stake(folder));
        self.tally().remarks.extend(missing.map(|(name, folder, why)| notes::checker_missing(name, folder, why)));
        for Judged { build, outcome } in judged {
            let Outcome::Ran(verdict, known) = outcome else { continue };
            let is_stopped =
                verdict.parts.iter().any(|part| part.reached == Reached::Nothing && !part.files.is_empty());
            self.tally()
                .remarks
                .extend((is_stopped && known.is_empty()).then(|| notes::stopped_early(&build.about().name)));
        }
    }

    /// For a language whose tools take no missing function for an error.
    async fn look_for_removed_names(&self) -> Reply<()> {
        let searching = self.work(|sides, stop| {
            let blind = sides.languages.iter().filter(|preset| preset.misses_removed_names);
            let is_blind =
                |path: &PathBuf| blind.clone().any(|preset| preset.covers(path)) && sides.selection.includes(path);
            let names = sides
                .names
                .removed
                .iter()
                .filter(|_| sides.now.at_stake.iter().any(|path| blind.clone().any(|it| it.covers(path))));
            let places_of = |name: &String| {
                let sources = sides
                    .now
                    .workspace
                    .containing(name, false, stop)
                    .into_iter()
                    .filter(is_blind)
                    .map(|path| sides.now.source(&path));
                let places = sources.flat_map(|source| {
                    crate::locate::spellings(&source.text, name)
                        .into_iter()
                        .map(|span| source.at(span.start))
                        .collect::<Vec<_>>()
                });
                let is_a_use = |place: &FilePosition| match place.syntax().region(place.offset) {
                    Region::Code => place.declaration().is_none(),
                    region => region != Region::Comment && place.line_text().contains("require"),
                };
                places.filter(is_a_use).collect::<Vec<_>>()
            };
            names.flat_map(places_of).collect::<Vec<_>>()
        });
        let mut places = searching.await?;
        places.retain(|place| !self.tally().has_error_at(place.path(), place.place().line));
        places.first().into_iter().for_each(|first| self.doubt(notes::removed_name(first, places.len())));
        Ok(())
    }

    /// The last word: a changed file of code that nothing has judged is a doubt, whatever came before.
    fn audit(&self) {
        let Sides { now, languages, selection, .. } = &*self.sides;
        let is_code = |path: &&PathBuf| {
            // A checker of the user's own may be for a language that has no server.
            let is_a_checker_s = || {
                !languages.iter().any(|it| it.covers(path))
                    && crate::syntax::Grammar::of(path).is_none()
                    && self.sides.found.builds.iter().any(|build| !build.about().is_unit && build.owns(path))
            };
            now.has(path)
                && selection.includes(path)
                && (languages.iter().any(|it| it.is_source(path)) || is_a_checker_s())
        };
        let tally = &mut self.tally();
        let left: Vec<PathBuf> =
            now.at_stake.iter().filter(is_code).filter(|path| !tally.files.contains(*path)).cloned().collect();
        if !left.is_empty() && tally.doubts.is_empty() {
            tally.doubts.push(notes::not_reached(&left));
        }
        tally.is_accounted_for = true;
    }
}

impl Coverage {
    fn of(judged: &[Judged], sides: &Sides) -> Self {
        let mut coverage = Self::default();
        for (index, Judged { build, outcome }) in judged.iter().enumerate() {
            match outcome {
                Outcome::Independent(listing) => {
                    let own = listing.iter().flat_map(|listing| &listing.reads).filter(|path| sides.now.has(path));
                    coverage.independent.extend(own.chain([&build.about().subject]).cloned());
                }
                Outcome::Ran(verdict, known) => {
                    let is_known = |error: &crate::checker::Complaint| {
                        let error = error.placed(&sides.now);
                        known.iter().any(|old| old.position == error.position && old.message == error.message)
                    };
                    let is_stuck = |part: &Part| part.reached == Reached::OwnErrors && part.errors.iter().any(is_known);
                    coverage.add(index, verdict, &verdict.parts.iter().map(is_stuck).collect::<Vec<_>>());
                }
                Outcome::LeftToServer => {}
            }
        }
        coverage
    }

    /// `stuck` tells the parts that an older error stops.
    fn add(&mut self, build: usize, verdict: &Verdict, stuck: &[bool]) {
        let holds_others_back = verdict.parts.iter().zip(stuck).any(|(part, is_stuck)| *is_stuck && !part.is_leaf);
        for (index, (part, is_stuck)) in verdict.parts.iter().zip(stuck).enumerate() {
            let is_old = *is_stuck || (part.reached == Reached::Nothing && holds_others_back);
            self.stuck_bodies.extend(part.body.clone().filter(|_| *is_stuck).map(|(path, body)| (build, path, body)));
            for path in &part.files {
                if *is_stuck || part.reached == Reached::Nothing {
                    self.blocked.entry(path.clone()).or_insert(Block { build, is_old, is_leaf: part.is_leaf });
                } else {
                    self.judged.entry(path.clone()).or_default().push((build, index));
                }
            }
        }
    }
}

struct Finder<'a> {
    sides: &'a Sides,
    judged: &'a [Judged],
    coverage: &'a Coverage,
    stop: &'a AtomicBool,
    rest: Rest,
}

impl Finder<'_> {
    fn find(mut self) -> Rest {
        let Sides { now, languages, selection, .. } = self.sides;
        let mut unread = self.other_code();
        for (index, preset) in languages.iter().enumerate() {
            let language = self.sides.language(index, self.stop);
            let builds: Vec<usize> = (0..self.judged.len()).filter(|it| self.is_for(*it, preset)).collect();
            let has_run = builds.iter().any(|it| !matches!(self.judged[*it].outcome, Outcome::Independent(_)));
            let is_named = selection.all || selection.paths.iter().any(|path| preset.covers(path));
            let is_all_at_stake = language.is_all_at_stake();
            if has_run || is_named || is_all_at_stake || !language.changed().is_empty() {
                let has_units = preset.database.is_some();
                let sources = now.all().iter().filter(|path| preset.is_source(path) && selection.includes(path));
                // Following includes reads few files, and following imports parses them all.
                for path in sources
                    .filter(|path| !has_units || self.coverage.judged.contains_key(*path) || self.may_matter(path))
                    .collect::<Vec<_>>()
                {
                    self.account_for(path, &builds, is_all_at_stake);
                }
                unread.extend(language.embedders(|| self.sides.dependants(index, self.stop).cloned()));
            }
            let is_unseen = |path: &&PathBuf| {
                language.is_a_build_script(path, !self.sides.found.databases.is_empty())
                    || (builds.is_empty() && language.may_have_been_embedded(path))
            };
            unread.extend(now.at_stake.iter().filter(is_unseen).cloned());
        }
        unread.retain(|path| selection.includes(path) && !self.coverage.judged.contains_key(path));
        unread.retain(|path| !self.sides.settled.contains(path));
        self.rest.notes.extend((!unread.is_empty()).then(|| notes::no_server(&Vec::from_iter(unread))));
        self.doubt_stale_outputs();
        self.doubt_stuck_bodies();
        self.rest
    }

    fn is_for(&self, build: usize, preset: &crate::config::Preset) -> bool {
        let sample = |extension: &String| Path::new("a").with_extension(extension);
        preset.languages.values().flatten().any(|extension| self.judged[build].build.is_code(&sample(extension)))
    }

    /// Changed files with code of a language that nothing here reads.
    fn other_code(&self) -> BTreeSet<PathBuf> {
        let Sides { now, languages, selection, .. } = self.sides;
        let is_read = |path: &Path| {
            (0..languages.len())
                .any(|it| languages[it].covers(path) || self.sides.language(it, self.stop).is_included(path))
        };
        let wanted = if selection.all { now.all() } else { &selection.paths[..] };
        let present = now.at_stake.iter().chain(wanted).filter(|path| now.has(path));
        present.filter(|path| lexer::Syntax::of(path).is_some() && !is_read(path)).cloned().collect()
    }

    fn may_matter(&self, path: &Path) -> bool {
        self.sides.is_required(path) || self.sides.may_depend(path, self.stop)
    }

    fn is_suspect(&self, path: &Path) -> bool {
        self.sides.is_required(path) || self.sides.names.spelt_in(&self.sides.now.source(path)).next().is_some()
    }

    /// `builds` are those of the file's language.
    fn account_for(&mut self, path: &Path, builds: &[usize], is_all_at_stake: bool) {
        if let Some(judges) = self.coverage.judged.get(path) {
            return self.note_places(path, judges);
        }
        let block = self.coverage.blocked.get(path);
        if block.is_none() && self.coverage.independent.contains(path) && !self.sides.is_required(path) {
            return;
        }
        let is_around = |index: &&usize| {
            let build = &self.judged[**index].build;
            build.is_code(path) && (build.about().is_unit || path.starts_with(&build.about().directory))
        };
        let is_left = |index: &usize| matches!(&self.judged[*index], Judged { build, outcome: Outcome::LeftToServer } if build.owns(path));
        let around = builds
            .iter()
            .filter(is_around)
            .max_by_key(|index| self.judged[**index].build.about().directory.as_os_str().len());
        let checker = block.map(|block| block.build).or(around.copied()).filter(|_| !builds.iter().any(is_left));
        let is_hidden = block.is_some_and(|block| block.is_old && !block.is_leaf);
        let is_suspect = || match block {
            Some(Block { is_old: false, .. }) => {
                self.sides.is_required(path) || self.sides.names.is_spelt_downstream(&self.sides.now.source(path))
            }
            _ => self.is_suspect(path),
        };
        let needs_judge = (checker.is_none() || is_hidden || is_suspect()) && self.may_matter(path);
        if !needs_judge {
            return;
        }
        let is_suspect = (is_all_at_stake && checker.is_none()) || self.is_suspect(path);
        let Some(index) = checker else {
            self.rest.errands.insert(path.to_owned(), Errand { agrees: true, is_suspect });
            return;
        };
        let about = self.judged[index].build.about();
        if about.server_stands_in || (about.is_unit && block.is_none()) {
            self.rest
                .errands
                .insert(path.to_owned(), Errand { agrees: about.agrees_with_server || about.is_unit, is_suspect });
            return;
        }
        let why = match block {
            Some(Block { is_old: true, .. }) if self.judged[index].build.is_widened() => {
                "the usual build leaves it out, and the one with all features has older errors"
            }
            Some(Block { is_old: true, .. }) => OLDER_ERRORS,
            Some(_) => "it is compiled only once the errors in what it uses are mended",
            None => "no target of the build takes it in",
        };
        if block.is_none() && self.sides.now.at_stake.contains(path) {
            self.rest.strays.entry(index).or_default().push(path.to_owned());
        }
        if block.is_some() { &mut self.rest.blocked } else { &mut self.rest.narrow }.insert(index);
        self.rest.unchecked.entry((about.name.clone(), why.to_owned())).or_default().push(path.to_owned());
    }

    /// The edited lines of a judged file, and the changed names in it, if its checker may have passed over any.
    fn note_places(&mut self, path: &Path, judges: &[(usize, usize)]) {
        let source = self.sides.now.source(path);
        self.doubt_dead_branches(&source, &*self.judged[judges[0].0].build);
        let may_skip = |(build, part): &(usize, usize)| match &self.judged[*build] {
            Judged { build, outcome: Outcome::Ran(verdict, _) } => build.may_skip(&verdict.parts[*part], &source),
            _ => false,
        };
        if !judges.iter().all(may_skip) {
            return;
        }
        let offsets = self.offsets_at_stake(&source);
        if !offsets.is_empty() && self.may_matter(path) {
            self.rest.places.push(offsets.into_iter().map(|offset| source.at(offset)).collect());
        }
    }

    /// Where a file has an edited line, or spells a changed name.
    fn offsets_at_stake(&self, source: &Arc<Source>) -> BTreeSet<usize> {
        let Sides { before, names, .. } = self.sides;
        let is_edited = before.replaced.contains_key(&source.path);
        let edited = if is_edited { edited_lines(&before.source(&source.path), source) } else { Vec::new() };
        let spelt = names.spelt_in(source).filter(|offset| source.syntax.region(*offset) == Region::Code);
        edited.into_iter().chain(spelt).collect()
    }

    fn doubt_stuck_bodies(&mut self) {
        let Sides { now, before, .. } = self.sides;
        let bears_on_all =
            |path: &PathBuf| crate::lang::of(path).changes_ownership(&before.source(path), &now.source(path));
        let is_any_at_stake = !self.coverage.stuck_bodies.is_empty() && now.at_stake.iter().any(bears_on_all);
        for (build, path, body) in &self.coverage.stuck_bodies {
            let source = self.sides.now.source(path);
            let spelt = self.offsets_at_stake(&source).range(body.clone()).next().copied();
            if let Some(first) = spelt.or(is_any_at_stake.then_some(body.start)) {
                let why = format!(
                    "an older error in its function may hide a new one on line {}",
                    source.at(first).place().line
                );
                let checker = self.judged[*build].build.about().name.clone();
                let files = self.rest.unchecked.entry((checker, why)).or_default();
                files.extend((!files.contains(path)).then(|| path.clone()));
            }
        }
    }

    fn doubt_dead_branches(&mut self, source: &Arc<Source>, build: &dyn Build) {
        let dead = build.dead_branches(source);
        let is_dead = |offset: &usize| {
            dead.iter().any(|body| body.contains(offset)) && source.syntax.region(*offset) == Region::Code
        };
        let first = (!dead.is_empty()).then(|| self.sides.names.spelt_in(source).find(is_dead)).flatten();
        if let Some(offset) = first.filter(|_| self.may_matter(&source.path)) {
            let why = format!("a test of the platform leaves out line {}", source.at(offset).place().line);
            self.rest.unchecked.entry((build.about().name.clone(), why)).or_default().push(source.path.clone());
        }
    }

    /// A build may read what was generated from a changed package, and not its sources.
    fn doubt_stale_outputs(&mut self) {
        let now = &self.sides.now;
        for Judged { build, outcome } in self.judged {
            let Outcome::Ran(verdict, _) = outcome else { continue };
            let is_stale = |path: &PathBuf| {
                let output = build.output_read_for(path, verdict, now).filter(|_| !verdict.reads.contains(path))?;
                (changed_at(&output) < changed_at(path).or_else(|| changed_at(path.parent()?))).then_some(output)
            };
            let Some(output) = self.sides.before.replaced.keys().find_map(is_stale) else { continue };
            let users =
                verdict.parts.iter().flat_map(|part| &part.files).filter(|path| self.sides.selection.includes(path));
            let users: Vec<PathBuf> =
                users.filter(|path| self.sides.names.spelt_in(&now.source(path)).next().is_some()).cloned().collect();
            let why =
                format!("it reads {}, which is older than its sources; build that package again", output.display());
            self.rest.notes.extend((!users.is_empty()).then(|| notes::unchecked(&build.about().name, &users, &why)));
        }
    }
}

impl Sides {
    /// Files that are not on disk may depend on the changes, and nothing can read them.
    fn sparse_doubt(&self, absent: &BTreeSet<PathBuf>, stop: &AtomicBool) -> Option<Note> {
        let is_at_stake = |index: &usize| !absent.is_empty() && !self.language(*index, stop).changed().is_empty();
        let languages: Vec<usize> = (0..self.languages.len()).filter(is_at_stake).collect();
        let is_code = |path: &&PathBuf| {
            self.selection.includes(path) && languages.iter().any(|index| self.languages[*index].covers(path))
        };
        let files: Vec<PathBuf> = absent.iter().filter(is_code).cloned().collect();
        (!files.is_empty()).then(|| Note::not_checked_out(&files))
    }
}
