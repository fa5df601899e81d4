//! What the name at a position refers to. It is remembered until something that it depends on changes.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::lsp::Many;
use super::{Feature, ServerSession, lock};
use crate::lang::{FilePosition, Source, SymbolIdentity, by_file, files_of};
use crate::mux::View;
use crate::note::Reply;

/// How many questions about names wait at the server at once.
const IN_FLIGHT: usize = 64;

impl ServerSession<'_> {
    #[tracing::instrument(level = "debug", skip_all, fields(positions = positions.len()))]
    pub(super) async fn identify(&self, positions: &[FilePosition]) -> Reply<Vec<SymbolIdentity>> {
        let mut known = self.recall(positions).await?;
        let missing: Vec<FilePosition> =
            positions.iter().zip(&known).filter(|(_, it)| it.is_none()).map(|(it, _)| it.clone()).collect();
        let files: Vec<&[FilePosition]> = by_file(&missing).collect();
        let mut gaps = known.iter_mut().filter(|known| known.is_none());
        for batch in files.chunks(self.batch_size()).map(<[_]>::concat) {
            let found = self.quirks().identities(self, &batch).await?;
            self.remember(&batch, &found);
            found.into_iter().zip(&mut gaps).for_each(|(identity, gap)| *gap = Some(identity));
        }
        Ok(known.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// What earlier questions learnt, where it still holds.
    pub(super) async fn recall(&self, positions: &[FilePosition]) -> Reply<Vec<Option<SymbolIdentity>>> {
        if !self.shares_memory() {
            return Ok(vec![None; positions.len()]);
        }
        self.forget_outdated(files_of(positions)).await?;
        let mut known = Vec::with_capacity(positions.len());
        for in_file in by_file(positions) {
            let (source, memory) = (&in_file[0].source, self.server.memory());
            let learnt = memory.process.identities.get(&source.path);
            let learnt = learnt.filter(|it| (it.text, it.generation) == (source.text.hash(), self.generation));
            known.extend(in_file.iter().map(|position| learnt?.identities.get(&position.offset).cloned()));
        }
        let is_current = |place: &FilePosition| self.workspace.source(place.path()).text == place.source.text;
        Ok(known
            .into_iter()
            .map(|it| it.filter(|it| it.definitions.iter().chain(&it.dead_ends).all(is_current)))
            .collect())
    }

    /// What was learnt of these files is afterwards either of this question's generation, or dropped.
    pub(super) async fn forget_outdated(&self, files: Vec<Arc<Source>>) -> Reply<()> {
        let older: Vec<(Arc<Source>, u64)> = {
            let learnt = &self.server.memory().process.identities;
            let aged = files.into_iter().filter_map(|file| learnt.get(&file.path).map(|it| (file, it.generation)));
            aged.filter(|(_, generation)| *generation < self.generation).collect()
        };
        let behind = self.are_behind(older.clone()).await?;
        let learnt = &mut self.server.memory().process.identities;
        for ((file, generation), is_behind) in older.into_iter().zip(behind) {
            match learnt.get_mut(&file.path).filter(|it| it.generation == generation) {
                Some(_) if is_behind => _ = learnt.remove(&file.path),
                Some(learnt) => learnt.generation = self.generation,
                None => {}
            }
        }
        Ok(())
    }

    pub(super) fn remember(&self, positions: &[FilePosition], identities: &[SymbolIdentity]) {
        if !self.shares_memory() || !self.is_sound() {
            return;
        }
        let process = &mut self.server.memory().process;
        for (position, identity) in positions.iter().zip(identities) {
            let learnt = process.learnt(position.path(), position.source.text.hash(), self.generation, 1);
            learnt.identities.insert(position.offset, identity.clone());
        }
    }

    /// Asks for definitions in as cheap a way as works: unopened, then open, then without conditions.
    pub(super) async fn identities_by_definition(&self, positions: &[FilePosition]) -> Reply<Vec<SymbolIdentity>> {
        let mut found = vec![SymbolIdentity::default(); positions.len()];
        if !self.can(Feature::Definition) {
            return Ok(found);
        }
        let launch = &self.server.launch;
        let is_direct =
            |it: &FilePosition| launch.preset.reads_unopened && !it.is_skewed() && it.path().starts_with(&launch.root);
        self.define(self.view, positions, &mut found, is_direct).await?;
        let understood = files_of(positions.iter().zip(&found).filter(|(_, it)| !it.is_unknown()).map(|(it, _)| it));
        let is_open = |it: &FilePosition| self.server.mux().version(&it.source.key).is_some();
        let was_asked =
            |it: &FilePosition| is_direct(it) && (is_open(it) || understood.iter().any(|file| file.path == it.path()));
        let unread = files_of(positions.iter().filter(|it| !was_asked(it)));
        unread.iter().for_each(|file| self.follow_inputs_of(file));
        let _pins = self.open_all(&unread).await?;
        self.define(self.view, positions, &mut found, |it| unread.iter().any(|file| file.path == it.path())).await?;

        let unknown = files_of(positions.iter().zip(&found).filter(|(_, it)| it.is_unknown()).map(|(it, _)| it));
        let switching: Vec<_> = unknown.iter().flat_map(|file| self.quirks().switching_files(self, file)).collect();
        if switching.iter().any(|file| file.syntax.without_conditions().is_some()) {
            let entered: Vec<_> = lock(&self.held).values().map(|(file, _)| file.clone()).collect();
            let all = entered
                .iter()
                .filter(|file| file.language().has_build_conditions())
                .flat_map(|file| self.quirks().switching_files(self, file))
                .chain(switching);
            let files = files_of(&all.map(|file| file.at(0)).collect::<Vec<_>>());
            let draft = self.draft(
                files.into_iter().filter_map(|file| Some((file.clone(), file.syntax.without_conditions()?))).collect(),
            );
            self.define(draft.view, positions, &mut found, |_| true).await?;
        }
        for (position, identity) in positions.iter().zip(&mut found) {
            if position.syntax().is_ambiguous(position.offset) {
                *identity = SymbolIdentity::default();
            } else if identity.is_unknown() && position.declaration().is_none() {
                identity.definitions.extend(self.in_a_library(position).await?);
            }
        }
        Ok(found)
    }

    /// A place in no file that stands for a symbol without source, if the server knows one by the name here.
    async fn in_a_library(&self, position: &FilePosition) -> Reply<Option<FilePosition>> {
        let Some(pattern) = &self.server.launch.preset.library_hover else { return Ok(None) };
        let hover = self.ask_hover(position).await.or_else(|it| if it.is_refusal() { Ok(None) } else { Err(it) })?;
        let signature = hover.iter().flat_map(|it| it.lines()).find(|line| line.contains(position.word()));
        let signature = signature.filter(|line| pattern.is_match(line));
        Ok(signature.map(|line| Source::new(format!("library:{line}").into(), None).at(0)))
    }

    /// Fills in the chosen identities that are still unknown.
    async fn define(
        &self,
        view: View,
        positions: &[FilePosition],
        found: &mut [SymbolIdentity],
        is_chosen: impl Fn(&FilePosition) -> bool,
    ) -> Reply<()> {
        let mut open: Vec<_> =
            positions.iter().zip(found).filter(|(position, it)| it.is_unknown() && is_chosen(position)).collect();
        for batch in open.chunks_mut(IN_FLIGHT) {
            let mut asked = Vec::new();
            for (position, _) in batch.iter() {
                asked.push(self.quirks().definition_in(self, view, position));
            }
            // A refusal leaves the name unknown, which is a doubt of its own.
            let lenient = |asked| async {
                let places: Reply<Vec<FilePosition>> = asked.await;
                places.or_else(|fault| if fault.is_refusal() { Ok(Vec::new()) } else { Err(fault) })
            };
            let replies = try_join_all(asked.into_iter().map(lenient)).await?;
            for ((_, identity), places) in batch.iter_mut().zip(replies) {
                **identity = SymbolIdentity::defined_at(places);
            }
        }
        Ok(())
    }

    pub(super) async fn ask_definition(&self, view: View, position: &FilePosition) -> Reply<Vec<FilePosition>> {
        let Many(all): Many = self.ask_in(view, Feature::Definition.method(), self.at(position)).await?;
        Ok(all.iter().filter_map(|located| self.position_of(located)).collect())
    }
}
