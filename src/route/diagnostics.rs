//! Pushed diagnostics. Each report replaces the last one in the client, so it must carry every server's share.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Deadline, Router};
use crate::text::uri;
use crate::wire::Message;

/// How long a report on a new version waits for the other servers', so that theirs do not flicker.
const HOLD: Duration = Duration::from_secs(1);

/// The latest reports on one document.
#[derive(Default)]
pub(super) struct Reports {
    by_server: BTreeMap<usize, Report>,
    /// The newest version that any server has named.
    version: Option<i64>,
    /// Servers that let the last hold run out, and are not waited for until they report again.
    silent: BTreeSet<usize>,
    hold: Option<u64>,
}

struct Report {
    message: Message,
    version: Option<i64>,
    items: Vec<Value>,
}

impl Reports {
    /// A report that names no version stands until it is replaced, as it would without a proxy.
    fn is_current(&self, report: &Report) -> bool {
        report.version.is_none() || report.version == self.version
    }
}

impl Router {
    pub(super) fn publish(&mut self, server: usize, message: Message) {
        let (Some(uri), Some(items)) =
            (message.get::<String>(&["params", "uri"]), message.get(&["params", "diagnostics"]))
        else {
            return self.tell(message);
        };
        let (key, takers) = (key_of(&uri), self.takers(Some(&uri)));
        let reports = self.reports.entry(key.clone()).or_default();
        let version = message.get(&["params", "version"]);
        reports.version = reports.version.max(version);
        reports.silent.remove(&server);
        reports.by_server.insert(server, Report { message, version, items });
        let is_awaited = |other: &usize| {
            let is_in = reports.by_server.get(other).is_some_and(|report| reports.is_current(report));
            !is_in && !reports.silent.contains(other) && !self.servers[*other].lagging
        };
        if version.is_some() && version < reports.version {
            reports.silent.insert(server);
        } else if version.is_none() || !takers.iter().any(is_awaited) {
            self.publish_merged(&key, Some(server));
        } else if reports.hold.is_none() {
            let serial = self.set_timer(Deadline::Diagnostics(key.clone()), HOLD);
            self.reports.entry(key).or_default().hold = Some(serial);
        }
    }

    pub(super) fn stop_holding(&mut self, key: &str, serial: u64) {
        let Some(reports) = self.reports.get_mut(key).filter(|reports| reports.hold == Some(serial)) else { return };
        let is_in = |server: &usize| reports.by_server.get(server).is_some_and(|report| reports.is_current(report));
        reports.silent = (0..self.servers.len()).filter(|server| !is_in(server)).collect();
        self.publish_merged(key, None);
    }

    fn publish_merged(&mut self, key: &str, sender: Option<usize>) {
        let Some(reports) = self.reports.get_mut(key) else { return };
        reports.hold = None;
        // Ranges in an older text would mark the wrong code, and must not pass for this version's.
        let newest = reports.version;
        let outdated = reports.by_server.extract_if(.., |_, it| it.version.is_some() && it.version != newest);
        let dropped: Vec<usize> = outdated.filter(|(_, it)| !it.items.is_empty()).map(|(server, _)| server).collect();
        let shares: Vec<&Report> = reports.by_server.values().filter(|report| !report.items.is_empty()).collect();
        let latest = sender.and_then(|sender| reports.by_server.get(&sender));
        let merged = match shares[..] {
            [] => latest.or(reports.by_server.values().max_by_key(|it| it.version)).map(|it| it.message.clone()),
            [only] => Some(only.message.clone()),
            [first, ..] => {
                let items: Vec<&Value> = shares.iter().flat_map(|report| &report.items).collect();
                let mut params = json!({"uri": first.message.get::<Value>(&["params", "uri"]), "diagnostics": items});
                if shares.iter().all(|report| report.version.is_some()) {
                    params["version"] = json!(newest);
                }
                Some(first.message.with(&["params"], params).into())
            }
        };
        if shares.is_empty() && newest.is_none() {
            self.reports.remove(key);
        }
        for server in dropped {
            let name = &self.servers[server].name;
            self.warn(
                false,
                &format!("the diagnostics of {key} leave out {name}: it has not checked this version yet"),
            );
        }
        if let Some(merged) = merged {
            self.tell(merged);
        }
    }

    /// Versions begin anew each time that a document is opened.
    pub(super) fn forget_versions(&mut self, uri: &str) {
        let key = key_of(uri);
        let Some(mut by_server) = self.reports.remove(&key).map(|reports| reports.by_server) else { return };
        by_server.retain(|_, report| report.version.is_none() && !report.items.is_empty());
        if !by_server.is_empty() {
            self.reports.insert(key, Reports { by_server, ..Default::default() });
        }
    }
}

/// Servers differ in what they percent-encode.
fn key_of(uri: &str) -> String {
    uri::to_path(uri).map_or_else(|| uri.to_owned(), |path| path.display().to_string())
}
