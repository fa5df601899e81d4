//! What the check after a write means for it.

use super::apply::Written;
use super::trial::is_a_break;
use super::{Outcome, notes};
use crate::check;
use crate::note::{Code, Note};
use crate::query::Status;

/// Undoes a write whose check shows errors that come from it, unless it was forced.
pub fn confirm(outcome: &mut Outcome, written: Written, check: check::Outcome) {
    let may_be_older = check.notes.iter().any(|note| note.code == Code::NoBaseline || note.is_about_change());
    let errors = check.errors.iter().filter(|error| is_a_break(error)).count();
    let report = &mut outcome.report;
    if errors > 0 && !may_be_older && !written.is_forced {
        report.status = Status::Failed;
        match written.undo(&mut report.notes) {
            Ok(()) => {
                (report.applied, outcome.diff) = (false, String::new());
                report.notes.insert(0, notes::undone(errors));
            }
            Err(failure) => {
                report.is_partly_written = failure.is_partly_written;
                report.notes.splice(0..0, [notes::not_undone(errors), failure.why]);
            }
        }
    } else if check.notes.iter().any(Note::is_about_time) {
        report.notes.push(notes::not_confirmed());
    }
    report.check = Some(check);
}
