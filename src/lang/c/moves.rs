//! `#include` lines. A path starts at the including file's folder, or else at a folder that the build names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::units::{C, FAMILY};
use crate::lang::codebase::is_of;
use crate::lang::{FilePosition, Moves, Relocation};
use crate::note::Note;
use crate::syntax::Grammar;
use crate::text::paths::{folder_of, joined, name_of, relative};

#[async_trait]
impl Moves for C {
    fn mends_moves(&self) -> bool {
        true
    }

    async fn mend_move(&self, relocation: &mut Relocation<'_>) -> Result<(), Note> {
        mend(relocation).await
    }

    fn why_needed(&self, place: &FilePosition, path_start: &FilePosition, _: &Path) -> Option<&'static str> {
        let before = path_start.before().trim_end_matches(['"', '<', ' ']);
        let holds_c = place.syntax().grammar.is_none() && Grammar::of(Path::new("a.c"))?.may_be_in(place.path());
        (before.ends_with("__has_include(") || (holds_c && before.ends_with("include")))
            .then_some("the compiler reads the file by this path")
    }
}

async fn mend(relocation: &mut Relocation<'_>) -> Result<(), Note> {
    let names = relocation.files.iter().map(|path| name_of(path)).collect();
    let sources = relocation.sources(names, |path| is_of(FAMILY, path)).await?;
    let mut named = HashMap::<String, Vec<PathBuf>>::new();
    for path in relocation.codebase.files().into_iter().take_while(|_| !sources.is_empty()) {
        named.entry(name_of(&path)).or_default().push(path);
    }
    for source in sources {
        for span in source.syntax.included().iter().flatten().cloned() {
            let (place, written) = (source.at(span.start), &source.text[span.clone()]);
            let is_quoted = place.before().ends_with('"');
            let beside = Some(joined(folder_of(&source.path), written)).filter(|path| is_quoted && path.is_file());
            let mut found = named.get(&name_of(Path::new(written))).cloned().unwrap_or_default();
            found.retain(|path| path.ends_with(written));
            let target = match &beside {
                Some(path) => Some(path.clone()),
                None if found.iter().any(|path| relocation.is_moving(path)) => {
                    searched(relocation, &place, found).await?
                }
                None => None,
            };
            relocation.settled.insert(place.clone());
            let Some(target) = target else { continue };
            let (new, folder) = (relocation.moved(&target), folder_of(&relocation.moved(&source.path)).to_owned());
            let base = target.ancestors().nth(Path::new(written).iter().count()).filter(|_| beside.is_none());
            match base.filter(|base| new.starts_with(base)) {
                _ if beside.is_some() && joined(&folder, written) == new => {}
                Some(base) => {
                    let way = relative(base, &new);
                    let rivals = named.get(&name_of(&new)).into_iter().flatten();
                    match way != written
                        && rivals.filter(|it| !relocation.is_moving(it)).any(|it| {
                            it.ends_with(Path::new("include").join(&way)) || (is_quoted && *it == joined(&folder, &way))
                        }) {
                        true => relocation.change.doubt(place, "the new path could lead to another file of that name"),
                        false => relocation.change.replace(&source, span, way),
                    }
                }
                None if base.is_some_and(|base| relocation.is_moving(base)) => {
                    relocation.change.doubt(place, "the build finds it through a folder that moves");
                }
                None if is_quoted => relocation.change.replace(&source, span, relative(&folder, &new)),
                None => relocation
                    .change
                    .doubt(place, "the new place is outside the folder through which the build finds it"),
            }
        }
    }
    Ok(())
}

/// The file that the build's include path leads to. `found` are the project's files that it could be.
async fn searched(
    relocation: &mut Relocation<'_>,
    place: &FilePosition,
    found: Vec<PathBuf>,
) -> Result<Option<PathBuf>, Note> {
    // The system may have a header of that name too, and only angle brackets would prefer it.
    if found.len() == 1
        && (place.before().ends_with('"') || place.rest().split('>').next().is_some_and(|it| it.contains('/')))
    {
        return Ok(found.into_iter().next());
    }
    let meant = relocation.resolver.files_meant_at(place).await?.pop();
    if meant.is_none() && found.len() > 1 {
        relocation
            .change
            .doubt(place.clone(), "several files have this name, and the server cannot tell which is meant");
    }
    Ok(meant.or(found.first().cloned().filter(|_| found.len() == 1)))
}
