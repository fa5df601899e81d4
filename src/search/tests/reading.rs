//! `deps_read`, approval and strict paths.

use super::*;
use crate::os::files::symlink;

fn read(contents: impl AsRef<[u8]>, offset: Option<u64>, limit: Option<u64>) -> Result<String, String> {
    let repo = Repo::with(&[]);
    repo.write("lib/a", contents);
    repo.scope_of(&["lib"]).read("../../lib/a", offset, limit, &[], &GO)
}

#[test]
fn lines_are_numbered_and_the_end_says_what_follows() {
    let whole = "1: a\n2: é\n3: c\n\n(End of file - total 3 lines)";
    for contents in ["a\r\né\nc".into(), "\u{feff}a\né\nc\n".into(), utf16("a\r\né\r\nc\r\n")] {
        assert_eq!(read(contents, None, None).unwrap(), whole);
    }
    assert_eq!(read("a\nb\nc", Some(2), Some(1)).unwrap(), "2: b\n\n(Showing lines 2-2. Use offset=3 to continue.)");
    assert_eq!(read("a\né\nc\n", Some(1), Some(u64::MAX)).unwrap(), whole);
    assert!(read("a\n".repeat(2001), None, None).unwrap().ends_with("offset=2001 to continue.)"));
    assert_eq!(read("", None, None).unwrap(), "(The file is empty)");
}

#[test]
fn a_long_line_is_cut() {
    let text = read("😀".repeat(9000) + "\nb", None, None).unwrap();
    assert!(text.starts_with(&format!("1: {}...\n2: b\n", "😀".repeat(2000))));
}

#[test]
fn a_range_past_the_end_names_itself_and_the_line_count() {
    assert!(read("a\nb\n", Some(3), Some(5)).unwrap_err().contains("lines 3-7 are past its end; it has 2 lines"));
    assert!(read("a", Some(0), None).unwrap_err().contains("1 or more"));
}

#[test]
fn a_large_file_is_read_only_by_range() {
    let large = "x".repeat(11 << 20) + "\nlast";
    assert!(read(&large, None, None).unwrap_err().contains("Give an offset or a limit"));
    assert!(read(&large, Some(2), None).unwrap().starts_with("2: last\n"));
}

#[test]
fn what_is_not_text_gets_a_clear_message() {
    assert!(read("a\0b", None, None).unwrap_err().contains("binary"));
    let repo = Repo::with(&[("lib/a", "")]);
    let error = |path| repo.scope_of(&["lib"]).read(path, None, None, &[], &GO).unwrap_err();
    assert!(error("../../lib").contains("it is a folder"));
    assert!(error("../../lib/b").contains("it does not exist"));
    if crate::os::files::make_pipe(&repo.at("lib/pipe")) {
        assert!(error("../../lib/pipe").contains("not a regular file"));
        assert!(cold(&repo.scope_of(&["lib"]), &Request::grep("")).is_empty());
    }
}

#[test]
fn nothing_outside_is_read_or_approved() {
    let repo = Repo::with(&[("lib/a", "in"), ("lib-private/a", "out"), ("team/notes", "ours")]);
    symlink("../lib-private", repo.at("lib/out")).unwrap();
    symlink("../lib-private/a", repo.at("lib/link")).unwrap();
    symlink("a", repo.at("lib/alias")).unwrap();
    let scope = repo.scope_of(&["lib"]);
    let read = |path, also: &[PathBuf]| scope.read(repo.at(path).to_str().unwrap(), None, None, also, &GO);
    for path in ["lib-private/a", "lib/../lib-private/a", "lib/out/a", "lib/link", "lib/no/../link", "lib/out/no"] {
        assert!(read(path, &[]).unwrap_err().contains("outside the external directories"), "{path}");
        assert!(!scope.may_read(&repo.at(path)), "{path}");
    }
    assert!(read("lib/alias", &[]).is_ok() && scope.may_read(&repo.at("lib/alias")));
    assert!(read("team/notes", &[]).is_err() && scope.may_read(Path::new("../notes")));
    assert!(read("team/notes", &[repo.at("team")]).is_ok());
}

#[test]
fn strict_paths_redirect_only_what_lies_outside() {
    let repo = Repo::with(&[("lib/a", "")]);
    let options = json!({"root": "..", "directories": ["lib"], "strict_path_restrictions": true});
    let scope = repo.scope(options.clone());
    for inside in [None, Some(""), Some(".."), Some("../../lib/a")] {
        assert_eq!(scope.redirect(inside), None);
    }
    for outside in ["../..", "../../lib-private", "/"] {
        let redirect = scope.redirect(Some(outside)).unwrap();
        assert!(redirect.path == repo.at("team") && redirect.notice.contains("redirected"));
    }
    assert_eq!(repo.scope_of(&["lib"]).redirect(Some("/")), None);
    assert_eq!(repo.scope_declared_in("home/opencode.json", options).redirect(Some("/")), None);
}

#[test]
fn read_and_grep_end_lines_where_a_query_does() {
    let text = "a\rb\r\nc\u{2028}d\u{2029}e\n\rneedle\rz";
    for contents in [text.into(), utf16(text)] {
        let repo = Repo::with(&[]);
        repo.write("lib/a", &contents);
        let (scope, request) = (repo.scope_of(&["lib"]), Request::grep("^needle$"));
        for found in [cold(&scope, &request), warm(&repo.engine(), &scope, &request)] {
            assert_eq!(found.matches.iter().map(|it| (it.line, &*it.text)).collect::<Vec<_>>(), [(5, "needle")]);
        }
        assert!(read(&contents, Some(5), None).unwrap().starts_with("5: needle\n6: z\n"));
    }
    assert_eq!(crate::text::Lines::new(text).place(text, text.find("needle").unwrap()).line, 5);
}

#[test]
fn read_and_grep_say_when_a_file_is_not_utf8() {
    let repo = Repo::with(&[("lib/good", "café\nneedle")]);
    repo.write("lib/latin", b"caf\xe9\nneedle\nneedle");
    let found = cold(&repo.scope_of(&["lib"]), &Request::grep("needle"));
    assert_eq!(found.to_json()["notUtf8"], json!([repo.at("lib/latin")]));
    assert!(repo.short(&found.to_text()).ends_with("not UTF-8 are shown as \u{fffd}: lib/latin)"));
    assert_eq!(cold(&repo.scope_of(&["lib"]), &Request::grep("café")).to_json().get("notUtf8"), None);
    let lines = read(b"caf\xe9\nneedle", None, None).unwrap();
    assert!(lines.starts_with("1: caf\u{fffd}\n2: needle\n") && lines.contains("not UTF-8"), "{lines}");
}
