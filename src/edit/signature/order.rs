//! The new order of a function's parameters.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::edit::notes::invalid_parameter;
use crate::lang::calls::{Passed, parse_argument, parse_parameter};
use crate::lang::{Form, Parameter};
use crate::note::Note;

/// What the user asks for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Parameters {
    pub add: Vec<Addition>,
    pub remove: Vec<String>,
    /// These come first, and the others keep their order.
    pub order: Vec<String>,
}

impl Parameters {
    /// The values go with the added parameters in their order. An empty one leaves its parameter to its default.
    pub fn new(
        (add, values): (Vec<String>, Vec<String>),
        remove: Vec<String>,
        order: Vec<String>,
    ) -> Result<Self, String> {
        if values.len() > add.len() {
            return Err("there are more values than added parameters".to_owned());
        }
        if add.is_empty() && remove.is_empty() && order.is_empty() {
            return Err("say what to add, what to remove, or the new order".to_owned());
        }
        let values =
            values.into_iter().map(|value| Some(value).filter(|it| !it.is_empty())).chain(std::iter::repeat(None));
        let add = add.into_iter().zip(values).map(|(parameter, value)| Addition { parameter, value }).collect();
        let names =
            |list: Vec<String>| list.iter().flat_map(|it| it.split(',')).map(|it| it.trim().to_owned()).collect();
        Ok(Self { add, remove: names(remove), order: names(order) })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Addition {
    /// As the language writes it.
    pub parameter: String,
    /// What each call gains.
    pub value: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Slot {
    Old(usize),
    New(usize),
}

/// One declaration's parameters, now and afterwards.
pub struct Model {
    pub old: Vec<Parameter>,
    pub added: Vec<(Parameter, Option<(String, Passed)>)>,
    pub slots: Vec<Slot>,
    pub has_keywords: bool,
}

impl Model {
    pub fn new(old: Vec<Parameter>, wanted: &Parameters, like: &Path) -> Result<Self, Note> {
        let has_keywords = crate::lang::of(like).has_keyword_arguments().is_yes();
        let mut model = Self { slots: (0..old.len()).map(Slot::Old).collect(), old, added: Vec::new(), has_keywords };
        for name in &wanted.remove {
            let at = model.position_of(name)?;
            let slot = model.slots.remove(at);
            if model.at(slot).is_a_field {
                return Err(invalid_parameter(name, "declares a field too"));
            }
        }
        wanted.add.iter().try_for_each(|addition| model.add(addition, like))?;
        model.reorder(&wanted.order)?;
        model.slots = without_idle_marks(&model.slots, |slot| model.at(slot).form);
        let positional = model.positional();
        let follows_a_default =
            |pair: &&[Slot]| model.at(pair[0]).default.is_some() && model.at(pair[1]).default.is_none();
        let was_so = |pair: &[Slot]| matches!(pair, [Slot::Old(one), Slot::Old(other)] if one < other);
        match positional.windows(2).filter(follows_a_default).find(|pair| !was_so(pair)) {
            Some(pair) => Err(invalid_parameter(
                &model.at(pair[1]).text,
                "has no default, so it cannot follow a parameter that has one",
            )),
            None if model.slots.iter().copied().eq((0..model.old.len()).map(Slot::Old)) => {
                Err(crate::edit::notes::same_parameters())
            }
            None => Ok(model),
        }
    }

    pub fn at(&self, slot: Slot) -> &Parameter {
        match slot {
            Slot::Old(index) => &self.old[index],
            Slot::New(index) => &self.added[index].0,
        }
    }

    /// The slots that a call fills by position.
    pub fn positional(&self) -> Vec<Slot> {
        positional(&self.slots, |slot| self.at(slot).form)
    }

    pub fn was_positional(&self) -> Vec<Slot> {
        positional(&Vec::from_iter((0..self.old.len()).map(Slot::Old)), |slot| self.at(slot).form)
    }

    /// Whether a call can name it.
    pub fn takes_keyword(&self, slot: Slot) -> bool {
        let later = self.slots.iter().skip_while(|own| **own != slot);
        self.has_keywords
            && self.at(slot).name.is_some()
            && !later.into_iter().any(|own| self.at(*own).form == Form::EndOfPositions)
    }

    fn position_of(&self, name: &str) -> Result<usize, Note> {
        let is_it = |slot: &Slot| self.at(*slot).name.as_deref() == Some(name) && self.at(*slot).form != Form::Receiver;
        self.slots.iter().position(is_it).ok_or_else(|| {
            let names: Vec<&str> = self.slots.iter().filter_map(|slot| self.at(*slot).name.as_deref()).collect();
            invalid_parameter(name, &format!("is none of the function's parameters, which are ({})", names.join(", ")))
        })
    }

    /// At the end, but before what takes the further arguments, and one without a default before those that have one.
    fn add(&mut self, Addition { parameter: text, value }: &Addition, like: &Path) -> Result<(), Note> {
        let parameter = parse_parameter(text.trim(), like).filter(|parameter| parameter.name.is_some());
        let parameter =
            parameter.ok_or_else(|| invalid_parameter(text, "is not one named parameter of this language"))?;
        if parameter.name.as_ref().is_some_and(|name| self.position_of(name).is_ok()) {
            return Err(invalid_parameter(text, "has the name of another parameter"));
        }
        let read = |value: &String| parse_argument(value.trim(), like).map(|passed| (value.trim().to_owned(), passed));
        let value = value
            .as_ref()
            .map(|value| read(value).ok_or_else(|| invalid_parameter(value, "is not one argument of this language")))
            .transpose()?;
        match &value {
            None if parameter.default.is_none() && parameter.form == Form::Plain => {
                return Err(invalid_parameter(text, "has no default, so each call needs a value for it"));
            }
            Some((value, Passed { keyword: Some(keyword), .. })) if Some(keyword) != parameter.name.as_ref() => {
                return Err(invalid_parameter(value, "names another parameter"));
            }
            _ => {}
        }
        let form = |slot: &Slot| self.at(*slot).form;
        let has_keyword_part = self.has_keywords
            && self.slots.iter().any(|slot| [Form::Rest, Form::StartOfKeywords].contains(&form(slot)));
        let goes_before = |slot: &Slot| match form(slot) {
            Form::KeywordRest => true,
            Form::Rest => !self.has_keywords,
            _ => {
                parameter.form == Form::Plain
                    && parameter.default.is_none()
                    && self.at(*slot).default.is_some()
                    && !has_keyword_part
            }
        };
        let at = self.slots.iter().position(goes_before).unwrap_or(self.slots.len());
        self.slots.insert(at, Slot::New(self.added.len()));
        self.added.push((parameter, value));
        Ok(())
    }

    /// Only plain parameters change places.
    fn reorder(&mut self, names: &[String]) -> Result<(), Note> {
        let mut first = Vec::new();
        for name in names {
            let slot = self.slots[self.position_of(name)?];
            if first.contains(&slot) {
                return Err(invalid_parameter(name, "stands twice in the order"));
            }
            first.push(slot);
        }
        let is_plain = |slot: &Slot| self.at(*slot).form == Form::Plain;
        let mut ordered =
            first.iter().chain(self.slots.iter().filter(|slot| !first.contains(slot))).copied().filter(is_plain);
        self.slots = self
            .slots
            .iter()
            .map(|slot| if is_plain(slot) { ordered.next().unwrap_or(*slot) } else { *slot })
            .collect();
        Ok(())
    }

    /// The new order of another declaration, such as an override, by its own indexes. `None` if it lacks a parameter that
    /// would come before one that it has.
    pub fn carried_to(&self, own: &[Parameter]) -> Option<Vec<Slot>> {
        let form = |slot: Slot| if let Slot::Old(index) = slot { own[index].form } else { self.at(slot).form };
        let (all, theirs) = (Vec::from_iter((0..own.len()).map(Slot::Old)), self.was_positional());
        let ours = positional(&all, form);
        let counterpart = |slot: Slot| match theirs.iter().position(|other| *other == slot) {
            Some(rank) => ours.get(rank).copied(),
            None => {
                let (model, mut candidates) = (self.at(slot), own.iter().enumerate());
                let is_it = |(index, it): &(usize, &Parameter)| {
                    it.form == model.form
                        && (it.form != Form::Plain || it.name == model.name)
                        && !ours.contains(&Slot::Old(*index))
                };
                candidates.find(is_it).map(|(index, _)| Slot::Old(index))
            }
        };
        let matched: Vec<Slot> = (0..self.old.len()).filter_map(|index| counterpart(Slot::Old(index))).collect();
        let (mut slots, mut is_cut, now_positional) = (Vec::new(), false, self.positional());
        for slot in &self.slots {
            let is_positional = now_positional.contains(slot);
            match if let Slot::Old(_) = slot { counterpart(*slot) } else { Some(*slot).filter(|_| !is_cut) } {
                Some(_) if is_cut && is_positional => return None,
                Some(slot) => slots.push(slot),
                None => is_cut |= is_positional,
            }
        }
        for slot in all.iter().copied().filter(|slot| !matched.contains(slot)) {
            let ends_positions =
                |other: &Slot| [Form::Rest, Form::StartOfKeywords, Form::KeywordRest].contains(&form(*other));
            let at = match form(slot) {
                Form::Receiver => Some(0),
                Form::Plain if !ours.contains(&slot) => {
                    slots.iter().position(|other| form(*other) == Form::KeywordRest)
                }
                Form::KeywordRest => None,
                _ => slots.iter().position(ends_positions),
            };
            slots.insert(at.unwrap_or(slots.len()), slot);
        }
        Some(without_idle_marks(&slots, form))
    }
}

fn positional(slots: &[Slot], form: impl Fn(Slot) -> Form) -> Vec<Slot> {
    let before_keywords =
        slots.iter().copied().take_while(|slot| ![Form::Rest, Form::StartOfKeywords].contains(&form(*slot)));
    before_keywords.filter(|slot| form(*slot) == Form::Plain).collect()
}

/// A mark between two kinds of parameters goes with the last of its kind.
fn without_idle_marks(slots: &[Slot], form: impl Fn(Slot) -> Form) -> Vec<Slot> {
    let is_needed = |(at, slot): &(usize, &Slot)| match form(**slot) {
        Form::StartOfKeywords => slots.get(at + 1).is_some_and(|next| form(*next) == Form::Plain),
        Form::EndOfPositions => *at > 0,
        _ => true,
    };
    slots.iter().enumerate().filter(is_needed).map(|(_, slot)| *slot).collect()
}
