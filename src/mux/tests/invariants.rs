//! The three invariants, and that diagnostics describe their client's text, over random interleavings.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SEATS: usize = 3;
/// Two documents, each with two spellings.
const URIS: [[&str; 2]; 2] = [[FILE, ESCAPED], ["file:///p/@b.c", "file:///p/%40b.c"]];
const WORDS: [&str; 4] = ["disk", "a\r\n", "😀", ""];

#[derive(Debug, Clone, Copy)]
enum Step {
    /// A client joins, or leaves.
    Seat,
    /// It opens a document, or changes it.
    Edit,
    Close,
    Ask,
    Note,
    Cancel,
    ClientReplies,
    ServerWorks,
    ServerAsks,
    ServerChecks,
    Crash,
    Timer,
    Write,
    Engine,
}

#[derive(Default)]
struct Client {
    id: u64,
    /// By canonical URI.
    documents: Texts,
    /// The ids of its requests that have had no response.
    waiting: Vec<Id>,
    owes: Vec<Id>,
    /// The text that its latest report on each document describes.
    checked: HashMap<String, String>,
    /// The serial of its latest message that the server has seen.
    last_seen: u64,
}

/// A message that the server should get as it was written, if at all.
struct Sent {
    client: u64,
    id: String,
    bytes: String,
    documents: Texts,
    arrivals: u32,
    /// The server's text of the document at the last arrival.
    met: Option<Option<String>>,
}

struct World {
    rig: Rig,
    seats: [Option<Client>; SEATS],
    sent: HashMap<u64, Sent>,
    serial: u64,
    tickets: Vec<Ticket>,
    /// What the present process has still to do, and the requests of its own that it waits on.
    process: usize,
    requests: Vec<Message>,
    reports: VecDeque<Value>,
    asked: Vec<Id>,
}

impl World {
    fn new() -> Self {
        Self {
            rig: Rig::idle(true),
            seats: Default::default(),
            sent: HashMap::new(),
            serial: 0,
            tickets: Vec::new(),
            process: 0,
            requests: Vec::new(),
            reports: VecDeque::new(),
            asked: Vec::new(),
        }
    }

    fn run(&mut self, step: Step, seat: usize, choice: usize) {
        self.serial += 1;
        let (rig, serial) = (&mut self.rig, self.serial);
        let (key, uri, word) = (URIS[choice % 2][0], URIS[choice % 2][seat % 2], WORDS[choice / 2 % 4]);
        match (step, &mut self.seats[seat]) {
            (Step::ServerWorks, _) => self.work(choice),
            (Step::ServerChecks, _) => self.reports.pop_front().into_iter().for_each(|it| rig.server_sends(it)),
            (Step::ServerAsks, _) if rig.server.alive => {
                let methods =
                    ["workspace/configuration", "workspace/applyEdit", "workspace/codeLens/refresh", "custom"];
                self.asked.push(Id::from(serial as i64));
                rig.server_sends(json!({"id": serial, "method": methods[choice % 4]}));
            }
            (Step::Crash, _) => rig.feed(Event::Exited("it crashed".into())),
            (Step::Timer, _) if !rig.timers.is_empty() => {
                let timer = rig.timers.remove(choice % rig.timers.len());
                rig.feed(Event::Timer(timer));
            }
            (Step::Write, _) => rig.write(key, Some(word).filter(|word| !word.is_empty())),
            (Step::Engine, _) => {
                let command = match choice / 2 % 6 {
                    0 => Command::Pin { uri: uri.into(), text: rig.disk.get(key).map(|text| Text::new(text)) },
                    1 => Command::Unpin(key.into()),
                    2 => Command::Recheck { key: key.into(), reopen: seat == 0 },
                    3 if seat == 0 => Command::Restart,
                    _ => {
                        self.tickets.push(serial);
                        Command::Ask(serial, View::Query(None), Message::request(&0.into(), HOVER, about(uri)))
                    }
                };
                rig.feed(Event::Command(command));
            }
            (Step::ServerAsks | Step::Timer, _) => {}
            (_, empty @ None) => {
                *empty = Some(Client { id: serial, waiting: vec![Id::from(&json!("init"))], ..Default::default() });
                let kinds = [json!({}), agent(), json!({"workspace": {"applyEdit": true, "configuration": true}})];
                rig.join(serial, json!({"capabilities": kinds[choice % 3]}));
            }
            (Step::Seat, Some(client)) => {
                rig.leave(client.id);
                self.seats[seat] = None;
            }
            (Step::Edit, Some(client)) => match client.documents.get_mut(key) {
                Some((version, text)) => {
                    *version += 1;
                    text.insert_str(0, word);
                    rig.insert(client.id, uri, *version, word);
                }
                None => {
                    client.documents.insert(key.into(), (0, word.into()));
                    client.checked.remove(key);
                    rig.open(client.id, uri, 0, word);
                }
            },
            (Step::Close, Some(client)) => {
                if client.documents.remove(key).is_some() {
                    rig.notify(client.id, "textDocument/didClose", about(uri));
                }
            }
            (Step::Ask | Step::Note, Some(client)) => {
                let id =
                    if let Step::Ask = step { json!([choice % 3, "s"])[choice % 2].to_string() } else { "null".into() };
                let method = [HOVER, "workspace/executeCommand"][usize::from(choice.is_multiple_of(5))];
                let bytes = format!(
                    r#"{{ "id":{id}, "method":"{method}","x":1.50,"params":{{"serial":{serial},"textDocument":{{"uri":"{uri}"}}}}}}"#
                );
                client.waiting.extend((id != "null").then(|| Id::from_json(id.as_bytes())));
                rig.client_sends(client.id, &bytes);
                self.sent.insert(
                    serial,
                    Sent { client: client.id, id, bytes, documents: client.documents.clone(), arrivals: 0, met: None },
                );
            }
            (Step::Cancel, Some(client)) => rig.notify(client.id, "$/cancelRequest", json!({"id": choice % 3})),
            (Step::ClientReplies, Some(client)) => {
                if let Some(id) = client.owes.pop() {
                    rig.client_sends(client.id, json!({"id": id.value(), "result": null}));
                }
            }
        }
        self.observe_server();
        self.observe_clients();
    }

    fn work(&mut self, choice: usize) {
        if self.requests.is_empty() {
            return;
        }
        let request = self.requests.remove(choice % self.requests.len());
        match request.params()["serial"].as_u64() {
            Some(_) if choice.is_multiple_of(7) => {
                self.rig.feed(Event::Server(Message::error(&request.id(), code::CONTENT_MODIFIED, "modified")));
            }
            serial => self.rig.server_sends(reply(&request.id().to_string(), serial.unwrap_or_default())),
        }
    }

    fn observe_server(&mut self) {
        if !self.rig.server.alive || self.process != self.rig.spawns {
            self.process = self.rig.spawns;
            (self.requests, self.reports, self.asked) = Default::default();
        }
        for (message, held) in std::mem::take(&mut self.rig.server.inbox) {
            let params = message.params();
            let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
            match message.kind() {
                Kind::Response => remove_one(&mut self.asked, &message.id()),
                Kind::Request => self.requests.push(message.clone()),
                Kind::Notification if message.method().starts_with("textDocument/did") => {
                    self.reports.extend(held.get(uri).map(|(version, text)| report(uri, Some(*version), text)));
                }
                Kind::Notification => {}
            }
            let (serial, key) = (params["serial"].as_u64().unwrap_or_default(), canonical(uri));
            let mut own = self.sent.get_mut(&serial);
            if let Some(sent) = &mut own {
                let with_own_id = message.with(&["id"], &sent.id).body();
                assert_eq!(canonical(str::from_utf8(&with_own_id).unwrap()), canonical(&sent.bytes));
                sent.arrivals += 1;
                assert!(sent.arrivals == 1 || message.method() == HOVER, "a command was carried out twice");
                let client = self.seats.iter_mut().flatten().find(|client| client.id == sent.client).unwrap();
                assert!(sent.arrivals > 1 || std::mem::replace(&mut client.last_seen, serial) < serial, "out of order");
            }
            if message.kind() == Kind::Request && !uri.is_empty() {
                assert!(held.keys().all(|open| open == uri || canonical(open) != key), "not the server's spelling");
                let holds = held.get(uri).map(|(_, text)| text);
                // A request that is sent again may still meet the text that it was first about.
                let is_as_before =
                    own.as_mut().is_some_and(|sent| sent.met.replace(holds.cloned()) == Some(holds.cloned()));
                match own.and_then(|sent| sent.documents.get(&key)) {
                    Some((_, text)) => assert_eq!(holds, Some(text)),
                    None => assert!(holds.is_none() || holds == self.rig.disk.get(&key) || is_as_before, "{holds:?}"),
                }
            }
        }
    }

    fn observe_clients(&mut self) {
        for (ticket, _) in self.rig.answers.drain(..) {
            remove_one(&mut self.tickets, &ticket);
        }
        for client in self.seats.iter_mut().flatten() {
            for message in std::mem::take(self.rig.inboxes.get_mut(&client.id).unwrap()) {
                let params = message.params();
                match message.kind() {
                    Kind::Request => client.owes.push(message.id()),
                    Kind::Response => remove_one(&mut client.waiting, &message.id()),
                    Kind::Notification => {}
                }
                if let Some(serial) = message.get::<u64>(&["result", "serial"]).filter(|serial| *serial > 0) {
                    assert_eq!(self.sent[&serial].client, client.id);
                    assert_eq!(message.bytes(), &reply(&self.sent[&serial].id, serial));
                }
                let key = canonical(params["uri"].as_str().unwrap_or_default());
                if let Some(described) = params["diagnostics"][0]["message"].as_str()
                    && let Some((version, text)) = client.documents.get(&key)
                    && params["version"] == *version
                {
                    assert_eq!(described, text);
                    client.checked.insert(key, text.clone());
                }
            }
        }
    }

    /// Lets everybody do what they owe, until nothing is left to do.
    fn settle(&mut self) {
        for _ in 0..1000 {
            let debtor = self.seats.iter().position(|seat| seat.as_ref().is_some_and(|client| !client.owes.is_empty()));
            let step = match debtor {
                Some(_) => Step::ClientReplies,
                None if !self.requests.is_empty() => Step::ServerWorks,
                None if !self.reports.is_empty() => Step::ServerChecks,
                None if !self.rig.timers.is_empty() => Step::Timer,
                None => return,
            };
            self.run(step, debtor.unwrap_or_default(), 1);
        }
        panic!("the machine never comes to rest");
    }
}

fn reply(id: &str, serial: u64) -> String {
    format!(r#"{{"result":{{"serial":{serial},"x":1.50}}, "id":{id}}}"#)
}

#[track_caller]
fn remove_one<T: PartialEq + std::fmt::Debug>(waiting: &mut Vec<T>, id: &T) {
    let at = waiting.iter().position(|it| it == id);
    waiting.remove(at.unwrap_or_else(|| panic!("a second response, or one to no request: {id:?}")));
}

fn steps() -> impl Strategy<Value = Vec<(Step, usize, usize)>> {
    use Step::*;
    let weights = [(Edit, 6), (Ask, 5), (ServerWorks, 7), (ServerChecks, 3), (Timer, 3), (Engine, 3), (Close, 2)];
    let mut all = vec![Seat, Note, Cancel, ClientReplies, ServerAsks, Crash, Write];
    all.extend(weights.into_iter().flat_map(|(step, weight)| std::iter::repeat_n(step, weight)));
    prop::collection::vec((prop::sample::select(all), 0..SEATS, 0..840usize), 0..120)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn bytes_and_order_are_kept_requests_get_one_response_and_meet_their_own_text(steps in steps()) {
        let mut world = World::new();
        for (step, seat, choice) in steps {
            world.run(step, seat, choice);
        }
        world.settle();
        prop_assert!(world.asked.is_empty() && world.tickets.is_empty());
        for client in world.seats.iter().flatten() {
            prop_assert_eq!(&client.waiting, &[]);
            for (key, (_, text)) in client.documents.iter().filter(|_| *world.rig.mux.state() == State::Running) {
                prop_assert_eq!(client.checked.get(key), Some(text), "no diagnostics for {}", key);
            }
        }
    }
}
