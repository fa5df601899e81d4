//! The client's requests: who is asked, how long they are waited for, and who was left out.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::methods::{self, Feature, Merge};
use super::server::{Phase, Server, lists, selects};
use super::{Deadline, Router, merge, reason, remove, with_params};
use crate::mux::declares;
use crate::wire::{Id, Message, code};

/// How long the other servers have once one has given something, and once one has answered that it has nothing.
const AFTER_CONTENT: Duration = Duration::from_secs(2);
const AFTER_NOTHING: Duration = Duration::from_secs(10);
/// A lagging server has this fraction of the time, so that it does not tax every request.
const LAGGING_DIVISOR: u32 = 10;

pub(super) struct Pending {
    pub request: Message,
    pub merge: Merge,
    /// Each server that was asked, and its reply once it has come.
    replies: BTreeMap<usize, Option<Message>>,
    /// The shortest deadline set so far.
    patience: Option<Duration>,
}

impl Pending {
    fn waiting(&self) -> impl Iterator<Item = usize> {
        self.replies.iter().filter(|(_, reply)| reply.is_none()).map(|(server, _)| *server)
    }

    fn has_content(&self, reply: &Message) -> bool {
        !reply.is_error() && !merge::is_empty(self.merge, reply)
    }

    /// The server whose answer stands alone, where only one can.
    fn winner(&self) -> Option<usize> {
        let mut replies = self.replies.iter().filter(|_| self.merge == Merge::First);
        replies
            .find(|(_, reply)| reply.as_ref().is_some_and(|reply| self.has_content(reply)))
            .map(|(server, _)| *server)
    }
}

impl Router {
    pub(super) fn submit(&mut self, request: Message) {
        if let Some(follow_up) = methods::follow_ups().find(|it| it.method == request.method()) {
            return self.follow_up(&follow_up, request);
        }
        let (feature, merge) = methods::plan(request.method());
        let targets = self.targets(feature, merge, &request.params());
        if targets.is_empty() {
            return self.decline(&request, merge);
        }
        self.fan_out(request, merge, targets);
    }

    fn targets(&self, feature: Option<Feature>, merge: Merge, params: &Value) -> Vec<usize> {
        let uri = params["textDocument"]["uri"].as_str();
        let takers = self.takers(uri);
        let Some(feature) = feature else { return takers };
        let language = uri.and_then(|uri| self.languages.get(uri)).map(String::as_str);
        let fits = |options: &Value| uri.is_none_or(|uri| selects(options, uri, language)) && invites(options, params);
        let is_able = |server: &Server| server.offers(feature).any(fits);
        let only = |test: &dyn Fn(&Server) -> bool| -> Vec<usize> {
            takers.iter().copied().filter(|index| test(&self.servers[*index])).collect()
        };
        let is_starting = |server: &Server| server.phase == Phase::Starting;
        match feature.method {
            methods::SEMANTIC_TOKENS => {
                self.greeting.highlighter.filter(|it| takers.contains(it)).into_iter().collect()
            }
            methods::PULL if params["identifier"].is_string() => {
                // The client pulls once for each registration, and once for all that `initialize` announced.
                let named = |options: &Value| options["identifier"] == params["identifier"];
                let registered = only(&|server| server.registered(feature).any(named));
                let announced = only(&|server| server.announced(feature).is_some());
                [registered, announced, only(&is_able)].into_iter().find(|it| !it.is_empty()).unwrap_or_default()
            }
            _ if merge == Merge::Sole => {
                let maker = self.origins.maker_of(params).filter(|_| feature.method == methods::COMMAND);
                let others = only(&is_able).into_iter().chain(only(&is_starting)).chain(takers.first().copied());
                maker.into_iter().chain(others).take(1).collect()
            }
            _ => only(&|server| is_starting(server) || is_able(server)),
        }
    }

    /// Answers a request that no server takes.
    pub(super) fn decline(&mut self, request: &Message, merge: Merge) {
        let (id, method, failures) = (request.id(), request.method(), self.failures());
        let feature = methods::plan(method).0;
        let is_offered = feature.is_some_and(|it| self.servers.iter().any(|server| server.offers(it).next().is_some()));
        self.tell(if !failures.is_empty() && merge != Merge::All {
            let why = format!("no running server handles {method}; {}", failures.join("; "));
            Message::error(&id, code::REQUEST_FAILED, &why)
        } else if is_offered || merge == Merge::All {
            // The client was told of the feature, and cannot know that it is for other documents or characters.
            Message::response(&id, merge::combine(merge, Vec::new(), false))
        } else {
            Message::error(&id, code::METHOD_NOT_FOUND, &format!("no server handles {method}"))
        });
    }

    pub(super) fn fan_out(&mut self, request: Message, merge: Merge, targets: Vec<usize>) {
        let id = self.next();
        let is_relayed = targets.len() == 1 && !self.needs_tags(request.method());
        for (rank, server) in targets.iter().enumerate() {
            let share = if is_relayed { request.clone() } else { with_params(&request, |it| share_of(it, rank)) };
            self.send(*server, share.with(&["id"], id));
        }
        let replies = targets.into_iter().map(|server| (server, None)).collect();
        self.pending.insert(id, Pending { request, merge, replies, patience: None });
    }

    pub(super) fn server_replied(&mut self, server: usize, id: u64, reply: Message) {
        self.servers[server].lagging = false;
        let Some(pending) = self.pending.get_mut(&id) else { return self.caught_up(server, &reply) };
        let patience =
            if pending.has_content(&reply) || pending.merge == Merge::All { AFTER_CONTENT } else { AFTER_NOTHING };
        let failed = reply.is_error();
        let Some(slot @ None) = pending.replies.get_mut(&server) else { return };
        *slot = Some(reply);
        let winner = pending.winner();
        let rivals: Vec<usize> =
            pending.waiting().filter(|rival| winner.is_none_or(|winner| *rival < winner)).collect();
        if rivals.is_empty() {
            return self.settle(id);
        }
        let are_lagging = rivals.iter().all(|rival| self.servers[*rival].lagging);
        let patience = if are_lagging { patience / LAGGING_DIVISOR } else { patience };
        // An error starts no clock: the servers that are left may be the only ones that can answer.
        if (!failed || pending.merge == Merge::All) && pending.patience.is_none_or(|set| patience < set) {
            pending.patience = Some(patience);
            self.set_timer(Deadline::Request(id), patience);
        }
    }

    /// A reply that came too late shows that the server works, so diagnostics that lacked it are worth pulling again.
    fn caught_up(&mut self, server: usize, reply: &Message) {
        if !reply.is_error()
            && std::mem::take(&mut self.servers[server].missed_pull)
            && declares(&self.greeting.client, "/workspace/diagnostics/refreshSupport")
        {
            self.ask("workspace/diagnostic/refresh", Value::Null);
        }
    }

    /// Answers the client from the replies that have come.
    pub(super) fn settle(&mut self, id: u64) {
        let Some(pending) = self.pending.remove(&id) else { return };
        let (own, method) = (pending.request.id(), pending.request.method());
        // A pull runs on, because its end is the moment to pull again.
        let is_pull = matches!(pending.merge, Merge::Report | Merge::WorkspaceReport);
        for server in pending.waiting().filter(|_| !is_pull && pending.merge != Merge::All) {
            self.send(server, Message::notification("$/cancelRequest", json!({"id": id})));
        }
        let winner = pending.winner();
        let counted = || pending.replies.iter().filter(|(server, _)| winner.is_none_or(|winner| **server <= winner));
        let replies = || counted().filter_map(|(server, reply)| Some((*server, reply.as_ref()?)));
        let (errors, answers): (Vec<_>, Vec<_>) = replies().partition(|(_, reply)| reply.is_error());
        let code_of = |reply: &Message| reply.get::<i64>(&["error", "code"]);
        let is_failure = |reply: &Message| reply.is_error() && code_of(reply) != Some(code::METHOD_NOT_FOUND);
        let is_passing =
            |reply: &Message| matches!(code_of(reply), Some(code::CONTENT_MODIFIED | code::SERVER_CANCELLED));
        let errors = || errors.iter().map(|(_, reply)| *reply);
        let decisive = match answers.is_empty() {
            true => errors().find(|reply| is_failure(reply)).or(errors().next()),
            // The client asks again after such an error, which serves it better than nothing does.
            false => errors().find(|it| is_passing(it) && !answers.iter().any(|(_, it)| pending.has_content(it))),
        };
        if let Some(error) = decisive {
            return self.tell(error.with_id(&own));
        }
        let mut has_gaps = false;
        for (index, reply) in counted() {
            let server = &mut self.servers[*index];
            let why = match reply {
                None => "it did not answer in time".to_owned(),
                Some(reply) if is_failure(reply) => reason(reply),
                Some(_) => {
                    server.reported = false;
                    continue;
                }
            };
            server.lagging |= reply.is_none();
            server.missed_pull |= reply.is_none() && is_pull;
            let shown = !reply.as_ref().is_some_and(is_passing) && !std::mem::replace(&mut server.reported, true);
            let gap = format!("the answer to {method} leaves out {}: {why}", server.name);
            self.warn(shown, &gap);
            has_gaps = true;
        }
        let response = self.compose(&pending, answers, has_gaps);
        self.tell(response.with_id(&own));
    }

    /// One response from at least one answer: the server's own bytes, if they will do.
    fn compose(&mut self, pending: &Pending, mut answers: Vec<(usize, &Message)>, has_gaps: bool) -> Message {
        let method = pending.request.method();
        let is_single = matches!(pending.merge, Merge::First | Merge::Sole | Merge::All);
        // Reports carry a result id, which would be one server's alone.
        let is_marked = match pending.merge {
            Merge::Report | Merge::WorkspaceReport => pending.replies.len() > 1,
            Merge::Completions => has_gaps || answers.len() > 1,
            _ => false,
        };
        if !is_marked {
            let first = answers.first().copied();
            answers.retain(|(_, reply)| pending.has_content(reply));
            answers.extend(first.filter(|_| answers.is_empty()));
        }
        let tagged = self.needs_tags(method);
        for (server, reply) in &answers {
            self.note_origins(method, *server, reply, tagged);
        }
        match answers[..] {
            [(_, reply), ..] if !tagged && !is_marked && (is_single || answers.len() == 1) => reply.clone(),
            _ => {
                let mut results = Vec::new();
                for (server, reply) in answers {
                    let mut result = match reply.outcome() {
                        Ok(result) => result,
                        Err(error) => return Message::failure(&Id::null(), error),
                    };
                    if pending.merge == Merge::Completions {
                        result = merge::spell_out_defaults(result);
                    }
                    if tagged {
                        super::origin::tag_result(method, server, &mut result);
                    }
                    results.push(result);
                }
                Message::response(&Id::null(), merge::combine(pending.merge, results, has_gaps))
            }
        }
    }

    pub(super) fn cancel(&mut self, message: &Message) {
        let Some(own) = message.find(&["params", "id"]).map(|span| Id::from_json(message.raw(&span))) else { return };
        let Some((&id, pending)) = self.pending.iter().rev().find(|(_, it)| it.request.id() == own) else { return };
        let (waiting, is_shared) = (pending.waiting().collect::<Vec<_>>(), pending.replies.len() > 1);
        for server in waiting {
            self.send(server, message.with(&["params", "id"], id));
        }
        // One server may still finish its work. The parts of several would pass for a whole.
        if is_shared {
            self.pending.remove(&id);
            self.tell(Message::error(&own, code::CANCELLED, "the request was cancelled"));
        }
    }
}

/// Whether a feature's options cover the command or the typed character of a request.
fn invites(options: &Value, params: &Value) -> bool {
    let (command, typed, context) = (&params["command"], &params["ch"], &params["context"]);
    if command.is_string() {
        lists(&options["commands"], command)
    } else if typed.is_string() {
        options["firstTriggerCharacter"] == *typed || lists(&options["moreTriggerCharacter"], typed)
    } else if context["triggerKind"] == 2 && context["triggerCharacter"].is_string() && context["isRetrigger"] != true {
        lists(&options["triggerCharacters"], &context["triggerCharacter"])
    } else {
        true
    }
}

/// Takes from a request what would let a server's answer bypass the merge, or lean on an earlier one.
fn share_of(params: &mut Value, rank: usize) {
    remove(params, "partialResultToken");
    remove(params, "previousResultId");
    if let Some(previous) = params.get_mut("previousResultIds") {
        *previous = json!([]);
    }
    if rank > 0 {
        remove(params, "workDoneToken");
    }
}
