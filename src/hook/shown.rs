//! Whether a tool's own output has shown the agent an error.

use std::path::Path;

use crate::check::Finding;
use crate::text::one_line;

/// A tool's output, with runs of white space as one space.
pub struct Shown {
    lines: Vec<String>,
    all: String,
}

impl Shown {
    pub fn of(output: &str) -> Self {
        let lines: Vec<String> = output.lines().map(|line| one_line(&line.replace('\\', "/"), usize::MAX)).collect();
        Self { all: lines.join(" "), lines }
    }

    /// It must give the message, the line and the file. `is_meant` says whether a path can only be the error's.
    pub fn has(&self, error: &Finding, is_meant: impl Fn(&Path) -> bool) -> bool {
        let message = one_line(&error.message.lines().next().unwrap_or_default().replace('\\', "/"), usize::MAX);
        if message.is_empty() || !self.all.contains(&message) {
            return false;
        }
        let (extension, number) = (error.path.extension().unwrap_or_default(), error.line.to_string());
        let is_a_path = |word: &&str| Path::new(word).extension() == Some(extension);
        let mut is_its_file = false;
        self.lines.iter().any(|line| {
            let rest = line.replace(&message, "");
            let path = rest.split(|letter: char| " :\"'`()<>=,".contains(letter)).find(is_a_path);
            // Some tools name a file once, above all its errors. Others give the message above the place.
            is_its_file = path.map_or(is_its_file, |path| {
                rest.contains(&*error.path.to_string_lossy()) || is_meant(Path::new(path.trim_start_matches("./")))
            });
            let after_path = path.and_then(|path| rest.split_once(path)).map_or(&*rest, |(_, after)| after);
            let first_number =
                after_path.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty());
            let has_no_other_message =
                line.contains(&message) || (path.is_some() && !after_path.contains(char::is_alphabetic));
            is_its_file && first_number == Some(&number) && has_no_other_message
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(output: &str, expected: bool) {
        let error = serde_json::json!({"path": "/p/a/util.py", "line": 3, "column": 7, "severity": "error", "message": "x is gone", "text": ""});
        let error: Finding = serde_json::from_value(error).unwrap();
        assert_eq!(Shown::of(output).has(&error, |path| error.path.ends_with(path)), expected);
    }

    #[test]
    fn an_error_is_shown_only_with_its_own_file_and_line() {
        check("a/util.py:3: error: x is gone", true);
        check("a\\util.py(3,7): error: x is gone", true);
        check("error: x is gone\n --> a/util.py:3:7", true);
        check("<diagnostics file=\"/p/a/util.py\">\nERROR [3:7] x is gone", true);
        check("b/util.py:3: error: x is gone", false);
        check("a/util.py:7:3: error: x is gone", false);
        check("a/util.py:3: error: other\na/util.py:9: error: x is gone", false);
    }
}
