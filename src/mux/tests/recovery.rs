//! A server that crashes, or does not start.

use super::*;

fn recover(rig: &mut Rig) {
    rig.crash();
    rig.greet(json!({}));
}

#[test]
fn a_restarted_server_gets_settings_documents_and_read_only_requests_again() {
    let mut rig = Rig::new(&[json!({})]);
    rig.notify(1, "workspace/didChangeConfiguration", json!({"settings": {"a": 1}}));
    rig.open(1, FILE, 1, "one");
    rig.ask(1, 1, HOVER, about(FILE));
    rig.ask(1, 2, "workspace/executeCommand", json!({}));
    recover(&mut rig);
    assert!(rig.response(1)["error"]["message"].as_str().unwrap().contains("may or may not"));
    let methods: Vec<&str> = rig.server.inbox.iter().map(|(it, _)| it.method()).collect();
    assert_eq!(methods, ["initialized", "workspace/didChangeConfiguration", "textDocument/didOpen", HOVER]);
    rig.answer(HOVER, json!("found"));
    assert_eq!(rig.response(1), "found");
}

#[test]
fn what_the_dead_server_told_clients_is_taken_back() {
    let mut rig = Rig::new(&[json!({"window": {"workDoneProgress": true}})]);
    let registrations = json!([{"id": "r", "method": HOVER}]);
    rig.server_sends(
        json!({"id": 1, "method": "client/registerCapability", "params": {"registrations": registrations}}),
    );
    rig.server_sends(json!({"method": "$/progress", "params": {"token": 1, "value": {"kind": "begin"}}}));
    rig.server_sends(json!({"id": 2, "method": "window/showMessageRequest"}));
    rig.server_sends(report(FILE, None, "disk"));
    let asked = rig.heard(1, "window/showMessageRequest")[0].id().value();
    recover(&mut rig);
    assert_eq!(rig.heard(1, "client/unregisterCapability")[0].params()["unregisterations"], registrations);
    assert_eq!(rig.heard(1, "$/progress")[1].params()["value"]["kind"], "end");
    assert_eq!(rig.heard(1, "$/cancelRequest")[0].params()["id"], asked);
    assert_eq!(rig.diagnostics(1), ["null:disk", "null:"]);
    rig.client_sends(1, json!({"id": asked, "result": null}));
    assert_eq!(rig.count(""), 0);
}

#[test]
fn a_request_that_kills_the_server_twice_is_refused_until_its_text_changes() {
    let mut rig = Rig::pair();
    rig.open(1, FILE, 1, "one");
    rig.ask(1, 1, HOVER, about(FILE));
    rig.ask(2, 1, "workspace/symbol", json!({}));
    recover(&mut rig);
    recover(&mut rig);
    assert!(rig.response(1)["error"]["message"].as_str().unwrap().contains("boom"));
    rig.answer("workspace/symbol", json!([]));
    assert_eq!(rig.response(2), json!([]));
    rig.ask(1, 2, HOVER, about(FILE));
    assert_eq!((rig.response(1)["error"]["code"].clone(), rig.count(HOVER)), (json!(code::REQUEST_FAILED), 0));
    rig.insert(1, FILE, 2, "x");
    rig.ask(1, 3, HOVER, about(FILE));
    assert_eq!(rig.count(HOVER), 1);
}

#[test]
fn a_spent_crash_budget_is_an_error_with_the_last_words_and_is_later_forgiven() {
    let mut rig = Rig::new(&[json!({})]);
    (0..5).for_each(|_| rig.crash());
    rig.ask(1, 1, HOVER, about(FILE));
    assert!(rig.response(1)["error"]["message"].as_str().unwrap().ends_with("5 crashes in a row: it crashed: boom"));
    rig.expire();
    rig.ask(1, 2, HOVER, about(FILE));
    rig.greet(json!({}));
    assert_eq!(rig.count(HOVER), 1);
}

#[test]
fn messages_wait_in_order_for_a_starting_server_while_cancels_pass() {
    let mut rig = Rig::new(&[json!({})]);
    rig.crash();
    rig.notify(1, "first", json!({}));
    rig.ask(1, 1, HOVER, about(FILE));
    rig.ask(1, 2, "second", json!({}));
    rig.notify(1, "$/cancelRequest", json!({"id": 1}));
    assert_eq!(rig.response(1)["error"]["code"], code::CANCELLED);
    rig.greet(json!({}));
    let methods: Vec<&str> = rig.server.inbox.iter().map(|(it, _)| it.method()).collect();
    assert_eq!(methods, ["initialized", "first", "second"]);
}

#[test]
fn a_server_that_never_starts_fails_every_waiting_request() {
    let mut rig = Rig::idle(true);
    rig.join(1, json!({}));
    rig.ask(1, 1, HOVER, about(FILE));
    rig.crash();
    let errors: Vec<Value> = rig.heard(1, "").iter().map(|it| it.outcome().unwrap_err()["message"].clone()).collect();
    assert_eq!((errors, rig.spawns), (vec![json!("it crashed: boom"); 2], 1));
}

#[test]
fn an_unshared_server_that_was_shut_down_is_never_started_again() {
    let mut rig = Rig::idle(false);
    rig.join(1, json!({}));
    rig.greet(json!({}));
    rig.ask(1, 1, "shutdown", json!(null));
    rig.crash();
    rig.expire();
    rig.ask(1, 2, HOVER, about(FILE));
    assert_eq!((rig.spawns, rig.heard(1, "").len()), (1, 3));
}

#[test]
fn a_client_s_settings_leave_with_it() {
    const CHANGE: &str = "workspace/didChangeConfiguration";
    let mut rig = Rig::pair();
    for client in [1, 2] {
        rig.notify(client, CHANGE, json!({"settings": {"of": client}}));
        rig.received(CHANGE);
    }
    for (client, left) in [(2, json!({"of": 1})), (1, json!({}))] {
        rig.leave(client);
        assert_eq!(rig.received(CHANGE).params()["settings"], left);
    }
}
