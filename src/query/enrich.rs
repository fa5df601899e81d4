//! A client's own request that names a symbol in place of a position, and the source lines added to its result.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use memchr::memmem::Finder;
use serde_json::{Value, json};

use super::ops::container_of;
use crate::backend::{Backend, Pin, Server, ServerSession, bare_name, refresh_open};
use crate::lang::FilePosition;
use crate::locate::{Options, Outcome, locate};
use crate::mux::{ClientId, View};
use crate::os::clock::Clock;
use crate::text::read_source;
use crate::wire::{Message, code};

/// How long a result waits for the outlines that name its containers.
const ENRICH_WITHIN: Duration = Duration::from_secs(5);

pub struct Located {
    /// With a position.
    pub request: Message,
    /// The `sextant/located` that goes just before the result.
    notice: Message,
    /// A document that the client has not opened is open until the result comes.
    _pins: Vec<Pin>,
}

impl Located {
    pub fn into_notice(self) -> Message {
        self.notice
    }

    /// Whether a request names a symbol and no position.
    pub fn is_wanted(request: &Message) -> bool {
        static SYMBOL: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\"symbol\""));
        let Some(params) = request.find(&["params"]) else { return false };
        if SYMBOL.find(request.raw(&params)).is_none() {
            return false;
        }
        let [symbol, position, document] = request.fields(params, ["symbol", "position", "textDocument"]);
        symbol.is_some_and(|symbol| request.raw(&symbol).starts_with(b"\""))
            && position.is_none_or(|position| request.raw(&position) == b"null")
            && document.is_some()
    }
}

/// The servers must have taken the client's earlier messages. The error is the response to send.
pub fn locate_request(servers: &[(Arc<Server>, ClientId)], request: &Message) -> Result<Located, Message> {
    let mut params = request.params();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (spelling, symbol, fragment) =
        (text(&params["textDocument"]["uri"]), text(&params["symbol"]), text(&params["fragment"]));
    // A server is spared the documents of other languages, so not every one has the client's text.
    let holder = servers.iter().find(|(server, client)| server.mux().documents_of(*client).any(|it| it == spelling));
    let Some((first, client)) = holder.or(servers.first()) else {
        return Err(Message::error(&request.id(), code::REQUEST_FAILED, "no server is running"));
    };
    let session = ServerSession::unsynced(first, View::Client(*client), Clock::start(ENRICH_WITHIN), &|_| {});
    let source = session.workspace().source_of(&spelling);
    let options = Options::best_effort().for_path(Path::new(&spelling));
    let outcome = match source.exists {
        true => locate(&source.text, &symbol, &fragment, options),
        false => Outcome::unreadable(
            &source.path,
            &read_source(&source.path).err().unwrap_or(std::io::ErrorKind::NotFound.into()),
            options,
        ),
    };
    if let Some(error) = outcome.errors.first() {
        return Err(Message::failure(
            &request.id(),
            json!({"code": code::INVALID_PARAMS, "message": error.message, "data": error}),
        ));
    }
    let position = session.lsp_position(&source.at(outcome.matches.first().map_or(0, |found| found.offset)));
    if let Some(fields) = params.as_object_mut() {
        fields.retain(|key, _| key != "symbol" && key != "fragment");
        fields.insert("position".into(), position.clone());
    }
    servers.iter().for_each(|(server, _)| refresh_open(server));
    let unopened =
        servers.iter().filter(|(server, client)| server.mux().unsaved(&source.key, View::Client(*client)).is_none());
    Ok(Located {
        request: request.with(&["params"], params).into(),
        notice: Message::notification(
            "sextant/located",
            json!({"id": request.id().value(), "position": position, "warnings": outcome.warnings}),
        ),
        _pins: unopened.map(|(server, _)| Pin::new(server, &source)).collect(),
    })
}

/// Gives each location in a reply its source line and container.
pub async fn enrich(server: &Arc<Server>, client: ClientId, reply: Message) -> Message {
    let Ok(mut result) = reply.outcome() else { return reply };
    let session = ServerSession::unsynced(server, View::Client(client), Clock::start(ENRICH_WITHIN), &|_| {});
    let mut located = Vec::new();
    collect(&session, &mut result, &mut located);
    if located.is_empty() {
        return reply;
    }
    for (position, value) in located.into_iter().filter(|(position, _)| position.source.exists) {
        let container = match value["containerName"].as_str() {
            Some(name) => Some(bare_name(name)),
            None => container_of(&session, &position).await,
        };
        value["sextant"] = json!({"text": position.line_text(), "container": container});
    }
    reply.with(&["result"], result).into()
}

fn collect<'v>(session: &ServerSession, value: &'v mut Value, locations: &mut Vec<(FilePosition, &'v mut Value)>) {
    if let Some(position) = session.position_in_result(value) {
        return locations.push((position, value));
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| collect(session, item, locations)),
        // `data` and `arguments` go back to the server as they came.
        Value::Object(fields) => {
            fields
                .iter_mut()
                .filter(|(key, _)| *key != "data" && *key != "arguments")
                .for_each(|(_, field)| collect(session, field, locations));
        }
        _ => {}
    }
}
