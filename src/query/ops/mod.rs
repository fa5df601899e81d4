//! The operations, a file for each. All take a [`Context`] whose server is ready, and give `Findings`.

mod call_hierarchy;
mod definition;
mod diagnostics;
mod document_symbol;
mod hover;
mod implementation;
mod incoming_calls;
mod outgoing_calls;
mod read_symbol;
mod references;
mod type_definition;
mod workspace_symbol;

use std::path::PathBuf;
use std::sync::Arc;

use super::answer::{Findings, Target};
use super::resolve::Subject;
use super::verify::{Cause, Evidence, MAX_UNVERIFIED, ReferenceCheck, Tally, cover};
use super::{Item, Operation, Outcome, Question};
use crate::backend::{Backend, Feature};
use crate::lang::{FilePosition, Source, SymbolIdentity};
use crate::note::{Note, Reply};

pub use incoming_calls::construction_sites;
pub use workspace_symbol::{list as list_symbols, search as search_symbols};

const DEFAULT_LIMIT: usize = 100;
/// Up to this many definitions show the head of their body.
const MAX_PREVIEWS: usize = 5;

pub struct Context<'a> {
    pub backend: &'a dyn Backend,
    pub paging: &'a Paging,
}

/// Which of the results an answer shows.
pub struct Paging {
    offset: usize,
    limit: usize,
    within: Option<PathBuf>,
    /// How many levels of callers.
    depth: usize,
}

pub async fn about_file(context: &Context<'_>, operation: Operation, source: &Arc<Source>) -> Outcome<Findings> {
    match operation {
        Operation::Diagnostics => diagnostics::run(context, source).await,
        _ => document_symbol::run(context, source).await,
    }
}

#[tracing::instrument(level = "debug", name = "operation", skip(context, subject))]
pub async fn about_symbol(context: &Context<'_>, operation: Operation, subject: &Subject) -> Outcome<Findings> {
    match operation {
        Operation::FindReferences => references::run(context, subject).await,
        Operation::IncomingCalls => incoming_calls::run(context, subject).await,
        Operation::OutgoingCalls => outgoing_calls::run(context, subject).await,
        Operation::GoToImplementation => implementation::run(context, subject).await,
        Operation::GoToTypeDefinition => type_definition::run(context, subject).await,
        Operation::PrepareCallHierarchy => call_hierarchy::run(context, subject).await,
        Operation::Hover => hover::run(context, subject).await,
        Operation::ReadSymbol => read_symbol::run(context, subject).await,
        _ => definition::run(context, subject).await,
    }
}

/// The name of what encloses a position: by syntax, else by the server's outline if that can be had.
pub async fn container_of(backend: &dyn Backend, position: &FilePosition) -> Option<String> {
    if position.syntax().is_parsed() || !position.source.exists || !backend.supports(Feature::Outline) {
        return position.syntax().container(position.offset);
    }
    backend.outline(&position.source).await.ok()?.container(position.offset)
}

impl Paging {
    pub fn new(question: &Question, within: Option<PathBuf>) -> Self {
        Self {
            offset: question.offset.unwrap_or(0),
            limit: question.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT),
            within,
            depth: question.depth.unwrap_or(1).max(1),
        }
    }

    /// The page that was asked for, and how many results there are in all.
    fn page<T>(&self, mut all: Vec<T>, position: impl Fn(&T) -> &FilePosition) -> (Vec<T>, usize) {
        all.retain(|it| self.within.as_ref().is_none_or(|folder| position(it).path().starts_with(folder)));
        let total = all.len();
        (all.into_iter().skip(self.offset).take(self.limit).collect(), total)
    }
}

impl Context<'_> {
    fn require(&self, feature: Feature, operation: Operation) -> Outcome<()> {
        if self.backend.supports(feature) {
            Ok(())
        } else {
            Err(Note::unsupported(self.backend.name(), operation.name()))
        }
    }

    /// The project's own results come before those in its dependencies.
    fn page(&self, all: impl IntoIterator<Item = FilePosition>) -> (Vec<FilePosition>, usize) {
        let mut all: Vec<FilePosition> = all.into_iter().collect();
        all.sort_by_cached_key(|it| self.backend.workspace().is_dependency(it.path()));
        self.paging.page(all, |it| it)
    }

    async fn item(&self, position: &FilePosition) -> Item {
        let dependency = self.backend.workspace().is_dependency(position.path());
        Item { container: container_of(self.backend, position).await, dependency, ..Item::at(position) }
    }

    /// A page of definitions, with the head of each where there are few.
    async fn definitions(&self, all: Vec<FilePosition>) -> (Vec<Item>, usize) {
        let ((page, total), mut items) = (self.page(all), Vec::new());
        for place in &page {
            let preview = (page.len() <= MAX_PREVIEWS && place.source.exists).then(|| place.preview());
            items.push(Item { preview, ..self.item(place).await });
        }
        (items, total)
    }

    /// The findings of a request about one name. Nothing is an answer only about a name that the server knows.
    async fn resolved(&self, subject: &Subject, (results, total): (Vec<Item>, usize)) -> Reply<Findings> {
        let mut identity = SymbolIdentity { definitions: vec![subject.position.clone()], ..SymbolIdentity::default() };
        if total == 0 {
            self.backend.check_health(&subject.position.source).await?;
            identity = self.backend.identity(&subject.position).await?;
        }
        Ok(Findings::new(results, total, cover(self.backend, Evidence::Resolved(&subject.name, &identity)).await))
    }

    /// The findings of a search that rests on these checks, the first of which is of the subject.
    async fn checked(&self, checks: &[&ReferenceCheck<'_>], (results, total): (Vec<Item>, usize)) -> Reply<Findings> {
        let mut tally = Tally::default();
        checks.iter().for_each(|check| check.tally(&mut tally));
        let unverified = self.unverified(&checks.iter().flat_map(|check| check.unverified()).collect::<Vec<_>>());
        let mut definition = None;
        if let Some(check) = checks.first() {
            if check.references.len() <= 1 || total == 0 {
                self.backend.check_health(&check.anchor.source).await?;
            }
            let own = check.identity.body.iter().chain(check.references.iter().filter(|it| {
                !check.identity.ids.is_empty()
                    && check.role_of(it) == Some("definition")
                    && it.declaration().is_some_and(|it| !it.is_member)
            }));
            definition = own.chain(&check.identity.definitions).next().map(|place| Target::at(place, &check.name));
        }
        let findings = Findings::new(results, total, cover(self.backend, Evidence::Checks(checks)).await);
        Ok(Findings {
            unverified,
            roots: self.backend.workspace().root_names(),
            checked: Some(tally),
            definition,
            ..findings
        })
    }

    /// The likeliest are chosen, and shown file by file.
    fn unverified(&self, all: &[(FilePosition, Cause)]) -> Vec<Item> {
        let mut shown: Vec<_> = all.iter().take(MAX_UNVERIFIED).collect();
        shown.sort_by_cached_key(|(hit, _)| (all.iter().position(|(first, _)| first.path() == hit.path()), hit.offset));
        let item = |(hit, cause): &(FilePosition, Cause)| Item {
            container: hit.syntax().container(hit.offset),
            cause: Some(cause.to_string()),
            ..Item::at(hit)
        };
        shown.into_iter().map(item).collect()
    }
}
