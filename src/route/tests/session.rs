//! Starting up, and what servers send unasked.

use super::*;
use crate::wire::code;

#[test]
fn capabilities_are_united() {
    let mut rig = Rig::starting(2, json!({"general": {"positionEncodings": ["utf-8"]}}));
    let told = rig.answer(
        0,
        json!({"capabilities": {
            "textDocumentSync": {"openClose": true, "change": 2}, "renameProvider": true,
            "executeCommandProvider": {"commands": ["a"]}, "codeActionProvider": {"codeActionKinds": ["quickfix"]},
            "semanticTokensProvider": {"legend": {"tokenTypes": ["x"]}}, "experimental": {"sextant": {}},
        }}),
    );
    rig.answer(
        1,
        json!({"capabilities": {
            "textDocumentSync": 1, "renameProvider": {"prepareProvider": true},
            "executeCommandProvider": {"commands": ["b"]}, "codeActionProvider": {"codeActionKinds": ["source"]},
            "semanticTokensProvider": {"legend": {"tokenTypes": ["y"]}, "range": true},
        }}),
    );
    assert_eq!(told, json!({"capabilities": {"general": {}}}));
    let expected = json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true}, "renameProvider": {"prepareProvider": true},
        "executeCommandProvider": {"commands": ["a", "b"]},
        "codeActionProvider": {"codeActionKinds": ["quickfix", "source"]},
        "semanticTokensProvider": {"legend": {"tokenTypes": ["x"]}}, "experimental": {"sextant": {}},
    });
    assert_eq!(rig.response()["capabilities"], expected);
    rig.ask("textDocument/semanticTokens/full", in_file());
    assert_eq!(rig.asked(), [0]);
}

#[test]
fn a_server_that_fails_to_start_is_named() {
    let mut rig = Rig::starting(2, json!({}));
    rig.fail(0, code::REQUEST_FAILED, "not installed");
    rig.answer(1, json!({"capabilities": {}}));
    assert!(rig.response()["capabilities"].is_object());
    assert!(rig.shown().contains("s0 failed to start"));
    rig.ask("textDocument/hover", in_file());
    assert!(rig.response()["error"]["message"].as_str().unwrap().contains("not installed"));

    let mut rig = Rig::starting(2, json!({}));
    rig.fail(0, code::REQUEST_FAILED, "a");
    rig.fail(1, code::REQUEST_FAILED, "b");
    assert_eq!(rig.response()["error"]["message"], "s0 failed to start: a; s1 failed to start: b");
}

#[test]
fn a_server_that_starts_late_holds_nobody_up_and_then_registers_its_features() {
    let mut rig = Rig::starting(2, json!({"textDocument": {"hover": {"dynamicRegistration": true}}}));
    rig.answer(1, json!({"capabilities": {}}));
    rig.server_sends(1, json!({"id": 1, "method": "workspace/configuration"}));
    assert!(rig.client.is_empty());
    rig.expire();
    assert_eq!(rig.client[0].method(), "");
    assert!(rig.shown().contains("s0 is slow to start"));
    assert_eq!(rig.heard("workspace/configuration").len(), 1);
    rig.client_sends(json!({"method": "initialized"}));
    rig.answer(0, json!({"capabilities": {"hoverProvider": true, "renameProvider": true}}));
    assert_eq!(rig.heard("client/registerCapability")[0]["registrations"][0]["method"], "textDocument/hover");
    assert!(rig.shown().contains("textDocument/rename"));
}

#[test]
fn equal_request_ids_and_progress_tokens_of_two_servers_stay_apart() {
    let mut rig = Rig::pair(json!({}));
    for server in 0..2 {
        rig.server_sends(
            server,
            json!({"id": 1, "method": "window/workDoneProgress/create", "params": {"token": "t"}}),
        );
    }
    let [first, second] = [0, 1].map(|at| value(&rig.client[at]));
    assert_eq!(first["params"]["token"], "t");
    assert!(first["id"] != second["id"] && first["params"] != second["params"]);
    rig.client_sends(json!({"id": second["id"], "result": null}));
    rig.client_sends(json!({"method": "window/workDoneProgress/cancel", "params": second["params"]}));
    assert_eq!(rig.asked(), [1]);
    assert_eq!((rig.servers[1][0].id(), rig.servers[1][1].params()), (1.into(), json!({"token": "t"})));
    rig.server_sends(1, json!({"method": "$/progress", "params": {"token": "t", "value": {"kind": "end"}}}));
    rig.server_sends(1, json!({"method": "$/cancelRequest", "params": {"id": 1}}));
    assert_eq!(rig.heard("$/progress")[0]["token"], second["params"]["token"]);
    assert_eq!(rig.heard("$/cancelRequest")[0]["id"], second["id"]);
}

#[test]
fn a_registration_makes_a_server_able_for_the_documents_it_selects() {
    let mut rig = Rig::pair(json!({}));
    for (server, pattern) in ["**/*.toml", "**/*.py"].into_iter().enumerate() {
        let options = json!({"documentSelector": [{"scheme": "file", "pattern": pattern}]});
        let entry = json!({"id": "r", "method": "textDocument/formatting", "registerOptions": options});
        rig.server_sends(
            server,
            json!({"id": 1, "method": "client/registerCapability", "params": {"registrations": [entry]}}),
        );
    }
    let ids: Vec<Value> =
        rig.heard("client/registerCapability").iter().map(|it| it["registrations"][0]["id"].clone()).collect();
    assert_ne!(ids[0], ids[1]);
    rig.ask("textDocument/formatting", in_file());
    assert_eq!(rig.asked(), [1]);
    let params = json!({"unregisterations": [{"id": "r", "method": "textDocument/formatting"}]});
    rig.server_sends(1, json!({"id": 2, "method": "client/unregisterCapability", "params": params}));
    assert_eq!(rig.heard("client/unregisterCapability")[0]["unregisterations"][0]["id"], ids[1]);
    rig.ask("textDocument/formatting", in_file());
    assert_eq!((rig.asked(), rig.response()), (vec![], Value::Null));
}

#[test]
fn a_pull_for_one_registration_asks_one_server() {
    let mut rig = Rig::new(&[json!({}), json!({"diagnosticProvider": {"identifier": "static"}})]);
    let entry = json!({"id": "r", "method": "textDocument/diagnostic", "registerOptions": {"identifier": "dynamic"}});
    rig.server_sends(0, json!({"id": 1, "method": "client/registerCapability", "params": {"registrations": [entry]}}));
    for (identifier, asked) in [(json!("dynamic"), vec![0]), (json!("static"), vec![1]), (json!(null), vec![0, 1])] {
        rig.ask("textDocument/diagnostic", json!({"identifier": identifier}));
        assert_eq!(rig.asked(), asked);
    }
}

#[test]
fn a_server_is_spared_documents_that_only_others_claim() {
    for (uri, hearers) in [(FILE, vec![1, 2]), ("file:///p/Makefile", vec![0, 1, 2])] {
        let mut rig = Rig::new(&[json!({}), json!({}), json!({})]);
        rig.router.claim(0, vec!["cpp".into()]);
        rig.router.claim(1, vec!["py".into()]);
        rig.client_sends(json!({"method": "textDocument/didOpen", "params": {"textDocument": {"uri": uri}}}));
        assert_eq!(rig.asked(), hearers);
    }
}

fn publish(rig: &mut Rig, server: usize, version: Option<i64>, items: Value) -> Vec<(Value, Value)> {
    let params = json!({"uri": FILE, "version": version, "diagnostics": items});
    rig.server_sends(server, json!({"method": "textDocument/publishDiagnostics", "params": params}));
    published(rig)
}

fn published(rig: &mut Rig) -> Vec<(Value, Value)> {
    let reports = rig.heard("textDocument/publishDiagnostics");
    reports.iter().map(|it| (it["version"].clone(), it["diagnostics"].clone())).collect()
}

#[test]
fn pushed_diagnostics_of_one_version_go_out_together() {
    let mut rig = Rig::pair(json!({}));
    assert_eq!(publish(&mut rig, 1, Some(1), json!(["b"])), []);
    assert_eq!(publish(&mut rig, 0, Some(1), json!(["a"])), [(json!(1), json!(["a", "b"]))]);
    assert_eq!(publish(&mut rig, 0, Some(1), json!([])), [(json!(1), json!(["b"]))]);
    rig.expire();
    assert!(rig.client.is_empty());
}

#[test]
fn diagnostics_of_an_older_version_never_pass_for_the_newer() {
    let mut rig = Rig::pair(json!({}));
    publish(&mut rig, 0, Some(1), json!(["old"]));
    assert_eq!(publish(&mut rig, 1, Some(2), json!(["b"])), []);
    rig.expire();
    assert_eq!(published(&mut rig), [(json!(2), json!(["b"]))]);
    assert_eq!(rig.heard("window/logMessage").len(), 1);
    assert_eq!(publish(&mut rig, 1, Some(3), json!(["c"])), [(json!(3), json!(["c"]))]);
    assert_eq!(publish(&mut rig, 0, Some(2), json!(["late"])), []);
    assert_eq!(publish(&mut rig, 0, None, json!(["any"])), [(json!(null), json!(["any", "c"]))]);
}

#[test]
fn a_reopened_document_counts_its_versions_anew() {
    let mut rig = Rig::pair(json!({}));
    publish(&mut rig, 0, Some(9), json!(["old"]));
    rig.client_sends(json!({"method": "textDocument/didOpen", "params": in_file()}));
    publish(&mut rig, 0, Some(1), json!([]));
    assert_eq!(publish(&mut rig, 1, Some(1), json!(["b"])), [(json!(1), json!(["b"]))]);
}
