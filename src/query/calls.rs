//! Callers and callees: from the server's call hierarchy where it has one, else from references and definitions.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::census::Census;
use super::inquiry::Inquiry;
use super::outline::{bare_name, kind_name};
use super::source::{Spot, position};
use super::{Item, Note, Outcome};
use crate::locate::{Region, tokens};
use crate::wire::each;

pub const PREPARE: &str = "textDocument/prepareCallHierarchy";
/// Words that stand before a bracket in many languages, and call nothing.
const NOT_CALLS: &str = "alignas alignof and as assert async attribute await bool case catch char class const const_cast \
    constexpr decltype def defined delete do double dyn dynamic_cast elif else except float fn for func function if \
    impl import in int is lambda let long match mut new noexcept not operator or pub range reinterpret_cast requires \
    return short sizeof static_assert static_cast super switch template throw typeid typeof unsigned void while with \
    yield __attribute__";

impl Inquiry<'_> {
    /// The references that call the symbol.
    pub async fn callers(&self, census: &Census<'_>, roles: &BTreeMap<Spot, &str>, name: &str) -> Outcome<Vec<Spot>> {
        let mut reported = BTreeSet::new();
        match self.hierarchy(&census.anchors[0], "callHierarchy/incomingCalls").await {
            Ok(Some(calls)) => {
                for call in calls {
                    let Some(caller) = self.spot(&call["from"]) else { continue };
                    let sites = each(&call["fromRanges"]).iter().filter_map(|range| position(&range["start"]));
                    reported.extend(sites.map(|site| caller.source.name_at(site)));
                }
            }
            Ok(None) => self.note(Note::derived(self.server.name(), "call hierarchy", "references")),
            Err(note) if note.is_time_limit() => self.note(note),
            Err(note) => return Err(note),
        }
        let is_use =
            |spot: &&Spot| !roles.contains_key(spot) && !spot.is_in_import(self.preset().syntax.import.as_ref());
        // `super(1)` calls a class without naming it.
        let unnamed = reported.iter().filter(|spot| !self.has_index() && spot.is_call()).cloned().collect();
        let uses: Vec<Spot> = census.references.union(&unnamed).filter(is_use).cloned().collect();
        if !self.has_index() {
            self.learn_outlines(&uses).await;
        }
        let syntax = &self.preset().syntax;
        let declares = |spot: &Spot| match self.has_index() {
            true => {
                spot.preceded_by(syntax.declarator.as_ref()).is_some_and(|(_, it)| it.get(1).is_none())
                    && spot.is_call()
            }
            false => self.known_outline(&spot.source).is_some_and(|outline| outline.declared_at(spot.offset).is_some()),
        };
        // Some hierarchies list every mention in a function, so a name that is plainly passed on is no call.
        let is_passed = |spot: &Spot| {
            let after = spot.after().trim_start();
            spot.word() == name && after.starts_with([',', ')', ';', '}', ']']) && !after.starts_with(")(")
        };
        let is_call = |spot: &Spot| {
            spot.is_call()
                || spot.preceded_by(syntax.bare_call.as_ref()).is_some()
                || (reported.contains(spot) && !is_passed(spot))
        };
        let (calls, others): (Vec<_>, Vec<_>) = uses.into_iter().filter(|spot| !declares(spot)).partition(is_call);
        if !others.is_empty() {
            self.note(Note::other_uses(name, others.len()));
        }
        Ok(calls)
    }

    /// `None` where the server lacks the request.
    async fn hierarchy(&self, spot: &Spot, method: &str) -> Outcome<Option<Vec<Value>>> {
        if !self.supports(PREPARE) {
            return Ok(None);
        }
        let mut calls = Vec::new();
        for item in each(&self.try_ask(PREPARE, spot.params()).await?) {
            match self.ask(method, json!({"item": item})).await {
                Ok(reply) => calls.extend_from_slice(each(&reply)),
                Err(note) if note.is_refusal() => return Ok(None),
                Err(note) => return Err(note),
            }
        }
        Ok(Some(calls))
    }

    /// What the function at `target` calls, and the calls that lead nowhere.
    pub async fn callees(&self, target: &Spot, name: &str) -> Outcome<(Vec<(Spot, Item)>, Vec<Spot>)> {
        let (mut callees, mut unverified, mut has_body) = (BTreeMap::new(), Vec::new(), false);
        for function in self.definitions(target, true).await?.into_iter().filter(|it| it.source.exists) {
            let _pin = self.open(&function.source).await?;
            let mut explained = BTreeSet::new();
            let asked = async {
                let calls = self.hierarchy(&function, "callHierarchy/outgoingCalls").await?;
                Ok(calls.map(|calls| {
                    calls.into_iter().filter_map(|call| Some((self.spot(&call["to"])?, call))).collect::<Vec<_>>()
                }))
            };
            // An index gives its calls from the text that it last read, so definitions are the surer way there.
            match if self.has_index() { Ok(None) } else { asked.await }? {
                None => self.note(Note::derived(self.server.name(), "outgoing calls to rely on", "definitions")),
                Some(calls) => {
                    for (callee, call) in calls.into_iter().filter(|(callee, _)| !callee.source.is_gone()) {
                        let label = bare_name(call["to"]["name"].as_str().unwrap_or_default());
                        explained.insert(label.clone());
                        callees.insert(callee, (label, kind_name(&call["to"]["kind"])));
                    }
                }
            }
            let sites = self.call_sites(&function).await?;
            has_body |= sites.is_some() || !explained.is_empty();
            let sites: Vec<Spot> =
                sites.into_iter().flatten().filter(|site| !explained.contains(site.word())).collect();
            for sites in sites.chunks(64) {
                let meanings = try_join_all(sites.iter().map(|site| self.meaning(site))).await?;
                for (site, meaning) in sites.iter().zip(meanings) {
                    if meaning.is_unknown() {
                        unverified.push(site.clone());
                        continue;
                    }
                    let mut places = self.definitions(site, true).await?;
                    // `Ledger ledger(1)` declares a name, and its bracket calls a constructor.
                    if self.has_index() && places.contains(site) {
                        let bracket = site.source.at(site.source.text.len() - site.after().trim_start().len());
                        places = self.places_for("textDocument/definition", &bracket).await?;
                    }
                    for callee in places.into_iter().filter(|callee| callee != site) {
                        let name =
                            Some(callee.word()).filter(|word| !word.is_empty()).unwrap_or(site.word()).to_owned();
                        callees.entry(callee).or_insert((name, if meaning.is_macro() { "macro" } else { "function" }));
                    }
                }
            }
        }
        if !has_body {
            self.note(Note::no_body(name));
        }
        let item = |(spot, (name, kind)): (Spot, (String, &str))| {
            let item = Item { name: Some(name), kind: Some(kind.to_owned()), ..spot.item() };
            (spot, item)
        };
        Ok((callees.into_iter().map(item).collect(), unverified))
    }

    /// The names before a bracket in a function's body; `None` where it has no body.
    async fn call_sites(&self, function: &Spot) -> Outcome<Option<Vec<Spot>>> {
        let (source, outline) = (&function.source, self.outline(&function.source).await?);
        let Some(entry) = outline.declared_at(function.offset).or(outline.around(function.offset).next()) else {
            return Ok(None);
        };
        let body = &source.text[function.offset..entry.span.end];
        if !body.contains('(') || (body.ends_with([')', ';']) && !body.contains(['{', '\n', '=', ':'])) {
            return Ok(None);
        }
        let inside = tokens(&source.text, &source.path).skip_while(|token| token.span.start <= function.offset);
        let words = inside
            .take_while(|token| token.span.start < entry.span.end)
            .filter(|it| it.is_word && it.region == Region::Code);
        let calls = words.map(|token| source.at(token.span.start)).filter(Spot::is_call);
        Ok(Some(
            calls.filter(|site| site.follows_dot() || !NOT_CALLS.split(' ').any(|word| word == site.word())).collect(),
        ))
    }
}
