//! Reading what gcc and clang print: errors, the files that a unit reads, and the lines that it compiles.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use crate::checker::verdict::Unit;
use crate::checker::{Complaint, Job};

/// The errors, each at a place in the project where it has one, and whether one of them ended the compiler.
pub fn errors(printed: &str, job: &Job) -> (Vec<Complaint>, bool) {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let place = r"^(?:In file included from |\s+from )?(?<path>\S.*?):(?<line>\d+)(?::(?<column>\d+))?[:,]";
        Regex::new(&format!(
            r"{place}\s*(?:(?<kind>fatal error|error|Error|warning|note): )?(?<text>.*?)(?: \[(?<flag>-[Wf][^\]]*)\])?$"
        ))
        .expect("it is valid")
    });
    let (mut errors, mut is_fatal) = (Vec::<Complaint>::new(), false);
    // The last place in the project that the compiler gave as the way to an error, and whether notes follow an error.
    let (mut way, mut follows_error) = (None::<Complaint>, false);
    for found in printed.lines().filter_map(|line| LINE.captures(line)) {
        let number = |name: &str| found.name(name).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(1);
        let (code, message) = (found.name("flag").map(|flag| json!(flag.as_str())), job.text(&found["text"]));
        let here = Complaint {
            path: job.real(&found["path"]),
            line: number("line"),
            column: number("column"),
            unit: Unit::Bytes,
            code,
            message,
        };
        let is_own = !job.files.workspace.is_dependency(&here.path) && job.files.exists(&here.path);
        let moved = |error: &Complaint, place: &Complaint| Complaint {
            code: error.code.clone(),
            message: error.message.clone(),
            ..place.clone()
        };
        match found.name("kind").map(|kind| kind.as_str()) {
            Some(kind) if kind.ends_with("rror") => {
                is_fatal |= kind == "fatal error";
                follows_error = true;
                let mut error =
                    way.as_ref().filter(|_| !is_own).map_or_else(|| here.clone(), |place| moved(&here, place));
                if let Some(user) = way.take_if(|place| is_own && place.message.ends_with("required from here")) {
                    error.message += &required_from(&user, job);
                }
                errors.push(error);
            }
            Some("note") if follows_error && is_own => {
                let is_in_own_template =
                    |error: &&mut Complaint| here.message.ends_with("requested here") && job.files.has(&error.path);
                errors
                    .last_mut()
                    .filter(is_in_own_template)
                    .into_iter()
                    .for_each(|error| error.message += &required_from(&here, job));
                let is_its_cause = |error: &&mut Complaint| {
                    here.message.starts_with("in expansion of macro")
                        || (here.message.ends_with("requested here") && job.files.workspace.is_dependency(&error.path))
                };
                errors.last_mut().filter(is_its_cause).into_iter().for_each(|error| *error = moved(error, &here));
            }
            Some("warning") => follows_error = false,
            None if is_own => way = Some(here),
            _ => {}
        }
    }
    (errors, is_fatal)
}

/// The further line of an error in a template, which says where that is used.
fn required_from(user: &Complaint, job: &Job) -> String {
    let roots = job.files.workspace.root_paths();
    let path = roots.iter().find_map(|root| user.path.strip_prefix(root).ok()).unwrap_or(&user.path);
    format!("\n(required from {}:{})", path.display(), user.line)
}

/// The prerequisites of a makefile's first rule.
pub fn prerequisites(makefile: &str) -> Vec<String> {
    let rule = makefile.replace("\\\r\n", " ").replace("\\\n", " ").replace("\\ ", "\0");
    let names = rule.lines().next().and_then(|line| line.split_once(": ")).map_or("", |(_, names)| names);
    names.split_whitespace().map(|name| name.replace('\0', " ").replace("\\#", "#").replace("$$", "$")).collect()
}

/// The lines of one file, from 1, of which anything is left in preprocessed text.
pub fn compiled_lines(preprocessed: &str, file: &Path, job: &Job) -> BTreeSet<u32> {
    let (mut lines, mut next, mut is_inside) = (BTreeSet::new(), 0, false);
    let own_name = file.file_name().unwrap_or_default().to_string_lossy();
    for line in preprocessed.lines() {
        let marker = line
            .strip_prefix("# ")
            .and_then(|rest| rest.split_once(" \""))
            .and_then(|(number, rest)| Some((number.parse().ok()?, rest.rsplit_once('"')?.0)));
        if let Some((number, name)) = marker {
            (next, is_inside) =
                (number, (name.ends_with(&*own_name) || name.contains('\\')) && job.real(unescaped(name)) == file);
            continue;
        }
        lines.extend((is_inside && !line.trim().is_empty()).then_some(next));
        next += 1;
    }
    lines
}

/// A name in a line marker, where a byte outside ASCII may be written in octal.
fn unescaped(name: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), name.as_bytes());
    while let [first, after @ ..] = rest {
        let octal = after
            .get(..3)
            .filter(|_| *first == b'\\')
            .and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        let (byte, length) = match (octal, first, after.first()) {
            (Some(byte), ..) => (byte, 4),
            (None, b'\\', Some(next)) => (*next, 2),
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_keep_their_spaces_and_letters() {
        assert_eq!(super::prerequisites("unit: my\\ a.c \\\n b.h\nb.h:\n"), ["my a.c", "b.h"]);
        assert_eq!(super::unescaped(r"\320\274\\a"), r"м\a");
    }
}
