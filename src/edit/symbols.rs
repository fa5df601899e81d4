//! From the names that a user gives to one draft, made with their server in one state of the files.

use std::sync::Mutex;

use async_trait::async_trait;

use super::draft::{Draft, Refusal};
use super::notes;
use super::plan::Limits;
use crate::backend::{Backend, Doubt, Progress};
use crate::lang::{Change, FilePosition};
use crate::note::{Code, Note};
use crate::os::threads::lock;
use crate::query::{self, Coverage, Question, ReferenceCheck, Route, Status, Subject, Task};

/// How many symbols one change takes.
const MAX_SYMBOLS: usize = 50;

#[async_trait]
pub trait Planner: Sync {
    /// There is at least one subject.
    async fn draft(&self, backend: &dyn Backend, subjects: &[Subject]) -> Result<Draft, Note>;
}

/// The question about one name. That about the last one makes the draft.
struct Step<'a> {
    earlier: &'a [Subject],
    planner: Option<&'a dyn Planner>,
    /// Those of the latest attempt.
    found: Mutex<Option<(Subject, Option<Draft>)>>,
}

pub async fn draft(
    limits: &Limits<'_>,
    symbols: &[Question],
    planner: &dyn Planner,
    progress: Progress<'_>,
) -> Result<Draft, Refusal> {
    let (mut subjects, mut remarks) = (Vec::new(), Vec::new());
    for (index, symbol) in symbols.iter().enumerate().take_while(|_| symbols.len() <= MAX_SYMBOLS) {
        let step = Step {
            earlier: &subjects,
            planner: (index + 1 == symbols.len()).then_some(planner),
            found: Mutex::default(),
        };
        let answer = query::perform(Route::Any(limits.host), limits.asker, symbol, Some(&step), progress).await;
        let mut notes = answer.notes;
        notes.retain(|note| !note.is_idle());
        // No force may settle which symbol was meant.
        let is_guessed = notes
            .iter()
            .any(|note| note.is_doubt() && [Code::MultipleMatches, Code::FragmentFallback].contains(&note.code));
        let found = lock(&step.found).take().filter(|_| answer.status != Status::Failed && !is_guessed);
        match found {
            None => return Err(Refusal { notes, candidates: answer.candidates }),
            Some((subject, None)) => {
                remarks.extend(subject.notes.clone());
                subjects.push(subject);
            }
            Some((_, Some(mut draft))) => {
                notes.extend(remarks);
                match answer.status == Status::Complete && !notes.iter().any(Note::is_doubt) {
                    true => draft.change.remarks.extend(notes),
                    false => draft.coverage = Err(notes),
                }
                return Ok(draft);
            }
        }
    }
    Err(notes::wrong_count(MAX_SYMBOLS).into())
}

#[async_trait]
impl Task for Step<'_> {
    async fn run(&self, backend: &dyn Backend, subject: &Subject) -> Result<Result<Coverage, Vec<Note>>, Note> {
        *lock(&self.found) = None;
        let Some(planner) = self.planner else {
            *lock(&self.found) = Some((subject.clone(), None));
            return Ok(Err(Vec::new()));
        };
        let mut subjects = Vec::new();
        for earlier in self.earlier.iter().filter(|earlier| earlier.position != subject.position) {
            let source = backend.workspace().source(earlier.position.path());
            if source.text != earlier.position.source.text {
                return Err(Doubt::FileChanged(source.path.clone()).into());
            }
            if !backend.preset().covers(&source.path) {
                return Err(notes::of_two_languages(&earlier.name, &subject.name));
            }
            backend.enter(&source).await?;
            subjects.push(Subject { position: source.at(earlier.position.offset), ..earlier.clone() });
        }
        subjects.push(subject.clone());
        let draft = planner.draft(backend, &subjects).await?;
        let covered = draft.coverage.clone().and_then(|mut coverages| coverages.pop().ok_or_else(Vec::new));
        *lock(&self.found) = Some((subject.clone(), Some(draft)));
        Ok(covered)
    }
}

/// All references to a declaration of the project's own, in a language that has the rules for changing one.
pub async fn check_of<'b>(
    backend: &'b dyn Backend,
    subject: &Subject,
) -> Result<(ReferenceCheck<'b>, FilePosition), Note> {
    if !subject.position.language().is_refactored() {
        return Err(notes::only_renamed(&subject.name));
    }
    let defined = backend.identity(&subject.position).await?.definitions;
    if let Some(place) = defined.iter().find(|place| backend.workspace().is_dependency(place.path())) {
        return Err(notes::in_dependency(&subject.name, place));
    }
    let mut check = ReferenceCheck::run(backend, &subject.position, &subject.name).await?;
    check.read_texts().await?;
    let pointed = Some(&subject.position).filter(|place| place.declaration().is_some());
    let declared =
        pointed.or(check.declaration().map(|(place, _)| place)).filter(|place| place.declaration().is_some());
    match declared.filter(|place| backend.workspace().has(place.path())).cloned() {
        Some(declared) => Ok((check, declared)),
        None => Err(notes::no_declaration(&subject.name)),
    }
}

/// The declarations of one symbol: its overloads, its prototypes, and its forms for other builds.
pub fn declarations_of(check: &ReferenceCheck, declared: &FilePosition) -> Vec<FilePosition> {
    let path = |place: &FilePosition| {
        place.declaration().map(|own| (place.syntax().path_to(own).join("."), own.local_to.clone()))
    };
    let is_one = |place: &&FilePosition| {
        let is_linked =
            place.language().has_prototypes() && check.role_of(place).is_some() && place.word() == declared.word();
        place.declaration().is_some()
            && (is_linked || (path(place) == path(declared) && check.role_of(place).is_some()))
    };
    let mut all: Vec<FilePosition> = check.references.iter().filter(is_one).chain([declared]).cloned().collect();
    all.sort();
    all.dedup();
    all
}

/// Doubts the places that may reach a declaration without spelling its name.
pub fn doubt_unnamed(declared: &FilePosition, codebase: &dyn crate::lang::Codebase, change: &mut Change) {
    declared.language().unnamed_uses(declared, codebase).into_iter().for_each(|(place, why)| change.doubt(place, why));
}

/// Doubts the hits that may be the symbol, but for those that `cannot_matter`.
pub fn doubt_unsettled(
    check: &ReferenceCheck,
    backend: &dyn Backend,
    cannot_matter: impl Fn(&FilePosition) -> bool,
    change: &mut Change,
) {
    let (codebase, symbol) = (backend.workspace().view(), check.symbol());
    let is_in_reach =
        |hit: &FilePosition| symbol.as_ref().is_none_or(|it| !it.place.language().is_out_of_reach(hit, it, &codebase));
    let suspects =
        check.suspects.iter().filter(|(hit, _)| is_in_reach(hit)).map(|(hit, why)| (hit.clone(), (*why).to_owned()));
    let unverified = check.unverified().into_iter().map(|(hit, cause)| (hit, cause.to_string()));
    unverified.chain(suspects).filter(|(hit, _)| !cannot_matter(hit)).for_each(|(hit, why)| change.doubt(hit, why));
}
