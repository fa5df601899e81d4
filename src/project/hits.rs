//! The places where the project's files spell a name.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::config::Preset;
use crate::lang;
use crate::lang::{FilePosition, Language, Source};
use crate::locate::spellings;
use crate::note::Reply;
use crate::project::Workspace;
use crate::syntax::words::first_word;
use crate::syntax::{Grammar, Region};
use crate::text::read_source;

/// Every place that spells a name, each in one of these.
#[derive(Default)]
pub struct Hits {
    /// In order, in the code of files that the server reads.
    pub code: Vec<FilePosition>,
    /// In files that can hold code of the language, and that no server judges.
    pub embedded: Vec<FilePosition>,
    /// In the comments and strings of either, and in settings that may name the symbol.
    pub quiet: Vec<FilePosition>,
    /// In other files, with how many each has.
    pub mentions: Vec<(PathBuf, usize)>,
}

impl Workspace {
    /// The positions that `find` picks in the source files that hold `needle`, in order. `like` is one such file.
    pub async fn find(
        self: &Arc<Self>,
        (needle, ignore_case): (&str, bool),
        preset: &Preset,
        like: &Path,
        find: impl Fn(&Source) -> Vec<usize> + Send + 'static,
    ) -> Reply<Vec<FilePosition>> {
        let (needle, is_code) = (needle.to_owned(), code_filter(preset, like));
        self.search(move |workspace, stop| {
            let paths = workspace.containing(&needle, ignore_case, stop).into_iter().filter(|path| is_code(path));
            let sources = workspace.read_all(paths, stop);
            sources.flat_map(|source| find(&source).into_iter().map(move |offset| source.at(offset))).collect()
        })
        .await
    }

    /// Every place in the roots that spells `name`, in files of any type. The symbol is of the language of `like`.
    #[tracing::instrument(level = "debug", skip(self, preset, like))]
    pub async fn hits(self: &Arc<Self>, name: &str, preset: &Preset, like: &Path) -> Reply<Hits> {
        let (name, is_code, like) = (name.to_owned(), code_filter(preset, like), like.to_owned());
        let preset = preset.clone();
        self.search(move |workspace, stop| {
            let (language, grammar, codebase) = (lang::of(&like), Grammar::of(&like), workspace.until(stop));
            let mut paths = workspace.containing(needle(&name), grammar.is_some_and(Grammar::ignores_case), stop);
            paths.insert(like.clone());
            paths.extend(language.files_with_other_spellings(&name, &codebase));
            let embeds = |path: &Path| {
                grammar.filter(|_| !preset.covers(path)).is_some_and(|grammar| {
                    grammar.may_be_in(path)
                        || workspace.is_script_for(grammar, path)
                        || language.reads_as_code(path, &codebase)
                })
            };
            let (paths, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| is_code(path) || embeds(path));
            let mut hits = Hits::default();
            for source in workspace.read_all(paths.into_iter(), stop) {
                hits.add(&source, &name, is_code(&source.path));
            }
            for path in others.into_iter().take_while(|_| !stop.load(Ordering::Relaxed)) {
                hits.add_other(workspace, path, &name, language);
            }
            hits
        })
        .await
    }

    fn is_script_for(&self, grammar: &Grammar, path: &Path) -> bool {
        grammar.has_interpreters() && path.extension().is_none() && grammar.is_run_by(&self.source(path).text)
    }
}

impl Hits {
    pub fn add(&mut self, source: &Arc<Source>, name: &str, is_served: bool) {
        let mut offsets = source.syntax.other_spellings(name);
        offsets.extend(spellings(&source.text, name).into_iter().map(|span| span.start));
        offsets.sort_unstable();
        for offset in offsets {
            match (source.syntax.region(offset), is_served) {
                (Region::Code, true) => self.code.push(source.at(offset)),
                (Region::Code, false) => self.embedded.push(source.at(offset)),
                _ => self.quiet.push(source.at(offset)),
            }
        }
    }

    fn add_other(&mut self, workspace: &Workspace, path: PathBuf, name: &str, language: &dyn Language) {
        let text = read_source(&path).ok().filter(|text| !text.contains('\0')).unwrap_or_default();
        match spellings(&text, name).len() {
            0 => {}
            _ if language.may_be_named_in(&path) => {
                let source = workspace.source(&path);
                self.quiet.extend(spellings(&source.text, name).into_iter().map(|span| source.at(span.start)));
            }
            count => self.mentions.push((path, count)),
        }
    }
}

/// Whether a file is source code for a preset's server. One without extensions takes those like `like`.
fn code_filter(preset: &Preset, like: &Path) -> impl Fn(&Path) -> bool + Send + use<> {
    let (preset, like) = (preset.clone(), like.to_owned());
    move |path| {
        path == like || preset.is_source(path) || (!preset.covers(&like) && path.extension() == like.extension())
    }
}

/// What a file must hold to spell `name`: `operator` for `operator ==`.
pub fn needle(name: &str) -> &str {
    first_word(name.trim_start_matches('~'))
}
