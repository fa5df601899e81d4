//! Which types a type derives from: the bases that its declaration names, as the server resolves them.

use std::collections::{BTreeMap, BTreeSet};

use super::Verdict;
use crate::backend::Backend;
use crate::lang::{FilePosition, type_at};
use crate::note::Reply;
use crate::syntax::Role;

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
    let (mut waiting, mut found) =
        (Vec::from_iter(start.language().joins_types().then(|| start.clone())), BTreeSet::new());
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

/// What has been found of other definitions, so that each is judged once.
#[derive(Default)]
pub(super) struct Relatives {
    pub verdicts: BTreeMap<FilePosition, Verdict>,
    /// Of the symbol's own type.
    pub lineage: Option<Lineage>,
    /// The types that a class joins to that one, and whose member it may take for the symbol.
    pub joined: Option<Vec<FilePosition>>,
}
