//! The index skips files, and never one that matches.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::search::narrow::Need;

const WORDS: &[&str] = &[
    "settle", "Settle", "SET", "ledger", "kelvin", "\u{212a}", "\u{17f}", "мир", "МИР", "_", "1", " ", ".", "\n", "\0",
];

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(WORDS), 0..10).prop_map(|words| words.concat())
}

fn pattern() -> impl Strategy<Value = String> {
    let others = &["set", "tle", "elvin", "[sl]", "[a-z]", "[k\u{212a}]", r"\b", r"\s", "^", "$", r"(?-u:\xD0)"];
    prop_oneof![select(&WORDS[..13]), select(others)].prop_map(str::to_owned).prop_recursive(3, 10, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| format!("({})", parts.join("|"))),
            (inner.clone(), select(&["?", "*", "+", "{2}", "{0,2}"])).prop_map(|(part, n)| format!("(?:{part}){n}")),
            inner.prop_map(|part| format!("(?i:{part})")),
        ]
    })
}

#[derive(Debug, Clone)]
enum Edit {
    Write(String, String),
    Remove(String),
    Rename(String, String),
    Ignore(&'static str, &'static str),
    Reindex,
}

fn edit() -> impl Strategy<Value = Edit> {
    let path =
        || prop::collection::vec(select(&["a", "b", ".c"]), 1..4).prop_map(|names| format!("lib/{}", names.join("/")));
    let rules = (select(&[".ignore", "lib/.ignore", "lib/a/.ignore"]), select(&["", "a", "b/", "!a", "/b"]));
    prop_oneof![
        5 => (path(), text()).prop_map(|(path, text)| Edit::Write(path, text)),
        1 => path().prop_map(Edit::Remove),
        3 => (path(), path()).prop_map(|(from, to)| Edit::Rename(from, to)),
        1 => rules.prop_map(|(file, rules)| Edit::Ignore(file, rules)),
        2 => Just(Edit::Reindex),
    ]
}

/// An edit that the filesystem refuses, such as a file over a folder, is one more case.
fn apply(repo: &Repo, edit: &Edit, trees: &[std::sync::Arc<Tree>]) {
    let write = |path: &str, text: &str| {
        std::fs::create_dir_all(repo.at(path).parent().unwrap()).and_then(|()| std::fs::write(repo.at(path), text))
    };
    _ = match edit {
        Edit::Write(path, text) => write(path, text),
        Edit::Ignore(path, rules) => write(path, rules),
        Edit::Remove(path) => std::fs::remove_file(repo.at(path)).or_else(|_| std::fs::remove_dir_all(repo.at(path))),
        Edit::Rename(from, to) => std::fs::rename(repo.at(from), repo.at(to)),
        Edit::Reindex => {
            for tree in trees {
                let index = tree.index().unwrap().updated(&tree.snapshot(&GO).unwrap(), usize::MAX, &GO);
                tree.set_index(Some(index.into()));
            }
            Ok(())
        }
    };
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_matching_text_is_ruled_out(pattern in pattern(), text in text()) {
        assert_never_rules_out_a_match(&pattern, text.as_bytes());
        assert_never_rules_out_a_match(&pattern, WORDS[..5].concat().repeat(2).as_bytes());
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn warm_equals_cold_under_random_edits(
        rounds in prop::collection::vec((prop::collection::vec(edit(), 1..6), pattern(), any::<bool>(), 1..20usize), 8),
    ) {
        let repo = Repo::with(&[("lib/a/a", "settle"), ("lib/b/a/b", "ledger")]);
        let (scope, engines) = (repo.scope_of(&["lib"]), repo.engines());
        engines.iter().for_each(|engine| _ = warm(engine, &scope, &Request::glob("*")));
        let trees = engines.each_ref().map(|engine| engine.tree(&repo.at("lib")));
        for (edits, pattern, case_sensitive, limit) in rounds {
            edits.iter().for_each(|edit| apply(&repo, edit, &trees));
            let random = Request { case_sensitive, limit, ..Request::grep(pattern) };
            for request in [random, Request::grep("settle|ledger"), Request::glob("a"), Request::glob("!b")] {
                let expected = cold(&scope, &request);
                for engine in &engines {
                    prop_assert_eq!(&engine.search(&scope, &request, &GO).unwrap(), &expected);
                }
            }
        }
    }
}

fn numbered(files: usize) -> Repo {
    let repo = Repo::with(&[]);
    (0..files).for_each(|number| repo.write(&format!("lib/{number}"), format!("int name_{number}_here;")));
    repo
}

/// How many of the tree's files a search for `pattern` has to read.
fn files_to_read(tree: &Tree, pattern: &str) -> usize {
    let ruled_out = tree.index().unwrap().rules_out(&Need::of(pattern, false), false);
    tree.snapshot(&GO).unwrap().files().filter(|(_, revision)| !ruled_out.contains(*revision)).count()
}

#[test]
fn names_alternatives_and_any_case_are_narrowed() {
    let repo = numbered(200);
    let engine = repo.engine();
    warm(&engine, &repo.scope_of(&["lib"]), &Request::glob("*"));
    let tree = engine.tree(&repo.at("lib"));
    let patterns = [r"\bname_17_here\b", "name_(17|18)_", r"(?i)NAME_17_\w+", "(?i)привет", r"\w+", "name_17_|."];
    assert_eq!(patterns.map(|pattern| files_to_read(&tree, pattern)), [1, 2, 1, 0, 200, 200]);
}

#[test]
fn many_changed_files_are_indexed_again() {
    let repo = numbered(200);
    let (engine, scope) = (repo.engine(), repo.scope_of(&["lib"]));
    warm(&engine, &scope, &Request::glob("*"));
    (0..200).for_each(|number| repo.write(&format!("lib/{number}"), "changed"));
    let tree = engine.tree(&repo.at("lib"));
    assert_eq!(files_to_read(&tree, "absent"), 200);
    warm(&engine, &scope, &Request::grep("absent"));
    assert_eq!(files_to_read(&tree, "absent"), 0);
}

#[test]
fn only_a_large_directory_is_indexed_and_only_when_enabled() {
    let repo = numbered(20);
    let is_indexed = |enabled, min_files, request: Request| {
        let engine = repo.engine_with(IndexOptions { enabled, min_files, ..IndexOptions::default() });
        warm(&engine, &repo.scope_of(&["lib"]), &Request { limit: 1, ..request });
        engine.tree(&repo.at("lib")).index().is_some()
    };
    assert!(is_indexed(true, 20, Request::grep("absent")) && is_indexed(true, 20, Request::glob("*")));
    assert!(!is_indexed(true, 21, Request::glob("*")) && !is_indexed(false, 20, Request::glob("*")));
}

#[test]
fn files_that_do_not_fit_the_cap_are_still_searched() {
    let repo = numbered(200);
    let engine = repo.engine();
    let tree = engine.tree(&repo.at("lib"));
    let snapshot = tree.snapshot(&GO).unwrap();
    let index = crate::search::index::Index::default().updated(&snapshot, 6000, &GO);
    assert!(index.bytes() <= 6000 && (1..200).contains(&index.left_out));
    tree.set_index(Some(index.into()));
    assert_eq!(tree.containing(&snapshot, "_here", false, &|_| true, &GO).len(), 200);
}

#[test]
fn containing_misses_no_file_that_may_hold_the_name() {
    let repo = Repo::with(&[("lib/null.c", "\0 settle"), ("lib/no.c", "ledger"), ("lib/up.c", "SETTLE")]);
    repo.write("lib/wide.c", utf16("settle"));
    repo.write("lib/other.txt", "settle");
    repo.write("lib/gone.c", "settle");
    let engine = repo.engine();
    let tree = engine.tree(&repo.at("lib"));
    let snapshot = tree.snapshot(&GO).unwrap();
    std::fs::remove_file(repo.at("lib/gone.c")).unwrap();
    let is_c = |path: &Path| path.extension().is_some_and(|extension| extension == "c");
    let containing = |ignore_case| repo.names(tree.containing(&snapshot, "settle", ignore_case, &is_c, &GO));
    for _ in ["cold", "warm"] {
        assert_eq!(containing(false), ["lib/gone.c", "lib/null.c", "lib/wide.c"]);
        assert_eq!(containing(true), ["lib/gone.c", "lib/null.c", "lib/up.c", "lib/wide.c"]);
        engine.wait_until_indexed();
        assert!(tree.index().is_some());
    }
}
