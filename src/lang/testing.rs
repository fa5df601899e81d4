//! Projects in a temporary folder, on which rules run without a server.
//!
//! In a file's text, `§` stands before the name of the symbol in question, and `¦` before a place that spells it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::members::code_hits;
use super::{
    Change, Codebase, Declared, FilePosition, Move, Probe, Reading, References, Relocation, Renaming, Replacement,
    Resolver, Source, SymbolIdentity, owner_of,
};
use crate::note::Note;
use crate::syntax::Grammar;
use crate::text::uri::real_path;

const MARKS: [char; 2] = ['§', '¦'];

pub type Texts<'a> = &'a [(&'a str, &'a str)];

/// As a resolver, it takes every word for the declarations that are spelt like it.
pub struct Sample {
    _folder: tempfile::TempDir,
    root: PathBuf,
    sources: Vec<Arc<Source>>,
    marks: Vec<(char, FilePosition)>,
}

impl Sample {
    pub fn new(files: Texts) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut sample = Self { root: real_path(folder.path()), _folder: folder, sources: vec![], marks: vec![] };
        for (name, marked) in files {
            let path = sample.root.join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, marked.replace(MARKS, "")).unwrap();
            let source = Source::read(&path);
            for (at, mark) in marked.char_indices().filter(|(_, letter)| MARKS.contains(letter)) {
                sample.marks.push((mark, source.at(marked[..at].replace(MARKS, "").len())));
            }
            sample.sources.push(source);
        }
        sample
    }

    pub fn marked(&self, mark: char) -> &FilePosition {
        &self.marks.iter().find(|(own, _)| *own == mark).expect("the mark is in a file").1
    }

    fn spelt(&self, name: &str, like: &Path) -> Vec<FilePosition> {
        let family = Grammar::of(like).map_or("", Grammar::family);
        self.code_with(family, &[name]).iter().flat_map(|source| code_hits(source, name)).collect()
    }

    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap().to_string_lossy().replace('\\', "/")
    }

    /// The lines that a change rewrites, its further moves, and the lines that it doubts.
    fn summary(&self, change: &Change, asked_for: usize) -> Vec<String> {
        let mut lines = Vec::new();
        for source in change.files() {
            let new = change.new_text(&source).expect("no two edits overlap");
            let is_new = |line: &&str| !source.text.lines().any(|old| old == *line);
            lines.extend(
                new.lines().filter(is_new).map(|line| format!("{}: {}", self.shown(&source.path), line.trim())),
            );
        }
        let moves = change.moves.iter().skip(asked_for);
        lines.extend(moves.map(|one| format!("{} -> {}", self.shown(&one.from), self.shown(&one.to))));
        let doubts = change.unverified.keys();
        lines.extend(doubts.map(|place| format!("doubt {}:{}", self.shown(place.path()), place.place().line)));
        lines
    }
}

/// How the symbol's language reads the marked place.
pub fn reading(files: Texts) -> String {
    let sample = Sample::new(files);
    let (place, hit) = (sample.marked('§'), sample.marked('¦'));
    let declaration = place.declaration().expect("the mark is at a declaration");
    let owners = std::iter::successors(owner_of(place), owner_of).map(|owner| owner.word().to_owned());
    let qualifiers = owners.chain([place.language().module_name(place.path())]).collect();
    let symbol = Declared { place, declaration, is_member: declaration.is_member, qualifiers, rivals: Vec::new() };
    match place.language().read(hit, &symbol, &sample) {
        Reading::MemberOf(value) => format!("member of {}", &hit.source.text[value]),
        Reading::Probe(probe) => {
            format!("{probe:?}").rsplit('\n').next().unwrap_or_default().replace(&hit.offset.to_string(), "")
        }
        Reading::Unknown(_) => "unknown".to_owned(),
        plain => format!("{plain:?}").to_lowercase(),
    }
}

/// What a language makes of a rename whose references are all the code that spells the name, but for a marked namesake.
pub async fn renamed(files: Texts<'_>, new: &str) -> Vec<String> {
    let sample = Sample::new(files);
    let (target, mut change) = (sample.marked('§'), Change::default());
    let namesakes: Vec<_> = sample.marks.iter().filter(|(mark, _)| *mark == '¦').map(|(_, place)| place).collect();
    let hits = sample.spelt(target.word(), target.path());
    let places: BTreeSet<_> = hits.into_iter().filter(|hit| !namesakes.contains(&hit)).collect();
    let renaming = Renaming {
        old: target.word(),
        new,
        target,
        declared: target.declaration().map(|declaration| (target, declaration)),
        places: &places,
        references: places.iter().collect(),
        expansions: BTreeSet::new(),
        namesakes,
        resolver: &sample,
    };
    let language = target.language();
    let steps = async {
        let sites = language.rewrite(&renaming, &mut change).await?;
        sites.iter().try_for_each(|site| language.check_name(site, target, &renaming))?;
        language.refuse_clash(&renaming, &sites, &sample.spelt(new, target.path())).await?;
        language.follow_name(&renaming, &mut change).await
    };
    match steps.await {
        Ok(()) => sample.summary(&change, 0),
        Err(refusal) => vec![refusal.code.to_string()],
    }
}

/// What all languages make of a move.
pub async fn moved(files: Texts<'_>, from: &str, to: &str) -> Vec<String> {
    let sample = Sample::new(files);
    let (from, to) = (sample.root.join(from), sample.root.join(to));
    let moving = sample.files().into_iter().filter(|path| path.starts_with(&from)).collect();
    let change = Change { moves: vec![Move { from, to }], ..Change::default() };
    let mut relocation = Relocation::new(&sample, moving, change);
    match super::mend_move(&mut relocation).await {
        Ok(()) => sample.summary(&relocation.change, 1),
        Err(refusal) => vec![refusal.code.to_string()],
    }
}

impl Codebase for Sample {
    fn roots(&self) -> Vec<PathBuf> {
        vec![self.root.clone()]
    }

    fn files(&self) -> Vec<PathBuf> {
        self.sources.iter().map(|source| source.path.clone()).collect()
    }

    fn has(&self, path: &Path) -> bool {
        self.sources.iter().any(|source| source.path == path)
    }

    fn is_dependency(&self, _: &Path) -> bool {
        false
    }

    fn source(&self, path: &Path) -> Arc<Source> {
        self.sources.iter().find(|source| source.path == path).cloned().unwrap_or_else(|| Source::read(path))
    }

    fn containing(&self, needle: &str) -> BTreeSet<PathBuf> {
        self.sources.iter().filter(|source| source.text.contains(needle)).map(|source| source.path.clone()).collect()
    }

    fn may_depend(&self, files: &[Arc<Source>], _: &dyn Fn(&Path) -> bool) -> Vec<bool> {
        vec![true; files.len()]
    }
}

#[async_trait]
impl Resolver for Sample {
    fn codebase(&self) -> &dyn Codebase {
        self
    }

    async fn files_with(&self, needles: BTreeSet<String>) -> Result<BTreeSet<PathBuf>, Note> {
        Ok(needles.iter().flat_map(|needle| self.containing(needle)).collect())
    }

    async fn hits(&self, name: &str, like: &Path) -> Result<Vec<FilePosition>, Note> {
        Ok(self.spelt(name, like))
    }

    async fn identities(&self, places: &[FilePosition]) -> Result<Vec<SymbolIdentity>, Note> {
        let alike = |place: &FilePosition| self.spelt(place.word(), place.path()).into_iter();
        Ok(places
            .iter()
            .map(|place| SymbolIdentity::defined_at(alike(place).filter(|hit| hit.declaration().is_some())))
            .collect())
    }

    async fn files_meant_at(&self, _: &FilePosition) -> Result<Vec<PathBuf>, Note> {
        Ok(Vec::new())
    }

    async fn probe(&self, probes: &[Probe]) -> Result<Vec<SymbolIdentity>, Note> {
        Ok(vec![SymbolIdentity::default(); probes.len()])
    }

    async fn member_of_value(&self, _: &Arc<Source>, _: Range<usize>, _: &str) -> Result<SymbolIdentity, Note> {
        Ok(SymbolIdentity::default())
    }

    async fn references(&self, place: &FilePosition) -> Result<References, Note> {
        Ok(References { found: self.spelt(place.word(), place.path()), unverified: Vec::new(), gap: None })
    }

    async fn proposal(&self, _: &Path, _: &Path, _: &Path) -> Result<Vec<Replacement>, Note> {
        Ok(Vec::new())
    }
}
