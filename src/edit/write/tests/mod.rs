//! Writes that are killed, fail or are raced at each of their steps.

mod interleavings;
mod steps;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write as _;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};

use super::journal::Step;
use super::{Failure, Notice, Rewrite, Write, recover};
use crate::lang::Move;
use crate::note::Note;
use crate::text::uri::real_path;

type Tree = BTreeMap<String, String>;

const OLD: [(&str, &str); 4] =
    [("a.py", "old a\n"), ("lib/b.py", "old b\n"), ("lib.py", "same\n"), ("z.py", "old z\n")];
const NEW: [(&str, &str); 4] =
    [("a.py", "new a\n"), ("deep/er/b.py", "new b\n"), ("deep/er.py", "same\n"), ("z.py", "new z\n")];

struct World {
    _folder: tempfile::TempDir,
    project: PathBuf,
    state: PathBuf,
    write: Write,
}

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [project, state] = ["project", "state"].map(|name| real_path(folder.path()).join(name));
        fs::create_dir_all(project.join("lib")).unwrap();
        OLD.iter().for_each(|(name, text)| fs::write(project.join(name), text).unwrap());
        let rewrite = |(name, text): &(&str, &str)| Rewrite {
            path: project.join(name),
            old: (*text).into(),
            new: text.replace("old", "new").into(),
        };
        let files = OLD.iter().filter(|(_, text)| text.contains("old")).map(rewrite).collect();
        let moves = [("lib", "deep/er"), ("lib.py", "deep/er.py")];
        let moves = moves.map(|(from, to)| Move { from: project.join(from), to: project.join(to) }).into();
        Self {
            write: Write { directory: project.clone(), files, moves, hollow: Default::default() },
            _folder: folder,
            project,
            state,
        }
    }

    fn tree(&self) -> Tree {
        tree_at(&self.project)
    }

    fn write(&self, step: Step) -> (Result<(), Failure>, Vec<Note>) {
        let mut remarks = Vec::new();
        (self.write.in_steps(&self.state, &mut remarks, step), remarks)
    }

    /// Returns whether the write got as far as the step with this number.
    fn kill_write(&self, steps: usize) -> bool {
        kill(steps, |step| self.write(step).0.unwrap())
    }

    fn recover(&self) -> String {
        recover(&self.state, &self.project).iter().map(Notice::to_text).collect()
    }

    fn append(&self, name: &str, text: &str) {
        append(&self.project.join(name), text);
    }
}

fn append(path: &Path, text: &str) {
    fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

/// Every file and every empty folder, outside `.git`.
fn tree_at(root: &Path) -> Tree {
    let mut walk = ignore::WalkBuilder::new(root);
    let all = walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git").build().flatten();
    let is_leaf = |path: &Path| fs::read_dir(path).map_or(true, |mut inner| inner.next().is_none());
    let name = |path: &Path| path.strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/");
    let leaves = all.filter(|entry| is_leaf(entry.path()));
    leaves.map(|entry| (name(entry.path()), fs::read_to_string(entry.path()).unwrap_or_default())).collect()
}

fn tree(files: [(&str, &str); 4]) -> Tree {
    files.map(|(name, text)| (name.to_owned(), text.to_owned())).into()
}

/// Stops `work` dead before its step with this number. Returns whether it got that far.
fn kill(mut steps: usize, work: impl FnOnce(Step)) -> bool {
    is_killed(|| {
        work(&mut || {
            steps = steps.checked_sub(1).unwrap_or_else(|| die());
            Ok(())
        })
    })
}

struct Killed;

fn die() -> ! {
    resume_unwind(Box::new(Killed))
}

fn is_killed(work: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(work)).is_err_and(|panic| panic.is::<Killed>() || resume_unwind(panic))
}
