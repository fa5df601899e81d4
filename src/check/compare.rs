//! Pairing the errors of now with the baseline's, so that one which only moved is not new.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::Changes;
use crate::backend::{Diagnostic, FilePosition, Source};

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
    files: HashSet<std::path::PathBuf>,
}

impl Unpaired {
    pub fn has_read(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    pub fn add(&mut self, files: &[Arc<Source>], errors: Vec<Diagnostic>) {
        self.files.extend(files.iter().map(|file| file.path.clone()));
        self.errors.extend(errors);
    }

    /// Whether the baseline had each of these. `present` gives a file as it is now.
    pub fn pair(
        &mut self,
        errors: &[Diagnostic],
        changes: &Changes,
        present: &dyn Fn(&Path) -> Arc<Source>,
    ) -> Vec<bool> {
        let mut known = vec![false; errors.len()];
        let mut complaints: Vec<_> = self.errors.iter().map(complaint).collect();
        for likeness in [Likeness::Context, Likeness::Line, Likeness::Moved, Likeness::Edited] {
            for (error, known) in errors.iter().zip(&mut known).filter(|(_, known)| !**known) {
                let own = complaint(error);
                let is_it = |(old, said): (&Diagnostic, &String)| {
                    *said == own && likeness.holds(&old.position, &error.position, changes, present)
                };
                if let Some(index) = self.errors.iter().zip(&complaints).position(is_it) {
                    self.errors.remove(index);
                    complaints.remove(index);
                    *known = true;
                }
            }
        }
        known
    }
}

/// The baseline's files in which these errors may have been.
pub fn origins(errors: &[Diagnostic], changes: &Changes) -> Vec<Arc<Source>> {
    let mut origins: Vec<_> = errors.iter().map(|error| changes.before(&error.position.source)).collect();
    let edited = errors.iter().filter(|error| changes.old.contains_key(error.position.path()));
    let lines: HashSet<&str> = edited.map(|error| line(&error.position, 0)).filter(|it| !it.is_empty()).collect();
    let had_one = |old: &&Arc<Source>| !lines.is_empty() && old.text.lines().any(|it| lines.contains(it.trim()));
    origins.extend(changes.old.values().filter(had_one).cloned());
    origins.retain(|origin| origin.exists);
    origins.sort_by(|a, b| a.path.cmp(&b.path));
    origins.dedup_by(|a, b| a.path == b.path);
    origins
}

impl Likeness {
    fn holds(
        self,
        old: &FilePosition,
        new: &FilePosition,
        changes: &Changes,
        present: &dyn Fn(&Path) -> Arc<Source>,
    ) -> bool {
        let is_same_file = old.path() == new.path();
        let Some(before) = changes.old.get(new.path()) else {
            return is_same_file && old.place() == new.place();
        };
        let is_near = || is_same_file && container(old) == container(new);
        let has_left = || !has_line_of(&present(old.path()), old);
        match self {
            Self::Context => [0, -1, 1].iter().all(|step| line(old, *step) == line(new, *step)) && is_near(),
            Self::Line => line(old, 0) == line(new, 0) && is_near(),
            Self::Moved => line(old, 0) == line(new, 0) && !has_line_of(before, new) && has_left(),
            Self::Edited => is_near() && old.word() == new.word() && !has_line_of(before, new) && has_left(),
        }
    }
}

/// Its code and message, without the line numbers that a message may cite. The order of a union's members, which
/// depends on what TypeScript has checked before, does not count either.
fn complaint(error: &Diagnostic) -> String {
    let parts = error.message.split(':').map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit()));
    let message: String = parts.collect();
    let sorted = message.split('\'').map(|quoted| quoted.split(" | ").collect::<BTreeSet<_>>());
    format!("{:?} {:?}", error.code, sorted.collect::<Vec<_>>())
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
    use crate::mux::Text;

    /// Each `bad` is an error, with the same message.
    #[track_caller]
    fn check(old: &str, new: &str, expected: &[bool]) {
        let [old, new] = [old, new].map(|text| Source::new("/a.py".into(), Some(Text::new(text))));
        let errors = |source: &Arc<Source>| {
            let error = |(at, _)| Diagnostic {
                position: source.at(at),
                severity: Severity::Error,
                message: "wrong".to_owned(),
                code: None,
            };
            source.text.match_indices("bad").map(error).collect::<Vec<_>>()
        };
        let changes = Changes { old: [(old.path.clone(), old.clone())].into(), ..Changes::default() };
        let mut unpaired = Unpaired::default();
        unpaired.add(&[], errors(&old));
        assert_eq!(unpaired.pair(&errors(&new), &changes, &|_| new.clone()), expected);
    }

    #[test]
    fn an_error_that_moved_or_whose_line_was_edited_is_known() {
        check("bad\n", "\r\n# note\r\nbad\r\n", &[true]);
        check("def f():\n  bad\n", "def g():\n  if 1:\n    bad\n", &[true]);
        check("def f():\n  a(bad, 1)\n", "def f():\n  a(bad, 2)\n", &[true]);
    }

    #[test]
    fn the_order_of_a_union_makes_no_other_error() {
        let of = |message: &str| {
            let position = Source::new("/a.ts".into(), Some(Text::new("a"))).at(0);
            complaint(&Diagnostic { position, severity: Severity::Error, message: message.to_owned(), code: None })
        };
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
