//! The course of a question: choosing servers, preparing them, and starting over when one restarts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::answer::Target;
use super::choose::Choices;
use super::clock::Clock;
use super::hits::{Project, in_code, needle};
use super::inquiry::Inquiry;
use super::ready::replace_if_hung;
use super::symbols::Declaration;
use super::target::{self, Found};
use super::{Answer, Asker, Note, Operation, Outcome, Progress, Question, Server, Servers, Status, operations};
use crate::locate::{self, Options, Symbol};
use crate::mux::{ClientId, View};
use crate::text::{read_source, uri};

/// How often a question starts over because its server did.
const MAX_ATTEMPTS: usize = 4;
const MAX_CANDIDATES: usize = 30;

/// Where a question may go.
#[derive(Clone, Copy)]
pub enum Route<'a> {
    /// To whichever server its file calls for.
    Any(&'a dyn Servers),
    /// To the servers behind the proxy that it came through, as that client.
    Wrapped(&'a [(Arc<Server>, ClientId)]),
}

struct Run<'a> {
    route: Route<'a>,
    asker: &'a Asker,
    question: &'a Question,
    choices: Choices<'a>,
    clock: Clock,
    progress: Progress<'a>,
}

/// Answers within the asker's time limit. Dropping the future cancels the question.
pub async fn answer(route: Route<'_>, asker: &Asker, question: &Question, progress: Progress<'_>) -> Answer {
    let run =
        Run { route, asker, question, choices: Choices::new(asker), clock: Clock::start(asker.timeout), progress };
    let mut answer = Answer::new(question);
    answer.target = question
        .symbol
        .clone()
        .map(|symbol| Target { symbol: Some(crate::text::clip(&symbol, 200)), ..Target::default() });
    if let Err(note) = run.answer(&mut answer).await {
        answer.note(note);
    }
    // The reason for the status comes first.
    answer.notes.sort_by_key(|note| std::cmp::Reverse(note.status));
    answer
}

impl Run<'_> {
    async fn answer(&self, answer: &mut Answer) -> Outcome<()> {
        let Question { operation, symbol, .. } = self.question;
        let file = self.file()?;
        match (file, symbol) {
            (None, _) if operation.takes_no_symbol() => Err(Note::missing_file(*operation)),
            (Some(file), _) if operation.takes_no_symbol() => self.about_file(&file, None, answer).await,
            (_, None) => Err(Note::missing_symbol(*operation)),
            (file, Some(symbol)) if *operation == Operation::WorkspaceSymbol => {
                let symbol = Symbol::parse(symbol).ok_or_else(|| Note::invalid_symbol(symbol))?;
                let found = self.declarations(&symbol, file.as_deref(), false, answer).await?;
                operations::list_symbols(found, &symbol.name, self.question, answer);
                Ok(())
            }
            (Some(file), Some(_)) => self.about_file(&file, None, answer).await,
            (None, Some(symbol)) => {
                let chosen = self.the_one_named(symbol, answer).await?;
                self.about_file(chosen.spot.path(), Some(&chosen), answer).await
            }
        }
    }

    /// The real path of the question's file, which is known to be readable.
    fn file(&self) -> Outcome<Option<PathBuf>> {
        let Some(given) = &self.question.file_path else { return Ok(None) };
        let path = uri::to_path(given).map_or_else(|| self.asker.scope.locate(given), |path| uri::real_path(&path));
        if self.asker.confined && !path.starts_with(self.asker.project()) && !self.asker.is_external(&path) {
            return Err(Note::outside(Path::new(given)));
        }
        let is_unsaved = |(server, client): &(Arc<Server>, ClientId)| {
            server.mux().unsaved(&uri::from_path(&path).into(), View::Client(*client)).is_some()
        };
        match (read_source(&path), self.route) {
            (Ok(_), _) => Ok(Some(path)),
            (Err(_), Route::Wrapped(servers)) if servers.iter().any(is_unsaved) => Ok(Some(path)),
            // A folder narrows nothing, but models give one.
            (Err(_), _) if path.is_dir() && !self.question.operation.takes_no_symbol() => Ok(None),
            (Err(error), _) => {
                let outcome = locate::Outcome::unreadable(&path, &error, Options::strict());
                Err(outcome.errors.first().map_or_else(
                    || Note::missing_file(self.question.operation),
                    |it| Note::of_locator(it, Status::Failed),
                ))
            }
        }
    }

    /// An inquiry with a running server that is level with the disk.
    async fn inquiry(&self, file: &Path) -> Outcome<Inquiry<'_>> {
        let mut rejected: Vec<Arc<Server>> = Vec::new();
        let mut last = None;
        loop {
            let is_new =
                |(server, _): &&(Arc<Server>, ClientId)| !rejected.iter().any(|other| Arc::ptr_eq(other, server));
            let chosen = match self.route {
                Route::Any(host) => self.choices.server(host, file, &rejected).map(|server| (server, None)),
                Route::Wrapped(servers) => {
                    let best = servers.iter().filter(is_new).min_by_key(|(server, _)| !server.launch.preset.fits(file));
                    best.map(|(server, client)| (server.clone(), Some(*client)))
                        .ok_or_else(|| Note::no_server("this file"))
                }
            };
            let (server, client) = match (chosen, last) {
                (Err(_), Some(inquiry)) => return Ok(inquiry),
                (chosen, _) => chosen?,
            };
            let mut inquiry = Inquiry::new(&server, View::Query(client), self.clock, self.progress);
            let mut roots = vec![self.asker.project().to_owned(), server.launch.root.clone()];
            roots.extend(server.launch.preset.root(&server.launch.root, None));
            roots.retain(|root| !self.asker.confined || root.starts_with(self.asker.project()));
            // Listed before the server starts, so that no change falls between the two.
            inquiry.level(roots, Some(&self.asker.scope)).await?;
            inquiry.until_running().await.inspect_err(|note| watch_for_hang(&server, note))?;
            // A linter that shares the file's type is passed over, unless there is nothing else.
            if inquiry.supports("textDocument/definition") || self.question.operation == Operation::Diagnostics {
                return Ok(inquiry);
            }
            rejected.push(server);
            last = Some(inquiry);
        }
    }

    async fn about_file(&self, file: &Path, chosen: Option<&Declaration>, answer: &mut Answer) -> Outcome<()> {
        let before = answer.clone();
        let mut attempts = 0;
        loop {
            let inquiry = self.inquiry(file).await?;
            let starts = inquiry.server.mux().starts();
            let outcome = self.attempt(&inquiry, file, chosen, answer).await;
            inquiry.take_notes().into_iter().chain(outcome.err()).for_each(|note| answer.note(note));
            answer.notes.iter().for_each(|note| watch_for_hang(&inquiry.server, note));
            attempts += 1;
            // A server without a preset may begin its work only when it is first asked.
            let began_work = !inquiry.preset().built_in && inquiry.is_busy() && attempts < MAX_ATTEMPTS;
            let is_spoilt = inquiry.server.mux().starts() != starts || began_work;
            if !is_spoilt
                || answer.status == Status::Failed
                || self.clock.for_waiting().is_over()
                || attempts == MAX_ATTEMPTS
            {
                if is_spoilt && answer.status == Status::Complete {
                    answer.note(Note::restarted(inquiry.server.name()));
                }
                return Ok(());
            }
            *answer = before.clone();
        }
    }

    async fn attempt(
        &self,
        inquiry: &Inquiry<'_>,
        file: &Path,
        chosen: Option<&Declaration>,
        answer: &mut Answer,
    ) -> Outcome<()> {
        let Question { operation, symbol, fragment, .. } = self.question;
        let source = inquiry.source(file);
        let target = Target { path: Some(file.display().to_string()), ..Target::default() };
        let found = match (chosen, symbol.as_ref().filter(|_| !operation.takes_no_symbol())) {
            (Some(chosen), _) => Some(Found::at(source.name_at(chosen.spot.position()), chosen.name())),
            (None, Some(symbol)) => Some(target::in_file(&source, symbol, fragment.as_deref().unwrap_or_default())?),
            (None, None) => None,
        };
        answer.target = Some(found.as_ref().map_or(target.clone(), |found| {
            let item = found.spot.item();
            Target {
                line: Some(item.line),
                column: Some(item.column),
                symbol: Some(found.name.clone()),
                ..target.clone()
            }
        }));
        let prepared = async {
            inquiry.catch_up().await?;
            let pin = inquiry.enter(&source).await?;
            if operation.needs().is_some_and(|method| !inquiry.supports(method)) {
                return Err(Note::unsupported(inquiry.server.name(), operation.name()));
            }
            // These need only the file itself, which an index does not hold up.
            if !(inquiry.has_index() && (operation.takes_no_symbol() || *operation == Operation::Hover)) {
                inquiry.until_ready(Some(&source)).await;
            }
            Ok((pin, if let Some(found) = &found { inquiry.is_one_symbol(found).await? } else { true }))
        };
        let prepared = prepared.await;
        let is_one_symbol = prepared.as_ref().is_ok_and(|(_, is_one_symbol)| *is_one_symbol);
        found.iter().flat_map(|found| found.notes(is_one_symbol)).for_each(|note| answer.note(note));
        let _pin = prepared?;
        operations::perform(inquiry, self.question, &source, found.as_ref(), answer).await?;
        if answer.total == 0 && *operation != Operation::Diagnostics {
            inquiry.restart_if_dead(&source).await?;
        }
        Ok(())
    }

    async fn the_one_named(&self, given: &str, answer: &mut Answer) -> Outcome<Declaration> {
        let symbol = Symbol::parse(given).ok_or_else(|| Note::invalid_symbol(given))?;
        let mut candidates = self.declarations(&symbol, None, true, answer).await?;
        answer.roots.clear();
        if let Some(fragment) = self.question.fragment.as_ref().filter(|_| candidates.len() > 1) {
            let quotes = |it: &Declaration| {
                let outcome = locate::locate(&it.spot.source.text, &symbol.name, fragment, Options::strict());
                outcome.matches.iter().any(|found| found.offset == it.spot.offset)
            };
            target::prefer(&mut candidates, quotes);
        }
        if matches!(
            self.question.operation,
            Operation::PrepareCallHierarchy | Operation::IncomingCalls | Operation::OutgoingCalls
        ) {
            target::prefer(&mut candidates, |it| !["module", "namespace", "package"].contains(&it.kind));
        }
        if candidates.len() > 1 {
            answer.candidates = candidates.iter().take(MAX_CANDIDATES).map(target::offer).collect();
            return Err(Note::ambiguous(given, candidates.len(), answer.candidates.len()));
        }
        if let Some(only) = candidates.pop() {
            return Ok(only);
        }
        if let Some(reason) = answer.notes.iter().find(|note| note.status != Status::Complete) {
            return Err(reason.clone());
        }
        let (project, covered) = (self.survey().await?, self.covered());
        let near = move |stop: &_| target::near_names(project.files().filter(|path| covered(path)), &symbol.name, stop);
        Err(Note::no_such_symbol(given, &self.clock.blocking("looking for similar names", near).await?))
    }

    /// Asks the server of each language in which the project spells the name, or only the server of `file`.
    async fn declarations(
        &self,
        symbol: &Symbol,
        file: Option<&Path>,
        exact: bool,
        answer: &mut Answer,
    ) -> Outcome<Vec<Declaration>> {
        let samples = match file {
            Some(file) => vec![file.to_owned()],
            None => self.samples(&symbol.name, exact).await?,
        };
        let (mut all, mut failures) = (Vec::new(), Vec::new());
        for sample in &samples {
            let asked = async {
                for _ in 0..MAX_ATTEMPTS {
                    let inquiry = self.inquiry(sample).await?;
                    let starts = inquiry.server.mux().starts();
                    let found = search_with(&inquiry, sample, symbol, exact)
                        .await
                        .inspect_err(|note| watch_for_hang(&inquiry.server, note))?;
                    if inquiry.server.mux().starts() == starts {
                        return Ok((found, inquiry.take_notes(), inquiry.project.root_names()));
                    }
                }
                Err(Note::restarted("The server"))
            };
            match asked.await {
                Ok((found, notes, roots)) => {
                    // Remarks on the sample file are beside the point.
                    notes.into_iter().filter(|note| note.status != Status::Complete).for_each(|note| answer.note(note));
                    answer
                        .roots
                        .extend(roots.into_iter().filter(|root| !answer.roots.contains(root)).collect::<Vec<_>>());
                    all.extend(found);
                }
                Err(note) => failures.push(note),
            }
        }
        if failures.len() == samples.len() && !failures.is_empty() {
            return Err(failures.swap_remove(0));
        }
        failures.into_iter().for_each(|note| answer.note(note.with_status(Status::Partial)));
        all.sort_by(|a, b| a.spot.cmp(&b.spot));
        all.dedup_by(|a, b| a.spot == b.spot);
        Ok(all)
    }

    async fn survey(&self) -> Outcome<Arc<Project>> {
        let engine = match self.route {
            Route::Any(host) => Some(host.engine()),
            Route::Wrapped(servers) => servers.first().map(|(server, _)| &server.engine),
        };
        let engine = engine.ok_or_else(|| Note::no_server("this project"))?;
        Project::survey(engine, vec![self.asker.project().to_owned()], Some(&self.asker.scope), self.clock).await
    }

    /// Whether some server might take a file.
    fn covered(&self) -> impl Fn(&Path) -> bool + Send + Sync + use<> {
        let presets: Vec<_> = match self.route {
            Route::Any(_) => self.choices.presets().cloned().map(Arc::new).collect(),
            Route::Wrapped(servers) => servers.iter().map(|(server, _)| server.launch.preset.clone()).collect(),
        };
        move |path| presets.iter().any(|preset| preset.languages.is_empty() || preset.covers(path))
    }

    /// One file for each language that spells the name. For an inexact name that none does, one of any.
    async fn samples(&self, name: &str, exact: bool) -> Outcome<Vec<PathBuf>> {
        let (project, covered, word) = (self.survey().await?, self.covered(), name.to_owned());
        let list = move |stop: &_| {
            let files = project.containing(needle(&word), !exact, &covered, stop);
            let any = project.files().find(|path| covered(path));
            (files, any, project)
        };
        let (files, any, project) = self.clock.blocking("searching the project's text", list).await?;
        let any = any.ok_or_else(|| {
            project
                .gaps
                .first()
                .map_or_else(|| Note::no_server("any file of this project"), |gap| Note::not_searched(gap))
        })?;
        let mut files: Vec<PathBuf> = files.into_iter().collect();
        files.sort_by_key(|path| !path.starts_with(&self.asker.scope.opened));
        let mut samples = BTreeMap::new();
        for path in files {
            let kind = if let Route::Any(_) = self.route { self.choices.kind_of(&path) } else { None };
            let spells = || !exact || in_code(&read_source(&path).unwrap_or_default(), &path, name).next().is_some();
            if !samples.contains_key(&kind) && spells() {
                samples.insert(kind, path);
            }
        }
        Ok(if samples.is_empty() && !exact { vec![any] } else { samples.into_values().collect() })
    }
}

async fn search_with(inquiry: &Inquiry<'_>, sample: &Path, symbol: &Symbol, exact: bool) -> Outcome<Vec<Declaration>> {
    if !inquiry.supports("workspace/symbol") && !inquiry.supports("textDocument/documentSymbol") {
        return Err(Note::unsupported(inquiry.server.name(), "searching for symbols"));
    }
    let source = inquiry.source(sample);
    inquiry.catch_up().await?;
    let _pin = inquiry.enter(&source).await?;
    inquiry.until_ready(Some(&source)).await;
    let mentions = inquiry.mentions(&symbol.name, exact).await?;
    let found = if exact {
        inquiry.candidates(symbol, &mentions).await?
    } else {
        inquiry.declarations(symbol, &mentions).await?
    };
    if found.is_empty() {
        inquiry.restart_if_dead(&source).await?;
    }
    let is_inside = |it: &Declaration| inquiry.project.has(it.spot.path());
    Ok(if found.iter().any(is_inside) { found.into_iter().filter(is_inside).collect() } else { found })
}

fn watch_for_hang(server: &Arc<Server>, note: &Note) {
    if note.is_time_limit() {
        tokio::spawn(replace_if_hung(server.clone()));
    }
}
