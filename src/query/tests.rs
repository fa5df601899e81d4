//! The cross-check and the operations, against a backend that misbehaves.

use super::ops::{self, Context, Paging};
use super::resolve::Subject;
use super::verify::Tally;
use super::{Answer, Item, Operation, Question, Status};
use crate::backend::Doubt;
use crate::backend::fake::{Fake, Flaws};
use crate::note::Fault;

const FILES: [(&str, &str); 4] = [
    ("a.py", "def settle():\n    pass\n"),
    ("b.py", "from a import settle\n# settle\nimported = settle()\n"),
    ("c.py", "def settle(): ...\nsettle()\n"),
    ("notes.md", "settle, settle\n"),
];

/// Asks about the first `settle` of a file.
async fn ask(fake: &Fake, operation: Operation, file: &str) -> Answer {
    let (question, source) = (Question::of(operation), fake.source(file));
    let context = Context { backend: fake, paging: &Paging::new(&question, None) };
    let subject =
        Subject { position: source.at(source.text.find("settle").unwrap()), name: "settle".into(), notes: Vec::new() };
    let findings = match operation.takes_no_symbol() {
        true => ops::about_file(&context, operation, &source).await,
        false => ops::about_symbol(&context, operation, &subject).await,
    };
    findings
        .map_or_else(|why| Answer::cut_short(&question, None, why), |findings| Answer::of(&question, None, findings))
}

/// The status and the notes, then the results, then what is unverified.
async fn check(more: &[(&str, &str)], flaws: Flaws, operation: Operation, expected: &str) -> Answer {
    let answer = ask(&Fake::new(&[&FILES, more].concat(), flaws).await, operation, "a.py").await;
    let places = |items: &[Item]| {
        items
            .iter()
            .map(|it| format!(" {}:{}", it.path.rsplit(['/', '\\']).next().unwrap(), it.line))
            .collect::<String>()
    };
    let notes: String = answer.notes.iter().map(|note| format!(" {}", note.code)).collect();
    assert_eq!(
        format!("{:?}{notes} |{} |{}", answer.status, places(&answer.results), places(&answer.unverified)),
        expected
    );
    answer
}

#[tokio::test]
async fn every_hit_gets_one_verdict() {
    let answer = check(&[], Flaws::default(), Operation::FindReferences, "Complete | a.py:1 b.py:1 b.py:3 |").await;
    assert_eq!(answer.checked, Some(Tally { hits: 8, same: 3, other: 2, not_code: 3, unverified: 0 }));
}

#[tokio::test]
async fn what_a_stale_list_leaves_out_is_found_and_its_comments_are_dropped() {
    let flaws = Flaws { omits: vec!["b.py"], ..Flaws::default() };
    check(&[], flaws, Operation::FindReferences, "Complete | a.py:1 b.py:1 b.py:3 |").await;
    let flaws = Flaws { lists_comments: true, ..Flaws::default() };
    check(&[], flaws, Operation::FindReferences, "Complete | a.py:1 b.py:1 b.py:3 |").await;
}

#[tokio::test]
async fn a_hit_that_nothing_settles_is_unverified() {
    let flaws = Flaws { cannot_read: vec!["b.py"], ..Flaws::default() };
    check(&[], flaws, Operation::IncomingCalls, "Partial UNVERIFIED | | b.py:1 b.py:3").await;
    let more = [("d.pyx", "settle()\n"), ("e.py", "def f(x):\n    x.settle(settle=1)\n")];
    let flaws = Flaws { cannot_read: vec!["e.py"], ..Flaws::default() };
    check(&more, flaws, Operation::IncomingCalls, "Partial UNVERIFIED | b.py:3 | d.pyx:1 e.py:2").await;
}

#[tokio::test]
async fn a_slow_server_leaves_what_it_had_and_counts_the_rest() {
    let flaws = Flaws { hangs_in: vec!["c.py"], ..Flaws::default() };
    check(&[], flaws, Operation::IncomingCalls, "Partial NOT_CHECKED UNVERIFIED | b.py:3 | c.py:1 c.py:2").await;
}

#[tokio::test]
async fn no_operation_is_complete_without_an_attestation() {
    let fake = Fake::new(&FILES, Flaws { doubt: Some(Doubt::Restarted("fake".into())), ..Flaws::default() }).await;
    for operation in Operation::ALL.into_iter().filter(|it| *it != Operation::WorkspaceSymbol) {
        let answer = ask(&fake, operation, "b.py").await;
        assert!(answer.status == Status::Partial && answer.is_overtaken(), "{answer:?}");
    }
}

#[tokio::test]
async fn a_fault_is_never_an_empty_list() {
    let refused = Fault::Refused { server: "fake".into(), method: "any".into(), why: "no".into() };
    for fault in [refused, Fault::Unavailable("dead".into())] {
        let fake = Fake::new(&FILES, Flaws { fault: Some(fault), ..Flaws::default() }).await;
        for operation in Operation::ALL.into_iter().filter(|it| *it != Operation::WorkspaceSymbol) {
            assert_eq!(ask(&fake, operation, "b.py").await.status, Status::Failed, "{operation:?}");
        }
    }
}

#[tokio::test]
async fn an_empty_answer_needs_evidence_of_its_own() {
    check(&[], Flaws::default(), Operation::Diagnostics, "Complete | |").await;
    let flaws = Flaws { unchecked: Some("it is ignored"), ..Flaws::default() };
    check(&[], flaws, Operation::Diagnostics, "Partial FILE_NOT_CHECKED | |").await;
    check(&[], Flaws::default(), Operation::DocumentSymbol, "Partial FILE_NOT_CHECKED | |").await;
    let flaws = Flaws { cannot_read: vec!["a.py"], ..Flaws::default() };
    check(&[], flaws, Operation::Hover, "Partial UNRESOLVED | |").await;
}
