//! The steps from a function to the draft of its new parameters.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::arguments::{Arranged, Given, arrange};
use super::order::{Model, Parameters, Slot};
use super::others::Others;
use crate::backend::Backend;
use crate::edit::decisions::Decisions;
use crate::edit::draft::Draft;
use crate::edit::family::Family;
use crate::edit::notes;
use crate::edit::resolver::Asking;
use crate::edit::symbols::{Planner, check_of, doubt_unsettled};
use crate::lang::calls::{call_at, is_passed_on, parameters_of};
use crate::lang::lists::Entry;
use crate::lang::names::{stands_alone, words_in};
use crate::lang::{
    Change, Drafts, FilePosition, Form, Parameter, Resolver, Source, code_hits, collision, member_of, parameter_docs,
};
use crate::note::Note;
use crate::query::{Evidence, ReferenceCheck, Subject, construction_sites, cover};
use crate::syntax::{Kind, Region, Role};

pub struct Signature<'a> {
    pub wanted: &'a Parameters,
    pub decisions: &'a Decisions,
}

/// Every place that a function's parameters bear on.
struct Sites<'b> {
    checks: Vec<ReferenceCheck<'b>>,
    /// The one that the user named comes first.
    declarations: Vec<FilePosition>,
    uses: BTreeSet<FilePosition>,
}

struct Rewriter<'r> {
    model: Model,
    function: &'r FilePosition,
    declarations: &'r [FilePosition],
    resolver: &'r dyn Resolver,
    decisions: &'r Decisions,
    change: Change,
    decided: Vec<FilePosition>,
    /// The arguments and the parameters that go.
    removed: Vec<(Arc<Source>, Range<usize>)>,
    /// Each file with the text that it gains.
    gained: BTreeSet<(PathBuf, String)>,
}

#[async_trait]
impl Planner for Signature<'_> {
    async fn draft(&self, backend: &dyn Backend, subjects: &[Subject]) -> Result<Draft, Note> {
        let resolver = Asking::new(backend.workspace(), &backend);
        let (sites, decided) = Sites::of(backend, &subjects[0], self.decisions).await?;
        let (function, old) = model_among(&sites.declarations, self.wanted)?;
        let (model, (change, removed, gained)) = (Model::new(old, self.wanted, function.path())?, Default::default());
        let (declarations, decisions) = (&sites.declarations[..], self.decisions);
        let mut rewriter = Rewriter {
            model,
            function,
            declarations,
            resolver: &resolver,
            decisions,
            change,
            decided,
            removed,
            gained,
        };
        // An inner call begins later than the one around it.
        for place in sites.uses.iter().chain(declarations).collect::<BTreeSet<_>>().into_iter().rev() {
            match declarations.contains(place) {
                true => rewriter.rewrite_declaration(place),
                false => rewriter.rewrite_use(place).await?,
            }
        }
        for declaration in declarations {
            rewriter.refuse_by_body(declaration).await?;
        }
        let others = Others { model: &rewriter.model, function, declarations, check: &sites.checks[0] };
        others.doubt(resolver.codebase(), &mut rewriter.change);
        sites
            .checks
            .iter()
            .for_each(|check| doubt_unsettled(check, backend, asks_if_it_is_there, &mut rewriter.change));
        let (mut change, decided) = rewriter.finish().await?;
        self.decisions.settle(&mut change, None, decided)?;
        change.old_name = Some(subjects[0].name.clone());
        let mut draft = Draft::new(change, cover(backend, Evidence::Checks(&Vec::from_iter(&sites.checks))).await);
        draft.trial.files = sites.uses.iter().map(|place| place.path().to_owned()).collect();
        Ok(draft)
    }
}

impl<'b> Sites<'b> {
    /// Also gives the hits that the caller has decided.
    async fn of(
        backend: &'b dyn Backend,
        subject: &Subject,
        decisions: &Decisions,
    ) -> Result<(Self, Vec<FilePosition>), Note> {
        let (mut check, mut declared) = check_of(backend, subject).await?;
        if let Some(constructor) = constructor_of(&declared) {
            (check, declared) = check_of(backend, &subject_at(&constructor)).await?;
        }
        let kind = declared.declaration().map(|own| own.kind).filter(|_| parameters_of(&declared).is_some());
        let (mut checks, mut uses) = (Vec::new(), BTreeSet::new());
        match kind {
            Some(Kind::Constructor) => {
                let of_classes = construction_sites(backend, &mut check, &mut uses).await?;
                uses.extend(
                    of_classes.iter().flat_map(|check| &check.references).filter(|place| is_passed_on(place)).cloned(),
                );
                checks.extend([check].into_iter().chain(of_classes));
            }
            Some(Kind::Function) => checks.push(check),
            Some(Kind::Method) => {
                checks = Family::of(backend, &subject_at(&declared), &format!("{}_", declared.word())).await?.checks
            }
            _ => return Err(notes::no_function(&subject.name)),
        }
        let decided = checks.iter_mut().flat_map(|check| decisions.decide(check)).collect();
        let own = &checks[..if kind == Some(Kind::Constructor) { 1 } else { checks.len() }];
        let mut declarations = vec![declared];
        for (check, place) in own.iter().flat_map(|check| check.references.iter().map(move |place| (check, place))) {
            let declares = place.declaration().is_some_and(|it| !matches!(it.kind, Kind::Variable | Kind::Parameter))
                && parameters_of(place).is_some();
            if declares && check.role_of(place).is_some() {
                declarations.extend((!declarations.contains(place)).then(|| place.clone()));
            } else if check.expands_to_a_call(place).is_none() {
                uses.insert(place.clone());
            }
        }
        Ok((Self { checks, declarations, uses }, decided))
    }
}

/// `"ring" in till`
fn asks_if_it_is_there(hit: &FilePosition) -> bool {
    crate::lang::texts::is_whole_string(hit) && hit.after()[1..].starts_with(" in ")
}

fn subject_at(place: &FilePosition) -> Subject {
    Subject { position: place.clone(), name: place.word().to_owned(), notes: Vec::new() }
}

/// A class stands for its constructor, if it has just one.
fn constructor_of(class: &FilePosition) -> Option<FilePosition> {
    let own = class.declaration().filter(|own| own.kind.is_type())?;
    let first =
        class.syntax().declarations().iter().find(|it| {
            it.kind == Kind::Constructor && class.syntax().parent(it).is_some_and(|it| it.name == own.name)
        })?;
    let mut all = member_of(class, class.syntax().name(first));
    all.pop().filter(|_| all.is_empty() || !class.language().has_overloads())
}

/// The declaration that names the parameters, with the defaults that any of its prototypes gives them.
fn model_among<'d>(
    declarations: &'d [FilePosition],
    wanted: &Parameters,
) -> Result<(&'d FilePosition, Vec<Parameter>), Note> {
    let path = |place: &FilePosition| {
        place.declaration().map(|own| place.syntax().path_to(own).iter().rev().take(2).copied().collect::<String>())
    };
    let own = declarations
        .iter()
        .filter(|place| path(place) == path(&declarations[0]))
        .filter_map(|place| Some((place, parameters_of(place)?.all)));
    let own: Vec<_> = own.collect();
    let rank = |(place, all): &&(&FilePosition, Vec<Parameter>)| {
        let named = wanted
            .remove
            .iter()
            .chain(&wanted.order)
            .filter(|name| all.iter().any(|it| it.name.as_ref() == Some(name)))
            .count();
        (named, all.len(), place.declaration().is_some_and(|it| it.has_body))
    };
    let (function, mut all) =
        own.iter().rev().max_by_key(rank).cloned().ok_or_else(|| notes::no_function(declarations[0].word()))?;
    for (_, other) in own.iter().filter(|_| function.language().has_prototypes()) {
        all.iter_mut().zip(other).for_each(|(one, other)| one.default = one.default.take().or(other.default.clone()));
    }
    Ok((function, all))
}

impl Rewriter<'_> {
    fn rewrite_declaration(&mut self, place: &FilePosition) {
        let (source, language) = (&place.source, place.language());
        let read = parameters_of(place).and_then(|own| Some((self.model.carried_to(&own.all)?, own)));
        let Some((slots, own)) = read else {
            return self.change.doubt(place.clone(), "its parameters are not those of the others");
        };
        let (items, at) =
            (
                own.list.items(),
                |slot: &Slot| if let Slot::Old(index) = slot { &own.all[*index] } else { self.model.at(*slot) },
            );
        let mut entries = Vec::new();
        for (position, slot) in slots.iter().enumerate() {
            entries.push(match *slot {
                Slot::Old(index) => {
                    let written = self.change.take(source, items[index].clone());
                    Entry {
                        like: Some(index),
                        text: language.old_parameter(at(slot), written, slots.get(position + 1).map(at)),
                    }
                }
                Slot::New(_) => {
                    let text = language.new_parameter(at(slot), place, &own.all, self.declarations);
                    self.gained.insert((
                        source.path.clone(),
                        text.replacen(at(slot).name.as_deref().unwrap_or_default(), "", 1),
                    ));
                    Entry { like: None, text }
                }
            });
        }
        let gone = (0..items.len()).filter(|index| !slots.contains(&Slot::Old(*index)));
        self.removed.extend(gone.map(|index| (source.clone(), items[index].clone())));
        let text = if entries.is_empty() {
            language.no_parameters(source).to_owned()
        } else {
            own.list.render(source, &entries)
        };
        self.change.take(source, own.list.inside.clone());
        self.change.replace(source, own.list.inside.clone(), if own.has_brackets { text } else { format!("({text})") });
        let is_named = |parameter: &&Parameter| parameter.form != Form::Receiver && parameter.name.is_some();
        let names = |all: Vec<&'_ Parameter>| {
            all.into_iter().filter(is_named).filter_map(|it| it.name.clone()).collect::<Vec<_>>()
        };
        let (old, new) = (names(own.all.iter().collect()), names(slots.iter().map(at).collect()));
        parameter_docs::follow(
            place,
            &Vec::from_iter(old.iter().map(String::as_str)),
            &Vec::from_iter(new.iter().map(String::as_str)),
            &mut self.change,
        );
    }

    async fn rewrite_use(&mut self, place: &FilePosition) -> Result<(), Note> {
        let (source, language) = (&place.source, self.function.language());
        let is_a_link = place.syntax().region(place.offset) == Region::Comment
            && (!place.after().starts_with('(')
                || place.after().starts_with("()`")
                || place.after().starts_with("()]"));
        let is_imported = place.site().is_import
            || language.is_in_a_list_of_exports(place)
            || place.syntax().has_role(place.offset, Role::DefaultExport)
            || language.statements(source).iter().any(|own| own.span.contains(&place.offset))
            || crate::lang::texts::line_before(place).contains(" import ");
        let is_indirect = place.word() == "type" && place.syntax().has_role(place.offset, Role::OwnCall);
        let Some(call) = call_at(place).filter(|_| !is_a_link && !is_indirect) else {
            if !(is_a_link || is_imported || language.follows_by_itself(place)) {
                let is_code = place.syntax().region(place.offset) == Region::Code;
                self.change.doubt(
                    place.clone(),
                    if is_code {
                        "it is used as a value, and whatever calls that keeps its arguments"
                    } else {
                        "a patch or a program takes it by this string"
                    },
                );
            }
            return Ok(());
        };
        let (items, skipped) = (
            call.list.items(),
            usize::from(call.has_receiver || language.passes_receiver(place, self.function, self.resolver).await?),
        );
        let mut taken = self.change.clone_of(source, &call.list.inside);
        let texts: Vec<String> = items.iter().map(|item| taken.take(source, item.clone())).collect();
        let given = call.arguments.get(skipped..).map(|passed| Given { passed, texts: &texts[skipped..] });
        let arranged = given.ok_or(super::arguments::SPREAD).and_then(|given| arrange(&self.model, &given, language));
        let is_wanted = self.decisions.edits(place) == Some(true);
        let Arranged { entries, dropped, .. } = match arranged {
            Ok(arranged) if arranged.risk.is_none() => arranged,
            Ok(arranged) if is_wanted => {
                self.decided.push(place.clone());
                arranged
            }
            Ok(Arranged { risk: Some(why), .. }) | Err(why) => {
                self.change.doubt(place.clone(), why);
                return Ok(());
            }
            Ok(_) => return Ok(()),
        };
        let receiver = (0..skipped).map(|index| Entry { like: Some(index), text: texts[index].clone() });
        let entries: Vec<Entry> = receiver
            .chain(entries.into_iter().map(|it| Entry { like: it.like.map(|index| index + skipped), ..it }))
            .collect();
        self.gained.extend(
            entries.iter().filter(|entry| entry.like.is_none()).map(|entry| (source.path.clone(), entry.text.clone())),
        );
        self.removed.extend(dropped.iter().map(|index| (source.clone(), items[index + skipped].clone())));
        self.change.take(source, call.list.inside.clone());
        self.change.replace(source, call.list.inside.clone(), call.list.render(source, &entries));
        Ok(())
    }

    /// A body must not use a parameter that goes, nor another thing with the name of one that comes.
    async fn refuse_by_body(&mut self, place: &FilePosition) -> Result<(), Note> {
        let (Some(own), Some(parameters)) = (place.declaration(), parameters_of(place)) else { return Ok(()) };
        let (source, slots) = (&place.source, self.model.carried_to(&parameters.all).unwrap_or_default());
        let is_removed = |hit: &FilePosition| {
            self.removed.iter().any(|(file, span)| file.path == source.path && span.contains(&hit.offset))
        };
        let in_body = |name: &str| {
            let mut hits = code_hits(source, name);
            let is_a_key = |hit: &FilePosition| {
                [Role::Keyword, Role::Key].iter().any(|role| hit.syntax().has_role(hit.offset, *role))
                    && hit.after().starts_with([':', '='])
            };
            hits.retain(|hit| {
                (own.name.end..own.span.end).contains(&hit.offset)
                    && stands_alone(hit)
                    && !is_a_key(hit)
                    && !is_removed(hit)
            });
            hits
        };
        let gone = parameters.all.iter().enumerate().filter(|(index, _)| {
            !slots.is_empty() && !slots.contains(&Slot::Old(*index)) || self.model.slots.is_empty()
        });
        for name in gone.filter_map(|(_, parameter)| parameter.name.as_deref()).filter(|name| *name != "_") {
            let hits = in_body(name);
            let is_another = |defined: &FilePosition| {
                defined.declaration().is_some()
                    && !parameters.list.inside.contains(&defined.offset)
                    && !place.language().merges_variables()
            };
            let is_it = |(_, meant): &(&FilePosition, crate::lang::SymbolIdentity)| {
                meant.is_unknown() || !meant.definitions.iter().all(is_another)
            };
            if let Some((hit, _)) = hits.iter().zip(self.resolver.identities(&hits).await?).find(is_it) {
                return Err(notes::parameter_in_use(name, hit));
            }
        }
        for name in self.model.added.iter().filter_map(|(parameter, _)| parameter.name.as_deref()) {
            let hits = in_body(name);
            let known = hits.iter().zip(self.resolver.identities(&hits).await?).find(|(_, meant)| !meant.is_unknown());
            if let Some((hit, _)) = known {
                return Err(collision(name, "means something else", hit));
            }
        }
        let readers: Vec<FilePosition> =
            place.language().readers_of_all_parameters().iter().flat_map(|word| in_body(word)).collect();
        readers.into_iter().for_each(|reader| self.change.doubt(reader, "it reads the parameters without naming them"));
        Ok(())
    }

    /// Imports what the new texts name, and drops the imports of what is gone.
    async fn finish(mut self) -> Result<(Change, Vec<FilePosition>), Note> {
        let (home, codebase) = (&self.function.source, self.resolver.codebase());
        let mut drafts = Drafts::of(&self.change, codebase)?;
        for (path, text) in self.gained.iter().filter(|(path, _)| crate::syntax::Grammar::of(path).is_some()) {
            let (file, sample) = (codebase.source(path), Source::new(path.clone(), Some(crate::mux::Text::new(text))));
            let is_a_keyword = |word: &FilePosition| {
                word.after().starts_with('=') || word.after().starts_with(':') && !word.after().starts_with("::")
            };
            let mut words = words_in(&sample, &(0..text.len()));
            words.retain(|word| {
                !word.before().ends_with(['.', ':']) && !is_a_keyword(word) && code_hits(&file, word.word()).is_empty()
            });
            for word in words {
                match file.language().import_like(word.word(), home, &file, &drafts) {
                    Some(import) => drafts.add_import(path, &import, home),
                    None if file.language().lets_unknown_names_pass()
                        && !word.word().starts_with(char::is_uppercase)
                        || is_unknown_constant(&word, &file) =>
                    {
                        let first = self.change.replacements_in(&file).next().map_or(0, |(span, _)| span.start);
                        self.change.doubt(file.at(first), format!("nothing in this file declares `{}`", word.word()));
                    }
                    None => {}
                }
            }
        }
        drafts.drop_orphans(&self.removed, self.resolver).await?;
        drafts.finish(&mut self.change);
        Ok((self.change, self.decided))
    }
}

/// The names of the language's own objects have small letters too.
fn is_unknown_constant(word: &FilePosition, file: &Source) -> bool {
    file.language().lets_unknown_names_pass()
        && word.word().len() > "JSON".len()
        && !word.word().contains(char::is_lowercase)
}
