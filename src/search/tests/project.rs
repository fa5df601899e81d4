//! The view that queries have of a tree: tracked files, nested worktrees and generated files.

use std::fs;
use std::sync::Arc;

use super::fresh::check;
use super::*;

/// Runs git in `lib`, with no settings but the repository's.
fn git(repo: &Repo, arguments: &str) {
    let mut command = std::process::Command::new("git");
    command.args(["-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "protocol.file.allow=always"]);
    command.env("GIT_CONFIG_GLOBAL", repo.at("no-settings")).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = command.args(arguments.split(' ')).current_dir(repo.at("lib")).output().unwrap();
    assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
}

fn repository(ignored: &str, files: &[&str]) -> Repo {
    let repo = Repo::with(&[("lib/.gitignore", ignored)]);
    files.iter().for_each(|name| repo.write(&format!("lib/{name}"), "needle"));
    git(&repo, "init -q");
    repo
}

fn listed(repo: &Repo, paths: impl IntoIterator<Item = PathBuf>) -> String {
    repo.names(paths).join(" ").replace("lib/", "")
}

/// The files that hold the needle, which every way of asking must agree on.
fn needles(repo: &Repo, tree: &Arc<Tree>) -> String {
    let snapshot = tree.snapshot(&GO).unwrap();
    let found = tree.containing(&snapshot, "needle", false, &|_| true, &GO);
    let files = snapshot.files().map(|(path, _)| path).filter(|path| fs::read(path).unwrap() == b"needle");
    assert_eq!(files.collect::<Vec<_>>(), found);
    assert!(found.iter().all(|path| snapshot.revision(path).is_some()));
    assert!(snapshot.ignored_files().all(|path| snapshot.revision(&path).is_none()));
    listed(repo, found)
}

#[test]
fn tracked_files_are_the_projects_whatever_ignores_them() {
    let files = ["a.c", "x/b.gen", "x/c.gen", "out/deep/d.c", "out/e.c", ".cache/f.c", ".cache/g.c", "own/h.c"];
    let repo = repository("*.gen\nout\n.cache", &files);
    repo.write("lib/.ignore", "own");
    let engines = repo.engines();
    let trees = engines.each_ref().map(|engine| engine.tree(&repo.at("lib")));
    let expect = |expected| trees.iter().for_each(|tree| assert_eq!(needles(&repo, tree), expected));
    expect("a.c");
    git(&repo, "add -f x/b.gen out/deep/d.c .cache/f.c own");
    expect(".cache/f.c a.c out/deep/d.c own/h.c x/b.gen");
    let snapshot = trees[0].snapshot(&GO).unwrap();
    assert!(snapshot.covers(&repo.at("lib/out/deep")) && !snapshot.covers(&repo.at("lib/out")));
    assert_eq!(needles(&repo, &engines[0].tree(&repo.at("lib/x"))), "x/b.gen");

    let scope = repo.scope_of(&["lib"]);
    assert_eq!(repo.files(&warm(&engines[0], &scope, &Request::grep("needle"))), ["lib/a.c"]);
    for request in [Request::glob("*"), Request::glob("*.gen"), Request::glob("{out,deep,*.c}")] {
        assert_eq!(warm(&engines[0], &scope, &request), cold(&scope, &request));
    }
    git(&repo, "rm -q --cached x/b.gen out/deep/d.c");
    expect(".cache/f.c a.c own/h.c");
}

#[test]
fn a_failure_of_git_is_said_until_it_is_mended() {
    let repo = repository("*.gen", &["a.gen", "x/b.gen"]);
    repo.write("lib/.git/index", "this is not what git wrote, and it cannot read it");
    let engine = repo.engine();
    let tree = engine.tree(&repo.at("lib"));
    assert_eq!(tree.snapshot(&GO).unwrap().unreadable(), [repo.at("lib/.git/index")]);
    fs::remove_file(repo.at("lib/.git/index")).unwrap();
    git(&repo, "add -f x");
    assert!(tree.snapshot(&GO).unwrap().unreadable().is_empty());
    assert_eq!(needles(&repo, &tree), "x/b.gen");
}

#[test]
fn a_nested_worktree_is_another_project_and_a_submodule_is_not() {
    let repo = repository("hidden", &["a.c"]);
    git(&repo, "add .");
    git(&repo, "commit -qm first");
    let engine = repo.engine();
    let tree = engine.tree(&repo.at("lib"));
    tree.snapshot(&GO).unwrap();
    git(&repo, "worktree add -q trees/one");
    git(&repo, "worktree add -q hidden/two");
    git(&repo, "clone -q . ../origin");
    git(&repo, "submodule add -q -f ../origin hidden/module");
    assert_eq!(needles(&repo, &tree), "a.c hidden/module/a.c");
    let snapshot = tree.snapshot(&GO).unwrap();
    assert!(!snapshot.covers(&repo.at("lib/trees/one")) && snapshot.ignored_files().next().is_none());
    assert_eq!(needles(&repo, &engine.tree(&repo.at("lib/trees/one"))), "trees/one/a.c");
    let found = warm(&engine, &repo.scope_of(&["lib"]), &Request::grep("needle"));
    assert_eq!(repo.files(&found), ["lib/a.c", "lib/trees/one/a.c"]);

    for path in ["lib/trees/one", "lib/trees/one/a.c", "lib/trees/one/not/yet"] {
        assert_eq!(worktree_top(&repo.at(path)), Some(repo.at("lib/trees/one")));
        assert_eq!(repository_of(&repo.at(path)), Some(repo.at("lib/.git")));
    }
    assert_eq!(["lib/a.c", "lib/hidden/module/a.c"].map(|path| worktree_top(&repo.at(path))), [None, None]);
    fs::remove_file(repo.at("lib/trees/one/.git")).unwrap();
    assert_eq!(needles(&repo, &tree), "a.c hidden/module/a.c trees/one/a.c");
}

#[test]
fn an_environments_packages_are_not_the_projects_even_if_nothing_ignores_them() {
    let packages = ["app/lib/python3/site-packages/a.py", "conda/Lib/site-packages/a.py"];
    let repo = repository("", &[packages[0], packages[1], "app/own.py", "data/site-packages/a.py"]);
    let engine = repo.engine();
    let tree = engine.tree(&repo.at("lib"));
    assert_eq!(needles(&repo, &tree).split(' ').count(), 4);
    repo.write("lib/app/pyvenv.cfg", "");
    repo.write("lib/conda/conda-meta/history", "");
    assert_eq!(needles(&repo, &tree), "app/own.py data/site-packages/a.py");
    assert_eq!(needles(&repo, &engine.tree(&repo.at("lib/app"))), "app/own.py");
    let found = warm(&engine, &repo.scope_of(&["lib"]), &Request::grep("needle"));
    assert_eq!(repo.files(&found).len(), 4, "grep reads what ripgrep would");
}

#[test]
fn changes_to_ignored_files_count() {
    check(
        &[("lib/.ignore", "*_pb2.py\ngen"), ("lib/x/a_pb2.py", "")],
        &[
            (&|repo| repo.write("lib/x/a_pb2.py", "1"), "Changed x/a_pb2.py"),
            (&|repo| repo.write("lib/gen/deep/b", ""), "Created gen/deep/b"),
            (&|repo| repo.write("lib/gen/deep/b", "1"), "Changed gen/deep/b"),
            (&|repo| fs::remove_dir_all(repo.at("lib/gen")).unwrap(), "Deleted gen/deep/b"),
            (&|repo| fs::remove_file(repo.at("lib/x/a_pb2.py")).unwrap(), "Deleted x/a_pb2.py"),
        ],
    );
}

#[test]
fn what_belongs_to_a_tool_is_not_followed() {
    let tools = ["env/pyvenv.cfg", "env/l/a", "tagged/CACHEDIR.TAG", "x/__pycache__/a", ".cache/a", "target/a"];
    let repo = repository("env\ntagged\n__pycache__\n.cache\ntarget\ndist", &tools);
    for name in ["Cargo.toml", "x/target/a", "dist/a", "dist/node_modules/a", ".venv/pyvenv.cfg", ".venv/l/a"] {
        repo.write(&format!("lib/{name}"), "");
    }
    repo.write("lib/.venv/.gitignore", "*");
    let snapshot = repo.engine().tree(&repo.at("lib")).snapshot(&GO).unwrap();
    assert_eq!(listed(&repo, snapshot.ignored_files()), "dist/a x/target/a");
    assert!(snapshot.unfollowed().is_empty());
}

#[test]
fn an_ignored_folder_past_the_limit_is_given_up_and_named() {
    let repo = repository("out*", &["out1/a", "out1/kept.c", "out2/a"]);
    git(&repo, "add -f out1/kept.c");
    let fill = |folder, count| (0..count).for_each(|number| repo.write(&format!("lib/{folder}/{number}"), ""));
    let limits = Limits { always_scan_below: 0, max_entries: 20, max_ignored_each: 40, max_ignored: 60 };
    let engine = Engine::with(IndexOptions::default(), Some(repo.scratch()), limits);
    let tree = engine.tree(&repo.at("lib"));
    let small = tree.snapshot(&GO).unwrap();
    fill("out1/many", 50);
    let large = tree.snapshot(&GO).unwrap();
    assert_eq!(
        (listed(&repo, large.unfollowed()), listed(&repo, large.ignored_files())),
        ("out1".into(), "out2/a".into())
    );
    assert_eq!(large.changes_since(&small), []);
    repo.write("lib/out1/kept.c", "1");
    assert_eq!(tree.snapshot(&GO).unwrap().changes_since(&large), [(repo.at("lib/out1/kept.c"), Change::Changed)]);

    fs::remove_dir_all(repo.at("lib/out1/many")).unwrap();
    assert_eq!(listed(&repo, tree.snapshot(&GO).unwrap().ignored_files()), "out1/a out2/a");
    fill("out3", 25);
    fill("out4", 25);
    assert_eq!(listed(&repo, tree.snapshot(&GO).unwrap().unfollowed()), "out4");
}

#[test]
fn a_tree_that_only_grep_uses_follows_nothing_ignored() {
    let repo = repository("out", &["a", "out/b"]);
    let warm = super::super::warm::Warm::new(IndexOptions::default(), Some(repo.scratch()), Limits::default());
    let tree = warm.tree(&repo.at("lib"));
    assert_eq!(tree.snapshot(&GO).unwrap().ignored_files().count(), 0);
    tree.serve_queries();
    assert_eq!(listed(&repo, tree.snapshot(&GO).unwrap().ignored_files()), "out/b");
}
