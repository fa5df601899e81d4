//! The declarations of a symbol that is about to change.

use std::sync::Mutex;

use async_trait::async_trait;

use super::{Outcome, notes};
use crate::backend::{Backend, Progress};
use crate::lang::FilePosition;
use crate::note::Note;
use crate::os::threads::lock;
use crate::query::{self, Asker, Coverage, Evidence, Question, Route, Servers, Status, Subject, Task, cover};

#[derive(Default)]
pub struct Symbol {
    /// Those with a body come first.
    pub declarations: Vec<FilePosition>,
    pub notes: Vec<Note>,
}

struct Finding(Mutex<Vec<FilePosition>>);

#[async_trait]
impl Task for Finding {
    async fn run(&self, backend: &dyn Backend, subject: &Subject) -> Result<Result<Coverage, Vec<Note>>, Note> {
        let check = query::ReferenceCheck::run(backend, &subject.position, &subject.name).await?;
        let declared = check.references.iter().filter(|place| check.role_of(place).is_some());
        let mut places: Vec<FilePosition> =
            declared.chain(&check.identity.definitions).chain([&subject.position]).cloned().collect();
        places.retain(|place| place.declaration().is_some() && backend.workspace().has(place.path()));
        places.sort_by_key(|place| {
            (place.declaration().is_some_and(|own| !own.has_body), *place != subject.position, place.clone())
        });
        places.dedup();
        if places.is_empty() {
            return Err(notes::not_declared_here(&subject.name));
        }
        *lock(&self.0) = places;
        Ok(cover(backend, Evidence::Declarations).await)
    }
}

pub async fn find(
    host: &dyn Servers,
    asker: &Asker,
    question: &Question,
    progress: Progress<'_>,
) -> Result<Symbol, Box<Outcome>> {
    let finding = Finding(Mutex::default());
    let answer = query::perform(Route::Any(host), asker, question, Some(&finding), progress).await;
    let declarations = std::mem::take(&mut *lock(&finding.0));
    match answer.status == Status::Failed || declarations.is_empty() {
        true => Err(Box::new(Outcome { candidates: answer.candidates, ..Outcome::failed(answer.notes) })),
        false => Ok(Symbol { declarations, notes: answer.notes }),
    }
}
