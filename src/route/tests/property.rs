//! Every request, in either direction, gets exactly one response, whatever the order of events.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::wire::{Id, Kind, code};

const SERVERS: usize = 3;
const METHODS: [&str; 13] = [
    "textDocument/hover",
    "textDocument/definition",
    "textDocument/documentSymbol",
    "textDocument/completion",
    "textDocument/codeAction",
    "textDocument/diagnostic",
    "textDocument/semanticTokens/full",
    "workspace/diagnostic",
    "workspace/executeCommand",
    "codeAction/resolve",
    "callHierarchy/incomingCalls",
    "custom/method",
    "shutdown",
];

/// Results and parameters, most of them of the wrong shape for any one method.
fn shape(choice: usize) -> Value {
    let shapes = json!([
        null, [], "text", [1, {"targetUri": 1}, {"location": 2}], {"items": [{"uri": 1}, 2], "itemDefaults": {"editRange": 3}},
        {"relatedDocuments": {"a": 1}}, {"data": {"sextantServer": 1}}, {"data": {"sextantServer": 99}},
        {"registrations": [1, {"method": "textDocument/hover"}], "token": 1, "command": "c"},
    ]);
    shapes[choice % 9].clone()
}

fn capabilities(choice: usize) -> Value {
    let all = json!({
        "hoverProvider": true, "definitionProvider": true, "documentSymbolProvider": {}, "completionProvider": {},
        "codeActionProvider": {"resolveProvider": true}, "diagnosticProvider": {"workspaceDiagnostics": true},
        "semanticTokensProvider": {}, "callHierarchyProvider": true, "textDocumentSync": 2,
    });
    if choice.is_multiple_of(4) { shape(choice) } else { all }
}

fn reply(rig: &mut Rig, server: usize, choice: usize) -> bool {
    let waiting: Vec<usize> =
        (0..rig.servers[server].len()).filter(|at| rig.servers[server][*at].kind() == Kind::Request).collect();
    let Some(&oldest) = waiting.first() else { return false };
    let is_starting = rig.servers[server][oldest].method() == "initialize";
    let request = rig.servers[server].remove(if is_starting { oldest } else { waiting[choice % waiting.len()] });
    let reply = match choice % 7 {
        0 => Message::error(
            &request.id(),
            [code::REQUEST_FAILED, code::METHOD_NOT_FOUND, code::CONTENT_MODIFIED][choice % 3],
            "no",
        ),
        _ if is_starting => Message::response(&request.id(), json!({"capabilities": capabilities(choice)})),
        _ => Message::response(&request.id(), shape(choice)),
    };
    rig.feed(Event::FromServer(server, reply));
    true
}

fn client_replies(rig: &mut Rig) -> bool {
    let Some(at) = rig.client.iter().position(|it| it.kind() == Kind::Request) else { return false };
    let request = rig.client.remove(at);
    rig.feed(Event::FromClient(Message::response(&request.id(), Value::Null)));
    true
}

fn responses(messages: &[Message]) -> Vec<Id> {
    let mut ids: Vec<Id> = messages.iter().filter(|it| it.kind() == Kind::Response).map(Message::id).collect();
    ids.sort();
    ids
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn every_request_gets_exactly_one_response(steps in prop::collection::vec((0..10, 0..SERVERS, 0..1000usize), 0..80)) {
        let mut rig = Rig::starting(SERVERS, json!({}));
        let mut by_client = vec![Id::from(&json!("mine"))];
        let mut by_server = vec![Vec::<Id>::new(); SERVERS];
        for (step, server, choice) in steps {
            match step {
                0..=2 => {
                    // Ids repeat: a client may use one again, and a late reply must not answer the wrong request.
                    by_client.push((choice as i64 % 5).into());
                    rig.client_sends(json!({"id": choice % 5, "method": METHODS[choice % METHODS.len()], "params": shape(choice)}));
                }
                3..=5 => _ = reply(&mut rig, server, choice),
                6 => rig.client_sends(json!({"method": "$/cancelRequest", "params": {"id": choice % 5}})),
                7 => {
                    let id = json!([by_server[server].len(), format!("a:\"{}", by_server[server].len())])[choice % 2].clone();
                    let method = ["client/registerCapability", "window/workDoneProgress/create", "other"][choice % 3];
                    by_server[server].push((&id).into());
                    rig.server_sends(server, json!({"id": id, "method": method, "params": shape(choice / 3)}));
                }
                8 => _ = client_replies(&mut rig),
                _ => rig.expire(),
            }
        }
        while (0..SERVERS).any(|server| reply(&mut rig, server, 1)) || client_replies(&mut rig) {}
        rig.expire();
        by_client.sort();
        prop_assert_eq!(responses(&rig.client), by_client);
        for (heard, mut asked) in rig.servers.iter().zip(by_server) {
            asked.sort();
            prop_assert_eq!(responses(heard), asked);
        }
        prop_assert!(rig.router.pending.is_empty() && rig.router.timers.is_empty());
    }
}
