//! Whether the new name already means something where the symbol is, so that one of the two would take the other's place.
//!
//! Only the places that spell the new name now, and what a type inherits, can collide. The rules err towards refusing.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::family::Family;
use crate::backend::{Backend, FilePosition, Reply, files_of};
use crate::edit::notes;
use crate::locate::spellings;
use crate::query::{
    Lineage, Note, joined_lineages, may_be_implicit_member, member_of, nearest_declaration, owner_of, type_at,
};
use crate::syntax::words::{first_word, split};
use crate::syntax::{Declaration, Habit, Kind, Role};

const DECLARED: &str = "is already declared";
const HIDES: &str = "would hide the renamed symbol, as it is declared";
const CAPTURED: &str = "would come to mean the renamed symbol";

type Collision = Option<(&'static str, FilePosition)>;

struct Scene<'a> {
    backend: &'a dyn Backend,
    /// The places that take the new name, and those of them that a scope's names decide.
    sites: &'a [FilePosition],
    bare: Vec<&'a FilePosition>,
    /// Where code spells the new name now.
    hits: Vec<FilePosition>,
    new: &'a str,
}

pub async fn refuse(backend: &dyn Backend, family: &Family<'_>, sites: &[FilePosition], new: &str) -> Result<(), Note> {
    let hits = backend.workspace().hits(new, backend.preset(), family.target.path()).await?.code;
    let own = family.declaration().filter(|(place, _)| sites.contains(place) || place.declaration().is_none());
    let is_member = own.is_some_and(|(_, it)| it.is_member)
        || sites.iter().any(|it| {
            it.declaration().is_some_and(|it| it.is_member)
                && !family.is_alias
                && own.is_some_and(|(_, it)| !it.kind.is_type())
        });
    let is_a_key =
        |it: &FilePosition| it.syntax().is_bare_tokens(it.offset) || it.syntax().has_role(it.offset, Role::Shorthand);
    let bare = sites.iter().filter(|it| is_bare(it) && !(is_member && is_a_key(it))).collect();
    let scene = Scene { backend, sites, bare, hits, new };
    let collision = match scene.with_macros(own.map(|(_, it)| it)).or_else(|| scene.with_inner_names()) {
        None if is_member => scene.among_members().await?,
        None => scene.in_scope(own),
        found => found,
    };
    collision.map_or(Ok(()), |(how, place)| Err(notes::collision(new, how, &place)))
}

impl Scene<'_> {
    /// A macro knows no scope.
    fn with_macros(&self, own: Option<&Declaration>) -> Collision {
        let is_macro = |it: &Declaration| it.kind == Kind::Macro;
        let has_site = |hit: &FilePosition| self.sites.iter().any(|it| it.path() == hit.path());
        let is_shared =
            |hit: &FilePosition| self.backend.preset().database.as_ref().is_some_and(|it| !it.is_unit(hit.path()));
        let is_renaming_one = own.is_some_and(is_macro);
        let is_far_reaching = self.sites.iter().any(|it| it.declaration().is_some() && is_shared(it));
        let meets = |hit: &&FilePosition| match hit.declaration().is_some_and(is_macro) {
            true => has_site(hit) || is_shared(hit) || (is_renaming_one && is_far_reaching),
            false if is_renaming_one => has_site(hit) || is_shared(hit) || is_far_reaching,
            false => hit.syntax().macro_around(hit.offset).is_some_and(|it| {
                let parameters = &hit.source.text[it.parameters.clone()];
                match spellings(parameters, self.new).is_empty() {
                    // A parameter would take a name in the macro's body, and the body one where it is expanded.
                    false => self.sites_in(hit, &it.span).next().is_some(),
                    true => is_bare(hit) && self.is_expanded_beside_a_site(&hit.source.text[it.name.clone()]),
                }
            }),
        };
        let hit = self.hits.iter().filter(|hit| hit.syntax().has_habit(Habit::Preprocessor)).find(meets)?;
        Some((if hit.declaration().is_some() { DECLARED } else { CAPTURED }, hit.clone()))
    }

    fn is_expanded_beside_a_site(&self, name: &str) -> bool {
        self.bare.iter().any(|site| {
            let function =
                site.syntax().around(site.offset).find(|it| it.kind.is_function() && it.name.start != site.offset);
            function.is_some_and(|it| !spellings(&site.source.text[it.span.clone()], name).is_empty())
        })
    }

    fn sites_in<'s>(
        &'s self,
        file: &'s FilePosition,
        span: &'s Range<usize>,
    ) -> impl Iterator<Item = &'s FilePosition> {
        self.sites.iter().filter(move |it| it.path() == file.path() && span.contains(&it.offset))
    }

    /// A local of the new name, or a member where `this` is implied, lies between a use and the symbol.
    fn with_inner_names(&self) -> Collision {
        let hides = |hit: &&FilePosition| {
            let Some(scope) = scope_of(hit) else { return false };
            let is_hoisted =
                hit.syntax().has_habit(Habit::ModulesAreValues) || hit.declaration().is_some_and(|it| it.is_member);
            // In Go and Rust a variable's own value is read before it.
            let is_late = |it: &&Declaration| it.kind.is_value() && !hit.syntax().has_habit(Habit::Preprocessor);
            let begins = hit.declaration().filter(is_late).map_or(hit.offset, |it| it.span.end);
            let is_in_a_body = |site: &FilePosition| {
                // Python's methods do not see their class's names.
                hit.declaration().is_none_or(|it| !it.is_member) || may_be_implicit_member(site)
            };
            self.bare.iter().any(|site| {
                site.path() == hit.path()
                    && scope.contains(&site.offset)
                    && (is_hoisted || begins < site.offset)
                    && is_in_a_body(site)
            })
        };
        let local = self.hits.iter().find(hides);
        // A method that is defined outside its class sees the members too.
        let is_seen_from = |member: &FilePosition, site: &FilePosition| {
            let Some(owner) = owner_of(member).filter(|_| member.syntax().has_habit(Habit::ImplicitThis)) else {
                return false;
            };
            site.syntax().around(site.offset).any(|it| {
                it.name.start != site.offset
                    && it.qualifiers.last().is_some_and(|span| site.source.text[span.clone()] == *owner.word())
            })
        };
        let member = || {
            self.hits
                .iter()
                .find(|hit| hit.declaration().is_some() && self.bare.iter().any(|site| is_seen_from(hit, site)))
        };
        local.or_else(member).map(|hit| (HIDES, hit.clone()))
    }

    /// For a symbol that is named without an owner's value: a local, or a name of a module or namespace.
    fn in_scope(&self, own: Option<(&FilePosition, &Declaration)>) -> Collision {
        let local = own.and_then(|(place, it)| Some((place, it.local_to.clone()?))).or_else(|| {
            let binding =
                self.sites.iter().find(|it| it.syntax().has_role(it.offset, Role::Shorthand) && own.is_none())?;
            Some((binding, scope_of(binding)?))
        });
        let binding: BTreeSet<&Path> = self.bare.iter().map(|it| it.path()).collect();
        let is_in_scope = |hit: &FilePosition| match (&local, own) {
            (Some((place, scope)), _) => hit.path() == place.path() && scope.contains(&hit.offset),
            (None, Some((place, _))) if place.syntax().has_habit(Habit::FolderIsPackage) => {
                hit.path().parent() == place.path().parent()
            }
            (None, _) => binding.contains(hit.path()) || binding.iter().any(|file| imports_all_of(hit, file)),
        };
        for hit in self.hits.iter().filter(|hit| is_bare(hit)) {
            // What an inner scope declares keeps its meaning there.
            let inner = Some(hit.clone())
                .filter(|it| scope_of(it).is_some() || it.declaration().is_some())
                .or_else(|| nearest_declaration(hit));
            let is_apart = inner.as_ref().is_some_and(|inner| match (scope_of(inner), &local) {
                _ if inner.declaration().is_some_and(|it| it.is_member) => inner == hit || local.is_none(),
                (Some(scope), Some((_, own))) => scope.start > own.start && scope.end <= own.end,
                (scope, _) => scope.is_some(),
            });
            if !is_apart && is_in_scope(hit) {
                return Some((
                    if hit.declaration().is_some() || hit.site().is_import { DECLARED } else { CAPTURED },
                    hit.clone(),
                ));
            }
        }
        let (place, own) = own.filter(|_| local.is_none())?;
        let is_rival = |hit: &&FilePosition| {
            let Some(theirs) = hit.declaration().filter(|it| it.local_to.is_none() && !it.is_member) else {
                // `exports.name` and `export { x as name }` are names of the module too.
                return hit.path() == place.path()
                    && (hit.site().is_import || hit.syntax().has_role(hit.offset, Role::Exported));
            };
            let is_beside = owners(hit, theirs) == owners(place, own);
            match place.syntax().has_habit(Habit::Preprocessor) {
                true => {
                    is_beside
                        && (self.includes(hit, place)
                            || self.includes(place, hit)
                            || !(is_static(hit, theirs) || is_static(place, own)))
                }
                false if place.syntax().has_habit(Habit::ServerDecides) => is_beside,
                false => is_beside && (hit.path() == place.path() || self.is_exported_with(hit, place)),
            }
        };
        self.hits.iter().find(is_rival).map(|hit| (DECLARED, hit.clone()))
    }

    /// Whether the one's file sees the other's declaration, or may be included along with it.
    fn includes(&self, one: &FilePosition, other: &FilePosition) -> bool {
        let is_header = |path: &Path| self.backend.preset().database.as_ref().is_some_and(|kind| !kind.is_unit(path));
        let declares = |path: &Path| {
            let is_own = |it: &FilePosition| it.path() == path && it.declaration().is_some();
            path == other.path() || (self.sites.contains(other) && self.sites.iter().any(is_own))
        };
        let weights = (&(|path: &Path| declares(path).into()) as &dyn Fn(&Path) -> u64, 1);
        let from = std::slice::from_ref(&one.source);
        (is_header(one.path()) && is_header(other.path()))
            || self.backend.workspace().heaviest_dependency(from, std::iter::empty(), weights, &false.into()) != [0]
    }

    /// Whether some file takes in all names of the one's module, and the other's name too.
    fn is_exported_with(&self, rival: &FilePosition, own: &FilePosition) -> bool {
        if rival.syntax().has_habit(Habit::Structural)
            && rival.syntax().has_habit(Habit::ModulesAreValues)
            && rival.syntax().is_ambient()
            && own.syntax().is_ambient()
        {
            return true;
        }
        // `export *` joins only the names at the top of two modules.
        if own.declaration().is_some_and(|it| own.syntax().parent(it).is_some()) {
            return false;
        }
        let workspace = self.backend.workspace();
        let naming = workspace.containing(&module_name(rival.path()), false, &false.into());
        naming.iter().filter(|path| self.backend.preset().covers(path)).map(|path| workspace.source(path).at(0)).any(
            |file| {
                imports_all_of(&file, rival.path())
                    && (imports_all_of(&file, own.path()) || self.bare.iter().any(|it| it.path() == file.path()))
            },
        )
    }

    async fn among_members(&self) -> Reply<Collision> {
        let members: Vec<&FilePosition> = self
            .sites
            .iter()
            .filter(|it| it.declaration().is_some_and(|it| it.is_member) || is_in_a_type(it))
            .collect();
        let mut types = BTreeSet::new();
        for member in &members {
            types.extend(self.types_of(member).await?);
        }
        let is_rival = |hit: &FilePosition| {
            // Rust keeps fields and methods apart.
            let is_called = |it: &FilePosition| it.declaration().is_some_and(|it| it.kind.is_function());
            let has_one_space = [Habit::Preprocessor, Habit::Structural, Habit::Indented, Habit::ServerDecides]
                .iter()
                .any(|it| hit.syntax().has_habit(*it));
            let is_private = |it: &FilePosition| it.before().ends_with('#');
            members
                .iter()
                .any(|it| (has_one_space || is_called(it) == is_called(hit)) && is_private(it) == is_private(hit))
        };
        let mut above = BTreeSet::new();
        for own in &types {
            for supertype in Lineage::of(self.backend, own, true).await?.types {
                if let Some(rival) = member_of(&supertype, self.new).into_iter().find(is_rival) {
                    return Ok(Some((DECLARED, rival)));
                }
                above.insert(supertype);
            }
        }
        for own in &types {
            let joined = joined_lineages(self.backend, own).await?;
            if let Some(rival) =
                joined.iter().flat_map(|it| &it.types).flat_map(|it| member_of(it, self.new)).find(is_rival)
            {
                return Ok(Some((DECLARED, rival)));
            }
        }
        for hit in self
            .hits
            .iter()
            .filter(|hit| (hit.declaration().is_some_and(|it| it.is_member) || is_in_a_type(hit)) && is_rival(hit))
        {
            let is_beside = |own: &&FilePosition| {
                let around = |it: &FilePosition| {
                    it.syntax()
                        .around(it.offset)
                        .find(|around| around.name.start != it.offset && around.kind != Kind::Key)
                        .map(|it| it.name.start)
                };
                let qualifier = |it: &FilePosition| it.syntax().qualifier(it.offset).map(str::to_owned);
                own.path() == hit.path()
                    && qualifier(own) == qualifier(hit)
                    && (around(own) == around(hit) || qualifier(hit).is_some_and(|it| it != "self" && it != "this"))
                    && owner_of(own) == owner_of(hit)
                    && !hit.syntax().has_habit(Habit::FolderIsPackage)
            };
            let mut is_related = members.iter().any(is_beside);
            for its in self.types_of(hit).await? {
                is_related |= above.contains(&its)
                    || Lineage::of(self.backend, &its, false).await?.types.iter().any(|it| types.contains(it));
            }
            if is_related {
                return Ok(Some((DECLARED, hit.clone())));
            }
        }
        // Inside the class, a name that comes from outside would find the member first.
        let files = files_of(self.sites);
        let is_taken = |hit: &&FilePosition| {
            let is_inside = |it: &Declaration| {
                let named = std::iter::once(&it.name).chain(it.qualifiers.last());
                named.map(|span| &hit.source.text[span.clone()]).any(|name| types.iter().any(|it| it.word() == name))
            };
            is_bare(hit)
                && hit.declaration().is_none()
                && may_be_implicit_member(hit)
                && nearest_declaration(hit).is_none()
                && (hit.syntax().around(hit.offset).any(is_inside) || files.iter().any(|file| file.path == hit.path()))
        };
        Ok(self.hits.iter().find(is_taken).map(|hit| (CAPTURED, hit.clone())))
    }

    /// The types that a member belongs to: the one around it, and the one that a receiver or an `impl` block names.
    async fn types_of(&self, member: &FilePosition) -> Reply<Vec<FilePosition>> {
        let written = member.declaration().and_then(|it| it.qualifiers.last()).map(|span| member.source.at(span.start));
        let mut types: Vec<FilePosition> = owner_of(member).into_iter().collect();
        let block = types.first().filter(|it| type_at(it).is_some_and(|it| it.kind == Kind::Impl)).cloned();
        if let Some(name) = written.or(block) {
            types.extend(
                self.backend.identity(&name).await?.definitions.into_iter().filter(|it| it.declaration().is_some()),
            );
        }
        Ok(types)
    }
}

/// Whether scopes alone decide what the name means, or it brings a name into one.
fn is_bare(place: &FilePosition) -> bool {
    let syntax = place.syntax();
    let is_other = [Role::Key, Role::Keyword, Role::Label].iter().any(|role| syntax.has_role(place.offset, *role));
    if place.site().is_import {
        let is_a_path = place.after().starts_with(['.', ':']) && !syntax.has_habit(Habit::Indented)
            || first_word(place.after().trim_start()) == "import";
        return !syntax.is_renamed(place.offset) && !is_a_path;
    }
    syntax.has_role(place.offset, Role::Shorthand)
        || (!place.site().is_member && syntax.qualifier(place.offset).is_none() && !is_other)
}

/// The stretch in which a declaration can be named without more, unless that is its whole module.
fn scope_of(place: &FilePosition) -> Option<Range<usize>> {
    let syntax = place.syntax();
    let Some(own) = place.declaration() else {
        let is_binding =
            syntax.has_role(place.offset, Role::Shorthand) && place.site().is_member || place.site().is_import;
        return syntax.around(place.offset).find(|it| it.kind.is_function() && is_binding).map(|it| it.span.clone());
    };
    let sees_members = syntax.has_habit(Habit::ImplicitThis) || syntax.has_habit(Habit::Indented);
    let class = || {
        syntax
            .parent(own)
            .filter(|_| own.is_member && sees_members && !place.site().is_member)
            .map(|it| it.span.clone())
    };
    own.local_to.clone().or_else(class)
}

/// A member that a macro declares, or that a server lists without a parse.
fn is_in_a_type(place: &FilePosition) -> bool {
    let around = place.syntax().around(place.offset).next();
    place.syntax().has_habit(Habit::Preprocessor)
        && !place.site().is_clean
        && around.is_some_and(|it| it.kind.has_members())
}

fn owners<'a>(place: &'a FilePosition, declaration: &Declaration) -> Vec<&'a str> {
    let mut path = place.syntax().path_to(declaration);
    path.pop();
    // C's enumerators are named without their type.
    path.truncate(path.len().saturating_sub(usize::from(declaration.kind == Kind::EnumMember)));
    path
}

fn is_static(place: &FilePosition, declaration: &Declaration) -> bool {
    split(&place.source.text[declaration.span.start..declaration.name.start]).texts().any(|word| word == "static")
}

fn module_name(path: &Path) -> String {
    let parts = path.with_extension("");
    let name = parts.iter().rev().find(|name| !["mod", "index", "__init__"].iter().any(|it| name == it));
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether a file imports every name of what may be this module.
fn imports_all_of(file: &FilePosition, module: &Path) -> bool {
    let (name, text) = (module_name(module), &file.source.text);
    let takes_all = |span: &Range<usize>| {
        let statement = &text[span.clone()];
        statement.contains('*')
            && !statement.contains("* as")
            && (statement.contains(&name)
                || statement.contains("super::*") && file.path().starts_with(module.with_extension("")))
    };
    file.syntax().imports_every_name() && file.syntax().import_statements().any(takes_all)
}
