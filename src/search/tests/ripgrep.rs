//! Cold and warm results against the real `rg`, called as OpenCode calls it.

use std::process::{Command, Stdio};

use super::*;
use crate::os::files::symlink;

const GLOBS: [&str; 25] = [
    "*",
    "**/*",
    "*.ts",
    "*.{ts,log}",
    "**/*.[tj]s",
    "deep/*.ts",
    "/a.ts",
    "deep/**",
    "**/er/*",
    "{deep/er,built}/*.ts",
    "!*.ts",
    "!deep",
    ".*",
    ".hidden/*",
    "built",
    "built/**",
    "deep/",
    "?.ts ",
    "и *",
    "{a,x}.{ts,log}",
    "deep/{er/a,x}.*",
    "/deep/er/*",
    "deep/*/a.ts",
    "./deep/a.ts",
    "node_modules/m/*.ts",
];

fn repo(with_git: bool) -> Repo {
    let text = "let user = 1;\nUser.save(a+b)\r\n\nПривет мир\nend";
    let names = "a.ts b.js .dot.ts .shown .hidden/a.ts deep/a.ts deep/er/a.ts deep/er/keep.log deep/x.log built/a.ts \
                 above.txt local.txt plain.txt strong.txt deep/strong.txt node_modules/m/a.ts nested/x.log \
                 nested/own.txt nested/.git/config";
    let repo = Repo::with(&[
        (".gitignore", "above.txt\n/lib/b.js\n"),
        ("lib/.gitignore", "*.log\r\nbuilt/\n!.shown\n[\n"),
        ("lib/deep/er/.gitignore", "!keep.log"),
        ("lib/deep/.gitignore", "!strong.txt"),
        ("lib/.ignore", "plain.txt\nstrong.txt\n!a.ts"),
        ("lib/deep/.rgignore", "/a.ts"),
        ("lib/nested/.gitignore", "own.txt"),
        ("lib/и space.txt", text),
        ("lib/binary.ts", "user\0user"),
    ]);
    names.split_whitespace().for_each(|name| repo.write(&format!("lib/{name}"), text));
    repo.write("lib/wide.txt", utf16(text));
    repo.write("lib/marked.txt", format!("\u{feff}{text}"));
    repo.write("lib/twins.txt", "u\u{17f}er \u{212a}elvin");
    symlink("a.ts", repo.at("lib/link.ts")).unwrap();
    symlink("..", repo.at("lib/deep/loop")).unwrap();
    if with_git {
        repo.write(".git/info/exclude", "local.txt");
    }
    repo
}

fn rg(repo: &Repo, arguments: &[&str]) -> Vec<String> {
    let mut command = Command::new("rg");
    command.args(["--no-config", "--sort=path"]).args(arguments).args(["--glob=!**/.git/**", "."]);
    let output = command.current_dir(repo.at("lib")).stdin(Stdio::null()).output().expect("ripgrep is on PATH");
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

fn short(path: &str) -> String {
    format!("lib/{}", path[2..].replace('\\', "/"))
}

/// Runs `check` with a function that searches cold and warm, with git and without.
fn in_each_repo(check: impl Fn(&Repo, &dyn Fn(Request) -> Found)) {
    for repo in [repo(true), repo(false)] {
        let scope = repo.scope(json!({"root": "..", "directories": ["lib"], "excludePatterns": []}));
        let engine = repo.engine();
        check(&repo, &|request| {
            let request = unlimited(request);
            let found = cold(&scope, &request);
            assert_eq!(warm(&engine, &scope, &request), found, "{request:?}");
            found
        });
    }
}

#[track_caller]
fn check_grep(repo: &Repo, found: Found, arguments: &[&str]) {
    let events = rg(repo, &[&["--json", "--hidden"], arguments].concat());
    let events = events.iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let theirs = events.filter(|event| event["type"] == "match").map(|event| {
        let text = |key: &str| event["data"][key]["text"].as_str().unwrap().trim_end_matches(['\r', '\n']);
        format!("{}:{}:{}", short(text("path")), event["data"]["line_number"], text("lines"))
    });
    let ours = found.matches.iter().map(|found| format!("{}:{}:{}", repo.short(&found.path), found.line, found.text));
    assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>(), "{arguments:?}");
}

#[test]
fn globs_list_what_ripgrep_lists() {
    in_each_repo(|repo, search| {
        assert!(search(Request::glob("*")).len() > 20);
        for glob in GLOBS {
            for (hidden, flag) in [(None, "--no-hidden"), (Some(true), "--hidden"), (Some(false), "--glob=!**/.*")] {
                let theirs = rg(repo, &["--files", &format!("--glob={glob}"), flag]);
                let ours = repo.files(&search(Request { hidden, ..Request::glob(glob) }));
                assert_eq!(ours, theirs.iter().map(|path| short(path)).collect::<Vec<_>>(), "{glob} {flag}");
            }
        }
    });
}

#[test]
fn include_chooses_the_files_that_ripgrep_chooses() {
    in_each_repo(|repo, search| {
        for glob in GLOBS {
            let found = search(Request { include: Some(glob.into()), ..Request::grep("user") });
            check_grep(repo, found, &[&format!("--glob={glob}"), "-e", "user"]);
        }
    });
}

#[test]
fn patterns_match_what_ripgrep_matches() {
    let patterns =
        ["user", r"\bUser\b", "^let", "^$", "end$", r"\)$", "a+b", "save|мир", "привет", "kelvin", r"\w+\s=", "-1", ""];
    in_each_repo(|repo, search| {
        for pattern in patterns {
            check_grep(repo, search(Request::grep(pattern)), &["-e", pattern]);
            check_grep(repo, search(Request { literal: true, ..Request::grep(pattern) }), &["-F", "-e", pattern]);
            let any_case = Request { case_sensitive: false, ..Request::grep(pattern) };
            check_grep(repo, search(any_case), &["-i", "-e", pattern]);
        }
    });
}
