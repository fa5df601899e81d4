//! Who is asked, and what the client gets.

use super::*;
use crate::wire::code;

#[track_caller]
fn check(method: &str, provider: &str, results: [Value; 2], expected: Value) {
    let mut rig = Rig::pair(json!({provider: {}}));
    rig.ask(method, in_file());
    let [first, second] = results;
    rig.answer(1, second);
    rig.answer(0, first);
    assert_eq!(rig.response(), expected);
    assert!(rig.client.is_empty());
}

#[test]
fn lists_are_joined_in_the_order_of_the_servers() {
    check("textDocument/codeLens", "codeLensProvider", [json!([1, 2]), json!([2, 3])], json!([1, 2, 3]));
    check("workspace/symbol", "workspaceSymbolProvider", [json!(null), json!([1])], json!([1]));
    check("textDocument/inlayHint", "inlayHintProvider", [json!(null), json!([])], json!(null));
}

#[test]
fn a_merged_list_has_one_shape() {
    let (location, link) = (json!({"uri": "a", "range": 1}), json!({"targetUri": "b", "targetSelectionRange": 2}));
    let expected = json!([location, {"uri": "b", "range": 2}]);
    check("textDocument/definition", "definitionProvider", [location, json!([link])], expected);
    let (tree, flat) = (json!({"name": "t", "range": 1}), json!({"name": "f", "location": {"range": 2}}));
    let expected = json!([tree, {"name": "f", "range": 2, "selectionRange": 2}]);
    check("textDocument/documentSymbol", "documentSymbolProvider", [json!([tree]), json!([flat])], expected);
}

#[test]
fn completion_defaults_stay_with_their_own_items() {
    let list = json!({"isIncomplete": true, "itemDefaults": {"editRange": {"start": 1}, "data": 7}, "items": [{"label": "a"}]});
    let first = json!({"label": "a", "data": 7, "textEdit": {"range": {"start": 1}, "newText": "a"}});
    let expected = json!({"isIncomplete": true, "items": [first, {"label": "b"}]});
    check("textDocument/completion", "completionProvider", [list, json!([{"label": "b"}])], expected);
}

#[test]
fn a_single_answer_is_that_of_the_first_server_with_one() {
    check("textDocument/hover", "hoverProvider", [json!("a"), json!("b")], json!("a"));
    check("textDocument/hover", "hoverProvider", [json!(null), json!("b")], json!("b"));
    check("textDocument/formatting", "documentFormattingProvider", [json!([]), json!([1])], json!([]));
    let mut rig = Rig::pair(json!({"hoverProvider": true}));
    rig.ask("textDocument/hover", in_file());
    rig.answer(0, json!("a"));
    assert_eq!((rig.response(), rig.client.len()), (json!("a"), 0));
    assert_eq!(rig.servers[1][1].method(), "$/cancelRequest");
}

#[test]
fn the_only_able_server_is_waited_for_and_its_bytes_are_kept() {
    let mut rig = Rig::new(&[json!({}), json!({"referencesProvider": true})]);
    let request = |id| {
        format!(r#"{{"x":1.50, "id":{id},"method":"textDocument/references","params":{{"partialResultToken":1}}}}"#)
    };
    rig.client_sends(request("\"mine\""));
    assert_eq!((rig.asked(), rig.timers.len()), (vec![1], 0));
    let id = rig.servers[1][0].id().to_string();
    assert_eq!(rig.servers[1][0].bytes(), &request(&id));
    rig.server_sends(1, format!(r#"{{"result": [1.50,"\ud800"],"id":{id}}}"#));
    assert_eq!(rig.client[0].bytes(), r#"{"result": [1.50,"\ud800"],"id":"mine"}"#);
}

#[test]
fn a_slow_server_is_left_out_aloud_and_then_given_less_time() {
    let mut rig = Rig::pair(json!({"completionProvider": {}}));
    rig.ask("textDocument/completion", in_file());
    rig.answer(1, json!([{"label": "b"}]));
    let first_wait = rig.timers[0].1;
    rig.expire();
    assert_eq!(rig.response(), json!({"isIncomplete": true, "items": [{"label": "b"}]}));
    assert!(rig.shown().contains("leaves out s0"));
    rig.ask("textDocument/completion", in_file());
    rig.answer(1, json!([{"label": "b"}]));
    assert!(rig.timers[0].1 < first_wait);
    rig.expire();
    rig.answer(0, json!([]));
    rig.response();
    assert_eq!((rig.shown().len(), rig.heard("window/logMessage").len()), (0, 1));
}

#[test]
fn an_error_is_the_answer_only_when_nobody_has_another() {
    let mut rig = Rig::pair(json!({"codeActionProvider": true}));
    rig.ask("textDocument/codeAction", in_file());
    rig.fail(0, code::REQUEST_FAILED, "it crashed");
    assert!(rig.timers.is_empty());
    rig.answer(1, json!([1]));
    assert_eq!(rig.response(), json!([1]));
    assert!(rig.shown().contains("s0: it crashed"));
    rig.ask("custom/method", json!({}));
    rig.fail(0, code::METHOD_NOT_FOUND, "unknown");
    rig.fail(1, code::REQUEST_FAILED, "it broke");
    assert_eq!(rig.response()["error"]["message"], "it broke");
    rig.ask("textDocument/hover", in_file());
    assert_eq!(rig.response()["error"]["code"], code::METHOD_NOT_FOUND);
}

#[test]
fn a_resolve_returns_to_the_maker_with_its_own_data() {
    let resolves = json!({"codeActionProvider": {"resolveProvider": true}});
    let mut rig = Rig::new(&[json!({"codeActionProvider": true}), resolves.clone(), resolves]);
    rig.ask("textDocument/codeAction", in_file());
    for (server, action) in [json!({"title": "a"}), json!({"title": "b"}), json!({"data": [1]})].iter().enumerate() {
        rig.answer(server, json!([action]));
    }
    let actions = rig.response();
    rig.ask("codeAction/resolve", actions[0].clone());
    assert_eq!((rig.asked(), rig.response()), (vec![], actions[0].clone()));
    rig.ask("codeAction/resolve", actions[1].clone());
    assert_eq!(rig.answer(1, json!({"title": "b"})), json!({"title": "b"}));
    assert_eq!(rig.response(), actions[1]);
    rig.ask("codeAction/resolve", actions[2].clone());
    assert_eq!(rig.answer(2, json!({})), json!({"data": [1]}));
}

#[test]
fn a_call_hierarchy_stays_with_its_server_at_every_level() {
    let mut rig = Rig::pair(json!({"callHierarchyProvider": true}));
    rig.ask("textDocument/prepareCallHierarchy", in_file());
    rig.answer(0, json!(null));
    rig.answer(1, json!([{"name": "f"}]));
    let item = rig.response()[0].clone();
    rig.ask("callHierarchy/incomingCalls", json!({"item": item}));
    assert_eq!(rig.answer(1, json!([{"from": {"name": "g"}}])), json!({"item": {"name": "f"}}));
    let caller = rig.response()[0]["from"].clone();
    rig.ask("callHierarchy/incomingCalls", json!({"item": caller}));
    assert_eq!(rig.asked(), [1]);
}

#[test]
fn a_command_goes_to_its_maker_else_to_the_server_that_lists_it() {
    let server = |commands| json!({"codeLensProvider": {}, "executeCommandProvider": {"commands": commands}});
    let mut rig = Rig::new(&[server(json!(["both"])), server(json!(["both", "own"]))]);
    rig.ask("textDocument/codeLens", in_file());
    rig.answer(0, json!([{"command": {"command": "both", "arguments": [0]}}]));
    rig.answer(1, json!([{"command": {"command": "both", "arguments": [{"a": 1, "b": 2}]}}]));
    for (command, argument, server) in
        [("own", json!(0), 1), ("both", json!({"b": 2, "a": 1}), 1), ("both", json!(0), 0)]
    {
        rig.ask("workspace/executeCommand", json!({"command": command, "arguments": [argument]}));
        assert_eq!(rig.asked(), [server]);
    }
}

#[test]
fn a_trigger_character_reaches_only_the_servers_that_named_it() {
    let server = |character| json!({"completionProvider": {"triggerCharacters": [character]}});
    let mut rig = Rig::new(&[server("."), server("#")]);
    rig.ask("textDocument/completion", json!({"context": {"triggerKind": 2, "triggerCharacter": "#"}}));
    assert_eq!(rig.asked(), [1]);
}

#[test]
fn pulled_diagnostics_are_whole_and_pulled_again_when_a_slow_server_catches_up() {
    let mut rig = Rig::pair(json!({"diagnosticProvider": {}}));
    let report = |item| json!({"kind": "full", "resultId": "r", "items": [item]});
    rig.ask("textDocument/diagnostic", json!({"previousResultId": "r", "partialResultToken": 1, "workDoneToken": 2}));
    assert_eq!(rig.answer(0, report(1)), json!({"workDoneToken": 2}));
    assert_eq!(rig.answer(1, report(2)), json!({}));
    assert_eq!(rig.response(), json!({"kind": "full", "items": [1, 2]}));
    rig.ask("textDocument/diagnostic", in_file());
    rig.answer(1, report(2));
    rig.expire();
    assert_eq!(rig.response()["items"], json!([2]));
    rig.answer(0, report(1));
    assert_eq!(rig.heard("workspace/diagnostic/refresh").len(), 1);
}

#[test]
fn a_cancel_reaches_every_server_under_its_id() {
    let mut rig = Rig::pair(json!({"hoverProvider": true}));
    rig.ask("textDocument/hover", in_file());
    let id = rig.servers[0][0].id().value();
    rig.client_sends(json!({"method": "$/cancelRequest", "params": {"id": "mine"}}));
    assert!(rig.servers.iter().all(|heard| heard[1].params() == json!({"id": id})));
    assert_eq!(rig.response()["error"]["code"], code::CANCELLED);
}
