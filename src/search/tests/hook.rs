//! What is added to OpenCode's own grep and glob, and what a shell is shown.

use super::*;
use crate::search::hook::Extended;

const HINT: &str = "(External dependencies may contain additional matches: ";

fn repo() -> Repo {
    Repo::with(&[("team/app/src/a.ts", "user"), ("libs/one/a.ts", "user\r\nUser\nuser()"), ("two/.b.ts", "user")])
}

fn grep(args: Value, output: &str, found: usize) -> Builtin {
    Builtin { tool: Kind::Grep, args, output: output.to_owned(), found: Some(found), version: 1 }
}

fn extend(repo: &Repo, scope: &Scope, builtin: &Builtin) -> Option<Extended> {
    let plan = scope.plan(builtin);
    let result = plan.search.as_ref().map(|(scope, request)| Engine::cold().search(scope, request, &GO));
    plan.finish(result).map(|extended| Extended { output: repo.short(&extended.output), ..extended })
}

#[test]
fn external_matches_follow_the_built_in_ones_in_their_format() {
    let repo = repo();
    let builtin = grep(json!({"pattern": "user"}), "Found 1 matches\n/a:\n  Line 1: No files found\n", 1);
    let output = "Found 1 matches\n/a:\n  Line 1: No files found\n\n--- External dependencies ---\nFound 3 matches\n\
                  libs/one/a.ts:\n  Line 1: user\n  Line 3: user()\n\ntwo/.b.ts:\n  Line 1: user";
    let expected = Extended { output: output.into(), added: 3, truncated: false };
    assert_eq!(extend(&repo, &repo.scope_of(&["libs/one", "two"]), &builtin), Some(expected));
}

#[test]
fn external_results_replace_the_word_that_nothing_was_found() {
    let repo = repo();
    for found in [Some(0), None] {
        let builtin = Builtin { tool: Kind::Glob, found, ..grep(json!({"pattern": "*.ts"}), "No files found", 0) };
        let extended = extend(&repo, &repo.scope_of(&["libs/one", "two"]), &builtin).unwrap();
        assert_eq!(extended.output, "--- External dependencies ---\nlibs/one/a.ts\ntwo/.b.ts");
    }
}

#[test]
fn with_no_match_or_no_directory_the_result_is_left_alone() {
    let repo = repo();
    assert_eq!(extend(&repo, &repo.scope_of(&["two"]), &grep(json!({"pattern": "zz"}), "No files found", 0)), None);
    assert_eq!(extend(&repo, &repo.scope_of(&[]), &grep(json!({"pattern": "user"}), "No files found", 0)), None);
}

#[test]
fn the_path_decides_which_directories_are_added() {
    let repo = repo();
    let scope = repo.scope_of(&["libs/one", "two"]);
    let check = |path: Value, expected: &[&str]| {
        let plan = scope.plan(&grep(json!({"pattern": "user", "path": path}), "", 0));
        assert_eq!(repo.names(plan.search.map(|(scope, _)| scope.directories).unwrap_or_default()), expected, "{path}");
    };
    for on_the_line in [Value::Null, json!(""), json!("."), json!(".."), json!(repo.at("team"))] {
        check(on_the_line, &["libs/one", "two"]);
    }
    for adds_nothing in ["src", "../other", "../../two", "../../libs/one/a.ts", "../.."] {
        check(json!(adds_nothing), &[]);
    }
    check(json!("../../libs"), &["two"]);
}

#[test]
fn a_project_inside_an_external_directory_is_not_searched_twice() {
    let repo = repo();
    repo.write("team/sibling/a.ts", "user");
    let extended = extend(&repo, &repo.scope_of(&["team"]), &grep(json!({"pattern": "user"}), "", 0)).unwrap();
    assert_eq!(extended.output, "--- External dependencies ---\nFound 1 matches\nteam/sibling/a.ts:\n  Line 1: user");
}

#[test]
fn the_budget_is_what_the_built_in_output_leaves() {
    let repo = repo();
    let scope = repo.scope_of(&["libs/one", "two"]);
    let after = |lines: usize| grep(json!({"pattern": "user"}), &"line\n\n".repeat(lines), 1);
    let budget = |lines| scope.plan(&after(lines)).search.map(|(_, request)| request.limit);
    assert_eq!([1, 50, 51, 99, 100, 300].map(budget), [Some(50), Some(50), Some(49), Some(1), None, None]);
    let extended = extend(&repo, &scope, &after(100)).unwrap();
    assert!(extended.output.lines().last().unwrap().starts_with(&format!("{HINT}libs/one, two ")));
    assert_eq!((extended.added, extended.truncated), (0, true));
}

#[test]
fn a_noisy_directory_cannot_hide_the_others() {
    let repo = repo();
    repo.write("noisy/a.ts", "user\n".repeat(500));
    let options = json!({"root": "..", "directories": ["noisy", "libs/one", "two"], "maxResults": 7});
    let scope = repo.scope(options);
    let extended = extend(&repo, &scope, &grep(json!({"pattern": "user"}), "", 0)).unwrap();
    assert!(extended.output.lines().last().unwrap().starts_with(&format!("{HINT}noisy - ")));
    let found = cold(&scope, &Request { limit: 7, ..Request::grep("user") });
    assert_eq!(repo.files(&found), [&["noisy/a.ts"; 4][..], &["libs/one/a.ts"; 2], &["two/.b.ts"]].concat());
    assert_eq!((extended.added, cold(&scope, &Request { limit: 503, ..Request::grep("user") }).more), (7, vec![]));
}

#[test]
fn a_limit_keeps_the_first_results_in_path_order() {
    let repo = repo();
    for number in 0..400 {
        repo.write(&format!("many/{}{number}", ["", "a/", "a/b/", "c/"][number % 7 % 4]), "x\nx\n");
    }
    let scope = repo.scope_of(&["many"]);
    let all = cold(&scope, &unlimited(Request::grep("x"))).matches;
    assert!(all.len() == 800 && all.is_sorted_by_key(|found| (PathBuf::from(&found.path), found.line)));
    for limit in [0, 1, 129, 500, 799] {
        let found = cold(&scope, &Request { limit, ..Request::grep("x") });
        assert_eq!((&found.matches[..], found.more.len()), (&all[..limit], 1));
    }
}

#[test]
fn version_two_has_more_arguments() {
    let repo = repo();
    let scope = repo.scope_of(&["libs/one", "two"]);
    let added = |tool, args: Value| {
        let in_version = |version| Builtin { tool, version, ..grep(args.clone(), "one\nresult", 1) };
        [1, 2].map(|version| extend(&repo, &scope, &in_version(version)).map_or(0, |extended| extended.added))
    };
    assert_eq!(added(Kind::Grep, json!({"pattern": "user()", "literal": true})), [3, 1]);
    assert_eq!(added(Kind::Grep, json!({"pattern": "user", "caseSensitive": false})), [3, 4]);
    assert_eq!(added(Kind::Grep, json!({"pattern": "user", "limit": 2})), [3, 1]);
    assert_eq!(added(Kind::Glob, json!({"pattern": "*.ts"})), [2, 1]);
    assert_eq!(added(Kind::Glob, json!({"pattern": "*.ts", "hidden": true})), [2, 2]);
}

#[test]
fn a_failure_adds_one_line_and_keeps_the_built_in_result() {
    let repo = repo();
    let plan = repo.scope_of(&["libs/one", "two"]).plan(&grep(json!({"pattern": "user"}), "No files found", 0));
    let output = repo.short(&plan.finish(Some(Err("It\nbroke.".into()))).unwrap().output);
    assert_eq!(output, "No files found\n\n(External dependencies not searched: libs/one, two - It broke.)");
}

#[test]
fn a_directory_that_cannot_be_listed_does_not_stop_the_others() {
    let repo = repo();
    let (scope, engine) = (repo.scope_of(&["libs/one", "two"]), repo.engine());
    warm(&engine, &scope, &Request::glob("*"));
    std::fs::remove_dir_all(repo.at("libs")).unwrap();
    let found = engine.search(&scope, &Request::glob("*"), &GO).unwrap();
    assert!(repo.short(&found.to_text()).starts_with("two/.b.ts\n\n(Not searched: libs/one: "), "{found:?}");
}

#[test]
fn json_has_the_documented_shape_and_long_lines_are_cut() {
    let repo = Repo::with(&[("lib/a", &"é".repeat(100_000))]);
    let (scope, path) = (repo.scope_of(&["lib"]), repo.at("lib").join("a"));
    let matches = json!([{"path": path, "line": 1, "text": "é".repeat(2000) + "..."}]);
    assert_eq!(cold(&scope, &Request::grep("é")).to_json(), json!({"matches": matches, "more": []}));
    assert_eq!(cold(&scope, &Request::glob("a")).to_json(), json!({"files": [path], "more": []}));
}

#[test]
fn bad_patterns_and_cancelled_searches_are_errors() {
    let repo = repo();
    let error =
        |request, stop: bool| Engine::cold().search(&repo.scope_of(&["two"]), &request, &stop.into()).unwrap_err();
    assert!(error(Request::grep("a("), false).contains("unclosed group"));
    assert!(error(Request::glob("a{"), false).contains("The glob is not valid"));
    assert!(error(Request::grep("a".repeat(40_000)), false).contains("past the limit"));
    assert!(error(Request::glob("a".repeat(40_000)), false).contains("past the limit"));
    assert!(error(Request::grep("a"), true).contains("cancelled"));
}

#[test]
fn extreme_globs_within_the_size_limit_do_not_panic() {
    let repo = repo();
    for glob in ["{a,".repeat(5000) + &"}".repeat(5000), "*a".repeat(16_000), "?".repeat(32_000), "**/a/".repeat(6000)]
    {
        let scope = repo.scope(json!({"root": "..", "directories": ["two"], "excludePatterns": [glob]}));
        let outcome = Engine::cold().search(&scope, &Request::glob(glob), &GO);
        assert!(outcome.map_or_else(|error| error.len() < 1000, |found| found.is_empty()));
    }
}
