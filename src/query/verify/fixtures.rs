//! pytest's fixtures: a test gets one by having a parameter of its name, which no server knows.

use std::collections::BTreeMap;

use super::ReferenceCheck;
use super::hierarchy::{owner_of, type_at};
use super::visibility::nearest_declaration;
use crate::backend::{Backend, FilePosition, Reply};
use crate::syntax::{Habit, Role, words};

/// The fixture that a test's parameter, or a use of that parameter, asks for.
pub async fn provider_of(backend: &dyn Backend, position: &FilePosition) -> Reply<Option<FilePosition>> {
    let asks = |place: &FilePosition| place.syntax().has_role(place.offset, Role::Injected);
    if !position
        .syntax()
        .with_role(0..usize::MAX, Role::Injected)
        .any(|at| position.source.at(at).word() == position.word())
    {
        return Ok(None);
    }
    let parameter = if asks(position) {
        Some(position.clone())
    } else {
        backend.identity(position).await?.definitions.into_iter().find(asks)
    };
    let Some(parameter) = parameter else { return Ok(None) };
    let hits = backend.workspace().hits(parameter.word(), backend.preset(), parameter.path()).await?;
    Ok(nearest_providers(&parameter, hits.code.iter().chain(&hits.quiet)).into_iter().next())
}

/// A class's fixture comes before its file's, that before the nearest `conftest.py`, and that before a plugin's.
pub(super) fn nearest_providers<'h>(
    parameter: &FilePosition,
    hits: impl Iterator<Item = &'h FilePosition>,
) -> Vec<FilePosition> {
    let function = parameter.syntax().around(parameter.offset).find(|it| it.kind.is_function());
    // `parametrize` fills a parameter itself.
    let decorators =
        function.map_or("", |it| &parameter.source.text[parameter.syntax().extent(it).start..it.span.start]);
    let mut names = decorators
        .split("parametrize")
        .skip(1)
        .filter_map(|rest| rest.split(['[', ')']).find(|it| it.contains(['"', '\''])));
    if names.any(|names| words::split(names).texts().any(|word| word == parameter.word()))
        && !decorators.contains("indirect")
    {
        return Vec::new();
    }
    let provider = |hit: &FilePosition| {
        let syntax = hit.syntax();
        let is_renamed = |at: &usize| syntax.aliases(*at).iter().any(|alias| alias.offset == hit.offset);
        let named = syntax
            .has_role(hit.offset, Role::ProviderName)
            .then(|| syntax.with_role(hit.offset..usize::MAX, Role::Provider).find(is_renamed));
        let own = (syntax.has_role(hit.offset, Role::Provider) && syntax.aliases(hit.offset).is_empty())
            .then_some(hit.offset);
        Some(hit.source.at(named.flatten().or(own)?))
    };
    let distance = |provider: &FilePosition| {
        let folders = parameter.path().ancestors().position(|it| Some(it) == provider.path().parent());
        match owner_of(provider) {
            // A fixture may ask for the one that it overrides.
            _ if provider.path() == parameter.path() && function.is_some_and(|it| it.name.start == provider.offset) => {
                None
            }
            Some(class) if provider.path() == parameter.path() && type_at(&class)?.span.contains(&parameter.offset) => {
                Some(0)
            }
            Some(_) => Some(usize::MAX),
            None if provider.path() == parameter.path() => Some(1),
            None if provider.path().ends_with("conftest.py") => Some(1 + folders?),
            None if provider.path().file_name()?.to_string_lossy().starts_with("test")
                && parameter.syntax().imports(parameter.word()) =>
            {
                Some(1)
            }
            None if provider.path().file_name()?.to_string_lossy().starts_with("test") => None,
            None => Some(usize::MAX - 1),
        }
    };
    let ranked: Vec<_> = hits
        .filter(|hit| hit.word() == parameter.word())
        .filter_map(provider)
        .filter_map(|it| Some((distance(&it)?, it)))
        .collect();
    let nearest = ranked.iter().map(|(distance, _)| *distance).min();
    ranked.into_iter().filter(|(distance, _)| Some(*distance) == nearest).map(|(_, provider)| provider).collect()
}

impl ReferenceCheck<'_> {
    /// `app.run` in a test means what `run` would mean on the value that the fixture `app` gives.
    pub(super) async fn type_fixtures(&mut self, hits: &[FilePosition]) -> Reply<()> {
        let (mut searched, mut asked) = (BTreeMap::new(), BTreeMap::new());
        for hit in hits {
            let receiver =
                hit.syntax().qualifier(hit.offset).filter(|it| hit.before().ends_with('.') && !it.is_empty());
            let Some(receiver) = receiver.map(|it| hit.source.at(hit.offset.saturating_sub(it.len() + 1))) else {
                continue;
            };
            if !hit.syntax().has_habit(Habit::Indented)
                || !self.identities.get(hit).is_some_and(|it| it.is_unknown())
                || receiver.site().is_member
            {
                continue;
            }
            let is_injected = |it: &FilePosition| it.syntax().has_role(it.offset, Role::Injected);
            let Some(parameter) = nearest_declaration(&receiver).filter(is_injected) else { continue };
            if !searched.contains_key(parameter.word()) {
                let mut all =
                    self.backend.workspace().hits(parameter.word(), self.backend.preset(), hit.path()).await?;
                all.code.retain(|it| it.syntax().has_role(it.offset, Role::Provider));
                all.code.extend(all.quiet);
                searched.insert(parameter.word().to_owned(), all.code);
            }
            let Some(provider) = nearest_providers(&parameter, searched[parameter.word()].iter()).pop() else {
                continue;
            };
            let Some(value) = provider.declaration().and_then(|it| provider.syntax().result_of(it)) else { continue };
            let key = (provider.clone(), hit.word());
            if !asked.contains_key(&key) {
                asked.insert(key.clone(), self.backend.member_of_value(&provider.source, value, hit.word()).await?);
            }
            self.identities.insert(hit.clone(), asked[&key].clone());
        }
        Ok(())
    }
}
