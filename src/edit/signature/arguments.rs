//! The new arguments of one call.

use super::order::{Model, Slot};
use crate::lang::calls::Passed;
use crate::lang::lists::Entry;
use crate::lang::{Form, Language};
use crate::syntax::words::{is_name, split};

pub const SPREAD: &str = "a spread argument may fill any parameter";
pub const EFFECT: &str = "an argument that would go may have an effect";
const ORDER: &str = "arguments that may have effects would change places";
const RELEASE: &str = "a value that the call now drops would live longer";
const GAP: &str = "an argument that it leaves out would have to be given";

/// The arguments of a call, without a receiver.
pub struct Given<'a> {
    pub passed: &'a [Passed],
    pub texts: &'a [String],
}

pub struct Arranged {
    pub entries: Vec<Entry>,
    /// The indexes of the arguments that go.
    pub dropped: Vec<usize>,
    /// Why the call may then do something else.
    pub risk: Option<&'static str>,
}

/// The error says why it cannot be told.
pub fn arrange(model: &Model, given: &Given, language: &dyn Language) -> Result<Arranged, &'static str> {
    let (was, now) = (model.was_positional(), model.positional());
    let by_position: Vec<usize> =
        (0..given.passed.len()).filter(|index| given.passed[*index].keyword.is_none()).collect();
    let further = by_position.get(was.len()..).unwrap_or_default();
    let takes_further = |form: Form| model.slots.iter().any(|slot| model.at(*slot).form == form);
    let feeds_the_rest =
        |index: usize| further.contains(&index) && takes_further(Form::Rest) && !given.texts[index].starts_with("**");
    if (0..given.passed.len()).any(|index| given.passed[index].is_spread && !feeds_the_rest(index)) {
        return Err(SPREAD);
    }
    let is_captured =
        |passed: &Passed| passed.keyword.is_some() && model.added.iter().any(|(new, _)| new.name == passed.keyword);
    if given.passed.iter().any(is_captured) {
        return Err("the new parameter would take a keyword that this call passes on");
    }
    let positional_for =
        |slot: Slot| was.iter().position(|own| *own == slot).and_then(|rank| by_position.get(rank).copied());
    let keyword_for =
        |slot: Slot| given.passed.iter().position(|it| it.keyword.is_some() && it.keyword == model.at(slot).name);
    let removed = (0..model.old.len()).map(Slot::Old).filter(|slot| !model.slots.contains(slot));
    let mut dropped: Vec<usize> =
        removed.clone().filter_map(|slot| positional_for(slot).or(keyword_for(slot))).collect();
    dropped.extend(further.iter().filter(|_| removed.clone().any(|slot| model.at(slot).form == Form::Rest)));
    let further: Vec<usize> = further.iter().copied().filter(|index| !dropped.contains(index)).collect();

    let old = |index: usize| Entry { like: Some(index), text: given.texts[index].clone() };
    let entry_for = |slot: Slot| match slot {
        Slot::Old(_) => positional_for(slot).map(old),
        Slot::New(index) => model.added[index]
            .1
            .as_ref()
            .filter(|(_, it)| it.keyword.is_none())
            .map(|(text, _)| Entry { like: None, text: text.clone() }),
    };
    let (mut entries, mut named, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    let fill = |skipped: &mut Vec<Slot>, entries: &mut Vec<Entry>| {
        skipped.drain(..).try_for_each(|slot| {
            let has_a_value =
                keyword_for(slot).is_some() || matches!(slot, Slot::New(index) if model.added[index].1.is_some());
            entries
                .push(Entry { like: None, text: language.filler(model.at(slot)).filter(|_| !has_a_value).ok_or(GAP)? });
            Ok::<_, &str>(())
        })
    };
    for slot in model.slots.iter().copied().filter(|slot| model.at(*slot).form == Form::Plain) {
        let by_name = |entry: Entry| Entry {
            text: format!("{}={}", model.at(slot).name.as_deref().unwrap_or_default(), entry.text),
            ..entry
        };
        match entry_for(slot) {
            None if keyword_for(slot).is_some() && !model.takes_keyword(slot) => return Err(GAP),
            None => skipped.extend(now.contains(&slot).then_some(slot)),
            Some(entry) if !now.contains(&slot) => named.push(by_name(entry)),
            Some(entry) if !skipped.is_empty() && further.is_empty() && model.takes_keyword(slot) => {
                named.push(by_name(entry))
            }
            Some(entry) => {
                fill(&mut skipped, &mut entries)?;
                entries.push(entry);
            }
        }
    }
    if !further.is_empty() {
        fill(&mut skipped, &mut entries)?;
    }
    entries.extend(further.into_iter().map(old));
    let (moved, added): (Vec<Entry>, Vec<Entry>) = named.into_iter().partition(|entry| entry.like.is_some());
    entries.extend(moved);
    entries.extend(
        (0..given.passed.len())
            .filter(|index| given.passed[*index].keyword.is_some() && !dropped.contains(index))
            .map(old),
    );
    let values =
        model.added.iter().filter_map(|(_, value)| value.as_ref()).filter(|(_, passed)| passed.keyword.is_some());
    entries.extend(added.into_iter().chain(values.map(|(text, _)| Entry { like: None, text: text.clone() })));
    let loses_an_effect = dropped.iter().any(|index| given.passed[*index].may_have_an_effect);
    let releases = |slot: Slot| {
        language.may_release(model.at(slot)) && positional_for(slot).is_some_and(|index| is_name(&given.texts[index]))
    };
    let risk = loses_an_effect
        .then_some(EFFECT)
        .or(removed.clone().any(releases).then_some(RELEASE))
        .or(swaps_effects(&entries, given).then_some(ORDER));
    Ok(Arranged { entries, dropped, risk })
}

/// Two effects, or one and a variable that it may change.
fn swaps_effects(entries: &[Entry], given: &Given) -> bool {
    let order: Vec<usize> = entries.iter().filter_map(|entry| entry.like).collect();
    let words = |index: usize| {
        split(&given.texts[index]).texts().filter(|word| is_name(word) && !["self", "this"].contains(word))
    };
    let meet = |one: usize, other: usize| match [one, other].map(|index| given.passed[index].may_have_an_effect) {
        [true, true] => true,
        [false, false] => false,
        _ => words(one).any(|word| words(other).any(|own| own == word)),
    };
    order.iter().enumerate().any(|(at, one)| order[at + 1..].iter().any(|other| other < one && meet(*one, *other)))
}
