use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};

use super::apply::write;
use super::bytes::{hash, spliced, splices};
use super::change::Move;
use super::journal::{Journal, Step};
use super::plan::{FilePlan, Plan};
use super::recover;
use crate::text::{decode, uri::real_path};

type Tree = BTreeMap<String, String>;

const OLD: [(&str, &str); 3] = [("a.py", "old a"), ("lib/b.py", "old b"), ("z.py", "old z")];
const NEW: [(&str, &str); 3] = [("a.py", "new a"), ("deep/er/b.py", "new b"), ("z.py", "new z")];

struct World {
    _folder: tempfile::TempDir,
    project: PathBuf,
    state: PathBuf,
    plan: Plan,
}

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [project, state] = ["project", "state"].map(|name| real_path(folder.path()).join(name));
        fs::create_dir_all(project.join("lib")).unwrap();
        let file = |(name, text): (&str, &str)| {
            fs::write(project.join(name), text).unwrap();
            let splices = splices(text.as_bytes(), [(0..3, "new")].into_iter(), &text.replace("old", "new")).unwrap();
            FilePlan { path: project.join(name), hash: hash(text.as_bytes()), splices }
        };
        let moves = vec![Move { from: project.join("lib"), to: project.join("deep/er") }];
        Self { plan: Plan { files: OLD.map(file).into(), moves, carried: Vec::new() }, _folder: folder, project, state }
    }

    /// Every file, and every empty folder.
    fn tree(&self) -> Tree {
        let all = ignore::WalkBuilder::new(&self.project).standard_filters(false).build().flatten();
        let is_leaf = |path: &Path| fs::read_dir(path).map_or(true, |mut inner| inner.next().is_none());
        let name = |path: &Path| path.strip_prefix(&self.project).unwrap().to_string_lossy().replace('\\', "/");
        all.filter(|it| is_leaf(it.path()))
            .map(|it| (name(it.path()), fs::read_to_string(it.path()).unwrap_or_default()))
            .collect()
    }

    /// Stops `work` dead before its step with this number. Returns whether it got that far.
    fn kill(&self, mut steps: usize, work: impl FnOnce(&Journal, Step)) -> bool {
        let mut step = || {
            steps = steps.checked_sub(1).unwrap_or_else(|| resume_unwind(Box::new(())));
            Ok(())
        };
        catch_unwind(AssertUnwindSafe(|| work(&Journal::lock(&self.state).unwrap(), &mut step))).is_err()
    }

    fn kill_write(&self, steps: usize) -> bool {
        self.kill(steps, |journal, step| _ = write(&self.plan, journal, step).unwrap())
    }
}

fn tree(files: [(&str, &str); 3]) -> Tree {
    files.map(|(name, text)| (name.to_owned(), text.to_owned())).into()
}

#[test]
fn a_kill_at_any_step_of_a_write_and_of_its_recovery_leaves_all_old_or_all_new() {
    let mut ends = Vec::new();
    'writes: for first in 0.. {
        for second in 0.. {
            let world = World::new();
            if !world.kill_write(first) {
                assert_eq!(world.tree(), tree(NEW));
                break 'writes;
            }
            let was_killed_again = world.kill(second, |journal, step| _ = journal.recover(step).unwrap());
            recover(&world.state);
            assert!([tree(OLD), tree(NEW)].contains(&world.tree()), "steps {first} and {second}: {:?}", world.tree());
            ends.push(world.tree());
            if !was_killed_again {
                break;
            }
        }
    }
    assert!(ends.contains(&tree(OLD)) && ends.contains(&tree(NEW)));
}

#[test]
fn an_edit_after_a_kill_is_kept_and_the_rest_agrees_with_it() {
    for name in ["a.py", "z.py"] {
        for steps in 0.. {
            let world = World::new();
            if !world.kill_write(steps) {
                break;
            }
            let later = fs::read_to_string(world.project.join(name)).unwrap() + ", edited";
            fs::write(world.project.join(name), &later).unwrap();
            recover(&world.state);
            let mut expected = tree(if later.starts_with("old") { OLD } else { NEW });
            expected.insert(name.to_owned(), later);
            assert_eq!(world.tree(), expected, "step {steps}");
        }
    }
}

#[test]
fn a_full_disk_at_any_step_leaves_all_old_unless_the_change_is_reported() {
    for full in 0..20 {
        let (world, mut steps) = (World::new(), 0..);
        let mut step = || if steps.next() == Some(full) { Err(std::io::ErrorKind::StorageFull.into()) } else { Ok(()) };
        let written = write(&world.plan, &Journal::lock(&world.state).unwrap(), &mut step);
        match written {
            Err(note) => assert_eq!((&*note.code, world.tree()), ("WRITE_FAILED", tree(OLD))),
            Ok(_) => assert_eq!((recover(&world.state), world.tree()), (None, tree(NEW))),
        }
    }
}

#[test]
fn a_file_that_changes_before_its_turn_undoes_the_rest() {
    for at in 0..10 {
        let (world, mut steps) = (World::new(), 0..);
        let mut step = || if steps.next() == Some(at) { fs::write(world.project.join("z.py"), "mine") } else { Ok(()) };
        let note = write(&world.plan, &Journal::lock(&world.state).unwrap(), &mut step).unwrap_err();
        assert_eq!((&*note.code, world.tree()), ("FILES_CHANGED", tree([OLD[0], OLD[1], ("z.py", "mine")])));
    }
}

#[test]
fn a_journal_of_version_1_is_settled_and_a_newer_one_is_left() {
    let world = World::new();
    fs::write(world.project.join("a.py"), "new a").unwrap();
    fs::write(world.project.join(".sextant-1f-0.old"), "old a").unwrap();
    let journal = |version: u32| {
        let file =
            serde_json::json!({"path": world.project.join("a.py"), "old": hash(b"old a"), "new": hash(b"new a")});
        let record = serde_json::json!({"version": version, "id": "1f", "files": [file], "moves": [], "folders": []});
        fs::create_dir_all(&world.state).unwrap();
        fs::write(world.state.join("writing.json"), record.to_string()).unwrap();
        recover(&world.state).unwrap()
    };
    assert!(journal(2).contains("newer Sextant") && world.tree().len() == 4);
    assert!(journal(1).contains("undone"));
    assert_eq!(world.tree(), tree(OLD));
}

#[test]
fn only_the_replaced_bytes_change_in_any_encoding() {
    let rename = |bytes: &[u8], new: &str| {
        let text = decode(bytes);
        let spans = text.match_indices("old").map(|(at, _)| (at..at + 3, new));
        spliced(bytes, &splices(bytes, spans, &text.replace("old", new))?)
    };
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>();
    assert_eq!(rename("\u{feff}old 😀\r\nold".as_bytes(), "имя").unwrap(), "\u{feff}имя 😀\r\nимя".as_bytes());
    assert_eq!(rename(b"\xe9\xf0\x9f old \xff\xfeold\xe9", "x").unwrap(), b"\xe9\xf0\x9f x \xff\xfex\xe9");
    assert_eq!(rename(&wide("\u{feff}😀 old"), "é").unwrap(), wide("\u{feff}😀 é"));
    assert_eq!(rename(b"\xe9 old", "é"), None);
}
