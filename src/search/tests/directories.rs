//! Which directories are external.

use super::*;

#[track_caller]
fn check(repo: &Repo, options: Value, directories: &[&str], codes: &[&str]) {
    let scope = repo.scope(options);
    assert_eq!(repo.names(&scope.directories), directories);
    assert_eq!(scope.problems.iter().map(|problem| &problem.code).collect::<Vec<_>>(), codes);
}

fn database(repo: &Repo, files: &[&str]) -> String {
    let command = |file| json!({"directory": repo.at("team/build"), "arguments": ["cc", "-c"], "file": file});
    Value::from_iter(files.iter().map(command)).to_string()
}

#[test]
fn directories_are_relative_absolute_or_in_the_home_folder() {
    let repo = Repo::with(&[("shared/a", ""), ("sdk/a", ""), ("home/lib/a", "")]);
    let options = json!({"root": "../", "directories": ["shared", repo.at("sdk"), "~/lib"]});
    check(&repo, options, &["shared", "sdk", "home/lib"], &[]);
}

#[test]
fn without_a_root_the_base_is_the_worktree_else_the_config_directory() {
    let repo = Repo::with(&[("shared/a", ""), ("team/shared/a", "")]);
    check(&repo, json!({"directories": ["shared"]}), &["team/shared"], &[]);
    repo.write(".git/HEAD", "");
    check(&repo, json!({"directories": ["shared"]}), &["shared"], &[]);
}

#[test]
fn a_root_written_from_the_opened_directory_works_and_is_mentioned() {
    let repo = Repo::with(&[("shared/a", "")]);
    let options = json!({"root": "../..", "directories": ["shared"]});
    check(&repo, options.clone(), &["shared"], &["ROOT_FROM_OPENED_DIRECTORY"]);
    let global = repo.scope_declared_in("home/opencode.json", options);
    assert_eq!((global.directories, global.problems), (vec![repo.at("shared")], vec![]));
}

#[test]
fn a_bad_entry_does_not_stop_the_others() {
    let repo = Repo::with(&[("shared/a", "")]);
    let options = json!({"root": "..", "directories": ["gone", "shared/a", "shared"], "excludePatterns": ["a{"]});
    check(&repo, options, &["shared"], &["INVALID_EXCLUDE_PATTERN", "MISSING_DIRECTORY", "MISSING_DIRECTORY"]);
}

#[test]
fn one_machines_directories_are_enough() {
    let repo = Repo::with(&[("mine/a", ""), ("team/.ext-search.json", r#"{"user_dirs": ["mine"]}"#)]);
    check(&repo, json!({"root": ".."}), &["mine"], &[]);
}

#[test]
fn overlapping_directories_merge() {
    let repo = Repo::with(&[("lib/inner/a", ""), ("lib-two/a", "")]);
    crate::os::files::symlink("lib", repo.at("alias")).unwrap();
    assert_eq!(repo.names(repo.scope_of(&["lib-two", "lib/inner", "lib", "alias"]).directories), ["lib-two", "lib"]);
}

#[test]
fn a_directory_that_its_outer_one_hides_is_still_searched_once() {
    let repo = Repo::with(&[("lib/dist/a", "x"), ("lib/gen/a", "x"), ("lib/.ignore", "gen")]);
    let scope = repo.scope_of(&["lib", "lib/dist", "lib/gen"]);
    let request = Request { include: Some("*".into()), ..Request::grep("x") };
    assert_eq!(repo.files(&cold(&scope, &request)), ["lib/dist/a", "lib/gen/a"]);
    assert!(!scope.excludes(&repo.at("lib/dist/a")));
}

#[test]
fn a_database_gives_the_outermost_folders_that_nothing_covers() {
    let repo = Repo::with(&[("lib/deep/a.c", ""), ("lib2/a.c", ""), ("shared/x/a.c", "")]);
    let files =
        ["../../lib/deep/a.c", "../../lib/b.c", "../../lib2/a.c", "../app/a.c", "../../shared/x/a.c", "/no/a.c"];
    repo.write("team/build/compile_commands.json", database(&repo, &files));
    let options = json!({"root": "..", "directories": ["shared"], "compile_commands_dir": "build"});
    check(&repo, options, &["shared", "lib", "lib2"], &[]);
    let sources = database_sources(&repo.at("team/build/compile_commands.json")).unwrap();
    assert!(sources.len() == 6 && sources.contains(&repo.at("team/app/a.c")));
}

#[test]
fn a_regenerated_database_is_picked_up_however_it_is_saved() {
    let repo = Repo::with(&[("one/a.c", ""), ("two/a.c", "")]);
    let (options, file) = (json!({"compile_commands_dir": "build"}), "team/build/compile_commands.json");
    check(&repo, options.clone(), &[], &["MISSING_COMPILATION_DATABASE"]);
    let (one, two) = (database(&repo, &["../../one/a.c"]), database(&repo, &["../../two/a.c"]));
    for (bytes, folder) in [
        (one.clone().into_bytes(), "one"),
        (two.clone().into_bytes(), "two"),
        (format!("\u{feff}{one}\r\n").into_bytes(), "one"),
        (utf16(&two), "two"),
    ] {
        repo.write(file, bytes);
        check(&repo, options.clone(), &[folder], &[]);
    }
    for broken in ["", "{}", "[1]", &one[..one.len() - 2], &"[".repeat(100_000)] {
        repo.write(file, broken);
        check(&repo, options.clone(), &[], &["BROKEN_COMPILATION_DATABASE"]);
    }
}

#[test]
fn excludes_match_names_or_paths_and_a_list_replaces_the_default() {
    let files = ["dist/lib/a.ts", "dist/lib/a.test.ts", "dist/gen/a.ts", "dist/lib/gen/a.ts", "dist/node_modules/a.ts"];
    let repo = Repo::with(&files.map(|file| (file, "")));
    let left = |patterns: Value| {
        let scope = repo.scope(json!({"root": "..", "directories": ["dist"], "excludePatterns": patterns}));
        let found = repo.files(&cold(&scope, &Request::glob("*")));
        files.iter().for_each(|file| assert_eq!(scope.excludes(&repo.at(file)), !found.contains(&file.to_string())));
        found
    };
    assert_eq!(left(Value::Null), [files[2], files[1], files[0], files[3]]);
    assert_eq!(left(json!(["*.test.*", "gen"])), [files[0], files[4]]);
    assert_eq!(left(json!(["lib/gen", "lib/*.ts"])), [files[2], files[4]]);
    assert_eq!(left(json!(["./gen", "lib/"])), [files[4]]);
}

#[test]
fn given_directories_replace_the_configured_ones_and_keep_the_excludes() {
    let repo = Repo::with(&[("other/a", ""), ("other/dist/a", "")]);
    let scope = repo.scope_of(&["gone"]).with_directories(&["../../other".into()]).unwrap();
    let sent: Scope = serde_json::from_value(json!(scope)).unwrap();
    assert_eq!((repo.files(&cold(&sent, &Request::glob("*"))), sent.problems), (vec!["other/a".to_owned()], vec![]));
    assert!(scope.with_directories(&["gone".into()]).unwrap_err().contains("it does not exist"));
}
