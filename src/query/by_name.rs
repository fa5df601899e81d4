//! Questions that name no file: finding the languages that spell a name, and what each one's server declares.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::hits::{Project, in_code, needle};
use super::inquiry::Inquiry;
use super::run::{MAX_ATTEMPTS, Route, Run, watch_for_hang};
use super::symbols::Declaration;
use super::{Answer, Note, Operation, Outcome, Status, target};
use crate::locate::{self, Options, Symbol};
use crate::text::read_source;

const MAX_CANDIDATES: usize = 30;

impl Run<'_> {
    /// The file whose code a fragment quotes, if there is just one.
    pub async fn file_quoted(&self, symbol: &str) -> Outcome<Option<PathBuf>> {
        let (Some(symbol), Some(fragment)) = (Symbol::parse(symbol), self.question.fragment.clone()) else {
            return Ok(None);
        };
        let (project, covered) = (self.survey().await?, self.covered());
        let find = move |stop: &AtomicBool| {
            let quotes = |path: &PathBuf| {
                let text = read_source(path).unwrap_or_default();
                let matches = locate::locate(&text, &symbol.name, &fragment, Options::strict().for_path(path)).matches;
                !matches.is_empty()
                    && in_code(&text, path, &symbol.name).any(|at| matches.iter().any(|it| it.offset == at))
            };
            let files = project.containing(needle(&symbol.name), false, &covered, stop).into_iter();
            let mut quoted = files.take_while(|_| !stop.load(Ordering::Relaxed)).filter(quotes);
            quoted.next().filter(|_| quoted.next().is_none())
        };
        self.clock.blocking("searching the project's text", find).await
    }

    pub async fn the_one_named(&self, given: &str, answer: &mut Answer) -> Outcome<Declaration> {
        let symbol = Symbol::parse(given).ok_or_else(|| Note::invalid_symbol(given))?;
        let mut candidates = self.declarations(&symbol, None, true, answer).await?;
        answer.roots.clear();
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
    pub async fn declarations(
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
        move |path| presets.iter().any(|preset| preset.languages.is_empty() || preset.is_source(path))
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
    inquiry.until_ready(&source).await;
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
