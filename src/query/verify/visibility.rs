//! Where a symbol cannot be seen: in files that nothing brings it into, and in scopes that have a name of their own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::ReferenceCheck;
use super::hierarchy::member_of;
use crate::backend::{FilePosition, Reply, files_of};
use crate::locate::spellings;
use crate::syntax::{Declaration, Habit, Kind, Role};

impl ReferenceCheck<'_> {
    /// Whether a hit that the server did not list is so plainly something else that it need not be asked about.
    /// C is left out, where a macro can make a clean parse a wrong one.
    pub(super) fn is_plainly_other(&self, hit: &FilePosition) -> bool {
        let (syntax, Some((place, own))) = (hit.syntax(), self.declaration()) else { return false };
        let is_provided = place.syntax().has_role(place.offset, Role::Provider);
        if syntax.has_habit(Habit::ServerDecides) {
            let is_namespace = syntax.names_a_package(hit.offset) && own.kind != Kind::Namespace;
            return is_namespace || syntax.is_variable(hit.offset) && (own.kind.is_function() || own.kind.is_type());
        }
        if syntax.has_habit(Habit::Preprocessor) || own.local_to.is_some() || is_provided || hit.word() != place.word()
        {
            return false;
        }
        // `pen.draw = function draw` can call itself by the second name.
        if hit.path() == place.path() && own.span.contains(&hit.offset) {
            return false;
        }
        let (site, roles) = (hit.site(), [Role::Shorthand, Role::Key, Role::Keyword]);
        let is_bare = site.is_clean
            && !site.is_member
            && !site.is_import
            && syntax.qualifier(hit.offset).is_none()
            && !syntax.is_quoted(hit.offset);
        let is_parameter = |it: &FilePosition| {
            it.declaration().is_some_and(|it| it.kind == Kind::Parameter) && !self.references.contains(it)
        };
        // `const { size } = box` gives a member a bare name.
        let is_taken_apart = || {
            self.references
                .range(hit.source.at(0)..)
                .take_while(|it| it.path() == hit.path())
                .any(|it| syntax.has_role(it.offset, Role::Shorthand))
        };
        is_bare
            && !roles.iter().any(|role| syntax.has_role(hit.offset, *role))
            && match hit.declaration() {
                Some(it) => it.local_to.is_some() && (own.is_member || is_parameter(hit)),
                None => {
                    own.is_member && own.kind != Kind::EnumMember && !may_be_implicit_member(hit) && !is_taken_apart()
                }
            }
    }

    /// Whether a local declaration hides the symbol from a result. Servers know no scopes in code that they skip.
    pub(super) fn is_shadowed(&self, result: &FilePosition) -> bool {
        let syntax = result.syntax();
        let is_global = self.declaration().is_some_and(|(_, it)| it.local_to.is_none() && !it.is_member);
        if !is_global
            || syntax.has_habit(Habit::Preprocessor)
            || !syntax.is_conditional(result.offset)
            || syntax.has_habit(Habit::FolderIsPackage)
        {
            return false;
        }
        let site = result.site();
        let is_bare = site.is_clean
            && !site.is_member
            && !site.is_import
            && syntax.qualifier(result.offset).is_none()
            && !syntax.has_role(result.offset, Role::Keyword);
        let Some(local) =
            nearest_declaration(result).or(result.declaration().map(|_| result.clone())).filter(|_| is_bare)
        else {
            return false;
        };
        let Some((declaration, scope)) = local.declaration().and_then(|it| Some((it, it.local_to.as_ref()?))) else {
            return false;
        };
        if !syntax.has_habit(Habit::Indented) {
            // The value that a binding takes is read before it.
            return declaration.kind.is_value()
                && (local == *result || (!site.is_call && declaration.span.end <= result.offset));
        }
        // A default value, an annotation and a comprehension's iterable are read outside.
        let is_outside =
            local != *result && syntax.around(result.offset).next().is_some_and(|it| it.kind == Kind::Parameter);
        let is_a_function = syntax.around(result.offset).any(|it| it.span == *scope && it.kind.is_function());
        let is_declared_global = syntax.with_role(0..usize::MAX, Role::Global).next().is_some();
        is_a_function && !is_outside && !is_declared_global && !syntax.has_role(local.offset, Role::Injected)
    }

    /// Whether a name at the top of a JavaScript module can be reached from another.
    fn is_exported(&self, place: &FilePosition, own: &Declaration) -> bool {
        let syntax = place.syntax();
        let hands_on = |it: &FilePosition| {
            let is_plain = it == place || it.site().is_call || it.after().starts_with('.');
            !is_plain || it.path() != place.path() || it.syntax().has_role(it.offset, Role::DefaultExport)
        };
        let head = &place.source.text[syntax.extent(own).start..own.name.start];
        let is_declared = ["export", "declare"].iter().any(|word| !spellings(head, word).is_empty());
        own.is_member
            || is_declared
            || syntax.is_ambient()
            || syntax.parent(own).is_some()
            || super::stub_stem(self.backend.preset(), place.path()).is_some()
            || self.references.iter().any(hands_on)
    }

    /// The files among these hits' that cannot see the symbol.
    pub(super) async fn blind_files(&self, hits: &[FilePosition]) -> Reply<HashSet<PathBuf>> {
        let Some((place, own)) = self.declaration().filter(|(place, _)| self.backend.workspace().has(place.path()))
        else {
            return Ok(HashSet::new());
        };
        let mut files = files_of(hits.iter().filter(|hit| hit.path() != place.path() && hit.word() == place.word()));
        if !place.syntax().has_habit(Habit::Preprocessor) {
            let is_private = place.before().ends_with('#')
                || (own.local_to.is_some() && own.kind != Kind::Parameter && own.kind.is_value());
            let is_a_script =
                place.syntax().has_habit(Habit::ModulesAreValues) && !place.syntax().has_habit(Habit::Indented);
            let is_private = is_private || (is_a_script && !self.is_exported(place, own));
            let is_unexported =
                place.syntax().has_habit(Habit::FolderIsPackage) && !place.word().starts_with(char::is_uppercase);
            files.retain(|file| is_private || (is_unexported && file.path.parent() != place.path().parent()));
            return Ok(files.iter().map(|file| file.path.clone()).collect());
        }
        // C lets a unit declare a function for itself, or call one that nothing declares.
        let head = &place.source.text[own.span.start..own.name.start];
        let is_linked =
            (own.kind == Kind::Function || own.kind == Kind::Variable) && spellings(head, "static").is_empty();
        let declares = |file: &Path| {
            hits.iter().any(|hit| hit.path() == file && (hit.declaration().is_some() || !hit.site().is_clean))
        };
        files.retain(|file| {
            !is_linked
                || !(declares(&file.path)
                    || file.path.extension().is_some_and(|it| it == "c")
                    || file.syntax.grammar.is_none())
        });
        let declaring =
            self.references.iter().filter(|it| self.role_of(it).is_some()).chain(&self.identity.definitions);
        let (declaring, database) = (files_of(declaring), self.backend.preset().database.clone());
        self.backend
            .workspace()
            .search(move |workspace, stop| {
                let stands_alone = |path: &Path| {
                    database.as_ref().is_some_and(|kind| kind.is_unit(path)) && !workspace.is_included(path, stop)
                };
                let reaches = |from: &[_], to: &dyn Fn(&Path) -> bool| {
                    workspace.heaviest_dependency(from, std::iter::empty(), (&|it| to(it).into(), 1), stop)
                };
                let sees = reaches(&files, &|path| declaring.iter().any(|it| it.path == path));
                let is_in_units = declaring.iter().all(|file| stands_alone(&file.path));
                // A header sees whatever its includer has seen.
                let is_blind = |file: &Path| {
                    stands_alone(file)
                        || (is_in_units && reaches(&declaring, &|path| path == file).iter().all(|it| *it == 0))
                };
                let unseeing = files
                    .iter()
                    .zip(sees)
                    .filter(|(file, sees)| *sees == 0 && !declaring.iter().any(|it| it.path == file.path));
                unseeing.map(|(file, _)| file.path.clone()).filter(|path| is_blind(path)).collect()
            })
            .await
    }
}

/// The declaration in the same file that a bare name finds first: a local one, else a member where `this` is implied.
pub fn nearest_declaration(hit: &FilePosition) -> Option<FilePosition> {
    let syntax = hit.syntax();
    let is_hoisted = syntax.has_habit(Habit::ModulesAreValues);
    let is_visible = |it: &&Declaration| {
        it.local_to.as_ref().is_some_and(|scope| scope.contains(&hit.offset))
            && (is_hoisted || it.name.start < hit.offset)
    };
    let named = spellings(&hit.source.text, hit.word()).into_iter().filter_map(|span| syntax.declared_at(span.start));
    let local = named.clone().filter(is_visible).max_by_key(|it| it.local_to.as_ref().map(|scope| scope.start));
    let classes = syntax.around(hit.offset).filter(|it| it.kind.has_members() && syntax.has_habit(Habit::ImplicitThis));
    let member = || classes.flat_map(|class| member_of(&hit.source.at(class.name.start), hit.word())).next();
    // Without overloads, what a C file declares for itself is all that the name can mean there.
    let is_c = syntax.has_habit(Habit::Preprocessor) && !syntax.has_habit(Habit::Overloads);
    let at_top =
        || named.clone().rfind(|it| is_c && it.local_to.is_none() && !it.is_member && it.name.start < hit.offset);
    local.or_else(at_top).map(|it| hit.source.at(it.name.start)).or_else(member)
}

/// Whether a bare name here could be a member of the class around it, or of one that this is a method of.
pub fn may_be_implicit_member(hit: &FilePosition) -> bool {
    let (syntax, mut around) = (hit.syntax(), hit.syntax().around(hit.offset));
    match syntax.has_habit(Habit::ImplicitThis) {
        // A macro such as `TEST_F` makes a method of what looks like a function.
        true => around.any(|it| {
            it.kind.has_members()
                || !it.qualifiers.is_empty()
                || (it.kind.is_function() && it.span.start == it.name.start)
        }),
        false => {
            syntax.has_habit(Habit::Indented)
                && around.find(|it| !it.kind.is_value()).is_some_and(|it| it.kind.has_members())
        }
    }
}
