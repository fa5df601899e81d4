//! Seeded interleavings of a write's steps and its recovery's with kills, edits and git commands.
//!
//! Each edit adds a line that no other has. No step of Sextant's may make such a line vanish.

use std::collections::BTreeSet;
use std::process::Command;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::super::recovery::recover_with;

use super::*;

const SEEDS: u64 = 200;
const GIT: [&[&str]; 9] = [
    &["add", "-A"],
    &["commit", "-qam", "work"],
    &["checkout", "-q", "."],
    &["checkout", "-q", "a.py"],
    &["checkout", "-qf", "other"],
    &["stash", "-qu"],
    &["clean", "-qfd"],
    &["clean", "-qfdx"],
    &["mv", "lib", "deep/er"],
];

/// Everyone but Sextant.
struct Others {
    random: TestRng,
    project: PathBuf,
    state: PathBuf,
    /// Those that they have written, and not removed themselves.
    lines: BTreeSet<String>,
    deeds: Vec<String>,
}

impl Others {
    fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments).current_dir(&self.project);
        crate::search::GIT_REDIRECTIONS.iter().for_each(|name| _ = git.env_remove(name));
        git.env("GIT_CONFIG_GLOBAL", self.state.join("none")).env("GIT_CONFIG_NOSYSTEM", "1");
        String::from_utf8(git.output().unwrap().stdout).unwrap()
    }

    fn commit_two_branches(&self) {
        for command in ["init -q", "add -A", "commit -qm first", "checkout -qb other"] {
            self.git(&command.split(' ').collect::<Vec<_>>());
        }
        append(&self.project.join("z.py"), "on the other branch\n");
        self.git(&["commit", "-qam", "second"]);
        self.git(&["checkout", "-q", "-"]);
    }

    /// The project's own files.
    fn files(&self) -> Tree {
        tree_at(&self.project).into_iter().filter(|(name, _)| name.ends_with(".py")).collect()
    }

    /// Those that are anywhere on the disk.
    fn lines_left(&self) -> BTreeSet<String> {
        let texts: String = tree_at(&self.project).into_values().chain(tree_at(&self.state).into_values()).collect();
        self.lines.iter().filter(|line| texts.contains(*line)).cloned().collect()
    }

    fn act(&mut self, may_do_anything: bool) {
        assert_eq!(self.lines_left(), self.lines, "{:?}", self.deeds);
        let files: Vec<_> = self.files().into_iter().collect();
        let (name, text) = &files[self.random.random_range(0..files.len())];
        let (path, line) = (self.project.join(name), format!("line {}\n", self.deeds.len()));
        let deed = self.random.random_range(0..if may_do_anything { 10 } else { 6 });
        self.deeds.push(format!("{deed} on {name}"));
        match deed {
            0 | 1 => append(&path, &line),
            2 => fs::write(&path, format!("{line}{text}")).unwrap(),
            3 => save(&path, &format!("{text}{line}")),
            4..=7 => {
                // While the write runs, only a command that leaves its paths in place.
                let command = GIT[self.random.random_range(0..if may_do_anything { GIT.len() } else { 8 })];
                self.deeds.push(command.join(" "));
                self.git(command);
            }
            8 => files.iter().for_each(|(name, text)| save(&self.project.join(name), &text.replace("old", "new"))),
            _ => {
                let renamed = self.project.with_added_extension("renamed");
                fs::rename(std::mem::replace(&mut self.project, renamed.clone()), renamed).unwrap();
            }
        }
        self.lines.insert(line);
        self.lines = self.lines_left();
    }

    fn at_a_step(&mut self, acts: f64, kills: f64) -> std::io::Result<()> {
        self.deeds.push("step".to_owned());
        if self.random.random_bool(acts) {
            self.act(false);
        }
        if self.random.random_bool(kills) { die() } else { Ok(()) }
    }
}

/// As sed and most editors do it.
fn save(path: &Path, text: &str) {
    fs::write(path.with_extension("saving"), text).unwrap();
    fs::rename(path.with_extension("saving"), path).unwrap();
}

/// Returns the kind of its end.
fn play(seed: u64) -> &'static str {
    let world = World::new();
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let (project, state) = (world.project.clone(), world.state.clone());
    let mut others = Others { random, project, state, lines: BTreeSet::new(), deeds: vec![format!("seed {seed}")] };
    others.commit_two_branches();
    let acts = [0.0, 0.0, 0.1, 0.4][seed as usize % 4];
    let mut outcome = None;
    let was_killed = is_killed(|| outcome = Some(world.write(&mut || others.at_a_step(acts, 0.08)).0));
    let has_new = others.files().values().any(|text| text.contains("new"));
    if let Some(Err(Failure { is_partly_written: false, .. })) = outcome {
        let is_from_git = others.deeds.iter().any(|deed| deed.starts_with("add") || deed.starts_with("commit"));
        assert!(!has_new || is_from_git, "nothing written: {:?} after {:?}", others.files(), others.deeds);
    }
    for _ in 0..others.random.random_range(0..4) {
        others.act(true);
    }
    if seed.is_multiple_of(3) {
        let (state, project) = (others.state.clone(), others.project.clone());
        is_killed(|| drop(recover_with(&state, &project, None, &mut || others.at_a_step(0.2, 0.2))));
    }
    let told = settle(&others);
    let ends = ["halfway", "undone", "finished", "in place", "Another program"];
    ends.into_iter().find(|end| told.contains(end)).unwrap_or(if was_killed { "killed" } else { "quiet" })
}

/// The last recovery, which nobody disturbs. Returns what it tells.
fn settle(others: &Others) -> String {
    let history = || others.git(&["ls-files", "--stage"]) + &others.git(&["rev-parse", "HEAD"]);
    let (before, history_before, status) = (others.files(), history(), others.git(&["status", "--porcelain"]));
    let told: String = recover(&others.state, &others.project).iter().map(Notice::to_text).collect();
    let (after, story) = (others.files(), format!("{:?}: {told}", others.deeds));
    assert!(after == before || [tree(OLD), tree(NEW)].contains(&after), "{before:?} to {after:?} after {story}");
    assert!(after == before || !status.is_empty(), "a clean tree was changed after {story}");
    assert_eq!(history(), history_before, "{story}");
    assert!(tree_at(&others.project).keys().all(|name| !name.contains(".sextant")), "{story}");
    let (in_project, kept): (String, String) =
        (after.into_values().collect(), tree_at(&others.state.join("kept")).into_values().collect());
    for line in others.lines.iter().filter(|line| !in_project.contains(*line)) {
        assert!(kept.contains(line) && told.contains("Another program edited"), "{line} is lost after {story}");
    }
    told
}

#[test]
fn no_line_of_anyone_else_s_is_lost_and_recovery_changes_a_tree_only_into_a_whole_one() {
    let ends: BTreeSet<_> = (0..SEEDS).map(play).collect();
    assert!(["undone", "halfway", "killed", "quiet"].iter().all(|end| ends.contains(end)), "{ends:?}");
}
