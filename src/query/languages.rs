//! Questions that name no file, and so may concern any language of the project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::answer::Findings;
use super::resolve::{self, Candidate, Wanted};
use super::run::{Route, Run};
use super::{Answer, Operation, Outcome, ops};
use crate::backend::{Backend, Doubt};
use crate::config::Preset;
use crate::lang::FilePosition;
use crate::locate::Symbol;
use crate::mux::View;
use crate::note::{Fault, Note};
use crate::project::{Workspace, needle};

const MAX_CANDIDATES: usize = 30;

/// A language whose code spells a name: the server's preset, one of its files, and the hits.
struct Language {
    preset: Preset,
    sample: PathBuf,
    hits: Vec<FilePosition>,
}

impl Run<'_> {
    /// The question about a name that comes without a file.
    pub(super) async fn by_name(&self, wanted: &Wanted) -> Outcome<Answer> {
        let (workspace, name) = (self.survey().await?, &wanted.symbol.name);
        let mut languages = self.languages(&workspace, name).await?;
        if let Some(fragment) = &self.question.fragment {
            let files = crate::lang::files_of(languages.iter().flat_map(|language| &language.hits));
            if let [only] = &files.iter().filter(|file| resolve::quotes(file, name, fragment)).collect::<Vec<_>>()[..] {
                return self.about(&only.path, None).await;
            }
        }
        let suggestions =
            resolve::qualified_names(&languages.iter().flat_map(|it| it.hits.clone()).collect::<Vec<_>>());
        let mut declared: Vec<Candidate> =
            languages.iter().flat_map(|it| resolve::declared(&it.hits, wanted, &it.preset)).collect();
        wanted.narrow(&mut declared, None);
        let is_sure = |it: &Candidate| !it.is_local && it.kind != "property" && it.position.site().is_clean;
        let is_parsed = languages.iter().flat_map(|it| &it.hits).all(|hit| hit.syntax().is_parsed());
        if let [only] = &declared[..]
            && is_sure(only)
            && is_parsed
        {
            return self.about(only.position.path(), Some(only)).await;
        }
        if declared.iter().any(is_sure) {
            languages.retain_mut(|language| {
                let own = declared.iter().find(|it| language.preset.covers(it.position.path()));
                language.sample = own.map_or(language.sample.clone(), |it| it.position.path().to_owned());
                own.is_some() || language.hits.iter().any(|hit| !hit.syntax().is_parsed())
            });
        }
        // Only a server knows a library's interface that the project never spells.
        if languages.is_empty()
            && (self.question.operation == Operation::GoToImplementation || !wanted.symbol.qualifiers.is_empty())
        {
            languages = self.samples(&workspace, None).await?;
        }
        let (mut candidates, mut doubts) = (Vec::new(), Vec::new());
        for Language { sample, .. } in &languages {
            match self.candidates(wanted, sample).await {
                Ok(found) => candidates.extend(found),
                Err(notes) => doubts.extend(notes),
            }
        }
        let mut met = BTreeSet::new();
        candidates.retain(|it: &Candidate| met.insert(it.position.clone()));
        wanted.narrow(&mut candidates, None);
        super::prefer(&mut candidates, |it| it.kind != "use of");
        let are_overloads =
            |all: &[Candidate]| all.iter().all(|it| it.path == all[0].path && it.position.language().has_overloads());
        let answer = match &candidates[..] {
            [] if !doubts.is_empty() => {
                return Ok(Answer::of(self.question, self.named_target(), Findings::new(Vec::new(), 0, Err(doubts))));
            }
            [] => return Err(self.not_found(&workspace, wanted, suggestions).await?),
            [only] => self.about(only.position.path(), Some(only)).await?,
            [first, others @ ..] if self.question.operation == Operation::ReadSymbol && are_overloads(&candidates) => {
                let mut answer = self.about(first.position.path(), Some(first)).await?;
                for other in others.iter().filter(|it| it.position.path() != first.position.path()) {
                    answer = answer.joined(self.about(other.position.path(), Some(other)).await?);
                }
                answer
            }
            all => {
                let given = self.question.symbol.as_deref().unwrap_or_default();
                let offered: Vec<_> = all.iter().take(MAX_CANDIDATES).map(Candidate::offer).collect();
                let failed = self.cut_short(Note::ambiguous(given, all.len(), offered.len()));
                Answer { candidates: offered, ..failed }
            }
        };
        Ok(answer.with_notes(doubts.iter().map(Note::as_doubt)))
    }

    async fn candidates(&self, wanted: &Wanted, sample: &Path) -> Result<Vec<Candidate>, Vec<Note>> {
        let session = self.connect(sample).await.map_err(|note| vec![note])?;
        let found = async {
            session.enter(&session.workspace().source(sample)).await?;
            let mut found = resolve::candidates(&session, wanted, sample).await?;
            let in_libraries = found.iter_mut().filter(|it| session.workspace().is_dependency(it.position.path()));
            in_libraries.for_each(|candidate| candidate.home = Some(sample.to_owned()));
            if found.is_empty() {
                session.check_health(&session.workspace().source(sample)).await?;
            }
            Ok::<_, Fault>(found)
        };
        match found.await {
            Err(fault) => Err(self.failure(&session, fault.into()).await),
            // The one that is chosen gets a session of its own, which raises its own doubts.
            Ok(found) if found.len() == 1 => Ok(found),
            Ok(found) => match session.attest().await {
                Err(doubts) if found.is_empty() || doubts.iter().any(Doubt::is_passing) => {
                    Err(doubts.into_iter().map(Note::from).collect())
                }
                _ => Ok(found),
            },
        }
    }

    /// With the right owners, or else the nearest names.
    async fn not_found(
        &self,
        workspace: &Arc<Workspace>,
        wanted: &Wanted,
        mut suggestions: Vec<String>,
    ) -> Outcome<Note> {
        if self.samples(workspace, None).await?.is_empty() {
            return Ok(workspace
                .gaps()
                .pop()
                .map_or_else(|| Note::no_server("any file of this project"), |gap| Doubt::NotSearched(gap).into()));
        }
        if suggestions.is_empty() {
            let (presets, name) = (self.presets(), wanted.symbol.name.clone());
            let is_code = move |path: &PathBuf| presets.iter().any(|preset| takes(preset, path));
            suggestions = workspace
                .search(move |workspace, stop| resolve::near_names(workspace.files().filter(is_code), &name, stop))
                .await?;
        }
        Ok(Note::no_such_symbol(self.question.symbol.as_deref().unwrap_or_default(), &suggestions))
    }

    /// Asks the server of each language that holds the name, or only the server of `file`.
    pub(super) async fn list_symbols(&self, symbol: &Symbol, file: Option<PathBuf>) -> Outcome<Answer> {
        let mut samples: Vec<PathBuf> = file.into_iter().collect();
        if samples.is_empty() {
            let workspace = self.survey().await?;
            samples.extend(
                self.samples(&workspace, Some((needle(&symbol.name), true))).await?.into_iter().map(|it| it.sample),
            );
            if samples.is_empty() {
                samples.extend(self.samples(&workspace, None).await?.into_iter().take(1).map(|it| it.sample));
            }
        }
        let (mut found, mut roots, mut coverage, mut doubts, mut answered) =
            (Vec::new(), Vec::new(), None, Vec::new(), false);
        for sample in &samples {
            let session = match self.connect(sample).await {
                Ok(session) => session,
                Err(note) => {
                    doubts.push(note);
                    continue;
                }
            };
            let searching = async {
                session.enter(&session.workspace().source(sample)).await?;
                ops::search_symbols(&session, symbol, sample).await
            };
            match searching.await {
                Ok((declared, covered)) => {
                    answered = true;
                    found.extend(declared);
                    roots.extend(
                        session
                            .workspace()
                            .root_names()
                            .into_iter()
                            .filter(|root| !roots.contains(root))
                            .collect::<Vec<_>>(),
                    );
                    coverage = covered.map_err(|notes| doubts.extend(notes)).ok();
                }
                Err(fault) => doubts.extend(self.failure(&session, fault.into()).await),
            }
        }
        doubts.extend(samples.is_empty().then(|| Note::no_server("any file of this project")));
        let doubts: Vec<Note> = if answered { doubts.iter().map(Note::as_doubt).collect() } else { doubts };
        let (results, total) = ops::list_symbols(found, &symbol.name, &self.paging);
        let findings = Findings::new(results, total, coverage.filter(|_| doubts.is_empty()).ok_or(doubts));
        Ok(Answer::of(self.question, self.named_target(), Findings { roots, ..findings }))
    }

    async fn survey(&self) -> Outcome<Arc<Workspace>> {
        let engine = match self.route {
            Route::Any(host) => Some(host.engine()),
            Route::Wrapped(servers) => servers.first().map(|(server, _)| &server.engine),
        };
        let engine = engine.ok_or_else(|| Note::no_server("this project"))?;
        let mut workspace =
            Workspace::survey(engine, vec![self.asker.project().to_owned()], Some(&self.asker.scope), self.clock)
                .await?;
        if let Route::Wrapped(servers) = self.route {
            servers.iter().for_each(|(server, client)| workspace.see_unsaved(server, View::Query(Some(*client))));
        }
        Ok(Arc::new(workspace))
    }

    fn presets(&self) -> Vec<Preset> {
        match self.route {
            Route::Any(_) => self.choices.presets().cloned().collect(),
            Route::Wrapped(servers) => servers.iter().map(|(server, _)| Preset::clone(&server.launch.preset)).collect(),
        }
    }

    /// One file of each language, among those that hold `needle` if there is one. They have no hits yet.
    async fn samples(&self, workspace: &Arc<Workspace>, needle: Option<(&str, bool)>) -> Outcome<Vec<Language>> {
        let (presets, opened) = (self.presets(), self.asker.scope.opened.clone());
        let needle = needle.map(|(needle, ignore_case)| (needle.to_owned(), ignore_case));
        let sampling = workspace.search(move |workspace, stop| {
            let mut files: Vec<PathBuf> = match needle {
                Some((needle, ignore_case)) => workspace.containing(&needle, ignore_case, stop).into_iter().collect(),
                None => workspace.files().collect(),
            };
            files.sort_by_key(|path| !path.starts_with(&opened));
            let mut samples = vec![None; presets.len()];
            for file in files {
                let taking =
                    presets.iter().enumerate().filter(|(_, it)| it.navigates != Some(false) && takes(it, &file));
                let usual = taking.min_by_key(|(_, preset)| preset.when.is_some() && !preset.is_usual_for(&file));
                usual.into_iter().for_each(|(index, _)| _ = samples[index].get_or_insert_with(|| file.clone()));
            }
            presets
                .into_iter()
                .zip(samples)
                .filter_map(|(preset, sample)| Some(Language { preset, sample: sample?, hits: Vec::new() }))
                .collect()
        });
        Ok(sampling.await?)
    }

    /// The languages whose code spells a name.
    async fn languages(&self, workspace: &Arc<Workspace>, name: &str) -> Outcome<Vec<Language>> {
        let mut languages = Vec::new();
        for Language { preset, sample, .. } in self.samples(workspace, Some((needle(name), false))).await? {
            let mut hits = workspace.hits(name, &preset, &sample).await?.code;
            // A server of components reads scripts too, and those are another language's.
            hits.retain(|hit| !preset.is_usual_for(&sample) || preset.is_usual_for(hit.path()));
            let nearest = hits.iter().min_by_key(|hit| !hit.path().starts_with(&self.asker.scope.opened));
            languages.extend(nearest.map(|hit| hit.path().to_owned()).map(|sample| Language { preset, sample, hits }));
        }
        Ok(languages)
    }
}

/// A server without extensions of its own is taken to read any file.
fn takes(preset: &Preset, path: &Path) -> bool {
    preset.languages.is_empty() || preset.is_source(path)
}
