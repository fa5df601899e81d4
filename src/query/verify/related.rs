//! Whether a hit that the server resolves to another definition is the symbol all the same: a twin for another
//! platform, a stub, an override, or a parameter that a test framework fills by name.

use super::hierarchy::{Lineage, joined_lineages};
use super::twins::Twins;
use super::{Cause, ReferenceCheck, Verdict};
use crate::lang::{FilePosition, SymbolIdentity, member_of, owner_of, parameters, type_at};
use crate::note::Reply;
use crate::syntax::{Kind, Role};

impl ReferenceCheck<'_> {
    /// `None` where the server cannot tell what the hit means.
    pub(super) async fn judge(&mut self, hit: &FilePosition, identity: &SymbolIdentity) -> Reply<Option<Verdict>> {
        if let Some(verdict) = self.judge_expansion(hit, identity) {
            return Ok(Some(verdict));
        }
        let mut places = identity.definitions.iter().chain(&identity.dead_ends);
        if identity.meets(&self.identity)
            || identity.constructs(&self.identity)
            || places.any(|place| self.stands_for_it(hit, place, identity))
        {
            return Ok(Some(Verdict::Same));
        }
        if self.anchor.syntax().has_role(self.anchor.offset, Role::Provider)
            && hit.syntax().has_role(hit.offset, Role::Injected)
        {
            let providers = hit.language().providers(hit, &mut self.verdicts.keys());
            return Ok(Some(match providers.contains(&self.anchor) {
                true if providers.len() == 1 => Verdict::Same,
                true => Verdict::Unverified(Cause::Relative),
                false => Verdict::Other,
            }));
        }
        // A server that answers from an older text points at whatever stands there now.
        let is_astray = |place: &FilePosition| {
            place.source.exists && place.offset > 0 && place.declaration().is_none() && place.word() != hit.word()
        };
        if let ([place], Some(symbol)) = (&identity.definitions[..], self.symbol())
            && hit.language().is_decided_elsewhere(hit)
            && place.declaration().is_none()
            && place.word() != hit.word()
        {
            return Ok(Some(match hit.language().is_set_through(&place.source, &symbol).known() {
                Some(true) => Verdict::Same,
                Some(false) => Verdict::Other,
                None => Verdict::Unverified(Cause::Unresolved),
            }));
        }
        let is_stale = !hit.language().knows_scopes() && identity.definitions.iter().all(is_astray);
        if identity.is_unknown() || self.identity.is_unknown() || is_stale {
            return Ok(None);
        }
        let mut verdict =
            if identity.dead_ends.is_empty() { Verdict::Other } else { Verdict::Unverified(Cause::Import) };
        for place in identity.definitions.iter().filter(|_| !identity.is_local) {
            match self.relation_to(place, identity).await? {
                Verdict::Same => return Ok(Some(Verdict::Same)),
                Verdict::Other => {}
                doubt => verdict = doubt,
            }
        }
        // With a header missing, types are guessed, and so is the choice among overloads.
        let is_overload =
            self.declaration().is_some_and(|(_, it)| it.kind.is_function()) && identity.owner == self.identity.owner;
        Ok(Some(match &identity.gap {
            Some(gap)
                if verdict != Verdict::Other
                    || (is_overload && !identity.is_local && hit.language().has_overloads()) =>
            {
                Verdict::Unverified(Cause::Gap(gap.clone()))
            }
            _ => verdict,
        }))
    }

    /// Whether a hit's definition is itself a reference that hands the symbol on.
    fn stands_for_it(&self, hit: &FilePosition, place: &FilePosition, identity: &SymbolIdentity) -> bool {
        if place == hit || !self.references.contains(place) {
            return false;
        }
        let (site, syntax) = (hit.site(), place.syntax());
        if syntax.has_role(place.offset, Role::Shorthand) && !place.site().is_import {
            // `{ size }` makes a property of a variable's value, and of a function the function itself.
            let is_a_value = self.declaration().is_some_and(|(_, it)| it.local_to.is_some() && it.kind.is_value());
            return !is_a_value && (site.is_call || site.is_member || site.is_import);
        }
        // What a macro declares has its place at the macro's name, and a variable is listed for its constructor.
        place.word() == hit.word()
            && (identity.ids.is_empty()
                || (self.role_of(place).is_some() && identity.class.is_none() == self.identity.class.is_none()))
            || (identity.ids.is_empty()
                && place.offset > 0
                && place.syntax().has_role(place.offset, Role::DefaultExport))
    }

    async fn relation_to(&mut self, place: &FilePosition, identity: &SymbolIdentity) -> Reply<Verdict> {
        if let Some(known) = self.relatives.verdicts.get(place) {
            return Ok(known.clone());
        }
        let mut verdict = Verdict::Other;
        for own in self.identity.definitions.clone() {
            // A function has one id on every platform, and a type or a macro one for each place that defines it.
            let is_ported =
                |it: &FilePosition| it.syntax().is_conditional(it.offset) || (it == place && identity.gap.is_some());
            let twins = match own.language().has_prototypes() {
                true => {
                    let is_shared =
                        own.path() == place.path() || !(self.is_in_a_unit(&own) || self.is_in_a_unit(place));
                    let is_macro = place.declaration().is_some_and(|it| it.kind == Kind::Macro);
                    let is_ported = is_ported(&own)
                        || is_ported(place)
                        || self.identity.gap.is_some()
                        || (is_macro && own.path() == place.path());
                    Some(is_shared && is_ported && own.language().is_redeclaration(place, &own))
                }
                false => Twins(self.backend).are(&own, place).await?,
            };
            // Where a constructor has its class's name, a server may lead from `new` to either.
            let constructs = place.declaration().is_some_and(|it| it.kind == Kind::Constructor)
                && !place.language().knows_scopes()
                && place.word() == own.word()
                && owner_of(place).as_ref() == Some(&own);
            match twins {
                _ if constructs => verdict = Verdict::Same,
                Some(true) => verdict = Verdict::Same,
                None if verdict == Verdict::Other => verdict = Verdict::Unverified(Cause::Relative),
                _ => {}
            }
        }
        if verdict == Verdict::Other {
            verdict = self.overriding(place, identity.gap.is_some()).await?;
        }
        self.relatives.verdicts.insert(place.clone(), verdict.clone());
        Ok(verdict)
    }

    /// The same for a member of a class without a name, whose `bases` are written at these places.
    async fn overriding_anonymously(
        &self,
        own: &FilePosition,
        own_type: &FilePosition,
        place: &FilePosition,
        bases: &[FilePosition],
    ) -> Reply<Verdict> {
        let mut verdict = Verdict::Other;
        for identity in self.backend.identities(bases).await? {
            let is_a_type = |it: &FilePosition| type_at(it).is_some();
            let as_type = |it: &FilePosition| Some(it.clone()).filter(is_a_type).or_else(|| owner_of(it));
            let Some(base) = identity.definitions.iter().find_map(as_type) else {
                verdict = Verdict::Unverified(Cause::Relative);
                continue;
            };
            if Lineage::of(self.backend, &base, true).await?.types.contains(own_type) {
                let (ours, theirs) = (parameters(own), parameters(place));
                return Ok(match () {
                    () if ours == theirs || !own.language().has_overloads() => Verdict::Same,
                    () if ours.len() == theirs.len() => Verdict::Unverified(Cause::Relative),
                    () => Verdict::Other,
                });
            }
        }
        Ok(verdict)
    }

    /// Whether the member at `place` overrides the symbol, or is overridden by it, at any depth.
    pub(super) async fn overriding(&mut self, place: &FilePosition, is_guessed: bool) -> Reply<Verdict> {
        if self.identity.definitions.iter().any(|own| own.language().are_tied_at_run_time(own, place)) {
            return Ok(Verdict::Unverified(Cause::Relative));
        }
        let own = self.identity.definitions.iter().find_map(|it| Some((it.clone(), owner_of(it)?)));
        // A hit may be an alias of any member. Only a macro or a destructor overrides under another name.
        let is_named_apart = |own: &FilePosition| {
            let name = place.source.at(place.offset + usize::from(place.rest().starts_with(['"', '\''])));
            !place.syntax().has_preprocessor() && !name.word().eq_ignore_ascii_case(own.word())
        };
        if own.as_ref().is_some_and(|(own, _)| is_named_apart(own)) {
            return Ok(Verdict::Other);
        }
        if let (Some((own, own_type)), Some(class)) = (&own, place.language().anonymous_owner(place)) {
            return self.overriding_anonymously(own, own_type, place, &class).await;
        }
        let (Some((own, own_type)), Some(its_type)) = (own, owner_of(place)) else { return Ok(Verdict::Other) };
        let workspace = self.backend.workspace();
        let is_inherited = |it: &FilePosition| {
            it.declaration().is_none_or(|it| it.kind != Kind::Constructor) && !it.before().ends_with('#')
        };
        let has_no_base = |it: &FilePosition| type_at(it).is_none_or(|it| it.bases.is_empty());
        let is_in_library = workspace.is_dependency(own.path());
        let is_only_embedding = own.language().implements_by_methods();
        if own_type == its_type
            || !is_inherited(&own)
            || is_only_embedding
            || (workspace.is_dependency(place.path()) && !is_in_library)
        {
            return Ok(Verdict::Other);
        }
        let has_overloads = own.language().has_overloads();
        if !has_overloads && !is_in_library && self.joined_types(&own_type, own.word()).await?.contains(&its_type) {
            return Ok(Verdict::Same);
        }
        if (has_no_base(&own_type) && (has_no_base(&its_type) || (has_overloads && !own.language().is_virtual(&own))))
            || (has_overloads && !own.after().trim_start().starts_with('('))
        {
            return Ok(Verdict::Other);
        }
        if self.relatives.lineage.is_none() {
            self.relatives.lineage = Some(Lineage::of(self.backend, &own_type, is_in_library).await?);
        }
        let above = self.relatives.lineage.as_ref().map_or(&[][..], |lineage| &lineage.types).to_vec();
        if has_overloads
            && !own.language().is_virtual(&own)
            && !above.iter().flat_map(|it| member_of(it, own.word())).any(|it| it.language().is_virtual(&it))
        {
            return Ok(Verdict::Other);
        }
        let theirs = Lineage::of(self.backend, &its_type, is_in_library).await?;
        let mut is_related = false;
        for (lineage, wanted) in [(&theirs.types, &own_type), (&above, &its_type)] {
            for supertype in lineage.iter().skip(1).filter(|it| it.word() == wanted.word()) {
                is_related |= Twins(self.backend).are(supertype, wanted).await? != Some(false);
            }
        }
        Ok(match is_related {
            true if !has_overloads || place.declaration().is_none() => Verdict::Same,
            true if parameters(&own) == parameters(place) => Verdict::Same,
            // One type can be written in several ways, which only a choice among overloads depends on.
            true if parameters(&own).len() == parameters(place).len()
                && (place.language().says_override(place) || own.language().says_override(&own)) =>
            {
                match member_of(&own_type, own.word()).len() + member_of(&its_type, own.word()).len() {
                    2 => Verdict::Same,
                    _ if is_guessed => Verdict::Unverified(Cause::Relative),
                    _ => Verdict::Other,
                }
            }
            false if theirs.unresolved.iter().any(|base| base.word() == own_type.word()) => {
                Verdict::Unverified(Cause::Relative)
            }
            // Its base is a template's parameter.
            false
                if has_overloads
                    && place.language().says_override(place)
                    && !theirs.unresolved.is_empty()
                    && theirs.types.iter().skip(1).all(|it| member_of(it, own.word()).is_empty()) =>
            {
                Verdict::Unverified(Cause::Relative)
            }
            _ => Verdict::Other,
        })
    }

    /// In `class Both(Mixin, Base)`, the mixin's member overrides the base's. These are the types whose member the
    /// own one overrides so, or is overridden by.
    pub async fn joined_types(&mut self, own: &FilePosition, name: &str) -> Reply<&[FilePosition]> {
        if self.relatives.joined.is_none() {
            let mut joined = Vec::new();
            for Lineage { mut types, .. } in joined_lineages(self.backend, own).await? {
                let is_class = type_at(&types[0]).is_some_and(|it| it.kind == Kind::Class);
                let inherits = is_class && member_of(&types[0], name).is_empty();
                types.retain(|it| inherits && !member_of(it, name).is_empty());
                joined.extend(
                    if types.first() == Some(own) { &types[..] } else { &types[..types.len().min(1)] }.to_vec(),
                );
            }
            self.relatives.joined = Some(joined);
        }
        Ok(self.relatives.joined.as_deref().unwrap_or_default())
    }

    /// A linker's name is the same in every program. Where units of the build each define it, and no header declares
    /// it for them, each of those units has a symbol of its own.
    pub(super) async fn part_programs(&mut self) -> Reply<()> {
        let (Some(own), Some(database)) = (self.identity.body.clone(), &self.backend.preset().database) else {
            return Ok(());
        };
        let declared: Vec<_> =
            self.references.iter().filter(|it| it.word() == self.name && self.role_of(it).is_some()).cloned().collect();
        if !declared.iter().all(|it| database.is_unit(it.path())) || !self.backend.is_built(&own.source).await? {
            return Ok(());
        }
        for other in
            declared.iter().filter(|it| it.path() != own.path() && it.declaration().is_some_and(|it| it.has_body))
        {
            if self.backend.is_built(&other.source).await?
                && !other.syntax().is_conditional(other.offset)
                && owner_of(other).is_none()
                && other.declaration().is_some_and(|it| it.qualifiers.is_empty() && it.kind != Kind::Namespace)
            {
                self.references.retain(|it| it.path() != other.path());
                let in_file = self
                    .verdicts
                    .iter_mut()
                    .filter(|(hit, verdict)| hit.path() == other.path() && **verdict != Verdict::NotCode);
                in_file.for_each(|(_, verdict)| *verdict = Verdict::Other);
            }
        }
        Ok(())
    }
}
