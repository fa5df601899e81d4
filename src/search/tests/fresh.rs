//! A snapshot is level with the disk at the time of the call.

use std::fs;
use std::sync::Arc;

use super::*;
use crate::os::files::{ORDERS_EVENTS, symlink};

pub(super) type Step<'a> = (&'a dyn Fn(&Repo), &'a str);

/// Makes each change under each kind of engine, and compares what the next snapshot reports.
#[track_caller]
pub(super) fn check(files: &[(&str, &str)], steps: &[Step]) {
    let repo = Repo::with(files);
    let engines = repo.engines();
    let trees = engines.each_ref().map(|engine| engine.tree(&repo.at("lib")));
    let mut before = trees.each_ref().map(|tree| tree.snapshot(&GO).unwrap());
    for (change, expected) in steps {
        change(&repo);
        for (kind, (tree, before)) in trees.iter().zip(&mut before).enumerate() {
            let after = tree.snapshot(&GO).unwrap();
            let changes = after.changes_since(before).into_iter();
            let changes: Vec<_> = changes.map(|(path, change)| format!("{change:?} {}", path.display())).collect();
            assert_eq!(repo.short(&changes.join(", ")).replace(" lib/", " "), *expected, "engine {kind}");
            // A program that another test starts holds this one's open files for a moment, and closes them late.
            *before = tree.snapshot(&GO).unwrap();
            let is_repeated = |(path, _): &(std::path::PathBuf, _)| {
                changes.iter().any(|change| change.ends_with(&*path.to_string_lossy()))
            };
            assert!(before.changes_since(&after).iter().all(is_repeated));
        }
    }
}

fn rename(repo: &Repo, from: &str, to: &str) {
    fs::rename(repo.at(from), repo.at(to)).unwrap();
}

fn remove(repo: &Repo, folder: &str) {
    fs::remove_dir_all(repo.at(folder)).unwrap();
}

#[test]
fn a_snapshot_holds_the_regular_files_that_are_not_ignored() {
    let names = ["lib/.hidden/a", "lib/a", "lib/b.log", "lib/.git/config", "lib/node_modules/a", "lib/dist/a"];
    let repo = Repo::with(&names.map(|name| (name, "")));
    repo.write("lib/.gitignore", "*.log");
    symlink("..", repo.at("lib/dist/loop")).unwrap();
    let snapshot = Engine::cold().tree(&repo.at("lib")).snapshot(&GO).unwrap();
    let files = repo.names(snapshot.files().map(|(path, _)| path));
    assert_eq!(files, ["lib/.gitignore", "lib/.hidden/a", "lib/a", "lib/dist/a"]);
    assert!(snapshot.files().all(|(path, revision)| snapshot.revision(&path) == Some(revision)));
}

#[test]
fn without_a_change_the_snapshot_is_the_same_one() {
    let repo = Repo::with(&[("lib/deep/a", "")]);
    for engine in repo.engines() {
        let tree = engine.tree(&repo.at("lib"));
        assert!(Arc::ptr_eq(&tree, &engine.tree(&repo.at("lib/deep/.."))));
        assert!(Arc::ptr_eq(&tree.snapshot(&GO).unwrap(), &tree.snapshot(&GO).unwrap()));
    }
}

#[test]
fn a_write_counts_even_with_the_same_size_and_date() {
    let rewrite = |repo: &Repo| {
        let date = repo.at("lib/x/a").metadata().unwrap().modified().unwrap();
        repo.write("lib/x/a", fs::read(repo.at("lib/x/a")).unwrap().into_iter().rev().collect::<Vec<_>>());
        fs::File::options().write(true).open(repo.at("lib/x/a")).unwrap().set_modified(date).unwrap();
    };
    check(&[("lib/x/a", "one"), ("lib/x/b", "")], &[(&rewrite as &dyn Fn(&Repo), "Changed x/a"); 20]);
}

#[test]
fn new_renamed_and_deleted_files_and_folders_count() {
    check(
        &[("lib/a", ""), ("outside/deep/c", "")],
        &[
            (&|repo| repo.write("lib/x/y/b", ""), "Created x/y/b"),
            (&|repo| rename(repo, "lib/x", "lib/z"), "Deleted x/y/b, Created z/y/b"),
            (&|repo| repo.write("lib/z/y/b", "1"), "Changed z/y/b"),
            (&|repo| rename(repo, "outside", "lib/x"), "Created x/deep/c"),
            (&|repo| repo.write("lib/x/deep/c", "1"), "Changed x/deep/c"),
            (&|repo| (remove(repo, "lib/x"), repo.write("lib/x/deep/c", "2")).1, "Changed x/deep/c"),
            (&|repo| repo.write("lib/x/deep/c", "3"), "Changed x/deep/c"),
            (
                &|repo| (remove(repo, "lib/x"), rename(repo, "lib/a", "lib/x")).1,
                "Deleted a, Created x, Deleted x/deep/c",
            ),
        ],
    );
}

#[test]
fn a_replaced_root_is_followed() {
    check(
        &[("lib/x/a", "")],
        &[
            (&|repo| (remove(repo, "lib"), repo.write("lib/x/b", "")).1, "Deleted x/a, Created x/b"),
            (&|repo| repo.write("lib/x/b", "1"), "Changed x/b"),
            (&|repo| (rename(repo, "", "../old"), repo.write("lib/x/c", "")).1, "Deleted x/b, Created x/c"),
            (&|repo| repo.write("lib/x/c", "1"), "Changed x/c"),
        ],
    );
}

#[test]
fn ignore_files_count_wherever_they_are() {
    check(
        &[("lib/x/y/a", ""), ("lib/sub/b", ""), ("lib/sub/.git/info/exclude", ""), (".gitignore", "a")],
        &[
            (&|repo| repo.write(".git/HEAD", ""), "Deleted x/y/a"),
            (&|repo| repo.write(".gitignore", "b"), "Created x/y/a"),
            (&|repo| repo.write("lib/.ignore", "y"), "Created .ignore, Deleted x/y/a"),
            (&|repo| repo.write("lib/.ignore", "z"), "Changed .ignore, Created x/y/a"),
            (&|repo| repo.write("lib/sub/.git/info/exclude", "b"), "Deleted sub/b"),
            (&|repo| symlink("../../rules", repo.at("lib/x/.ignore")).unwrap(), ""),
            (&|repo| repo.write("rules", "a"), "Deleted x/y/a"),
        ],
    );
}

#[test]
fn a_write_through_a_hard_link_counts() {
    let link = |repo: &Repo, from, to| fs::hard_link(repo.at(from), repo.at(to)).unwrap();
    check(
        &[("outside", ""), ("lib/x/a", ""), ("lib/y/z", "")],
        &[
            (&|repo| link(repo, "outside", "lib/b"), "Created b"),
            (&|repo| repo.write("outside", "1"), "Changed b"),
            (&|repo| (link(repo, "lib/x/a", "lib/y/c"), repo.write("lib/y/c", "1")).1, "Changed x/a, Created y/c"),
            (&|repo| repo.write("lib/y/c", "2"), "Changed x/a, Changed y/c"),
        ],
    );
}

#[test]
fn more_events_than_are_remembered_lead_to_a_scan() {
    let flood = |repo: &Repo| {
        for file in (0..=watch::MAX_PENDING_PATHS).map(|number| repo.at(&format!("lib/{number}.log"))) {
            fs::write(&file, "").and_then(|()| fs::remove_file(&file)).unwrap();
        }
        repo.write("lib/x/a", "1");
    };
    check(&[("lib/x/a", ""), ("lib/.ignore", "*.log")], &[(&flood, "Changed x/a")]);
}

#[test]
fn a_lost_scratch_folder_costs_nothing_but_time() {
    let lose = |repo: &Repo| _ = fs::remove_dir_all(repo.scratch());
    check(
        &[("lib/a", "")],
        &[
            (&|repo| (lose(repo), repo.write("lib/a", "1")).1, "Changed a"),
            (&|repo| (lose(repo), repo.write("../scratch", ""), repo.write("lib/a", "2")).2, "Changed a"),
        ],
    );
}

#[test]
fn a_cancelled_snapshot_loses_no_change() {
    let repo = Repo::with(&[("lib/x/a", "")]);
    let engine = repo.engine();
    let tree = engine.tree(&repo.at("lib"));
    let before = tree.snapshot(&GO).unwrap();
    repo.write("lib/x/a", "1");
    assert!(tree.snapshot(&true.into()).is_err());
    assert_eq!(tree.snapshot(&GO).unwrap().changes_since(&before), [(repo.at("lib/x/a"), Change::Changed)]);
}

#[test]
fn dropping_a_tree_leaves_the_watches_of_one_that_overlaps_it() {
    let repo = Repo::with(&[("lib/x/y/a", "")]);
    let engine = repo.engine();
    let inner = engine.tree(&repo.at("lib/x"));
    let before = inner.snapshot(&GO).unwrap();
    engine.tree(&repo.at("lib")).snapshot(&GO).unwrap();
    repo.write("lib/x/y/a", "1");
    assert_eq!(inner.snapshot(&GO).unwrap().changes_since(&before).len(), 1);
}

#[test]
fn the_first_event_after_each_snapshot_is_announced() {
    let repo = Repo::with(&[("lib/a", "")]);
    let (engine, (sender, news)) = (repo.engine(), std::sync::mpsc::channel());
    engine.on_change(Box::new(move || _ = sender.send(())));
    let tree = engine.tree(&repo.at("lib"));
    tree.snapshot(&GO).unwrap();
    for _ in 0..2 {
        repo.write("lib/a", "1");
        repo.write("lib/b", "1");
        tree.snapshot(&GO).unwrap();
        assert_eq!(news.try_iter().count(), usize::from(ORDERS_EVENTS));
    }
}

#[test]
fn what_cannot_be_followed_is_said() {
    let repo = Repo::with(&[(&format!("lib/{}a", "d/".repeat(210)), "")]);
    let snapshot = Engine::cold().tree(&repo.at("lib")).snapshot(&GO).unwrap();
    assert_eq!(snapshot.unreadable(), [repo.at(&format!("lib/{}", "d/".repeat(201)))]);
    let small = Engine::with(IndexOptions::default(), None, Limits { max_entries: 9, ..Limits::default() });
    assert!(small.tree(&repo.at("lib")).snapshot(&GO).is_err_and(|error| error.contains("more than 9 files")));
    assert!(small.tree(&repo.at("gone")).snapshot(&GO).is_err_and(|error| error.contains("Cannot list")));
}
