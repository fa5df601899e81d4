//! What a check needs of a server: errors under texts that are not the disk's, unseen by any client.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::json;

use super::{Backend, Diagnostic, Doubt, Pin, Report, Server, ServerSession, Severity, lock};
use crate::lang::Source;
use crate::mux::{Command, Text, View};
use crate::note::Reply;

/// How often a file is asked about again because another request took the server's texts away meanwhile.
const MAX_TRIES: usize = 4;
/// How long the requests of others may take to finish before drafts are shown, and the server to catch up after.
const QUIET_WITHIN: Duration = Duration::from_secs(5);
/// For reports that a server had begun before it was given the real texts back.
const STRAGGLERS: Duration = Duration::from_millis(200);

/// While it lives, and until the server has caught up, no pushed diagnostics are kept or passed on.
struct Muting(Arc<Server>, Vec<crate::mux::Key>);

impl ServerSession<'_> {
    /// How many files to ask about together. A canary's draft would be displaced by another file's request.
    pub fn checks_at_once(&self) -> usize {
        if self.parses_alone() || self.preset().fence.is_some() { self.batch_size() } else { 1 }
    }

    /// The files' errors, under their project's settings. Unlike `enter`, it does not keep them open.
    pub async fn check_files(&self, files: &[Arc<Source>]) -> Reply<Vec<Report>> {
        if let Some(fence) = &self.preset().fence {
            for file in files {
                self.enter(file).await?;
            }
            let reports = self.fenced_reports(self.view, files, fence).await;
            files.iter().for_each(|file| _ = lock(&self.held).remove(&file.path));
            return reports;
        }
        if !self.server.is_private() {
            return try_join_all(files.iter().map(|file| self.check_file(file))).await;
        }
        // Entering a file would parse it once more.
        files.iter().for_each(|file| self.follow_inputs_of(file));
        self.catch_up().await?;
        try_join_all(files.iter().map(|file| self.quirks().check_project(self, file))).await?;
        let (errors, mut reports) = (self.errors_of(files).await?, Vec::new());
        self.note_ready();
        for file in files {
            let diagnostics: Vec<_> = errors.iter().filter(|it| it.position.path() == file.path).cloned().collect();
            let is_silent = diagnostics.is_empty();
            let unchecked = if is_silent { self.quirks().doubt_about_silence(self, file).await? } else { None };
            reports.push(Report { diagnostics, unchecked });
        }
        Ok(reports)
    }

    async fn check_file(&self, source: &Arc<Source>) -> Reply<Report> {
        self.enter(source).await?;
        let report = self.diagnostics(source).await;
        lock(&self.held).remove(&source.path);
        report
    }

    /// Those of these files that only another build takes in, as far as that is known without asking about each.
    pub async fn of_other_builds(&self, files: &[PathBuf]) -> Reply<Vec<PathBuf>> {
        self.quirks().of_other_builds(self, files).await
    }

    /// The first of these offsets in conditional code that the build does not compile.
    pub async fn first_left_out(&self, source: &Arc<Source>, offsets: &[usize]) -> Reply<Option<usize>> {
        self.quirks().first_left_out(self, source, offsets).await
    }

    /// The errors of these texts, each after its prelude.
    pub(super) async fn errors_of(&self, files: &[Arc<Source>]) -> Reply<Vec<Diagnostic>> {
        if self.server.is_private() {
            return self.errors_in_private(&[], files).await;
        }
        let mut errors = Vec::new();
        for file in files {
            let shown = [self.with_prelude(file)];
            let diagnostics = self.errors_with(&shown, &shown).await?;
            let diagnostics =
                diagnostics.ok_or_else(|| self.refusal("diagnostics", "other requests kept the server busy"))?;
            errors.extend(errors_in(Report { diagnostics, unchecked: None }, file));
        }
        Ok(errors)
    }

    /// Whether a file's diagnostics take in the drafts of other files, and are known to be for those.
    pub fn sees_drafts(&self) -> bool {
        let preset = &self.server.launch.preset;
        preset.pulls_diagnostics || self.quirks().asks_for_diagnostics()
    }

    /// Whether it can check one file while it holds drafts of others. Its pushes must then reach no editor.
    pub fn takes_drafts(&self) -> bool {
        let is_alone = || self.server.launch.preset.fence.is_some() && self.server.mux().client_count() == 0;
        self.sees_drafts() || self.server.is_private() || is_alone()
    }

    /// Makes a second process ready. One that parses each file alone has nothing to load.
    pub async fn enter_for_baseline(&self, files: &[Arc<Source>]) -> Reply<()> {
        for file in files.iter().map(|file| self.workspace.source(&file.path)).filter(|file| file.exists) {
            self.follow_inputs_of(&file);
            if !self.parses_alone() {
                self.enter(&file).await?;
                // Otherwise a late push for the present text could pass for the baseline's.
                if !self.sees_drafts() && self.server.launch.preset.fence.is_none() {
                    self.quirks().published(self, self.view, &file).await?;
                }
            }
        }
        Ok(())
    }

    /// The errors of `files` while the server holds `drafts`; one that does not exist is shown with no code.
    /// `None` where other requests kept taking the drafts away.
    pub async fn errors_with(&self, drafts: &[Arc<Source>], files: &[Arc<Source>]) -> Reply<Option<Vec<Diagnostic>>> {
        if files.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let text = |old: &Arc<Source>| match old.exists {
            true => old.text.to_string(),
            false => old.language().without_code(&self.workspace.source(&old.path)),
        };
        let drafts: Vec<_> =
            drafts.iter().map(|old| Source::new(old.path.clone(), Some(Text::new(&text(old))))).collect();
        if self.server.is_private() {
            return self.errors_in_private(&drafts, files).await.map(Some);
        }
        let _muting = (self.sees_drafts() && !drafts.is_empty()).then(|| Muting::new(&self.server, files));
        let draft = self.draft(drafts.iter().map(|it| (it.clone(), it.text.to_string())).collect());
        let mut errors = Vec::new();
        for batch in files.chunks(self.checks_at_once()) {
            let _pins: Vec<_> = batch.iter().map(|file| Pin::new(&self.server, file)).collect();
            let Some(reports) = self.undisturbed(draft.view, batch).await? else { return Ok(None) };
            errors.extend(reports.into_iter().zip(batch).flat_map(|(report, file)| errors_in(report, file)));
        }
        Ok(Some(errors))
    }

    async fn errors_in_private(&self, drafts: &[Arc<Source>], files: &[Arc<Source>]) -> Reply<Vec<Diagnostic>> {
        let is_among = |all: &[Arc<Source>], file: &Source| all.iter().any(|it| it.path == file.path);
        // A unit's draft matters only to itself.
        let mut headers = drafts.to_vec();
        headers.retain(|it| Arc::ptr_eq(it, &self.with_prelude(it)) || !is_among(files, it));
        let (mut opened, reports) = self.open_privately(&headers).await?;
        let mut errors = Vec::new();
        for (header, report) in headers.iter().zip(reports) {
            if let Some(file) = files.iter().find(|it| it.path == header.path) {
                // Its first parse may have begun before the other drafts were there.
                let report = if headers.len() > 1 { self.report_afresh(&mut opened, header).await? } else { report };
                errors.extend(errors_in(report, file));
            }
        }
        let rest: Vec<_> = files.iter().filter(|it| !is_among(&headers, it)).collect();
        for batch in rest.chunks(self.checks_at_once()) {
            let shown: Vec<_> = batch.iter().map(|file| self.with_prelude(file)).collect();
            let (_, reports) = self.open_privately(&shown).await?;
            errors.extend(reports.into_iter().zip(batch).flat_map(|(report, file)| errors_in(report, file)));
        }
        Ok(errors)
    }

    fn with_prelude(&self, file: &Arc<Source>) -> Arc<Source> {
        let Some(prelude) = self.quirks().prelude(&self.server.launch, file) else { return file.clone() };
        Source::new(file.path.clone(), Some(Text::new(&format!("{prelude}{}", &*file.text))))
    }

    async fn undisturbed(&self, view: View, files: &[Arc<Source>]) -> Reply<Option<Vec<Report>>> {
        if let Some(fence) = &self.preset().fence {
            return self.fenced_reports(view, files, fence).await.map(Some);
        }
        for _ in 0..MAX_TRIES {
            // A server may answer a waiting request from texts that it got after it.
            self.clock.at_most(QUIET_WITHIN).within(self.server.until(|mux| mux.is_quiet().then_some(()))).await;
            self.server.command(Command::Show(view));
            for file in files.iter().filter(|_| !self.sees_drafts()) {
                self.server.command(Command::Recheck { key: file.key.clone(), reopen: self.parses_alone() });
            }
            let before = self.server.mux().displacements();
            let published = try_join_all(files.iter().map(|file| self.quirks().published(self, view, file))).await?;
            // A push names the text that it is for.
            if !self.sees_drafts() || self.server.mux().displacements() == before {
                return Ok(Some(files.iter().zip(published).map(|(file, it)| self.report_of(file, it)).collect()));
            }
        }
        Ok(None)
    }
}

/// The errors of a report, at their places in a file to whose text a prelude may have been added.
fn errors_in(report: Report, file: &Arc<Source>) -> impl Iterator<Item = Diagnostic> {
    report.diagnostics.into_iter().filter(|it| it.severity == Severity::Error).map(|it| {
        let added = it.position.source.text.len().saturating_sub(file.text.len());
        Diagnostic { position: file.at(it.position.offset.saturating_sub(added)), ..it }
    })
}

impl Muting {
    fn new(server: &Arc<Server>, files: &[Arc<Source>]) -> Self {
        server.command(Command::Mute(true));
        Self(server.clone(), files.iter().map(|file| file.key.clone()).collect())
    }
}

impl Drop for Muting {
    fn drop(&mut self) {
        let (server, keys) = (self.0.clone(), std::mem::take(&mut self.1));
        tokio::spawn(async move {
            let ask = |method, key| server.ask(View::Query(None), method, json!({"textDocument": {"uri": key}}));
            let caught_up = ask("textDocument/documentSymbol", keys.first().cloned());
            if server.mux().client_count() > 0 {
                _ = tokio::time::timeout(QUIET_WITHIN, caught_up).await;
                // Until it has checked a file again, pyright pushes the baseline's errors under the newest version.
                for key in keys.into_iter().filter(|_| server.launch.preset.pulls_diagnostics) {
                    if server.mux().version(&key).is_some() {
                        _ = tokio::time::timeout(QUIET_WITHIN, ask("textDocument/diagnostic", Some(key))).await;
                    }
                }
            }
            tokio::time::sleep(STRAGGLERS).await;
            server.command(Command::Mute(false));
        });
    }
}

impl Doubt {
    /// A baseline may lack a project or have broken settings, and its errors are its errors all the same.
    pub fn spoils_baseline(&self) -> bool {
        matches!(self, Self::Busy { .. } | Self::Restarted(_) | Self::ChangesUnread { .. } | Self::Unconfirmed(_))
    }
}
