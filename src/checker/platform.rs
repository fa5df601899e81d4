//! The branches of Python that are for another system. Its checkers and servers all pass over them.

use std::env::consts::OS;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The bodies of the branches that a plain test of `sys.platform` or `os.name` rules out.
pub(super) fn dead_branches(text: &str) -> Vec<Range<usize>> {
    if !text.contains("sys.platform") && !text.contains("os.name") {
        return Vec::new();
    }
    // The open `if`s, each with its indent and whether one of its branches is surely taken.
    let (mut dead, mut chains, mut open) = (Vec::new(), Vec::<(usize, bool)>::new(), None::<(usize, usize)>);
    for line in text.split_inclusive('\n').filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
    {
        let (start, code) = (line.as_ptr().addr() - text.as_ptr().addr(), line.trim_start());
        let indent = line.len() - code.len();
        dead.extend(open.take_if(|(own, _)| indent <= *own).map(|(_, body)| body..start));
        if open.is_some() {
            continue;
        }
        let follows_taken = chains.contains(&(indent, true));
        chains.retain(|(own, _)| *own < indent);
        let holds = match code.split([' ', ':']).next() {
            Some("elif" | "else") if follows_taken => Some(false),
            Some("if" | "elif") => holds_here(code),
            _ => continue,
        };
        chains.push((indent, holds == Some(true) || (follows_taken && code.starts_with("el"))));
        open = (holds == Some(false)).then_some((indent, start + line.len()));
    }
    dead.extend(open.map(|(_, body)| body..text.len()));
    dead
}

fn holds_here(line: &str) -> Option<bool> {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        let test =
            r#"^(?:el)?if (not )?(sys\.platform|os\.name)(?: *(==|!=) *|\.startswith\()["'](\w+)["']\)?( and .*)?:"#;
        Regex::new(test).expect("it is valid")
    });
    let found = TEST.captures(line)?;
    let own = match (&found[2], OS) {
        ("os.name", "windows") => "nt",
        ("os.name", _) => "posix",
        (_, "windows") => "win32",
        (_, "macos") => "darwin",
        _ => OS,
    };
    let is_negated = found.get(1).is_some() != found.get(3).is_some_and(|operator| operator.as_str() == "!=");
    let holds = own.starts_with(&found[4]) != is_negated;
    (!holds || found.get(5).is_none()).then_some(holds)
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(text: &str, expected: &str) {
        let dead: Vec<&str> = super::dead_branches(text).into_iter().map(|body| text[body].trim()).collect();
        assert_eq!(dead.join(" "), expected);
    }

    #[test]
    fn a_branch_is_dead_if_its_test_fails_or_an_earlier_one_holds() {
        check("if sys.platform == 'aix':\n  a\nelse:\n  b\nc\n", "a");
        check("if sys.platform != 'aix':\n  a\nelif x:\n  b\nelse:\n  c\nif y:\n  d\nelse:\n  e\n", "b c");
        check("def f():\n  if os.name == 'java' and x:\n    a\n\n  b\n", "a");
        check("if sys.platform != 'aix' and x:\n  a\nelse:\n  b\n", "");
    }
}
