//! Ids, capabilities, and what the server asks of its clients.

use super::*;

#[test]
fn equal_ids_of_two_clients_stay_apart_in_replies_and_cancels() {
    let mut rig = Rig::pair();
    rig.ask(1, 7, HOVER, about(FILE));
    rig.ask(2, 7, HOVER, about(FILE));
    rig.notify(2, "$/cancelRequest", json!({"id": 7}));
    rig.answer(HOVER, json!("first"));
    let second = rig.answer(HOVER, json!("second"));
    assert_eq!(rig.received("$/cancelRequest").params()["id"], second.id().value());
    assert_eq!((rig.response(1), rig.response(2)), (json!("first"), json!("second")));
}

#[test]
fn equal_progress_tokens_of_two_clients_stay_apart() {
    let mut rig = Rig::pair();
    rig.ask(1, 1, HOVER, json!({"workDoneToken": "t"}));
    rig.ask(2, 1, HOVER, json!({"workDoneToken": "t"}));
    rig.answer(HOVER, json!(null));
    let token = rig.received(HOVER).params()["workDoneToken"].clone();
    rig.server_sends(json!({"method": "$/progress", "params": {"token": token, "value": {"kind": "begin"}}}));
    // The first request's progress ends after its reply.
    rig.server_sends(json!({"method": "$/progress", "params": {"token": "t", "value": {"kind": "end"}}}));
    let heard: Vec<Value> = rig.heard(2, "$/progress").iter().map(Message::params).collect();
    assert_eq!(heard, [json!({"token": "t", "value": {"kind": "begin"}})]);
    rig.notify(2, "window/workDoneProgress/cancel", json!({"token": "t"}));
    assert_eq!(rig.received("window/workDoneProgress/cancel").params()["token"], token);
}

#[test]
fn a_client_that_leaves_has_its_requests_cancelled_and_its_debts_settled() {
    let mut rig = Rig::pair();
    rig.open(1, FILE, 1, "one");
    rig.ask(1, 1, HOVER, about(FILE));
    rig.server_sends(json!({"id": "e", "method": "workspace/applyEdit", "params": {"edit": {}}}));
    rig.leave(1);
    assert_eq!(rig.received("$/cancelRequest").params()["id"], rig.received(HOVER).id().value());
    assert_eq!(rig.received("").outcome().unwrap()["applied"], false);
    assert_eq!((rig.server.text(), rig.inboxes[&2].len()), (None, 0));
}

#[test]
fn position_encodings_are_negotiated_only_when_unshared_and_the_process_id_is_the_hosts() {
    for shared in [true, false] {
        let mut rig = Rig::idle(shared);
        let capabilities = json!({"general": {"positionEncodings": ["utf-8"]}, "offsetEncoding": ["utf-8"]});
        rig.join(1, json!({"processId": 5, "capabilities": capabilities}));
        let told = rig.greet(json!({}));
        assert_eq!(told["capabilities"]["general"]["positionEncodings"].is_null(), shared);
        assert_eq!(told["capabilities"]["offsetEncoding"].is_null(), shared);
        assert_eq!(told["processId"], 77);
    }
}

#[test]
fn replies_are_converted_down_for_a_client_that_declared_less() {
    let rich = json!({"textDocument": {"definition": {"linkSupport": true}}, "workspace": {"workspaceEdit": {"documentChanges": true}}});
    let mut rig = Rig::new(&[rich, json!({})]);
    let mut check = |client, method, result: &Value, expected: &Value| {
        rig.ask(client, 1, method, about(FILE));
        rig.answer(method, result.clone());
        assert_eq!(rig.response(client), *expected);
    };
    let links = json!([{"targetUri": FILE, "targetRange": 1, "targetSelectionRange": 2}]);
    check(1, "textDocument/definition", &links, &links);
    check(2, "textDocument/definition", &links, &json!([{"uri": FILE, "range": 2}]));
    let edit = json!({"documentChanges": [{"textDocument": {"uri": FILE}, "edits": [1]}]});
    check(2, "textDocument/rename", &edit, &json!({"changes": {FILE: [1]}}));
    let outline = json!([{"name": "a", "kind": 1, "range": 1, "selectionRange": 1, "children": [{"name": "b", "kind": 2, "range": 2}]}]);
    let flat = json!([
        {"name": "a", "kind": 1, "location": {"uri": FILE, "range": 1}},
        {"name": "b", "kind": 2, "location": {"uri": FILE, "range": 2}, "containerName": "a"},
    ]);
    check(2, "textDocument/documentSymbol", &outline, &flat);
}

#[test]
fn an_editor_that_joins_an_agent_restarts_the_server_with_its_features() {
    let mut rig = Rig::new(&[agent()]);
    rig.open(1, FILE, 0, "disk");
    rig.ask(1, 1, HOVER, about(FILE));
    rig.server_sends(report("file:///p/other.c", None, "other"));
    let snippets = |on| json!({"textDocument": {"completion": {"completionItem": {"snippetSupport": on}}}});
    assert!(rig.mux.admits(&snippets(true)));
    rig.join(2, json!({"capabilities": snippets(true)}));
    assert!(rig.inboxes[&2].is_empty(), "nothing may precede the reply to initialize");
    assert_eq!(
        rig.greet(json!({}))["capabilities"]["textDocument"]["completion"],
        snippets(true)["textDocument"]["completion"]
    );
    assert_eq!((rig.spawns, rig.server.text(), rig.count(HOVER)), (2, Some("disk"), 1));
    assert!(rig.response(2)["capabilities"]["experimental"]["sextant"].is_object());
    assert!(!rig.mux.admits(&snippets(false)));
}

#[test]
fn an_edit_goes_to_one_client_the_commander_first() {
    let able = json!({"workspace": {"applyEdit": true}});
    let mut rig = Rig::new(&[able.clone(), able, json!({})]);
    let recipients = |rig: &mut Rig| {
        rig.server_sends(json!({"id": 1, "method": "workspace/applyEdit", "params": {"edit": {}}}));
        [1, 2, 3].map(|client| rig.heard(client, "workspace/applyEdit").len())
    };
    rig.ask(1, 1, "workspace/executeCommand", json!({}));
    rig.notify(2, "active", json!({}));
    rig.notify(3, "active", json!({}));
    assert_eq!(recipients(&mut rig), [1, 0, 0]);
    rig.answer("workspace/executeCommand", json!(null));
    assert_eq!(recipients(&mut rig), [0, 1, 0]);
}

#[test]
fn configuration_comes_from_the_oldest_able_client_else_from_the_proxy() {
    let able = json!({"workspace": {"configuration": true}});
    let mut rig = Rig::new(&[json!({}), able.clone(), able]);
    let ask = json!({"id": "c", "method": "workspace/configuration", "params": {"items": [{"section": "lang.level"}]}});
    rig.server_sends(&ask);
    let id = rig.heard(2, "workspace/configuration")[0].id().value();
    rig.client_sends(2, json!({"id": id, "result": [9]}));
    assert_eq!(rig.received("").bytes(), r#"{"id":"c","result":[9]}"#);
    rig.server_sends(&ask);
    rig.expire();
    assert_eq!(rig.received("").outcome(), Ok(json!([3])));
}

#[test]
fn a_refresh_fans_out_and_an_unknown_request_goes_to_the_last_active_editor() {
    let able = json!({"workspace": {"codeLens": {"refreshSupport": true}}});
    let mut rig = Rig::new(&[able.clone(), able, agent()]);
    rig.server_sends(json!({"id": 1, "method": "workspace/codeLens/refresh"}));
    assert_eq!([1, 2, 3].map(|client| rig.heard(client, "workspace/codeLens/refresh").len()), [1, 1, 0]);
    assert_eq!(rig.received("").outcome(), Ok(json!(null)));
    rig.notify(1, "active", json!({}));
    rig.server_sends(json!({"id": 2, "method": "custom"}));
    assert_eq!([1, 2, 3].map(|client| rig.heard(client, "custom").len()), [1, 0, 0]);
    let mut alone = Rig::new(&[agent()]);
    alone.server_sends(json!({"id": 2, "method": "custom"}));
    assert_eq!(alone.received("").outcome().unwrap_err()["code"], code::METHOD_NOT_FOUND);
}

#[test]
fn the_server_has_the_folders_of_all_clients() {
    let folder = |name: &str| json!({"uri": format!("file:///{name}"), "name": name});
    let mut rig = Rig::idle(true);
    rig.join(1, json!({"rootUri": "file:///p", "workspaceFolders": null}));
    rig.greet(json!({"workspace": {"workspaceFolders": {"supported": true}}}));
    let change = |rig: &mut Rig| rig.received("workspace/didChangeWorkspaceFolders").params()["event"].clone();
    rig.join(2, json!({"workspaceFolders": [folder("p"), folder("q")]}));
    assert_eq!(change(&mut rig), json!({"added": [folder("q")], "removed": []}));
    rig.server_sends(json!({"id": 1, "method": "workspace/workspaceFolders"}));
    assert_eq!(rig.received("").outcome(), Ok(json!([folder("p"), folder("q")])));
    rig.leave(1);
    rig.leave(2);
    assert_eq!(change(&mut rig), json!({"added": [], "removed": [folder("q")]}));
}

#[test]
fn a_server_hears_of_folders_only_once_it_has_asked_to() {
    const CHANGED: &str = "workspace/didChangeWorkspaceFolders";
    let mut rig = Rig::new(&[json!({})]);
    let folders = json!([{"uri": "file:///q", "name": "q"}]);
    rig.join(2, json!({"workspaceFolders": folders}));
    assert_eq!(rig.count(CHANGED), 0);
    let params = json!({"registrations": [{"id": "r", "method": CHANGED}]});
    rig.server_sends(json!({"id": 1, "method": "client/registerCapability", "params": params}));
    assert_eq!(rig.received(CHANGED).params()["event"], json!({"added": folders, "removed": []}));
}

#[test]
fn the_root_that_stands_in_for_no_folders_is_not_taken_away() {
    let mut rig = Rig::idle(true);
    rig.mux.setup.preset = Arc::new(Preset { built_in: true, ..Default::default() });
    rig.mux.setup.initialize["workspaceFolders"] = json!([{"uri": "file:///p", "name": "p"}]);
    rig.join(1, json!({"workspaceFolders": []}));
    let told = rig.greet(json!({"workspace": {"workspaceFolders": {"supported": true}}}));
    assert_eq!(told["workspaceFolders"][0]["name"], "p");
    assert_eq!(rig.count("workspace/didChangeWorkspaceFolders"), 0);
}

#[test]
fn an_editor_that_could_not_apply_the_servers_edits_is_not_admitted() {
    let files = json!({"workspaceEdit": {"resourceOperations": ["create", "rename"]}});
    let rig = Rig::new(&[json!({"workspace": files, "experimental": {"snippetTextEdit": true}})]);
    assert!(rig.mux.admits(&agent()));
    assert!(rig.mux.admits(&json!({"workspace": files, "textDocument": {"rename": {}}})));
    assert!(!rig.mux.admits(&json!({"textDocument": {"rename": {}}})));
    assert!(!rig.mux.admits(&json!({"workspace": {"workspaceEdit": {"resourceOperations": ["create"]}}})));
    assert!(!rig.mux.admits(&json!({"workspace": files, "textDocument": {"codeAction": {}}})));
}

#[test]
fn a_late_joiner_is_told_registrations_progress_and_diagnostics() {
    let able = json!({"window": {"workDoneProgress": true}});
    let mut rig = Rig::new(std::slice::from_ref(&able));
    let registrations = json!({"registrations": [{"id": "r", "method": HOVER}]});
    rig.server_sends(json!({"id": 1, "method": "client/registerCapability", "params": registrations}));
    rig.server_sends(json!({"id": 2, "method": "window/workDoneProgress/create", "params": {"token": 1}}));
    for value in [json!({"kind": "begin", "title": "index"}), json!({"kind": "report", "percentage": 40})] {
        rig.server_sends(json!({"method": "$/progress", "params": {"token": 1, "value": value}}));
    }
    rig.server_sends(report(FILE, None, "disk"));
    rig.join(2, json!({"capabilities": able}));
    let methods: Vec<&str> = rig.inboxes[&2].iter().map(Message::method).collect();
    assert_eq!(methods, ["", "client/registerCapability", "window/workDoneProgress/create", "$/progress", PUBLISH]);
    assert_eq!(rig.inboxes[&2][3].params()["value"], json!({"kind": "begin", "title": "index", "percentage": 40}));
    assert_eq!((rig.spawns, rig.count("")), (1, 2));
}

#[test]
fn shutdown_reaches_only_an_unshared_server() {
    for shared in [true, false] {
        let mut rig = Rig::idle(shared);
        rig.join(1, json!({}));
        rig.greet(json!({}));
        rig.ask(1, 1, "shutdown", json!(null));
        rig.notify(1, "exit", json!(null));
        assert_eq!([rig.count("shutdown"), rig.count("exit")], [usize::from(!shared); 2]);
        assert_eq!(rig.heard(1, "").len(), 1 + usize::from(shared));
    }
}

#[test]
fn legal_but_unusual_shapes_pass_unchanged() {
    let mut rig = Rig::idle(true);
    rig.join(1, json!(null));
    let log = r#"{"method":"window/logMessage","params":{"message":"before the reply"},"extra":1.0}"#;
    rig.server_sends(log);
    assert_eq!(rig.inboxes[&1][0].bytes(), log);
    rig.greet(json!({"hoverProvider": {}}));
    assert!(rig.mux.supports(HOVER));
    rig.response(1);
    for params in ["", r#","params":null"#, r#","params":[1e400,"\ud800"]"#] {
        let request = |id: &str| format!(r#"{{"extra":{{"id":0}}, "id":{id},"method":"m"{params}}}"#);
        rig.client_sends(1, request(r#""a\"b""#));
        let sent = rig.received("m");
        assert_eq!(sent.bytes(), &request(&sent.id().to_string()));
        let reply = |id: &str| format!(r#"{{"result":{{"uri":"jar:file:///a.jar!/A"}},"id":{id}}}"#);
        rig.server_sends(reply(&sent.id().to_string()));
        assert_eq!(rig.heard(1, "")[0].bytes(), &reply(r#""a\"b""#));
    }
}
