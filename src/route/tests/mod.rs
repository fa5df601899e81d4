mod answers;
mod property;
mod session;

use std::time::Duration;

use serde_json::{Value, json};

use super::{Effect, Event, Router};
use crate::wire::Message;

const FILE: &str = "file:///p/a.py";

/// A router between a client and servers `s0`, `s1`, ..., with everything it sent kept for inspection.
struct Rig {
    router: Router,
    client: Vec<Message>,
    servers: Vec<Vec<Message>>,
    timers: Vec<(u64, Duration)>,
}

fn message(json: impl ToString) -> Message {
    Message::parse(json.to_string().into()).unwrap()
}

fn value(message: &Message) -> Value {
    serde_json::from_slice(message.bytes()).unwrap()
}

fn in_file() -> Value {
    json!({"textDocument": {"uri": FILE}})
}

impl Rig {
    /// `initialize` is sent, and no server has answered.
    fn starting(count: usize, client: Value) -> Self {
        let router = Router::new((0..count).map(|index| format!("s{index}")).collect());
        let mut rig = Self { router, client: Vec::new(), servers: vec![Vec::new(); count], timers: Vec::new() };
        rig.ask("initialize", json!({"capabilities": client}));
        rig
    }

    fn new(capabilities: &[Value]) -> Self {
        let client = json!({"workspace": {"diagnostics": {"refreshSupport": true}}});
        let mut rig = Self::starting(capabilities.len(), client);
        for (server, capabilities) in capabilities.iter().enumerate() {
            rig.answer(server, json!({"capabilities": capabilities}));
        }
        rig.response();
        rig.timers.clear();
        rig
    }

    fn pair(capabilities: Value) -> Self {
        Self::new(&[capabilities.clone(), capabilities])
    }

    fn feed(&mut self, event: Event) {
        for effect in self.router.handle(event) {
            match effect {
                Effect::ToClient(frame) => self.client.push(Message::parse(frame.body()).unwrap()),
                Effect::ToServer(server, frame) => self.servers[server].push(Message::parse(frame.body()).unwrap()),
                Effect::Timer(serial, after) => self.timers.push((serial, after)),
            }
        }
    }

    fn client_sends(&mut self, json: impl ToString) {
        self.feed(Event::FromClient(message(json)));
    }

    fn server_sends(&mut self, server: usize, json: impl ToString) {
        self.feed(Event::FromServer(server, message(json)));
    }

    fn ask(&mut self, method: &str, params: Value) {
        self.servers.iter_mut().for_each(Vec::clear);
        self.client_sends(json!({"id": "mine", "method": method, "params": params}));
    }

    /// The servers that have something unread.
    fn asked(&self) -> Vec<usize> {
        (0..self.servers.len()).filter(|server| !self.servers[*server].is_empty()).collect()
    }

    /// Answers a server's oldest unread message, and gives that message's parameters.
    fn answer(&mut self, server: usize, result: Value) -> Value {
        let request = self.servers[server].remove(0);
        self.feed(Event::FromServer(server, Message::response(&request.id(), result)));
        request.params()
    }

    fn fail(&mut self, server: usize, code: i64, why: &str) {
        let request = self.servers[server].remove(0);
        self.feed(Event::FromServer(server, Message::error(&request.id(), code, why)));
    }

    fn expire(&mut self) {
        for (serial, _) in std::mem::take(&mut self.timers) {
            self.feed(Event::Timer(serial));
        }
    }

    /// Takes the one response that the client has been sent.
    #[track_caller]
    fn response(&mut self) -> Value {
        let responses: Vec<Message> = self.client.extract_if(.., |it| it.method().is_empty()).collect();
        assert_eq!(responses.len(), 1, "{responses:?}");
        assert_eq!(value(&responses[0])["id"], "mine");
        responses[0].outcome().unwrap_or_else(|error| json!({"error": error}))
    }

    /// Takes the parameters of the client's messages with this method.
    fn heard(&mut self, method: &str) -> Vec<Value> {
        self.client.extract_if(.., |it| it.method() == method).map(|it| it.params()).collect()
    }

    fn shown(&mut self) -> String {
        self.heard("window/showMessage").iter().map(|it| it["message"].as_str().unwrap()).collect()
    }
}
