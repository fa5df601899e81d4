//! The course of a question: choosing servers, preparing them, and starting over when one restarts.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;

use super::answer::Target;
use super::choose::Choices;
use super::clock::Clock;
use super::inquiry::Inquiry;
use super::ready::replace_if_hung;
use super::symbols::Declaration;
use super::target::{self, Found};
use super::{Answer, Asker, Note, Operation, Outcome, Progress, Question, Server, Servers, Status, operations};
use crate::locate::{self, Options, Symbol};
use crate::mux::{ClientId, State, View};
use crate::text::{read_source, uri};

/// How often a question starts over because its server restarted or its files changed.
pub const MAX_ATTEMPTS: usize = 4;

/// Where a question may go.
#[derive(Clone, Copy)]
pub enum Route<'a> {
    /// To whichever server its file calls for.
    Any(&'a dyn Servers),
    /// To the servers behind the proxy that it came through, as that client.
    Wrapped(&'a [(Arc<Server>, ClientId)]),
}

pub struct Run<'a> {
    pub route: Route<'a>,
    pub asker: &'a Asker,
    pub question: &'a Question,
    pub choices: Choices<'a>,
    pub clock: Clock,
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
    let outcome = AssertUnwindSafe(run.answer(&mut answer)).catch_unwind().await;
    if let Err(note) =
        outcome.unwrap_or_else(|_| Err(Note::undelivered("Sextant met a fault of its own; its log has the details")))
    {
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
                if let Some(file) = self.file_quoted(symbol).await? {
                    return self.about_file(&file, None, answer).await;
                }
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
    pub async fn inquiry(&self, file: &Path) -> Outcome<Inquiry<'_>> {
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
            let overtaken = inquiry.overtaken();
            let is_spoilt = inquiry.server.mux().starts() != starts || began_work || overtaken.is_some();
            let has_failed = matches!(inquiry.server.mux().state(), State::Failed(_));
            if !is_spoilt || has_failed || self.clock.for_waiting().is_over() || attempts == MAX_ATTEMPTS {
                if is_spoilt && answer.status == Status::Complete {
                    answer.note(
                        overtaken
                            .map_or_else(|| Note::restarted(inquiry.server.name()), |path| Note::kept_changing(&path)),
                    );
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
        let mut found = match (chosen, symbol.as_ref().filter(|_| !operation.takes_no_symbol())) {
            (Some(chosen), _) => Some(Found::at(source.name_at(chosen.spot.position()), chosen.name())),
            (None, Some(symbol)) => Some(target::in_file(&source, symbol, fragment.as_deref().unwrap_or_default())?),
            (None, None) => None,
        };
        let prepared = async {
            inquiry.catch_up().await?;
            let pin = inquiry.enter(&source).await?;
            if operation.needs().is_some_and(|method| !inquiry.supports(method)) {
                return Err(Note::unsupported(inquiry.server.name(), operation.name()));
            }
            // These need only the file itself, which an index does not hold up.
            if !(inquiry.has_index() && (operation.takes_no_symbol() || *operation == Operation::Hover)) {
                inquiry.until_ready(&source).await;
            }
            if let Some(found) = &mut found {
                inquiry.settle_tie(found).await?;
            }
            Ok(pin)
        };
        let prepared = prepared.await;
        let whole_file = || Target { path: Some(file.display().to_string()), ..Target::default() };
        answer.target = Some(found.as_ref().map_or_else(whole_file, Found::target));
        found.iter().flat_map(Found::notes).for_each(|note| answer.note(note));
        let _pin = prepared?;
        operations::perform(inquiry, self.question, &source, found.as_ref(), answer).await?;
        if answer.total == 0 && *operation != Operation::Diagnostics {
            inquiry.restart_if_dead(&source).await?;
        }
        Ok(())
    }
}

pub fn watch_for_hang(server: &Arc<Server>, note: &Note) {
    if note.is_time_limit() {
        tokio::spawn(replace_if_hung(server.clone()));
    }
}
