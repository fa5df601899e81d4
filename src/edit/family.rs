//! All that must change together, when a symbol gets another name or other parameters.
//!
//! A member's references leave out its siblings: the other overrides of what it overrides. So each declaration that may
//! have relatives of its own gets a cross-check too, and so does each place that only the server's rename knows of.

use std::collections::{BTreeSet, VecDeque};

use crate::backend::Backend;
use crate::edit::decisions::Decisions;
use crate::edit::notes;
use crate::lang::{FilePosition, Renaming, Resolver, member_of, not_renameable, owner_of, type_at};
use crate::note::{Fault, Note, Reply};
use crate::query::{Lineage, ReferenceCheck, Subject};
use crate::syntax::{Declaration, Kind, Region};

pub struct Family<'b> {
    pub name: String,
    /// Where the user pointed.
    pub target: FilePosition,
    /// The first is of the target.
    pub checks: Vec<ReferenceCheck<'b>>,
    /// The references that spell the name.
    pub places: BTreeSet<FilePosition>,
    /// The name is only an alias, which one import or export gives.
    pub is_alias: bool,
    /// The strings, comments and settings that mean the symbol.
    pub texts: BTreeSet<FilePosition>,
    /// A conflict that the server has found.
    pub objection: Option<String>,
}

impl<'b> Family<'b> {
    pub async fn of(backend: &'b dyn Backend, subject: &Subject, new: &str) -> Result<Self, Note> {
        let (name, target) = (subject.name.clone(), subject.position.clone());
        let defined = backend.identity(&target).await?.definitions;
        if let Some(place) = defined.iter().find(|it| it.word() == name && backend.workspace().is_dependency(it.path()))
        {
            return Err(notes::in_dependency(&name, place));
        }
        let first = ReferenceCheck::run(backend, &target, &name).await?;
        let is_alias = first.anchor.word() != name
            || (first.declaration().is_none_or(|(it, _)| it.word() != name)
                && first.references.iter().any(|it| gives(it, &name)));
        let mut family = Self {
            name,
            target,
            checks: Vec::new(),
            places: BTreeSet::new(),
            is_alias,
            texts: BTreeSet::new(),
            objection: None,
        };
        family.add(first);
        if is_alias {
            family.keep_to_one_alias();
            family.read_texts().await?;
            return Ok(family);
        }
        family.refuse_unless_own(backend)?;
        let mut waiting: VecDeque<FilePosition> = family.proposed(backend, new).await?.into();
        waiting.extend(family.parameters_of_relatives(backend).await?);
        let mut examined = BTreeSet::new();
        loop {
            while let Some(place) =
                family.places.iter().find(|it| it.declaration().is_some() && !examined.contains(*it)).cloned()
            {
                // A library's interface may have thousands of other implementations.
                family.refuse_unless_own(backend)?;
                examined.insert(place.clone());
                waiting.extend(family.fitted_interfaces(backend, &place).await?);
                if family.has_relatives_of_its_own(backend, &place).await? {
                    family.add(ReferenceCheck::run(backend, &place, &family.name).await?);
                }
            }
            waiting.retain(|place| !family.places.contains(place));
            let Some(place) = waiting.pop_front() else { break };
            family.add(ReferenceCheck::run(backend, &place, &family.name).await?);
        }
        family.refuse_unless_own(backend)?;
        family.read_texts().await?;
        Ok(family)
    }

    async fn read_texts(&mut self) -> Reply<()> {
        for check in &mut self.checks {
            check.read_texts().await?;
            self.texts.extend(check.texts.iter().cloned());
        }
        Ok(())
    }

    /// Settles the unverified hits that the caller has decided, and returns them.
    pub fn decide(&mut self, decisions: &Decisions) -> Vec<FilePosition> {
        let decided: Vec<FilePosition> = self.checks.iter_mut().flat_map(|check| decisions.decide(check)).collect();
        self.places.extend(
            decided.iter().filter(|hit| decisions.edits(hit) == Some(true) && hit.word() == self.name).cloned(),
        );
        BTreeSet::from_iter(decided).into_iter().collect()
    }

    pub fn is_renamed(&self, place: &FilePosition) -> bool {
        self.places.contains(place) || self.texts.contains(place)
    }

    /// The rename, as the rules of a language take it.
    pub fn renaming<'a>(&'a self, new: &'a str, resolver: &'a dyn Resolver) -> Renaming<'a> {
        let in_code = |check: &'a ReferenceCheck<'a>| check.references.difference(&check.texts);
        let expansions =
            |check: &'a ReferenceCheck<'a>| in_code(check).filter(|place| check.expands_to_a_call(place).is_some());
        Renaming {
            old: &self.name,
            new,
            target: &self.target,
            declared: self.declaration(),
            places: &self.places,
            references: self.checks.iter().flat_map(in_code).collect(),
            expansions: self.checks.iter().flat_map(expansions).collect(),
            namesakes: self
                .checks
                .iter()
                .flat_map(|check| check.others())
                .filter(|hit| !self.places.contains(hit))
                .collect(),
            resolver,
        }
    }

    /// The target's own declaration.
    pub fn declaration(&self) -> Option<(&FilePosition, &Declaration)> {
        self.checks[0].declaration().filter(|_| !self.is_alias)
    }

    fn add(&mut self, check: ReferenceCheck<'b>) {
        // A server may point at the quote or the tilde before a name.
        let unmarked =
            |it: &FilePosition| it.source.at(it.offset + usize::from(it.rest().starts_with(['"', '\'', '~'])));
        // In Rust's format strings, `width$` is a use of `width`.
        let is_spelt = |it: &FilePosition| {
            it.word() == self.name
                || (it.syntax().is_bare_tokens(it.offset) && it.word().split('$').next() == Some(&self.name))
        };
        self.places.extend(check.references.iter().map(unmarked).filter(is_spelt));
        self.checks.push(check);
    }

    /// Other files may have chosen the same alias for themselves.
    fn keep_to_one_alias(&mut self) {
        let references = &self.checks[0].references;
        let giving: BTreeSet<_> = references.iter().filter(|it| gives(it, &self.name)).map(|it| it.path()).collect();
        if self.places.iter().all(|it| giving.contains(it.path()) || it.path() == self.target.path()) {
            self.places.retain(|it| it.path() == self.target.path());
        }
    }

    fn refuse_unless_own(&self, backend: &dyn Backend) -> Result<(), Note> {
        let (workspace, name) = (backend.workspace(), &self.name);
        let defined = || self.checks.iter().flat_map(|check| &check.identity.definitions);
        if let Some(place) = defined().chain(&self.places).find(|it| workspace.is_dependency(it.path())) {
            return Err(notes::in_dependency(name, place));
        }
        let is_a_file = |it: &FilePosition| match it.declaration() {
            Some(own) => own.kind == Kind::Module && it.after().trim_start().starts_with(';'),
            None => it.offset == 0 || it.before().trim_end().ends_with("package"),
        };
        if self.checks[0].identity.definitions.iter().any(is_a_file) {
            return Err(not_renameable(name, "is a module, and has its name from its path", "Move it."));
        }
        let declared = || defined().chain(self.places.iter().filter(|it| it.declaration().is_some()));
        if declared().next().is_some() && !declared().any(|it| workspace.has(it.path())) {
            return Err(not_renameable(name, "is declared in a generated or ignored file", "Change its source."));
        }
        match self.checks[0].identity.is_unknown() {
            true => Err(not_renameable(name, "is a name that the server cannot resolve", "Name its declaration.")),
            false => Ok(()),
        }
    }

    /// The places in code that the server's own rename would change.
    async fn proposed(&mut self, backend: &dyn Backend, new: &str) -> Reply<Vec<FilePosition>> {
        match backend.rename_edits(&self.checks[0].anchor, new).await {
            Ok(edits) => {
                let is_use =
                    |it: &FilePosition| it.word() == self.name && it.syntax().region(it.offset) == Region::Code;
                let is_a_type = |place: &FilePosition| {
                    place.word() == self.name
                        && place.syntax().region(place.offset) == Region::Comment
                        && place.language().is_a_typed_comment(place)
                };
                let (uses, others): (Vec<_>, Vec<_>) = edits.into_iter().map(|edit| edit.start).partition(is_use);
                self.texts.extend(others.into_iter().filter(is_a_type));
                Ok(uses)
            }
            // A server also refuses what it cannot do itself, such as a macro or many files.
            Err(Fault::Refused { why, .. }) => {
                self.objection =
                    ["conflict", "shadow"].iter().any(|word| why.to_lowercase().contains(word)).then_some(why);
                Ok(Vec::new())
            }
            Err(Fault::Unsupported { .. }) => Ok(Vec::new()),
            Err(fault) => Err(fault),
        }
    }

    /// Whether a member is the first of its name in its line, or joins two lines. One of a library's ends the rename.
    async fn has_relatives_of_its_own(&self, backend: &dyn Backend, member: &FilePosition) -> Result<bool, Note> {
        let Some(owner) = owner_of(member).filter(|_| !member.language().implements_by_methods()) else {
            return Ok(false);
        };
        let lineage = Lineage::of(backend, &owner, true).await?;
        let inherited: Vec<_> = lineage.types.iter().skip(1).flat_map(|it| member_of(it, &self.name)).collect();
        let is_foreign = |it: &&FilePosition| backend.workspace().is_dependency(it.path());
        // In C++ a name may only hide a library's, and then the cross-check has left that out.
        let is_overridden = |it: &&FilePosition| !it.language().has_overloads() || it.language().is_virtual(it);
        let has_no_own_base = member.language().says_override(member) && inherited.iter().all(|it| is_foreign(&it));
        let library = lineage.types.iter().find(is_foreign).filter(|_| has_no_own_base);
        let sourceless = Some(member).filter(|it| has_no_own_base && !it.language().knows_scopes());
        if let Some(place) = inherited.iter().filter(is_foreign).find(is_overridden).or(library).or(sourceless) {
            return Err(notes::in_dependency(&self.name, place));
        }
        let is_checked =
            self.checks.iter().any(|it| it.anchor == *member || owner_of(&it.anchor).as_ref() == Some(&owner));
        let has_one_base = type_at(&owner).is_some_and(|it| it.bases.len() == 1);
        let is_explained = has_one_base && inherited.iter().any(|it| self.places.contains(it));
        Ok(!is_checked && !is_explained)
    }

    /// Where types fit interfaces by their methods, a method is tied to those of every interface that its type fits, and the other way round.
    async fn fitted_interfaces(&self, backend: &dyn Backend, method: &FilePosition) -> Result<Vec<FilePosition>, Note> {
        if !method.language().implements_by_methods() || method.declaration().is_none_or(|it| it.kind != Kind::Method) {
            return Ok(Vec::new());
        }
        let tied = match backend.implementations(method, &[]).await {
            Err(fault) if fault.is_refusal() => Vec::new(),
            tied => tied?,
        };
        // The server names the built-in `error` for every method of a type that has `Error`.
        match tied
            .iter()
            .find(|it| backend.workspace().is_dependency(it.path()) && (it.word() != "error" || self.name == "Error"))
        {
            Some(place) => Err(notes::in_dependency(&self.name, place)),
            None => Ok(tied.into_iter().filter(|it| it.word() == self.name).collect()),
        }
    }

    /// Callers may pass a parameter by its name, to whichever override runs.
    async fn parameters_of_relatives(&self, backend: &dyn Backend) -> Reply<Vec<FilePosition>> {
        let method_of = |place: &FilePosition| {
            let own = place.declaration().filter(|it| it.kind == Kind::Parameter)?;
            let method = place.syntax().parent(own).filter(|it| it.kind == Kind::Method)?;
            Some(place.source.at(method.name.start))
        };
        let method = self.declaration().and_then(|(place, _)| method_of(place));
        let Some(method) = method
            .filter(|it| it.language().has_keyword_arguments().is_yes() && !["self", "cls"].contains(&&*self.name))
        else {
            return Ok(Vec::new());
        };
        let relatives = ReferenceCheck::run(backend, &method, method.word()).await?.references;
        let hits = backend.workspace().hits(&self.name, backend.preset(), method.path()).await?.code;
        Ok(hits.into_iter().filter(|hit| method_of(hit).is_some_and(|it| relatives.contains(&it))).collect())
    }
}

/// Whether the code at a reference gives the symbol this second name.
fn gives(reference: &FilePosition, name: &str) -> bool {
    let aliases = reference.syntax().aliases(reference.offset);
    reference.word() != name && aliases.iter().any(|alias| reference.source.at(alias.offset).word() == name)
}
