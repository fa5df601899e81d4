//! Documents and their diagnostics.

use super::*;

fn contested() -> Rig {
    let mut rig = Rig::pair();
    rig.open(1, FILE, 10, "one");
    rig.open(2, ESCAPED, 1, "two");
    rig
}

#[test]
fn the_view_switches_before_each_request() {
    let mut rig = contested();
    rig.ask(1, 1, HOVER, about(FILE));
    assert_eq!(rig.server.text(), Some("one"));
    rig.insert(2, ESCAPED, 2, "2");
    rig.ask(2, 1, HOVER, about(ESCAPED));
    assert_eq!(rig.server.text(), Some("2two"));
    rig.join(3, json!({}));
    rig.ask(3, 1, "workspace/symbol", json!({}));
    assert_eq!(rig.server.text(), Some("disk"));
}

#[test]
fn each_client_sees_its_own_spelling_and_versions() {
    let mut rig = contested();
    rig.ask(2, 1, "textDocument/rename", about(ESCAPED));
    let edit =
        |uri, version| json!({"documentChanges": [{"textDocument": {"uri": uri, "version": version}, "edits": []}]});
    let request = rig.answer("textDocument/rename", edit(FILE, rig.server.documents[FILE].0));
    assert_eq!(request.params(), about(FILE));
    assert_eq!(rig.response(2), edit(ESCAPED, 1));
}

#[test]
fn each_text_gets_its_turn_and_its_diagnostics_go_to_its_client() {
    let mut rig = contested();
    rig.check(true);
    rig.check(true);
    assert_eq!((rig.diagnostics(1), rig.diagnostics(2)), (vec!["10:one".into()], vec!["1:two".into()]));
}

#[test]
fn a_report_without_a_version_waits_until_its_text_is_certain() {
    let mut rig = contested();
    rig.server_sends(report(FILE, None, "one"));
    rig.check(false);
    assert_eq!((rig.diagnostics(1), rig.diagnostics(2)), (vec![], vec!["null:two".into()]));
}

#[test]
fn a_server_that_checks_only_the_last_of_two_texts_still_serves_both() {
    let mut rig = contested();
    rig.check(false);
    rig.expire();
    rig.check(false);
    assert_eq!((rig.diagnostics(1), rig.diagnostics(2)), (vec!["null:one".into()], vec!["null:two".into()]));
}

#[test]
fn a_text_whose_turn_ran_out_on_a_slow_server_gets_another() {
    let mut rig = contested();
    rig.expire();
    rig.check(true);
    rig.check(true);
    assert_eq!((rig.diagnostics(1), rig.diagnostics(2)), (vec!["10:one".into()], vec!["1:two".into()]));
}

#[test]
fn a_turn_that_waited_for_a_request_comes_when_its_client_leaves() {
    let mut rig = contested();
    rig.join(3, json!({}));
    rig.ask(3, 1, HOVER, about(FILE));
    rig.check(true);
    rig.leave(3);
    assert_eq!(rig.server.text(), Some("one"));
}

#[test]
fn an_unsaved_new_file_that_another_view_closed_is_opened_again() {
    let mut rig = Rig::pair();
    rig.open(1, "file:///p/new.c", 1, "new");
    rig.ask(2, 1, "workspace/symbol", json!({}));
    assert_eq!(rig.server.text(), None);
    rig.expire();
    assert_eq!(rig.server.text(), Some("new"));
}

#[test]
fn closing_a_document_that_stays_open_clears_the_closers_diagnostics() {
    let mut rig = contested();
    rig.check(true);
    rig.notify(2, "textDocument/didClose", about(ESCAPED));
    assert_eq!(rig.diagnostics(2), ["1:two", "null:"]);
    assert_eq!(rig.server.text(), Some("one"));
}

#[test]
fn a_clearing_report_that_names_a_version_survives_the_close_of_unsaved_text() {
    let mut rig = Rig::new(&[json!({})]);
    rig.open(1, FILE, 1, "unsaved");
    rig.notify(1, "textDocument/didClose", about(FILE));
    rig.server_sends(report(FILE, Some(1), "unsaved"));
    rig.server_sends(json!({"method": PUBLISH, "params": {"uri": FILE, "version": 1, "diagnostics": []}}));
    assert_eq!(rig.diagnostics(1), ["1:"]);
}

#[test]
fn text_that_equalled_the_disk_follows_it_for_queries() {
    let mut rig = Rig::new(&[agent()]);
    rig.open(1, FILE, 0, "disk");
    rig.write(FILE, Some("edited by a shell"));
    rig.feed(Event::Command(Command::Show(View::Query(Some(ClientId(1))))));
    assert_eq!(rig.server.text(), Some("edited by a shell"));
    rig.insert(1, FILE, 1, "unsaved ");
    rig.feed(Event::Command(Command::Show(View::Query(Some(ClientId(1))))));
    assert_eq!(rig.server.text(), Some("unsaved disk"));
}

#[test]
fn a_server_that_wants_whole_texts_gets_them() {
    let mut rig = Rig::idle(true);
    rig.join(1, json!({}));
    rig.greet(json!({"textDocumentSync": {"change": 1}}));
    rig.open(1, FILE, 1, "b");
    rig.insert(1, FILE, 2, "a");
    assert_eq!(rig.received("textDocument/didChange").params()["contentChanges"], json!([{"text": "ab"}]));
}

#[test]
fn a_request_that_another_text_displaced_is_sent_again() {
    let mut rig = contested();
    rig.ask(1, 1, HOVER, about(FILE));
    rig.insert(2, ESCAPED, 2, "2");
    let id = rig.received(HOVER).id();
    rig.feed(Event::Server(Message::error(&id, code::CONTENT_MODIFIED, "modified")));
    assert_eq!(rig.server.text(), Some("one"));
    rig.answer(HOVER, json!("found"));
    assert_eq!(rig.response(1), "found");
}

#[test]
fn known_diagnostics_are_replayed_when_an_open_or_a_change_changes_nothing() {
    let mut rig = Rig::new(&[json!({}), agent()]);
    rig.open(1, FILE, 5, "disk");
    rig.check(true);
    rig.open(2, FILE, 0, "disk");
    rig.insert(2, FILE, 1, "");
    rig.insert(2, FILE, 2, "x");
    assert_eq!(rig.diagnostics(2), ["0:disk", "1:disk"]);
}

#[test]
fn a_client_that_cannot_pull_is_pushed_what_another_made_the_server_withhold() {
    let mut rig = Rig::idle(true);
    rig.join(1, json!({"capabilities": {"textDocument": {"diagnostic": {}}}}));
    rig.join(2, json!({}));
    rig.greet(json!({"diagnosticProvider": {}}));
    rig.open(2, FILE, 3, "two");
    rig.answer("textDocument/diagnostic", json!({"kind": "full", "items": [{"message": "two"}]}));
    assert_eq!(rig.diagnostics(2), ["3:two"]);
}

#[test]
fn a_document_that_is_no_file_stays_open_in_every_view() {
    let mut rig = Rig::pair();
    rig.open(1, "jar:file:///a.jar!/A.class", 1, "class");
    rig.ask(2, 1, "workspace/symbol", json!({}));
    assert_eq!(rig.server.text(), Some("class"));
}
