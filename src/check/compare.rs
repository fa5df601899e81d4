//! Pairing the errors of now with the baseline's, so that one which only moved is not new.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::Names;
use super::sides::Sides;
use crate::backend::Diagnostic;
use crate::checker::Files;
use crate::lang::{FilePosition, Source};

/// The ways in which an old error can be at the place of a present one, the surest first.
#[derive(Clone, Copy)]
enum Likeness {
    /// The same line of the same declaration, between the same lines.
    Context,
    Line,
    /// The same line, which has left its old declaration or file.
    Moved,
    /// A line of the same declaration that was rewritten.
    Edited,
}

/// The baseline's errors that no present one has been paired with.
#[derive(Default)]
pub struct Unpaired {
    errors: Vec<Diagnostic>,
    files: HashSet<PathBuf>,
}

/// What the likeness of two places is judged by.
#[derive(Clone, Copy)]
struct Texts<'a> {
    before: &'a Files,
    now: &'a dyn Fn(&Path) -> Arc<Source>,
    names: &'a Names,
}

impl Unpaired {
    pub fn of(errors: Vec<Diagnostic>) -> Self {
        Self { errors, files: HashSet::new() }
    }

    pub fn has_read(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    pub fn has(&self, error: &Diagnostic) -> bool {
        self.errors.iter().any(|own| own.position == error.position && own.message == error.message)
    }

    pub fn add(&mut self, files: &[Arc<Source>], errors: Vec<Diagnostic>) {
        self.files.extend(files.iter().map(|file| file.path.clone()));
        self.errors.extend(errors);
    }

    /// Whether the baseline had each of these.
    pub fn pair(&mut self, errors: &[Diagnostic], sides: &Sides) -> Vec<bool> {
        self.pair_by(errors, Texts { before: &sides.before, now: &|path| sides.now.source(path), names: &sides.names })
    }

    fn pair_by(&mut self, errors: &[Diagnostic], texts: Texts) -> Vec<bool> {
        let (mut known, mut is_taken) = (vec![false; errors.len()], vec![false; self.errors.len()]);
        let mut alike = HashMap::<String, Vec<usize>>::new();
        for (index, old) in self.errors.iter().enumerate() {
            let wordings = BTreeSet::from([complaint(&old.message), complaint(&texts.names.respelt(&old.message))]);
            wordings.into_iter().for_each(|wording| alike.entry(wording).or_default().push(index));
        }
        let candidates: Vec<&[usize]> =
            errors.iter().map(|error| alike.get(&complaint(&error.message)).map_or(&[][..], Vec::as_slice)).collect();
        for likeness in [Likeness::Context, Likeness::Line, Likeness::Moved, Likeness::Edited] {
            for ((error, candidates), known) in
                errors.iter().zip(&candidates).zip(&mut known).filter(|(_, known)| !**known)
            {
                let is_it = |index: &&usize| {
                    !is_taken[**index] && likeness.holds(&self.errors[**index].position, &error.position, texts)
                };
                if let Some(index) = candidates.iter().find(is_it) {
                    (is_taken[*index], *known) = (true, true);
                }
            }
        }
        let mut is_taken = is_taken.into_iter();
        self.errors.retain(|_| is_taken.next() == Some(false));
        known
    }
}

pub fn tidy(errors: &mut Vec<Diagnostic>) {
    errors.sort_by(|a, b| (&a.position, &a.message).cmp(&(&b.position, &b.message)));
    errors.dedup_by(|a, b| a.position == b.position && a.message == b.message);
}

/// The baseline's files in which these errors may have been.
pub fn origins(errors: &[Diagnostic], Sides { before, names, .. }: &Sides) -> Vec<Arc<Source>> {
    let mut origins: Vec<_> = errors.iter().map(|error| before.source(error.position.path())).collect();
    let edited = errors.iter().filter(|error| before.replaced.contains_key(error.position.path()));
    let lines: HashSet<&str> = edited.map(|error| line(&error.position, 0)).filter(|it| !it.is_empty()).collect();
    let had_one = |old: &Arc<Source>| {
        names.respelt(&old.text).lines().chain(old.text.lines()).any(|it| lines.contains(it.trim()))
    };
    origins
        .extend(before.replaced.keys().filter(|_| !lines.is_empty()).map(|path| before.source(path)).filter(had_one));
    origins.retain(|origin| origin.exists || !before.replaced.contains_key(&origin.path));
    origins.sort_by(|a, b| a.path.cmp(&b.path));
    origins.dedup_by(|a, b| a.path == b.path);
    origins
}

impl Likeness {
    fn holds(self, old: &FilePosition, new: &FilePosition, Texts { before, now, names }: Texts) -> bool {
        let is_same_file = old.path() == new.path();
        if !before.replaced.contains_key(new.path()) {
            return matches!(self, Self::Context) && is_same_file && old.offset == new.offset;
        }
        let is_same = |old: &str, new: &str| old == new || names.respelt(old) == new;
        let is_near =
            || is_same_file && is_same(&container(old).unwrap_or_default(), &container(new).unwrap_or_default());
        let has_come = || !has_line_of(&before.source(new.path()), new) && !has_line_of(&now(old.path()), old);
        match self {
            Self::Context => [0, -1, 1].iter().all(|step| is_same(line(old, *step), line(new, *step))) && is_near(),
            Self::Line => is_same(line(old, 0), line(new, 0)) && is_near(),
            Self::Moved => is_same(line(old, 0), line(new, 0)) && has_come(),
            Self::Edited => is_near() && is_same(old.word(), new.word()) && has_come(),
        }
    }
}

/// A message without the line numbers that it may cite, and without its hint. TypeScript gives only so many hints, and an
/// error that has one has another code. The order of a union's members, which
/// depends on what TypeScript has checked before, does not count either, and nor do the members of a type
/// that has no name, or the inferred arguments of a class that lacks an attribute.
fn complaint(message: &str) -> String {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?::\d+)+(?:: \d+:\d+)?|line \d+").expect("it is valid"));
    static ARGUMENTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(for class "\w+)\[.*\]""#).expect("it is valid"));
    let hint = [". Did you mean", ". Do you need"].iter().find_map(|hint| message.find(hint));
    let message = PLACE.replace_all(message[..hint.unwrap_or(message.len())].trim_end_matches('.'), "");
    let message = ARGUMENTS.replace_all(&message, "$1");
    let named = message.split('\'').map(|quoted| if quoted.starts_with("{ ") { "{}" } else { quoted });
    let sorted = named.map(|quoted| quoted.split(" | ").collect::<BTreeSet<_>>());
    format!("{:?}", sorted.collect::<Vec<_>>())
}

fn line(position: &FilePosition, step: isize) -> &str {
    let Source { lines, text, .. } = &*position.source;
    lines.line_of(position.offset).checked_add_signed(step).map_or("", |line| lines.line(text, line).trim())
}

fn container(position: &FilePosition) -> Option<String> {
    position.syntax().container(position.offset)
}

/// Whether a text has the line of a position, in a declaration of the same name.
fn has_line_of(source: &Arc<Source>, position: &FilePosition) -> bool {
    let (wanted, Source { lines, text, .. }) = (line(position, 0), &*position.source);
    let start = lines.span(text, lines.line_of(position.offset)).start;
    let column = text[start..position.offset].trim_start().len();
    let mut places = source.text.match_indices(wanted).map(|(at, _)| source.at(at + column));
    !wanted.is_empty() && places.any(|other| line(&other, 0) == wanted && container(&other) == container(position))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Severity;
    use crate::checker::Content;
    use crate::mux::Text;
    use crate::os::clock::Clock;
    use crate::project::Workspace;

    /// Each `bad` is an error, with the same message.
    #[track_caller]
    fn check(old: &str, new: &str, expected: &[bool]) {
        let [old, new] = [old, new].map(|text| Source::new("/a.py".into(), Some(Text::new(text))));
        let errors = |source: &Arc<Source>| {
            let error = |(at, _)| Diagnostic {
                position: source.at(at),
                severity: Severity::Error,
                message: format!("wrong in {}", source.text[at..].split(['[', ']']).nth(1).unwrap_or_default()),
                code: None,
            };
            source.text.match_indices("bad").map(error).collect::<Vec<_>>()
        };
        let workspace = Arc::new(Workspace::empty(Clock::start(Default::default())));
        let state = |source: &Source| {
            let replaced = [(source.path.clone(), Content::Bytes(source.text.as_bytes().into()))];
            Files::new(workspace.clone(), replaced.into(), [source.path.clone()].into())
        };
        let (before, now) = (state(&old), state(&new));
        let texts = Texts { before: &before, now: &|_| new.clone(), names: &Names::of(&before, &now) };
        assert_eq!(Unpaired::of(errors(&old)).pair_by(&errors(&new), texts), expected);
    }

    #[test]
    fn a_hint_or_an_inferred_argument_makes_no_other_error() {
        assert_eq!(complaint("Cannot find name 'test'. Did you mean 'tests'?"), complaint("Cannot find name 'test'."));
        assert_ne!(complaint("Cannot find name 'test'."), complaint("Cannot find name 'it'."));
        let lacking = |class: &str| complaint(&format!("Cannot access attribute \"calls\" for class \"{class}\""));
        assert_eq!(lacking("Wrapped[Unknown]"), lacking("Wrapped[int, list[str]]"));
    }

    #[test]
    fn an_error_that_moved_or_whose_line_was_edited_is_known() {
        check("bad\n", "\r\n# note\r\nbad\r\n", &[true]);
        check("def f():\n  bad\n", "def g():\n  if 1:\n    bad\n", &[true]);
        check("def f():\n  a(bad, 1)\n", "def f():\n  a(bad, 2)\n", &[true]);
    }

    #[test]
    fn a_message_that_only_follows_a_rename_is_known() {
        check("class A: ...\nbad[A]\n", "class B: ...\nbad[B]\n", &[true]);
        check("class A: ...\nbad[A]\n", "class A: ...\nbad[B]\n", &[false]);
    }

    #[test]
    fn the_order_of_a_union_makes_no_other_error() {
        let of = complaint;
        assert_eq!(of("'Blob | string' is no 'number'"), of("'string | Blob' is no 'number'"));
        assert_ne!(of("'Blob | string' is no 'number'"), of("'number' is no 'Blob | string'"));
    }

    #[test]
    fn a_second_error_of_the_same_kind_is_new() {
        check("a\nbad\nb\n", "c\nbad\nd\na\nbad\nb\n", &[false, true]);
        check("def f():\n  bad\n", "def e():\n  bad\ndef f():\n  bad\n", &[false, true]);
        check("def f():\n  a(bad)\ndef g():\n  pass\n", "def f():\n  pass\ndef g():\n  b(bad)\n", &[false]);
    }
}
