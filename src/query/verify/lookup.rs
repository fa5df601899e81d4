//! What a language's own rules say of a hit that the server cannot resolve: in code that is compiled out, in a macro's
//! body, on a value without a type.
//!
//! It is another symbol if its form or its scope rules this one out. It is this one if it can see it, and the project
//! declares nothing else that it could be. Otherwise it stays unverified.

use super::hierarchy::{owner_of, type_at};
use super::twins::{Twins, parameters};
use super::visibility::{may_be_implicit_member, nearest_declaration};
use super::{Cause, ReferenceCheck, Verdict};
use crate::backend::{FilePosition, Reply, bare_name};
use crate::locate::spellings;
use crate::syntax::words::{first_word, is_word, split};
use crate::syntax::{Declaration, Habit, Kind, Role};

/// What the rules need to know of the symbol and its name.
struct Subject<'c> {
    place: &'c FilePosition,
    declaration: &'c Declaration,
    /// A member that is defined outside its class does not say so itself.
    is_member: bool,
    /// The names that may stand before it: its owners and modules.
    qualifiers: Vec<String>,
    /// Other declarations of the name.
    rivals: Vec<&'c FilePosition>,
}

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
        let subject = self.subject();
        for hit in uses {
            // In a unit that the build does not list, nothing says why the server is silent, unless a header is missing.
            let is_built = self.identities.get(&hit).is_some_and(|it| it.gap.is_some())
                || self.backend.is_built(&hit.source).await?;
            let verdict = subject.as_ref().filter(|_| is_built).and_then(|subject| self.look_at_use(&hit, subject));
            let verdict = verdict.unwrap_or_else(|| match () {
                () if self.is_expanded(&hit) => Verdict::Same,
                () if hit.syntax().is_commented_out(hit.offset) => Verdict::NotCode,
                () => Verdict::Unverified(self.cause_at(&hit)),
            });
            verdicts.push((hit, verdict));
        }
        Ok(verdicts)
    }

    fn subject(&self) -> Option<Subject<'_>> {
        let (place, declaration) = self.declaration()?;
        let is_member = declaration.is_member
            || self.identity.definitions.iter().filter_map(FilePosition::declaration).any(|it| it.is_member);
        let mut qualifiers: Vec<String> =
            place.syntax().path_to(declaration).into_iter().rev().skip(1).map(str::to_owned).collect();
        qualifiers.extend(self.identity.owner.as_deref().map(bare_name));
        if !is_member && !place.syntax().has_habit(Habit::Preprocessor) {
            let modules = place.path().with_extension("");
            qualifiers.extend(modules.iter().map(|name| name.to_string_lossy().replace('-', "_")));
            qualifiers.extend(["crate", "self", "super"].map(str::to_owned));
        }
        let is_rival = |(hit, verdict): &(&FilePosition, &Verdict)| {
            !matches!(verdict, Verdict::Same | Verdict::NotCode) && hit.declaration().is_some()
        };
        let rivals = self.verdicts.iter().filter(is_rival).map(|(hit, _)| hit).collect();
        Some(Subject { place, declaration, is_member, qualifiers, rivals })
    }

    /// The verdicts that follow from where a hit stands, whatever it is used for.
    async fn look_at_place(&mut self, hit: &FilePosition, is_blind: bool) -> Reply<Option<Verdict>> {
        let (syntax, site) = (hit.syntax(), hit.site());
        if !self.identities.contains_key(hit) {
            return Ok(Some(if is_blind { Verdict::Other } else { Verdict::Unverified(Cause::Embedded) }));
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
            || (syntax.has_habit(Habit::Preprocessor) && is_redeclaration(hit, &own_place))
        {
            return Ok(Some(Verdict::Same));
        }
        let has_same_path = syntax.path_to(declaration) == own_place.syntax().path_to(&own);
        let stands_in = declaration.kind == Kind::Macro || own.kind == Kind::Macro;
        Ok(Some(match self.overriding(hit, true).await? {
            Verdict::Other
                if (has_same_path || stands_in)
                    && !syntax.has_habit(Habit::ModulesAreValues)
                    && !syntax.has_habit(Habit::FolderIsPackage) =>
            {
                Verdict::Unverified(self.cause_at(hit))
            }
            verdict => verdict,
        }))
    }

    fn look_at_use(&self, hit: &FilePosition, subject: &Subject) -> Option<Verdict> {
        let (syntax, site, own) = (hit.syntax(), hit.site(), subject.declaration);
        let qualifier = syntax.qualifier(hit.offset);
        let is_bare = !site.is_member && qualifier.is_none();
        let is_macro = own.kind == Kind::Macro;
        if syntax.has_habit(Habit::ServerDecides) {
            return None;
        }
        // Before `::`, C++ looks only for types and namespaces.
        if syntax.has_habit(Habit::Preprocessor)
            && hit.after().starts_with("::")
            && (own.kind.is_function() || own.kind.is_value())
        {
            return Some(Verdict::Other);
        }
        let is_parsed = site.is_clean
            || syntax.is_in_macro_body(hit.offset)
            || syntax.is_in_directive(hit.offset)
            || syntax.is_bare_tokens(hit.offset);
        if !is_parsed && !is_macro {
            return None;
        }
        let is_keyword = [Role::Keyword, Role::Key].iter().any(|role| syntax.has_role(hit.offset, *role));
        if is_keyword && !syntax.has_habit(Habit::FolderIsPackage) {
            return self.look_at_keyword(hit, subject);
        }
        if is_bare && site.is_clean && !is_keyword {
            match nearest_declaration(hit) {
                Some(nearest) if self.references.contains(&nearest) => return Some(Verdict::Same),
                Some(nearest)
                    if self.verdicts.get(&nearest) == Some(&Verdict::Other) && !is_overload_of(&nearest, subject) =>
                {
                    return Some(Verdict::Other);
                }
                Some(_) => return None,
                None => {}
            }
        }
        if self.is_from_elsewhere(hit, subject) {
            return Some(Verdict::Other);
        }
        let is_qualified = qualifier.is_some_and(|it| subject.qualifiers.iter().any(|own| own == it));
        let is_ruled_out = match (subject.is_member, site.is_member) {
            _ if is_macro || is_keyword => false,
            _ if own.local_to.is_some() => {
                !is_bare
                    || hit.path() != subject.place.path()
                    || !own.local_to.as_ref().is_some_and(|it| it.contains(&hit.offset))
            }
            (false, true) if syntax.has_habit(Habit::ModulesAreValues) => {
                qualifier.is_some_and(|it| ["self", "this"].contains(&it)) && !syntax.is_ambient()
            }
            (false, true) if syntax.has_habit(Habit::FolderIsPackage) => {
                !is_qualified && !qualifier.is_some_and(|it| syntax.imports(it))
            }
            (false, true) => true,
            (true, false) if is_bare => {
                site.is_clean
                    && !syntax.has_role(hit.offset, Role::Shorthand)
                    && own.kind != Kind::EnumMember
                    && !may_be_implicit_member(hit)
            }
            // `::name` is at the top.
            (true, false) if qualifier == Some("") && !hit.before().trim_end_matches(':').ends_with('>') => true,
            _ => qualifier == Some("std") && self.backend.workspace().has(subject.place.path()) && !is_qualified,
        };
        // In Rust, a module that declares the name cannot hand on another of it.
        let is_rust = syntax.grammar.is_some_and(|it| it.family() == "rust") && !subject.is_member && !is_bare;
        let is_its_module = |rival: &FilePosition| {
            let inline = rival.declaration().and_then(|it| rival.syntax().path_to(it).into_iter().rev().nth(1));
            rival.declaration().is_some_and(|it| it.local_to.is_none() && !it.is_member)
                && qualifier
                    .is_some_and(|name| inline.map_or(rival.path().with_extension("").ends_with(name), |it| it == name))
        };
        let is_a_rivals = is_rust
            && !is_qualified
            && subject
                .rivals
                .iter()
                .any(|it| is_its_module(it) && it.declaration().is_some_and(|it| it.kind == own.kind));
        if is_ruled_out || is_a_rivals {
            return Some(Verdict::Other);
        }
        let is_silenced = syntax.may_be_skipped(hit.offset)
            || syntax.is_in_macro_body(hit.offset)
            || syntax.is_in_directive(hit.offset)
            || self.identities.get(hit).is_some_and(|it| it.gap.is_some());
        let has_dead_end = self.identities.get(hit).is_some_and(|it| !it.dead_ends.is_empty());
        let reaches = match subject.is_member {
            _ if is_macro => true,
            true => is_qualified && (!site.is_member || syntax.has_habit(Habit::ModulesAreValues)),
            false if is_bare => self.is_in_scope(hit, subject),
            false if syntax.has_habit(Habit::ModulesAreValues) => {
                let path = hit.before().trim_end_matches(|it| is_word(it) || it == '.');
                is_qualified && syntax.imports(first_word(&hit.source.text[path.len()..]))
            }
            false => is_qualified,
        };
        // A local name at the place of an expansion would win, and a member only where one could be meant.
        let competes = |rival: &&FilePosition| {
            rival.word() == hit.word()
                && rival.declaration().is_some_and(|it| match it.local_to {
                    Some(_) => is_bare && !site.is_clean && !site.is_call && !is_macro,
                    // What one unit keeps to itself competes in no other.
                    None if rival.path() != hit.path()
                        && self.is_in_a_unit(rival)
                        && (!it.kind.is_function() || is_static(rival, it)) =>
                    {
                        false
                    }
                    None if subject.is_member => rival.syntax().path_to(it).iter().rev().nth(1).copied() == qualifier,
                    None if it.is_member => {
                        is_bare && syntax.has_habit(Habit::ImplicitThis) && it.kind.is_function() == site.is_call
                    }
                    None if is_rust && is_its_module(subject.place) => is_its_module(rival),
                    None => {
                        syntax.has_habit(Habit::Preprocessor)
                            || rival.path() == hit.path()
                            || !is_bare
                            || syntax.imports_every_name()
                    }
                })
        };
        // Where the same words in this file mean something else, the qualifier is not the symbol's.
        let mut in_file = self.identities.range(hit.source.at(0)..).take_while(|(it, _)| it.path() == hit.path());
        let is_contradicted = is_qualified
            && in_file.any(|(it, identity)| {
                !identity.is_unknown()
                    && (it.word(), syntax.qualifier(it.offset)) == (hit.word(), qualifier)
                    && self.verdicts.get(it) == Some(&Verdict::Other)
            });
        (is_silenced && !has_dead_end && !is_contradicted && reaches && !subject.rivals.iter().any(competes))
            .then_some(Verdict::Same)
    }

    /// Whether the name belongs to a type parameter, or comes from another crate, which cannot depend on its user.
    fn is_from_elsewhere(&self, hit: &FilePosition, subject: &Subject) -> bool {
        let (syntax, text) = (hit.syntax(), &hit.source.text);
        let named = |word: &str| spellings(text, word).into_iter().map(|span| hit.source.at(span.start));
        let qualifier = syntax.qualifier(hit.offset).filter(|it| !it.is_empty() && !hit.site().is_import);
        let is_generic = |it: FilePosition| {
            it.declaration().is_some_and(|it| {
                it.kind == Kind::TypeParameter && it.local_to.as_ref().is_some_and(|it| it.contains(&hit.offset))
            })
        };
        if !subject.is_member
            && subject.declaration.kind != Kind::Macro
            && qualifier.into_iter().flat_map(named).any(is_generic)
        {
            return true;
        }
        let manifest = |path: &std::path::Path| {
            path.ancestors().map(|it| it.join("Cargo.toml")).find(|it| self.backend.workspace().has(it))
        };
        let Some(manifest) = manifest(hit.path()).filter(|it| Some(it) == manifest(subject.place.path()).as_ref())
        else {
            return false;
        };
        let manifest = self.backend.workspace().source(&manifest).text.replace('-', "_");
        let dependencies = manifest.split_once("dependencies").map_or("", |(_, rest)| rest);
        let is_a_crate = |name: &str| {
            !subject.qualifiers.iter().any(|own| own == name)
                && (["std", "core", "alloc"].contains(&name)
                    || dependencies.lines().any(|line| first_word(line) == name))
        };
        let is_foreign = |it: &FilePosition| {
            let import = syntax.import_around(it.offset);
            import
                .and_then(|span| split(&text[span]).texts().skip_while(|it| *it != "use").nth(1))
                .is_some_and(is_a_crate)
        };
        // A path means what its first name does. A trait of the project's can be named through another crate's type.
        let path = hit.before().trim_end_matches(|it| is_word(it) || it == ':');
        let first = qualifier.map_or(hit.word(), |_| first_word(text[path.len()..].trim_start_matches(':')));
        let mut imports =
            named(first).filter(|it| it.site().is_import && (it == hit || !hit.site().is_import)).peekable();
        let is_imported = imports.peek().is_some() && imports.all(|it| is_foreign(&it));
        match qualifier {
            _ if hit.site().is_member => false,
            Some(_) => !subject.is_member && (is_imported || is_a_crate(first)),
            None => is_imported && hit.path() != subject.place.path(),
        }
    }

    /// The name of an argument or of a record's entry can only be a parameter or a member.
    fn look_at_keyword(&self, hit: &FilePosition, subject: &Subject) -> Option<Verdict> {
        let can_be_passed =
            subject.declaration.kind == Kind::Parameter || (subject.is_member && subject.declaration.kind.is_value());
        let is_key = hit.syntax().has_role(hit.offset, Role::Key);
        // The server gives a key the property of whatever type is expected there, so one without a meaning has none.
        (!can_be_passed || is_key || !subject.place.syntax().has_habit(Habit::Indented) || self.callee_is_known(hit))
            .then_some(Verdict::Other)
    }

    /// Whether the call that has this keyword is of something else than the symbol's own function or class.
    fn callee_is_known(&self, keyword: &FilePosition) -> bool {
        let (Some((place, own)), syntax) = (self.declaration(), keyword.syntax()) else { return false };
        let mut depth = 0;
        let opening = keyword
            .before()
            .bytes()
            .enumerate()
            .rev()
            .filter(|(at, _)| syntax.region(*at) == crate::syntax::Region::Code)
            .find(|(_, byte)| {
                depth += i32::from(*byte == b')') - i32::from(*byte == b'(');
                depth < 0
            });
        let callee = opening.map(|(at, _)| crate::syntax::words::last_word(&keyword.source.text[..at]));
        callee.is_some_and(|callee| {
            !callee.is_empty()
                && !["cls", "replace"].contains(&callee)
                && !place.syntax().path_to(own).contains(&callee)
        })
    }

    /// Whether a bare name here reaches a symbol that is no member.
    fn is_in_scope(&self, hit: &FilePosition, subject: &Subject) -> bool {
        let syntax = hit.syntax();
        if syntax.has_habit(Habit::Preprocessor) {
            let (own, its) = (subject.declaration, subject.place.syntax());
            let around = its
                .around(subject.place.offset)
                .filter(|it| it.kind == Kind::Namespace && it.name != own.name)
                .map(|it| its.name(it));
            let mut namespaces =
                own.qualifiers.iter().map(|span| &subject.place.source.text[span.clone()]).chain(around);
            let path = syntax.around(hit.offset).next().map(|it| syntax.path_to(it)).unwrap_or_default();
            return syntax.is_in_directive(hit.offset)
                || namespaces.all(|name| path.contains(&name) || syntax.imports(name));
        }
        if hit.path() == subject.place.path() {
            return true;
        }
        if syntax.has_habit(Habit::FolderIsPackage) {
            return hit.path().parent() == subject.place.path().parent();
        }
        if let Some(import) = syntax.import_around(hit.offset) {
            // It names the symbol's own module last.
            let modules = subject.place.path().with_extension("");
            let module = modules
                .iter()
                .rev()
                .find(|name| !["mod", "__init__", "index", "lib", "src"].iter().any(|it| name == it));
            return module
                .is_some_and(|module| !spellings(&hit.source.text[import], &module.to_string_lossy()).is_empty());
        }
        let in_file = self.references.range(hit.source.at(0)..).take_while(|it| it.path() == hit.path());
        in_file.filter(|it| it.word() == hit.word()).any(|it| it.site().is_import && !syntax.is_renamed(it.offset))
    }

    /// Whether a whole argument of a macro became a part of a declared name, as in `TEST(Suite, Name)`.
    async fn is_pasted(&self, hit: &FilePosition) -> Reply<bool> {
        let is_an_argument =
            hit.before().trim_end().ends_with(['(', ',']) && hit.after().trim_start().starts_with([')', ',']);
        if !is_an_argument || !hit.syntax().has_habit(Habit::Preprocessor) || hit.syntax().is_in_directive(hit.offset) {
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
        let (syntax, identity) = (hit.syntax(), self.identities.get(hit));
        match identity.and_then(|it| it.gap.clone()) {
            _ if syntax.is_in_macro_body(hit.offset) => Cause::Macro,
            _ if syntax.has_habit(Habit::Preprocessor) && syntax.is_conditional(hit.offset) => Cause::Inactive,
            Some(gap) => Cause::Gap(gap),
            None if hit.site().is_import || identity.is_some_and(|it| !it.dead_ends.is_empty()) => Cause::Import,
            None if hit.site().is_member || syntax.qualifier(hit.offset).is_some() => Cause::Untyped,
            None if syntax.may_be_skipped(hit.offset) => Cause::Inactive,
            None => Cause::Unresolved,
        }
    }
}

fn is_overload_of(other: &FilePosition, subject: &Subject) -> bool {
    let owner = |place: &FilePosition| owner_of(place).filter(|it| type_at(it).is_some());
    other.declaration().is_some_and(|it| it.kind.is_function())
        && owner(other).is_some()
        && owner(other) == owner(subject.place)
}

/// Whether two files declare one name of the linker's, or one macro or type for different platforms.
pub(super) fn is_redeclaration(hit: &FilePosition, own: &FilePosition) -> bool {
    let (Some(a), Some(b)) = (hit.declaration(), own.declaration()) else { return false };
    let is_c = [hit, own].iter().any(|it| !it.syntax().has_habit(Habit::Overloads));
    let is_alike =
        a.kind == b.kind || (a.kind.is_function() && b.kind.is_function()) || (a.kind.is_type() && b.kind.is_type());
    let is_one_function = is_c || parameters(hit) == parameters(own);
    is_alike
        && hit.syntax().path_to(a) == own.syntax().path_to(b)
        && (!a.kind.is_function() || is_one_function)
        && (a.is_member || hit.path() == own.path() || !(is_static(hit, a) || is_static(own, b)))
}

fn is_static(place: &FilePosition, declaration: &Declaration) -> bool {
    !spellings(&place.source.text[declaration.span.start..declaration.name.start], "static").is_empty()
}
