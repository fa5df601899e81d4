//! Functions whose value a framework passes to a parameter of their name, such as a test's fixtures. No server knows that.

use std::collections::BTreeMap;

use super::ReferenceCheck;
use crate::lang::{FilePosition, nearest_declaration};
use crate::note::Reply;
use crate::syntax::Role;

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
            if !self.identities.get(hit).is_some_and(|it| it.is_unknown()) || receiver.site().is_member {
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
            let Some(provider) = hit.language().providers(&parameter, &mut searched[parameter.word()].iter()).pop()
            else {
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
