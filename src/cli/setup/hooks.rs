//! Sextant's entries under `hooks` in an agent's JSON settings.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use serde_json::{Value, json};

use super::edit::is_sextant;
use super::json::{self, empty, input, object, property, property_or, remove_if_empty};

const COMMAND: &str = "sextant hook";

/// An event that Sextant wants.
pub struct Hook {
    pub event: &'static str,
    /// The tools that it is wanted for. With none, it is always wanted.
    pub tools: &'static [&'static str],
    /// Each setting with its least value, such as the time-out in the host's unit.
    pub limits: &'static [(&'static str, u64)],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// An event lists groups, each with a matcher and its hooks.
    Grouped,
    /// An event lists hooks, each with its matcher, and the file has a `version`.
    Flat,
}

/// One of Sextant's entries.
struct Own {
    hook: CstObject,
    /// What holds its matcher: its group, or itself.
    holder: CstObject,
    /// The user's hooks have the same matcher.
    is_shared: bool,
}

/// Adds what is missing, and brings what is there up to date.
pub fn add(settings: &CstObject, layout: Layout, wanted: &[Hook], changes: &mut Vec<String>) -> Result<(), String> {
    if layout == Layout::Flat {
        property_or(settings, "version", input(&json!(1)));
    }
    let events = property_or(settings, "hooks", empty()).object_value().ok_or("`hooks` must be an object")?;
    for hook in wanted {
        let event = hook.event;
        let list = property_or(&events, event, CstInputValue::Array(Vec::new())).array_value();
        let list = list.ok_or_else(|| format!("`hooks.{event}` must be a list"))?;
        let own = own_entries(&list, layout);
        let made = match own.is_empty() {
            true => vec![hook.append_to(&list, layout)],
            false => hook.raise_limits(&own).into_iter().chain(hook.widen_matcher(&own, &list)).collect(),
        };
        changes.extend(made.iter().map(|change| format!("hooks.{event}: {change}")));
    }
    Ok(())
}

pub fn remove(settings: &CstObject, layout: Layout, changes: &mut Vec<String>) {
    let Some(events) = object(settings, "hooks") else { return };
    let before = changes.len();
    for event in events.properties() {
        let (name, Some(list)) = (event.decoded_name().unwrap_or_default(), event.array_value()) else { continue };
        if own_entries(&list, layout).is_empty() {
            continue;
        }
        while let Some(Own { hook, holder, is_shared }) = own_entries(&list, layout).pop() {
            CstNode::from(if is_shared { hook } else { holder }).remove();
        }
        remove_if_empty(&events, &name);
        changes.push(format!("hooks.{name}: removed"));
    }
    if changes.len() == before {
        return;
    }
    remove_if_empty(settings, "hooks");
    if layout == Layout::Flat && settings.properties().len() == 1 {
        property(settings, "version").into_iter().for_each(|version| version.remove());
    }
}

impl Hook {
    fn append_to(&self, list: &CstArray, layout: Layout) -> String {
        let mut hook = json!({"type": "command", "command": COMMAND});
        self.limits.iter().for_each(|(name, least)| hook[name] = json!(least));
        append(list, layout, hook, &self.tools.join("|"));
        COMMAND.to_owned()
    }

    fn raise_limits(&self, own: &[Own]) -> Vec<String> {
        let mut changes = Vec::new();
        for Own { hook, .. } in own {
            for (name, least) in self.limits {
                let present = property(hook, name).map(|limit| json::value(&limit));
                // What is no number is the user's way to lift the limit.
                if present.is_none_or(|limit| limit.as_f64().is_some_and(|limit| limit < *least as f64)) {
                    property_or(hook, name, CstInputValue::Null).set_value(input(&json!(least)));
                    changes.push(format!("{name} {least}"));
                }
            }
        }
        changes
    }

    /// It keeps the tools that the user has added, and never changes when the user's own hooks run.
    fn widen_matcher(&self, own: &[Own], list: &CstArray) -> Option<String> {
        let matchers: Vec<String> = own.iter().map(Own::matcher).collect();
        if matchers.iter().any(|matcher| ["", "*", ".*"].contains(&matcher.as_str())) {
            return None;
        }
        let is_matched = |tool: &&str| matchers.iter().any(|matcher| matcher.split('|').any(|name| name == *tool));
        let missing = self.tools.iter().copied().filter(|tool| !is_matched(tool)).collect::<Vec<_>>().join("|");
        let (matcher, change) = match (self.tools, missing.is_empty()) {
            ([], _) => (String::new(), "a hook for every occasion".to_owned()),
            (_, false) => (format!("{}|{missing}", matchers[0]), format!("a match for {missing}")),
            (_, true) => return None,
        };
        let (first, written) = (&own[0], property(&own[0].holder, "matcher")?);
        if first.is_shared {
            append(list, Layout::Grouped, first.hook.to_serde_value()?, &matcher);
            first.hook.clone().remove();
        } else if matcher.is_empty() {
            written.remove();
        } else {
            written.set_value(matcher.into());
        }
        Some(change)
    }
}

impl Own {
    fn matcher(&self) -> String {
        let matcher = property(&self.holder, "matcher").map(|matcher| json::value(&matcher));
        matcher.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned()
    }
}

fn append(list: &CstArray, layout: Layout, hook: Value, matcher: &str) {
    let mut entry = if layout == Layout::Flat { hook.clone() } else { json!({}) };
    if !matcher.is_empty() {
        entry["matcher"] = json!(matcher);
    }
    if layout == Layout::Grouped {
        entry["hooks"] = json!([hook]);
    }
    list.ensure_multiline();
    list.append(input(&entry));
}

fn own_entries(list: &CstArray, layout: Layout) -> Vec<Own> {
    let mut own = Vec::new();
    for holder in list.elements().iter().filter_map(CstNode::as_object) {
        let hooks = match layout {
            Layout::Flat => vec![holder.clone().into()],
            Layout::Grouped => {
                let hooks = property(&holder, "hooks").and_then(|hooks| hooks.array_value());
                hooks.map(|hooks| hooks.elements()).unwrap_or_default()
            }
        };
        let is_shared = !hooks.iter().all(runs_sextant);
        let hooks = hooks.iter().filter(|hook| runs_sextant(hook)).filter_map(CstNode::as_object);
        own.extend(hooks.map(|hook| Own { hook, holder: holder.clone(), is_shared }));
    }
    own
}

fn runs_sextant(hook: &CstNode) -> bool {
    let hook = hook.to_serde_value().unwrap_or_default();
    let program = hook["command"].as_str().and_then(|command| command.trim().strip_suffix(" hook"));
    program.is_some_and(|program| is_sextant(program.trim_matches(['"', '\''])))
}
