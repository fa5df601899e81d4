//! Each unit's command now, beside the one that it had in the baseline.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::database::Entry;

/// At least one side has it.
#[derive(Clone)]
pub struct Pair {
    pub now: Option<Arc<Entry>>,
    pub before: Option<Arc<Entry>>,
    /// The commands differ in more than where their generated files are kept.
    pub is_altered: bool,
}

/// The commands of one side, and the folder of its generated files, which each side has for itself.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub entries: &'a [Arc<Entry>],
    pub generated: Option<&'a Path>,
}

impl Pair {
    pub fn same(entry: &Arc<Entry>) -> Self {
        Self { now: Some(entry.clone()), before: Some(entry.clone()), is_altered: false }
    }

    /// The present one, or the baseline's of a unit that is gone.
    pub fn entry(&self) -> Option<&Arc<Entry>> {
        self.now.as_ref().or(self.before.as_ref())
    }

    /// With the present command mended for files and folders that have moved, as its build system would.
    pub fn after(self, moves: &[(PathBuf, PathBuf)], root: &Path) -> Self {
        let Some(now) = self.now.as_ref().filter(|_| !moves.is_empty()) else { return self };
        let moved = |path: PathBuf| {
            let inside = moves.iter().find_map(|(from, to)| Some((to, path.strip_prefix(from).ok()?)));
            inside.map_or_else(|| path.clone(), |(to, rest)| to.iter().chain(rest).collect())
        };
        let (mended, plain) =
            (now.with_paths(root, |_, path| vec![moved(path)]), now.with_paths(root, |_, path| vec![path]));
        if mended == plain && moved(now.directory.clone()) == now.directory {
            return self;
        }
        Self { now: Some(Arc::new(mended)), is_altered: true, ..self }.in_one_folder(root)
    }

    /// A build runs in one folder, which both sides must have.
    fn in_one_folder(self, root: &Path) -> Self {
        if self.now.as_ref().zip(self.before.as_ref()).is_none_or(|(now, before)| now.directory == before.directory) {
            return self;
        }
        let absolute = |entry: Arc<Entry>| Arc::new(entry.with_paths(root, |_, path| vec![path]));
        Self { now: self.now.map(absolute), before: self.before.map(absolute), ..self }
    }
}

/// Two commands are of one unit if they compile the same file for the same target.
pub fn pair(now: Side, before: Side, root: &Path) -> Vec<Pair> {
    let mut old = BTreeMap::<_, VecDeque<&Arc<Entry>>>::new();
    for entry in before.entries {
        old.entry(before.unit_of(entry)).or_default().push_back(entry);
    }
    let mut pairs = Vec::new();
    for entry in now.entries {
        let earlier = old.get_mut(&now.unit_of(entry)).and_then(VecDeque::pop_front);
        let is_altered = earlier.is_none_or(|earlier| before.command_of(earlier) != now.command_of(entry));
        pairs.push(Pair { now: Some(entry.clone()), before: earlier.cloned(), is_altered }.in_one_folder(root));
    }
    let gone = old.into_values().flatten();
    pairs.extend(gone.map(|entry| Pair { now: None, before: Some(entry.clone()), is_altered: true }));
    pairs
}

impl Side<'_> {
    fn unit_of(&self, entry: &Entry) -> (String, Option<String>) {
        (self.neutral(&entry.file.to_string_lossy()), entry.target.clone())
    }

    fn command_of(&self, entry: &Entry) -> (PathBuf, Vec<String>) {
        let words = [&entry.compiler].into_iter().chain(&entry.arguments);
        (entry.directory.clone(), words.map(|word| self.neutral(word)).collect())
    }

    fn neutral(&self, word: &str) -> String {
        self.generated.map_or_else(|| word.to_owned(), |folder| word.replace(&*folder.to_string_lossy(), ""))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_moved_unit_keeps_its_flags() {
        let written =
            br#"[{"directory": "/p/build", "file": "../old/a.c", "command": "cc -DA -I ../old -c ../old/a.c"}]"#;
        let entries = crate::checker::c::database::parse(written, Path::new("/p/compile_commands.json")).unwrap();
        let pair = Pair::same(&entries[0]).after(&[("/p/old".into(), "/p/new".into())], Path::new("/p"));
        assert_eq!(pair.now.unwrap().arguments, ["-DA", "-I/p/new", "/p/new/a.c"]);
        assert_eq!(pair.before.unwrap().arguments, ["-DA", "-I/p/old", "/p/old/a.c"]);
    }
}
