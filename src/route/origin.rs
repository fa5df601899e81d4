//! Which server made an item, so that its resolve, its follow-up or its command goes back there.
//!
//! Clients return an item's `data` untouched. Where several servers make a kind of item, `data` is wrapped
//! with the maker's rank, and unwrapped on the way back. Commands have no such field, so they are remembered.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::methods::{self, FollowUp, Merge};
use super::server::{Phase, lists};
use super::{Router, remove, with_params};
use crate::wire::Message;

const TAG: &str = "sextantServer";
const MAX_COMMANDS: usize = 4096;

#[derive(Default)]
pub(super) struct Origins {
    /// For each request that makes items, the server that last gave some which needed no tag.
    untagged: HashMap<&'static str, usize>,
    /// The latest commands whose name does not tell their server: a hash of name and arguments, and the maker.
    commands: VecDeque<(u64, usize)>,
}

impl Origins {
    pub fn maker_of(&self, command: &Value) -> Option<usize> {
        let wanted = fingerprint(command);
        self.commands.iter().find(|(hash, _)| *hash == wanted).map(|(_, server)| *server)
    }
}

impl Router {
    /// Whether items in the answer to a request can come back, and could be from more than one server.
    pub(super) fn needs_tags(&self, method: &str) -> bool {
        let Some(follow_up) = follow_up_near(method) else { return false };
        let count = |feature: Option<methods::Feature>| {
            let able = self.servers.iter().filter(|server| {
                server.phase == Phase::Starting || feature.is_some_and(|it| server.offers(it).next().is_some())
            });
            able.count()
        };
        count(methods::feature(follow_up.maker)) > 1 && count(follow_up.feature()) > 0
    }

    pub(super) fn note_origins(&mut self, method: &str, server: usize, reply: &Message, tagged: bool) {
        let Some(follow_up) = follow_up_near(method) else { return };
        if !tagged {
            self.origins.untagged.insert(follow_up.maker, server);
        }
        if memchr::memmem::find(reply.bytes(), b"\"command\"").is_some() {
            self.note_commands(server, &reply.outcome().unwrap_or_default());
        }
    }

    fn note_commands(&mut self, server: usize, value: &Value) {
        match value {
            Value::Object(_) if value["command"].is_string() => {
                let feature = methods::feature(methods::COMMAND);
                let first_lister = self.servers.iter().position(|other| {
                    feature.is_some_and(|it| other.offers(it).any(|it| lists(&it["commands"], &value["command"])))
                });
                if first_lister != Some(server) || self.origins.maker_of(value).is_some() {
                    self.origins.commands.truncate(MAX_COMMANDS - 1);
                    self.origins.commands.push_front((fingerprint(value), server));
                }
            }
            Value::Object(fields) => {
                for inner in ["items", "label", "command"].iter().filter_map(|key| fields.get(*key)) {
                    self.note_commands(server, inner);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.note_commands(server, item)),
            _ => {}
        }
    }

    pub(super) fn follow_up(&mut self, follow_up: &FollowUp, request: Message) {
        let mut tag = None;
        let untagged = with_params(&request, |params| tag = params.pointer_mut(follow_up.item).and_then(untag));
        let offers = |server: &usize| {
            let server = self.servers.get(*server).zip(follow_up.feature());
            server.is_some_and(|(server, feature)| server.offers(feature).next().is_some())
        };
        let known = tag.or(self.origins.untagged.get(follow_up.maker).copied());
        match known.or_else(|| (0..self.servers.len()).find(offers)).filter(offers) {
            Some(server) => self.fan_out(untagged, Merge::Sole, vec![server]),
            // Its maker has nothing to add, and the client only asks because another server has.
            None if follow_up.is_resolve() => self.tell(Message::response(&request.id(), request.params())),
            None => self.decline(&request, Merge::Sole),
        }
    }
}

/// The follow-up that `method` is, or one that takes the items it makes.
fn follow_up_near(method: &str) -> Option<FollowUp> {
    methods::follow_ups().find(|it| it.method == method || it.maker == method)
}

pub(super) fn tag_result(method: &str, server: usize, result: &mut Value) {
    let found = methods::follow_ups().find(|it| it.method == method).map_or("", |it| it.found);
    let list = if method == "textDocument/completion" { result.get_mut("items") } else { Some(result) };
    let entries = match list {
        Some(Value::Array(entries)) => &mut entries[..],
        Some(single) => std::slice::from_mut(single),
        None => return,
    };
    // A bare command among code actions is never resolved, and has no `data`.
    let items = entries.iter_mut().filter_map(|entry| entry.pointer_mut(found));
    for item in items.filter(|item| item.is_object() && !item["command"].is_string()) {
        let mut wrapped = json!({TAG: server});
        if let Some(data) = item.get_mut("data") {
            wrapped["data"] = data.take();
        }
        item["data"] = wrapped;
    }
}

fn untag(item: &mut Value) -> Option<usize> {
    let server = usize::try_from(item["data"][TAG].as_u64()?).ok()?;
    match remove(&mut item["data"], "data") {
        Some(data) => item["data"] = data,
        None => _ = remove(item, "data"),
    }
    Some(server)
}

/// Blind to the order of keys, which editors do not keep, and to whether no arguments are `[]` or absent.
fn fingerprint(command: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&command["command"], command["arguments"].as_array().map_or(&[][..], Vec::as_slice)).hash(&mut hasher);
    hasher.finish()
}
