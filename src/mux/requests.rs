//! Requests on their way to the server: ids, cancels, progress tokens and retries.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;
use std::time::Duration;

use memchr::memmem::Finder;
use serde_json::json;

use super::{ClientId, Command, Effect, Event, Key, Mux, State, Ticket, Timer, View};
use crate::wire::{Frame, Id, Kind, Message, code};

/// How many requests one client may have waiting.
const MAX_IN_FLIGHT: usize = 10_000;
/// Retries go one at a time, so that a second crash has one suspect. A slow one yields after this long.
const RETRY_ALONE: Duration = Duration::from_secs(2);
/// How often a request is sent again because another client's text displaced it.
const MAX_RESENDS: u8 = 3;
const MAX_REFUSALS: usize = 256;

static TOKEN: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"Token\""));

#[derive(Default)]
pub(super) struct Requests {
    /// Under the id that the server was given.
    pending: BTreeMap<i64, Pending>,
    counts: HashMap<ClientId, usize>,
    /// Progress tokens as the server knows them, with their owner and the owner's spelling.
    tokens: HashMap<Id, (ClientId, Id)>,
    retries: VecDeque<Pending>,
    retrying: Option<i64>,
    /// Fingerprints of requests that killed the server twice, with its last words.
    refused: VecDeque<(u64, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Origin {
    Client(ClientId, Id),
    Engine(Ticket),
    /// A pull on behalf of a client that only takes pushed diagnostics.
    Bridge(ClientId),
}

struct Pending {
    origin: Origin,
    view: View,
    message: Message,
    key: Option<Key>,
    /// The hash of the document's text when the request was made.
    text: Option<u64>,
    tokens: Vec<Id>,
    displacements: u64,
    resends: u8,
    survived_crash: bool,
    cancelled: bool,
    /// The client has part of the result, which a second run would add again.
    has_streamed: bool,
}

/// Whether sending a request twice does no harm.
pub fn is_read_only(method: &str) -> bool {
    ["textDocument/", "callHierarchy/", "typeHierarchy/"].iter().any(|prefix| method.starts_with(prefix))
        || method.ends_with("/resolve")
        || matches!(method, "workspace/symbol" | "workspace/diagnostic" | "sextant/query")
}

impl Origin {
    pub fn client(&self) -> Option<ClientId> {
        if let Self::Client(client, _) = self { Some(*client) } else { None }
    }
}

impl Pending {
    fn is_repeatable(&self) -> bool {
        self.origin.client().is_none() || (is_read_only(self.message.method()) && !self.has_streamed)
    }

    fn fingerprint(&self) -> u64 {
        let mut params = self.message.params();
        if let Some(fields) = params.as_object_mut() {
            fields.retain(|key, _| !key.ends_with("Token"));
        }
        let mut hasher = DefaultHasher::new();
        (self.message.method(), params.to_string(), self.text).hash(&mut hasher);
        hasher.finish()
    }
}

impl Requests {
    pub fn count_of(&self, client: ClientId) -> usize {
        self.counts.get(&client).copied().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn has_unrepeatable(&self) -> bool {
        self.pending.values().any(|pending| !pending.is_repeatable())
    }

    pub fn concern(&self, key: &Key) -> bool {
        self.pending.values().any(|pending| pending.key.as_ref() == Some(key))
    }

    /// The client whose latest command the server is carrying out.
    pub fn commander(&self) -> Option<ClientId> {
        let commands = self.pending.values().rev().filter(|it| it.message.method() == "workspace/executeCommand");
        commands.filter_map(|pending| pending.origin.client()).next()
    }

    pub fn note_partial_result(&mut self, token: &Id) {
        self.pending.values_mut().filter(|it| it.tokens.contains(token)).for_each(|it| it.has_streamed = true);
    }

    pub fn owner_of(&self, token: &Id) -> Option<&(ClientId, Id)> {
        self.tokens.get(token)
    }
}

impl Mux {
    pub(super) fn submit(&mut self, origin: Origin, view: View, message: Message) {
        let key = self.document_of(&message);
        let pending = Pending {
            text: key.as_ref().and_then(|key| self.documents.wanted(key, view)).map(|text| text.hash()),
            key,
            origin,
            view,
            message,
            tokens: Vec::new(),
            displacements: 0,
            resends: 0,
            survived_crash: false,
            cancelled: false,
            has_streamed: false,
        };
        let waiting = pending.origin.client().map_or(0, |client| {
            let count = self.requests.counts.entry(client).or_default();
            *count += 1;
            *count
        });
        match self.objection(&pending, waiting) {
            Some(why) => self.reject(pending, code::REQUEST_FAILED, &why),
            None => _ = self.transmit(pending),
        }
    }

    fn objection(&self, pending: &Pending, waiting: usize) -> Option<String> {
        match &self.state {
            State::Failed(why) => Some(why.clone()),
            State::Idle => Some("the server has not been started".into()),
            _ if waiting > MAX_IN_FLIGHT => Some(format!("more than {MAX_IN_FLIGHT} requests are waiting")),
            _ if self.requests.refused.is_empty() => None,
            _ => {
                let fingerprint = pending.fingerprint();
                self.requests.refused.iter().find(|(refused, _)| *refused == fingerprint).map(|(_, why)| why.clone())
            }
        }
    }

    fn transmit(&mut self, mut pending: Pending) -> i64 {
        self.show(pending.view);
        if let View::Client(client) = pending.view {
            self.show_notebooks(client, &pending.message);
        }
        let id = self.next();
        let message = &pending.message;
        let mut edits: Vec<_> = message.find(&["id"]).map(|span| (span, Id::from(id).json())).into_iter().collect();
        edits.extend(pending.key.as_ref().and_then(|key| self.documents.respell(key, message)));
        if let (Some(client), Some(params)) = (pending.origin.client(), message.find(&["params"]))
            && TOKEN.find(message.raw(&params)).is_some()
        {
            for span in message.fields(params, ["workDoneToken", "partialResultToken"]).into_iter().flatten() {
                let own = Id::from_json(message.raw(&span));
                let mut token = own.clone();
                if own == Id::null() {
                    continue;
                }
                if self.requests.tokens.contains_key(&own) || self.standing.knows(&own) {
                    token = Id::from(&json!(format!("sextant/{}", self.next())));
                    edits.push((span, token.to_string()));
                }
                self.requests.tokens.insert(token.clone(), (client, own));
                pending.tokens.push(token);
            }
        }
        self.send(message.splice(edits));
        pending.displacements = self.documents.displacements;
        self.requests.pending.insert(id, pending);
        id
    }

    fn take(&mut self, id: i64) -> Option<Pending> {
        let mut pending = self.requests.pending.remove(&id)?;
        for token in pending.tokens.drain(..) {
            self.requests.tokens.remove(&token);
        }
        Some(pending)
    }

    pub(super) fn server_replied(&mut self, id: i64, reply: Message) {
        let Some(mut pending) = self.take(id) else { return };
        self.life.crashes = 0;
        let displaced = reply.is_error()
            && pending.displacements != self.documents.displacements
            && matches!(reply.get(&["error", "code"]), Some(code::CONTENT_MODIFIED | code::CANCELLED));
        // No client is there to repeat a pull that the proxy made.
        let is_put_off = matches!(pending.origin, Origin::Bridge(_))
            && reply.get(&["error", "code"]) == Some(code::SERVER_CANCELLED)
            && reply.get(&["error", "data", "retriggerRequest"]) != Some(false);
        let key = pending.key.clone();
        if (displaced || is_put_off)
            && pending.resends < MAX_RESENDS
            && pending.is_repeatable()
            && self.is_still_wanted(&pending)
        {
            pending.resends += 1;
            self.transmit(pending);
        } else {
            self.deliver(pending, reply);
        }
        self.retry_after(id);
        if let Some(key) = key {
            self.next_turn(&key);
        }
    }

    fn is_still_wanted(&self, pending: &Pending) -> bool {
        let text = pending.key.as_ref().and_then(|key| self.documents.wanted(key, pending.view));
        !pending.cancelled && text.map(|text| text.hash()) == pending.text
    }

    fn deliver(&mut self, pending: Pending, reply: Message) {
        match pending.origin {
            Origin::Engine(ticket) => self.effects.push(Effect::Answer(ticket, reply)),
            Origin::Bridge(client) => {
                if let (Some(key), Some(items)) = (&pending.key, reply.get(&["result", "items"]))
                    && self.is_still_wanted(&pending)
                {
                    self.confirm(client, key, items);
                }
            }
            Origin::Client(client, id) => {
                let frame = self.adapt_reply(client, &pending.message, reply).with_id(&id);
                self.tell(client, frame);
                let count = self.requests.counts.entry(client).or_default();
                *count = count.saturating_sub(1);
                if *count == 0 {
                    self.requests.counts.remove(&client);
                    self.finish_shutdown(client);
                }
            }
        }
    }

    fn reject(&mut self, pending: Pending, code: i64, why: &str) {
        self.deliver(pending, Message::error(&Id::null(), code, why));
    }

    pub(super) fn cancel(&mut self, client: ClientId, message: &Message) {
        let Some(id) = message.find(&["params", "id"]).map(|span| Id::from_json(message.raw(&span))) else { return };
        let origin = Origin::Client(client, id.clone());
        let is_it = |event: &Event| matches!(event, Event::Client(from, it) if *from == client && it.kind() == Kind::Request && it.id() == id);
        if let Some((sent, pending)) = self.requests.pending.iter_mut().rev().find(|(_, it)| it.origin == origin) {
            pending.cancelled = true;
            let (frame, request) = (message.with(&["params", "id"], *sent), pending.message.clone());
            self.pass_cancel(&request, frame);
        } else if let Some(at) = self.requests.retries.iter().position(|pending| pending.origin == origin) {
            if let Some(pending) = self.requests.retries.remove(at) {
                self.reject(pending, code::CANCELLED, "the request was cancelled");
            }
        } else if let Some(at) = self.backlog.iter().position(is_it) {
            self.backlog.remove(at);
            self.tell(client, Message::error(&id, code::CANCELLED, "the request was cancelled"));
        }
    }

    /// LSP lets a cancelled request run to its end, so a cancel that would break the server is kept from it.
    fn pass_cancel(&mut self, request: &Message, cancel: impl Into<Frame>) {
        if !self.setup.preset.never_cancel.iter().any(|method| method == request.method()) {
            self.send(cancel);
        }
    }

    pub(super) fn cancel_progress(&mut self, client: ClientId, message: &Message) {
        let own = (client, Id::from(&message.params()["token"]));
        let frame: Frame = match self.requests.tokens.iter().find(|(_, owner)| **owner == own) {
            Some((token, _)) => message.with(&["params", "token"], token),
            None => message.clone().into(),
        };
        self.send(frame);
    }

    /// Drops the requests of someone who no longer wants the answers.
    pub(super) fn abandon(&mut self, is_gone: impl Fn(&Origin) -> bool) {
        self.requests.retries.retain(|pending| !is_gone(&pending.origin));
        self.backlog.retain(|event| match event {
            Event::Command(Command::Ask(ticket, ..)) => !is_gone(&Origin::Engine(*ticket)),
            _ => true,
        });
        let clients = &self.clients;
        self.requests.counts.retain(|client, _| clients.contains_key(client));
        let gone: Vec<i64> =
            self.requests.pending.iter().filter(|(_, it)| is_gone(&it.origin)).map(|(id, _)| *id).collect();
        for id in gone {
            let Some(Pending { key, message, .. }) = self.take(id) else { continue };
            self.pass_cancel(&message, Message::notification("$/cancelRequest", json!({"id": id})));
            self.retry_after(id);
            if let Some(key) = key {
                self.next_turn(&key);
            }
        }
    }

    /// Sorts what the ended process left unanswered into what is tried again and what gets an error.
    pub(super) fn requeue(&mut self, crash: Option<&str>) {
        self.requests.retrying = None;
        self.requests.tokens.clear();
        for mut pending in std::mem::take(&mut self.requests.pending).into_values() {
            pending.tokens.clear();
            match crash {
                _ if pending.cancelled => self.reject(pending, code::CANCELLED, "the request was cancelled"),
                _ if !pending.is_repeatable() => {
                    let why = crash.unwrap_or("the server was restarted");
                    let why = format!("the request may or may not have been carried out: {why}");
                    self.reject(pending, code::REQUEST_FAILED, &why);
                }
                Some(why) if pending.survived_crash => {
                    let why =
                        format!("this request crashed the server twice and is refused until its text changes: {why}");
                    self.requests.refused.truncate(MAX_REFUSALS - 1);
                    self.requests.refused.push_front((pending.fingerprint(), why.clone()));
                    // The request is at fault, so the server keeps its budget for everyone else.
                    self.life.crashes = self.life.crashes.saturating_sub(2);
                    self.reject(pending, code::REQUEST_FAILED, &why);
                }
                _ => {
                    pending.survived_crash |= crash.is_some();
                    self.requests.retries.push_back(pending);
                }
            }
        }
    }

    pub(super) fn retry_after(&mut self, id: i64) {
        if self.requests.retrying == Some(id) {
            self.requests.retrying = None;
            self.retry_next();
        }
    }

    pub(super) fn retry_next(&mut self) {
        while self.state == State::Running
            && self.requests.retrying.is_none()
            && let Some(pending) = self.requests.retries.pop_front()
        {
            if let Some(why) = self.objection(&pending, 0) {
                self.reject(pending, code::REQUEST_FAILED, &why);
            } else if self.is_still_wanted(&pending) {
                let id = self.transmit(pending);
                self.requests.retrying = Some(id);
                self.effects.push(Effect::Timer(Timer::Retry(id), RETRY_ALONE));
            } else {
                self.reject(pending, code::CONTENT_MODIFIED, "the document changed while the server restarted");
            }
        }
    }

    pub(super) fn fail_requests(&mut self, why: &str) {
        self.requests.tokens.clear();
        let pending = std::mem::take(&mut self.requests.pending).into_values();
        for pending in std::mem::take(&mut self.requests.retries).into_iter().chain(pending) {
            self.reject(pending, code::REQUEST_FAILED, why);
        }
    }
}
