//! Which types a type derives from: the bases that its declaration names, as the server resolves them.

use std::collections::BTreeSet;

use crate::backend::{Backend, FilePosition, Reply};
use crate::syntax::{Declaration, Habit, Role, words};

/// More supertypes than this are not followed.
const MAX_TYPES: usize = 200;

/// A type and all that it derives from or is another name for, nearest first along each base.
#[derive(Default)]
pub struct Lineage {
    pub types: Vec<FilePosition>,
    /// The bases that the server could not resolve.
    pub unresolved: Vec<FilePosition>,
}

impl Lineage {
    /// A library's type cannot derive from the project's, so its own bases are read only `into_libraries`.
    pub async fn of(backend: &dyn Backend, start: &FilePosition, into_libraries: bool) -> Reply<Self> {
        let (mut lineage, mut waiting) = (Self::default(), vec![start.clone()]);
        while let Some(next) = waiting.pop().filter(|_| lineage.types.len() < MAX_TYPES) {
            if lineage.types.contains(&next) {
                continue;
            }
            let is_followed = into_libraries || !backend.workspace().is_dependency(next.path());
            let bases = type_at(&next).filter(|_| is_followed).map_or(&[][..], |it| &it.bases);
            let bases: Vec<FilePosition> = bases.iter().map(|offset| next.source.at(*offset)).collect();
            lineage.types.push(next);
            for (base, identity) in bases.iter().zip(backend.identities(&bases).await?).rev() {
                let resolved: Vec<_> = identity.definitions.into_iter().filter(|it| type_at(it).is_some()).collect();
                lineage.unresolved.extend(resolved.is_empty().then(|| base.clone()));
                waiting.extend(resolved);
            }
        }
        Ok(lineage)
    }
}

/// The lineage of each class that derives from this type and from another besides, in which their members meet.
pub async fn joined_lineages(backend: &dyn Backend, start: &FilePosition) -> Reply<Vec<Lineage>> {
    let can_join =
        [Habit::Indented, Habit::Overloads, Habit::ModulesAreValues].iter().any(|it| start.syntax().has_habit(*it));
    let (mut waiting, mut found) = (Vec::from_iter(can_join.then(|| start.clone())), BTreeSet::new());
    while let Some(base) = waiting.pop().filter(|_| found.len() < MAX_TYPES) {
        let hits = backend.workspace().hits(base.word(), backend.preset(), base.path()).await?.code;
        for hit in hits.iter().filter(|it| it.syntax().has_role(it.offset, Role::Base)) {
            let class = hit.syntax().around(hit.offset).find(|it| it.kind.has_members());
            waiting.extend(class.map(|it| hit.source.at(it.name.start)).filter(|it| found.insert(it.clone())));
        }
    }
    let mut lineages = Vec::new();
    for class in found.iter().filter(|it| type_at(it).is_some_and(|it| it.bases.len() > 1)) {
        lineages.push(Lineage::of(backend, class, true).await?);
    }
    lineages.retain(|it| it.types.contains(start));
    Ok(lineages)
}

/// The type whose name is at a position; or a block that adds to one, or a variable that may stand for one.
pub fn type_at(position: &FilePosition) -> Option<&Declaration> {
    position
        .syntax()
        .around(position.offset)
        .find(|it| it.name.start == position.offset && (it.kind.has_members() || !it.bases.is_empty()))
}

/// The type that the member at a position belongs to.
pub fn owner_of(member: &FilePosition) -> Option<FilePosition> {
    let syntax = member.syntax();
    let owner = match member.declaration() {
        Some(declaration) => syntax.parent(declaration).filter(|_| declaration.is_member),
        // A macro declares it.
        None => syntax.around(member.offset).find(|it| it.kind.has_members()),
    };
    Some(member.source.at(owner.filter(|it| it.kind.has_members())?.name.start))
}

/// The members of a type that have a name, in the type's own text.
pub fn member_of(owner: &FilePosition, name: &str) -> Vec<FilePosition> {
    let (syntax, Some(own)) = (owner.syntax(), type_at(owner)) else { return Vec::new() };
    let inside = &syntax.declarations()[syntax.declarations().partition_point(|it| it.span.start < own.span.start)..];
    let members = inside
        .iter()
        .take_while(|it| it.span.start < own.span.end)
        .filter(|it| it.is_member && syntax.name(it) == name);
    members
        .filter(|it| syntax.parent(it).is_some_and(|it| it.name == own.name))
        .map(|it| owner.source.at(it.name.start))
        .collect()
}

pub fn is_virtual(member: &FilePosition) -> bool {
    let by_default =
        member.syntax().has_habit(Habit::AllVirtual) && !["static", "private"].iter().any(|it| head_says(member, it));
    by_default || head_says(member, "virtual") || says_override(member)
}

pub fn says_override(member: &FilePosition) -> bool {
    let is_final = member.syntax().has_habit(Habit::Preprocessor) && head_says(member, "final");
    head_says(member, "override")
        || is_final
        || (member.syntax().has_habit(Habit::AllVirtual) && head_says(member, "Override"))
}

fn head_says(member: &FilePosition, word: &str) -> bool {
    let text = member.declaration().map_or("", |it| &member.source.text[it.span.clone()]);
    words::split(text.split('{').next().unwrap_or(text)).texts().any(|it| it == word)
}

/// Whether a line of JavaScript makes one prototype derive from another.
pub fn links_prototypes(line: &str) -> bool {
    ["Object.create(", "inherits(", "setPrototypeOf("].iter().any(|it| line.contains(it))
}
