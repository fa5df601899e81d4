//! What a language's own rules say of a hit that the server cannot resolve: in code that is compiled out, in a macro's
//! body, on a value without a type.
//! What its place shows is here, and what its scope shows in `uses`.

use super::twins::Twins;
use super::{Cause, ReferenceCheck, Verdict};
use crate::backend::bare_name;
use crate::lang::{Declared, FilePosition};
use crate::locate::spellings;
use crate::note::Reply;
use crate::syntax::{Kind, Role};

impl ReferenceCheck<'_> {
    pub(super) async fn look_up(&mut self, hits: Vec<FilePosition>) -> Reply<Vec<(FilePosition, Verdict)>> {
        if hits.is_empty() {
            return Ok(Vec::new());
        }
        let (blind, mut verdicts, mut uses) = (self.blind_files(&hits).await?, Vec::new(), Vec::new());
        for hit in hits {
            match self.look_at_place(&hit, blind.contains(hit.path())).await? {
                Some(verdict) => verdicts.push((hit, verdict)),
                None => uses.push(hit),
            }
        }
        // Which declarations are rivals must be known before any use is judged by that.
        verdicts.iter().for_each(|(hit, verdict)| self.settle(hit.clone(), verdict.clone()));
        let symbol = self.symbol();
        for hit in uses {
            // In a unit that the build does not list, nothing says why the server is silent, unless a header is missing.
            let is_built = self.identities.get(&hit).is_some_and(|it| it.gap.is_some())
                || self.backend.is_built(&hit.source).await?;
            let verdict = symbol.as_ref().filter(|_| is_built).and_then(|symbol| self.look_at_use(&hit, symbol));
            let verdict = verdict.unwrap_or_else(|| match () {
                () if self.is_expanded(&hit) => Verdict::Same,
                () if hit.syntax().is_commented_out(hit.offset) => Verdict::NotCode,
                () => Verdict::Unverified(self.cause_at(&hit)),
            });
            verdicts.push((hit, verdict));
        }
        Ok(verdicts)
    }

    /// The symbol, as a language's rules take it.
    pub fn symbol(&self) -> Option<Declared<'_>> {
        let (place, declaration) = self.declaration()?;
        let is_member = declaration.is_member
            || self.identity.definitions.iter().filter_map(FilePosition::declaration).any(|it| it.is_member);
        let mut qualifiers: Vec<String> =
            place.syntax().path_to(declaration).into_iter().rev().skip(1).map(str::to_owned).collect();
        qualifiers.extend(self.identity.owner.as_deref().map(bare_name));
        if !is_member {
            qualifiers.extend(place.language().module_qualifiers(place.path()));
        }
        let is_rival = |(hit, verdict): &(&FilePosition, &Verdict)| {
            !matches!(verdict, Verdict::Same | Verdict::NotCode) && hit.declaration().is_some()
        };
        let rivals = self.verdicts.iter().filter(is_rival).map(|(hit, _)| hit).collect();
        Some(Declared { place, declaration, is_member, qualifiers, rivals })
    }

    /// The verdicts that follow from where a hit stands, whatever it is used for.
    async fn look_at_place(&mut self, hit: &FilePosition, is_blind: bool) -> Reply<Option<Verdict>> {
        let (syntax, site) = (hit.syntax(), hit.site());
        let is_blind = is_blind && !hit.language().is_decided_elsewhere(hit);
        if !self.identities.contains_key(hit) {
            return Ok(Some(if is_blind { Verdict::Other } else { Verdict::Unverified(Cause::Embedded) }));
        }
        let is_bound_here =
            |other: &FilePosition| other.path() == hit.path() && other.word() == hit.word() && other.site().is_import;
        if hit.language().is_in_a_list_of_exports(hit) && self.references.iter().any(is_bound_here) {
            return Ok(Some(Verdict::Same));
        }
        if syntax.is_quoted(hit.offset)
            && !site.is_member
            && !syntax.is_in_macro_body(hit.offset)
            && !syntax.may_be_skipped(hit.offset)
        {
            return Ok(Some(Verdict::NotCode));
        }
        let is_parameter = syntax
            .macro_around(hit.offset)
            .is_some_and(|it| !spellings(&hit.source.text[it.parameters.clone()], hit.word()).is_empty());
        let is_glued = syntax.macro_around(hit.offset).is_some()
            && (hit.before().trim_end().ends_with("##") || hit.after().trim_start().starts_with("##"));
        if is_parameter
            || is_glued
            || is_blind
            || syntax.has_role(hit.offset, Role::Label)
            || self.is_pasted(hit).await?
        {
            return Ok(Some(Verdict::Other));
        }
        let Some(declaration) = hit.declaration().filter(|it| site.is_clean || it.kind == Kind::Macro) else {
            return Ok(None);
        };
        let Some((own_place, own)) = self.declaration().map(|(place, it)| (place.clone(), it.clone())) else {
            return Ok(None);
        };
        if hit.word() != own_place.word() || declaration.kind == Kind::Key {
            return Ok(None);
        }
        if declaration.local_to.is_some() && syntax.with_role(0..usize::MAX, Role::Global).next().is_none() {
            let is_own_scope = hit.path() == own_place.path() && declaration.local_to == own.local_to;
            return Ok(Some(if is_own_scope { Verdict::Same } else { Verdict::Other }));
        }
        if Twins(self.backend).are(&own_place, hit).await? == Some(true)
            || hit.language().is_redeclaration(hit, &own_place)
        {
            return Ok(Some(Verdict::Same));
        }
        let has_same_path = syntax.path_to(declaration) == own_place.syntax().path_to(&own);
        let stands_in = declaration.kind == Kind::Macro || own.kind == Kind::Macro;
        Ok(Some(match self.overriding(hit, true).await? {
            Verdict::Other if (has_same_path || stands_in) && hit.language().may_declare_twice() => {
                Verdict::Unverified(self.cause_at(hit))
            }
            verdict => verdict,
        }))
    }

    /// Whether a whole argument of a macro became a part of a declared name, as in `TEST(Suite, Name)`.
    async fn is_pasted(&self, hit: &FilePosition) -> Reply<bool> {
        let is_an_argument =
            hit.before().trim_end().ends_with(['(', ',']) && hit.after().trim_start().starts_with([')', ',']);
        if !is_an_argument || !hit.syntax().has_preprocessor() || hit.syntax().is_in_directive(hit.offset) {
            return Ok(false);
        }
        let outline = self.backend.outline(&hit.source).await?;
        // What a macro declares has the macro's own call as its span, and so does not spell its name there.
        let made: Vec<_> = outline
            .0
            .iter()
            .filter(|entry| entry.span.contains(&hit.offset))
            .map(|entry| (bare_name(&entry.label), &entry.span))
            .collect();
        let is_made = |(name, span): &(String, &std::ops::Range<usize>)| {
            name.contains(hit.word()) && spellings(&hit.source.text[(*span).clone()], name).is_empty()
        };
        Ok(made.iter().any(is_made) && made.iter().all(|(name, _)| name != hit.word()))
    }

    pub(super) fn is_in_a_unit(&self, position: &FilePosition) -> bool {
        self.backend.preset().database.as_ref().is_some_and(|kind| kind.is_unit(position.path()))
    }

    fn cause_at(&self, hit: &FilePosition) -> Cause {
        if let Some(why) = hit.language().why_unresolved(hit, &self.anchor, &self.backend.workspace().view()) {
            return Cause::Build(why.into());
        }
        let (syntax, identity) = (hit.syntax(), self.identities.get(hit));
        match identity.and_then(|it| it.gap.clone()) {
            _ if syntax.is_in_macro_body(hit.offset) => Cause::Macro,
            _ if syntax.has_preprocessor() && syntax.is_conditional(hit.offset) => Cause::Inactive,
            Some(gap) => Cause::Gap(gap),
            None if hit.site().is_import || identity.is_some_and(|it| !it.dead_ends.is_empty()) => Cause::Import,
            None if hit.site().is_member || syntax.qualifier(hit.offset).is_some() => Cause::Untyped,
            None if syntax.may_be_skipped(hit.offset) => Cause::Inactive,
            None => Cause::Unresolved,
        }
    }
}
