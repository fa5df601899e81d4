//! What scopes say of a use that the server cannot resolve.
//!
//! It is another symbol if its form or its scope rules this one out. It is this one if the server had a reason to be
//! silent, the use can see the symbol, and the project declares nothing else that it could be.

use super::{ReferenceCheck, Verdict};
use crate::lang::{Declared, FilePosition, is_bare, nearest_declaration, owner_of, type_at};
use crate::locate::spellings;
use crate::syntax::words::last_word;
use crate::syntax::{Declaration, Kind, Region, Role};
use crate::text::paths::name_of;

impl ReferenceCheck<'_> {
    pub(super) fn look_at_use(&self, hit: &FilePosition, symbol: &Declared) -> Option<Verdict> {
        let (language, syntax) = (hit.language(), hit.syntax());
        if !language.knows_scopes() {
            return None;
        }
        if language.cannot_mean(hit, symbol) {
            return Some(Verdict::Other);
        }
        if !is_readable(hit) && symbol.declaration.kind != Kind::Macro {
            return None;
        }
        let is_a_key = [Role::Keyword, Role::Key].iter().any(|role| syntax.has_role(hit.offset, *role));
        if is_a_key && !language.keys_are_expressions() {
            return self.look_at_keyword(hit, symbol);
        }
        let has_a_scope = is_bare(hit) && hit.site().is_clean && !is_a_key;
        if let Some(nearest) = has_a_scope.then(|| nearest_declaration(hit)).flatten() {
            return self.verdict_like(&nearest, symbol);
        }
        let is_foreign = language.is_from_elsewhere(hit, symbol, &self.backend.workspace().view());
        if is_foreign || is_of_a_type_parameter(hit, symbol) || (!is_a_key && is_ruled_out_by_form(hit, symbol)) {
            return Some(Verdict::Other);
        }
        let is_sure = self.is_passed_over(hit)
            && !self.is_contradicted(hit, symbol)
            && self.reaches(hit, symbol)
            && !symbol.rivals.iter().any(|rival| competes(rival, hit, symbol));
        is_sure.then_some(Verdict::Same)
    }

    /// A use means what the nearest declaration does, unless overloads leave a choice.
    fn verdict_like(&self, nearest: &FilePosition, symbol: &Declared) -> Option<Verdict> {
        let owner = |place: &FilePosition| owner_of(place).filter(|owner| type_at(owner).is_some());
        let is_an_overload = nearest.declaration().is_some_and(|own| own.kind.is_function())
            && owner(nearest).is_some_and(|its| Some(its) == owner(symbol.place));
        match self.verdicts.get(nearest) {
            _ if self.references.contains(nearest) => Some(Verdict::Same),
            Some(Verdict::Other) if !is_an_overload => Some(Verdict::Other),
            _ => None,
        }
    }

    /// Whether the server had a reason not to read the place, other than an import that leads nowhere.
    fn is_passed_over(&self, hit: &FilePosition) -> bool {
        let (syntax, identity) = (hit.syntax(), self.identities.get(hit));
        let is_unread = syntax.may_be_skipped(hit.offset)
            || syntax.is_in_macro_body(hit.offset)
            || syntax.is_in_directive(hit.offset);
        (is_unread || identity.is_some_and(|own| own.gap.is_some()))
            && identity.is_none_or(|own| own.dead_ends.is_empty())
    }

    /// Where the same words in this file mean something else, the qualifier is not the symbol's.
    fn is_contradicted(&self, hit: &FilePosition, symbol: &Declared) -> bool {
        let (syntax, later) = (hit.syntax(), self.identities.range(hit.source.at(0)..));
        let is_alike = |other: &FilePosition| {
            (other.word(), syntax.qualifier(other.offset)) == (hit.word(), syntax.qualifier(hit.offset))
        };
        let mut resolved =
            later.take_while(|(other, _)| other.path() == hit.path()).filter(|(_, identity)| !identity.is_unknown());
        symbol.qualifies(hit)
            && resolved.any(|(other, _)| is_alike(other) && self.verdicts.get(other) == Some(&Verdict::Other))
    }

    fn reaches(&self, hit: &FilePosition, symbol: &Declared) -> bool {
        let language = hit.language();
        match () {
            () if symbol.declaration.kind == Kind::Macro => true,
            () if symbol.is_member || !is_bare(hit) => language.is_reached_by_qualifier(hit, symbol),
            () => language.is_in_scope(hit, symbol).known().unwrap_or_else(|| self.is_imported(hit, symbol)),
        }
    }

    /// Whether a file declares the symbol, or imports it under its own name.
    fn is_imported(&self, hit: &FilePosition, symbol: &Declared) -> bool {
        let (syntax, home) = (hit.syntax(), symbol.place.path());
        if hit.path() == home {
            return true;
        }
        if let Some(import) = syntax.import_around(hit.offset) {
            // The root of a library is named after its package.
            let above = home.ancestors().skip(1).map(name_of);
            let mut names = std::iter::once(symbol.place.language().module_name(home)).chain(above);
            let module = names.find(|name| !["lib", "src"].contains(&&**name));
            return module.is_some_and(|module| !spellings(&hit.source.text[import], &module).is_empty());
        }
        let mut in_file = self.references.range(hit.source.at(0)..).take_while(|other| other.path() == hit.path());
        in_file.any(|other| other.word() == hit.word() && other.site().is_import && !syntax.is_renamed(other.offset))
    }

    /// The name of an argument or of a record's entry can only be a parameter or a member.
    fn look_at_keyword(&self, hit: &FilePosition, symbol: &Declared) -> Option<Verdict> {
        let can_be_passed =
            symbol.declaration.kind == Kind::Parameter || (symbol.is_member && symbol.declaration.kind.is_value());
        let is_key = hit.syntax().has_role(hit.offset, Role::Key);
        // The server gives a key the property of whatever type is expected there, so one without a meaning has none.
        (!can_be_passed
            || is_key
            || !symbol.place.language().has_keyword_arguments().is_yes()
            || self.callee_is_known(hit))
        .then_some(Verdict::Other)
    }

    /// Whether the call that has this keyword is of something else than the symbol's own function or class.
    fn callee_is_known(&self, keyword: &FilePosition) -> bool {
        let (Some((place, own)), syntax) = (self.declaration(), keyword.syntax()) else { return false };
        let mut depth = 0;
        let opening =
            keyword.before().bytes().enumerate().rev().filter(|(at, _)| syntax.region(*at) == Region::Code).find(
                |(_, byte)| {
                    depth += i32::from(*byte == b')') - i32::from(*byte == b'(');
                    depth < 0
                },
            );
        let callee = opening.map(|(at, _)| last_word(&keyword.source.text[..at]));
        callee.is_some_and(|callee| {
            !callee.is_empty()
                && !["cls", "replace"].contains(&callee)
                && !place.syntax().path_to(own).contains(&callee)
        })
    }
}

/// Whether its tokens are all that a parse could tell of it, or it was parsed.
fn is_readable(hit: &FilePosition) -> bool {
    let syntax = hit.syntax();
    hit.site().is_clean
        || syntax.is_in_macro_body(hit.offset)
        || syntax.is_in_directive(hit.offset)
        || syntax.is_bare_tokens(hit.offset)
}

/// `T::name` is a member of whatever `T` is.
fn is_of_a_type_parameter(hit: &FilePosition, symbol: &Declared) -> bool {
    let syntax = hit.syntax();
    let qualifier = syntax.qualifier(hit.offset).filter(|name| !name.is_empty() && !hit.site().is_import);
    let is_in_force = |own: &Declaration| {
        own.kind == Kind::TypeParameter && own.local_to.as_ref().is_some_and(|scope| scope.contains(&hit.offset))
    };
    let mut spans = qualifier.into_iter().flat_map(|name| spellings(&hit.source.text, name));
    !symbol.is_member
        && symbol.declaration.kind != Kind::Macro
        && spans.any(|span| syntax.declared_at(span.start).is_some_and(is_in_force))
}

fn is_ruled_out_by_form(hit: &FilePosition, symbol: &Declared) -> bool {
    let (own, site, language) = (symbol.declaration, hit.site(), hit.language());
    match (&own.local_to, symbol.is_member, site.is_member) {
        _ if own.kind == Kind::Macro => false,
        (Some(scope), ..) => !is_bare(hit) || hit.path() != symbol.place.path() || !scope.contains(&hit.offset),
        (None, false, true) => !language.may_follow_a_dot(hit, symbol).may_be(),
        (None, true, false) if is_bare(hit) => {
            site.is_clean
                && !hit.syntax().has_role(hit.offset, Role::Shorthand)
                && own.kind != Kind::EnumMember
                && !language.may_be_implicit_member(hit)
        }
        // `::name` is at the top.
        (None, true, false) => {
            hit.syntax().qualifier(hit.offset) == Some("") && !hit.before().trim_end_matches(':').ends_with('>')
        }
        _ => false,
    }
}

/// A local name at the place of an expansion would win, and a member only where one could be meant.
fn competes(rival: &FilePosition, hit: &FilePosition, symbol: &Declared) -> bool {
    let Some(theirs) = rival.declaration().filter(|_| rival.word() == hit.word()) else { return false };
    let (site, language) = (hit.site(), hit.language());
    match () {
        () if theirs.local_to.is_some() => {
            is_bare(hit) && !site.is_clean && !site.is_call && symbol.declaration.kind != Kind::Macro
        }
        () if rival.path() != hit.path() && language.is_kept_to_its_file(rival) => false,
        () if symbol.is_member => {
            rival.syntax().path_to(theirs).iter().rev().nth(1).copied() == hit.syntax().qualifier(hit.offset)
        }
        () if theirs.is_member => {
            is_bare(hit) && language.has_implicit_this() && theirs.kind.is_function() == site.is_call
        }
        () => language.competes(rival, hit, symbol),
    }
}
