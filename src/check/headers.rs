//! A C header need not compile alone: it may rely on what its includers declare before it. So its own errors count
//! only once a unit confirms one, or where no unit that was checked includes it.

use std::path::{Path, PathBuf};

use crate::backend::{Backend, Diagnostic, ServerSession};
use crate::lang::files_of;
use crate::note::Reply;

pub struct Headers<'a> {
    session: &'a ServerSession<'a>,
    units: Vec<PathBuf>,
    waiting: Vec<Diagnostic>,
    is_confirmed: bool,
}

impl<'a> Headers<'a> {
    pub fn among(session: &'a ServerSession<'a>, files: &[PathBuf]) -> Self {
        let is_unit = |path: &&PathBuf| session.preset().database.as_ref().is_some_and(|kind| kind.is_unit(path));
        let mut units: Vec<_> = files.iter().filter(is_unit).cloned().collect();
        units.sort();
        Self { session, is_confirmed: units.is_empty(), units, waiting: Vec::new() }
    }

    /// The errors that count by now, of these and of those that came before.
    pub fn confirmed(&mut self, mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let is_in_a_unit =
            |it: &Diagnostic| self.units.binary_search_by(|unit| (**unit).cmp(it.position.path())).is_ok();
        self.is_confirmed |= errors.iter().any(|it| is_in_a_unit(it) && it.is_of_a_header());
        self.waiting.extend(errors.extract_if(.., |it| !is_in_a_unit(it)));
        if self.is_confirmed {
            errors.append(&mut self.waiting);
        }
        errors
    }

    /// Those of the headers that no unit has compiled, as far as `#include` lines outside any `#if` show.
    pub async fn unrefuted(self) -> Reply<Vec<Diagnostic>> {
        let Self { session, units, mut waiting, .. } = self;
        if waiting.is_empty() {
            return Ok(waiting);
        }
        let sorting = session.workspace().search(move |workspace, stop| {
            let units: Vec<_> = units.iter().map(|path| workspace.source(path)).collect();
            for header in files_of(waiting.iter().map(|it| &it.position)) {
                let weight = |path: &Path| u64::from(path == header.path);
                let name = header.path.file_name().unwrap_or_default().to_string_lossy();
                let is_taken_in = |path: &PathBuf| {
                    let source = workspace.source(path);
                    let mut includes = source.syntax.included().iter().flatten().cloned();
                    includes.any(|it| !source.syntax.is_conditional(it.start) && source.text[it].ends_with(&*name))
                };
                if workspace.heaviest_dependency(&units, std::iter::empty(), (&weight, 0), stop).contains(&1)
                    && workspace.containing(&name, false, stop).iter().any(is_taken_in)
                {
                    waiting.retain(|it| it.position.path() != header.path);
                }
            }
            waiting
        });
        sorting.await
    }
}
