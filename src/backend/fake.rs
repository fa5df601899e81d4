//! A backend in this process, over real files, that is slow, stale, wrong or dead at will.
//!
//! It knows one rule: a name means the top-level declaration of that name in its own file, else the one in `a.py`.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::backend::{Attestation, Backend, Doubt, Feature, Listing, NamedPosition, Outline, Reference, Report};
use crate::config::Preset;
use crate::lang::{FilePosition, Probe, Replacement, Source, SymbolIdentity};
use crate::note::{Fault, Reply};
use crate::os::clock::Clock;
use crate::project::Workspace;
use crate::search::Engine;

pub struct Fake {
    pub folder: tempfile::TempDir,
    workspace: Arc<Workspace>,
    preset: Preset,
    pub flaws: Flaws,
}

#[derive(Default)]
pub struct Flaws {
    /// Its list of references leaves out the files of these names.
    pub omits: Vec<&'static str>,
    /// It cannot tell what a name means in these, or never answers there.
    pub cannot_read: Vec<&'static str>,
    pub hangs_in: Vec<&'static str>,
    /// It lists comments too.
    pub lists_comments: bool,
    /// Every request but that for a name's meaning fails so.
    pub fault: Option<Fault>,
    pub doubt: Option<Doubt>,
    pub unchecked: Option<&'static str>,
}

impl Fake {
    pub async fn new(files: &[(&str, &str)], flaws: Flaws) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let clock = Clock::start(Duration::from_secs(if flaws.hangs_in.is_empty() { 600 } else { 3 }));
        let workspace =
            Workspace::survey(&Arc::new(Engine::cold()), vec![folder.path().to_owned()], None, clock).await.unwrap();
        let mut preset = Preset { name: "fake".to_owned(), ..Preset::default() };
        preset.set_extensions(&["py".to_owned()]);
        Self { folder, workspace: Arc::new(workspace), preset, flaws }
    }

    pub fn source(&self, name: &str) -> Arc<Source> {
        self.workspace.source(&crate::text::uri::real_path(&self.folder.path().join(name)))
    }

    fn meaning(&self, position: &FilePosition) -> Option<FilePosition> {
        let declared = |source: Arc<Source>| {
            let all = source.syntax.declarations().iter().filter(|it| source.syntax.parent(it).is_none());
            all.map(|it| source.at(it.name.start)).find(|it| it.word() == position.word())
        };
        let can_read = !is_in(position, &self.flaws.cannot_read) && !position.site().is_member;
        declared(position.source.clone()).or_else(|| declared(self.source("a.py"))).filter(|_| can_read)
    }

    fn reply<T>(&self, value: T) -> Reply<T> {
        self.flaws.fault.clone().map_or(Ok(value), Err)
    }
}

fn is_in(position: &FilePosition, files: &[&str]) -> bool {
    files.iter().any(|file| position.path().ends_with(file))
}

#[async_trait]
impl Backend for Fake {
    fn preset(&self) -> &Preset {
        &self.preset
    }

    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn supports(&self, feature: Feature) -> bool {
        feature != Feature::Implementation
    }

    fn report_progress(&self, _: String) {}

    async fn enter(&self, _: &Arc<Source>) -> Reply<()> {
        Ok(())
    }

    async fn identities(&self, positions: &[FilePosition]) -> Reply<Vec<SymbolIdentity>> {
        if positions.iter().any(|it| is_in(it, &self.flaws.hangs_in)) {
            std::future::pending::<()>().await;
        }
        Ok(positions.iter().map(|it| SymbolIdentity::defined_at(self.meaning(it))).collect())
    }

    async fn member_of_value(&self, _: &Arc<Source>, _: Range<usize>, _: &str) -> Reply<SymbolIdentity> {
        self.reply(SymbolIdentity::default())
    }

    async fn references(&self, anchor: &FilePosition, _: &[FilePosition]) -> Reply<Listing> {
        let hits = self.workspace.hits(anchor.word(), &self.preset, anchor.path()).await?;
        let all = hits.code.into_iter().chain(hits.quiet.into_iter().filter(|_| self.flaws.lists_comments));
        let listed = all.filter(|it| !is_in(it, &self.flaws.omits) && self.meaning(it) == self.meaning(anchor));
        let references = listed.map(|position| Reference { position, container: None, declares: false }).collect();
        self.reply(Listing { references, is_cut: false })
    }

    async fn definitions(&self, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        self.reply(self.meaning(position).into_iter().collect())
    }

    async fn type_definitions(&self, _: &FilePosition) -> Reply<Vec<FilePosition>> {
        self.reply(Vec::new())
    }

    async fn implementations(&self, _: &FilePosition, _: &[FilePosition]) -> Reply<Vec<FilePosition>> {
        self.reply(Vec::new())
    }

    async fn probe(&self, probes: &[Probe]) -> Reply<Vec<SymbolIdentity>> {
        self.identities(&Probe::insert_all(probes).1).await
    }

    async fn rename_edits(&self, _: &FilePosition, _: &str) -> Reply<Vec<Replacement>> {
        self.reply(Vec::new())
    }

    async fn move_edits(&self, _: &Path, _: &Path) -> Reply<Vec<Replacement>> {
        self.reply(Vec::new())
    }

    async fn definitions_with(&self, _: &[Arc<Source>], _: &[FilePosition]) -> Reply<Option<Vec<Vec<FilePosition>>>> {
        self.reply(None)
    }

    async fn hover(&self, _: &FilePosition) -> Reply<Option<String>> {
        self.reply(None)
    }

    async fn call_items(&self, _: &FilePosition) -> Reply<Vec<NamedPosition>> {
        self.reply(Vec::new())
    }

    async fn call_sites(&self, _: &FilePosition) -> Reply<Option<Vec<FilePosition>>> {
        self.reply(None)
    }

    async fn outline(&self, _: &Arc<Source>) -> Reply<Arc<Outline>> {
        self.reply(Arc::default())
    }

    async fn symbols(&self, _: &str) -> Reply<Vec<NamedPosition>> {
        self.reply(Vec::new())
    }

    async fn diagnostics(&self, _: &Arc<Source>) -> Reply<Report> {
        self.reply(Report { diagnostics: Vec::new(), unchecked: self.flaws.unchecked.map(str::to_owned) })
    }

    async fn is_built(&self, _: &Arc<Source>) -> Reply<bool> {
        Ok(true)
    }

    async fn check_health(&self, _: &Arc<Source>) -> Reply<()> {
        Ok(())
    }

    async fn attest(&self) -> Result<Attestation, Vec<Doubt>> {
        self.flaws.doubt.clone().map_or(Ok(Attestation::of_a_fake()), |doubt| Err(vec![doubt]))
    }
}
