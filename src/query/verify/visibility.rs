//! Where a symbol cannot be seen: in files that nothing brings it into, and in scopes that have a name of their own.

use std::collections::HashSet;
use std::path::PathBuf;

use super::ReferenceCheck;
use crate::lang::{FilePosition, Sight, files_of, is_bare, nearest_declaration};
use crate::note::Reply;
use crate::syntax::{Kind, Role};

impl ReferenceCheck<'_> {
    /// Whether a hit that the server did not list is so plainly something else that it need not be asked about.
    pub(super) fn is_plainly_other(&self, hit: &FilePosition) -> bool {
        let (syntax, Some((place, own))) = (hit.syntax(), self.declaration()) else { return false };
        let is_provided = place.syntax().has_role(place.offset, Role::Provider);
        if !hit.language().knows_scopes() {
            let is_namespace = syntax.names_a_package(hit.offset) && own.kind != Kind::Namespace;
            return is_namespace || syntax.is_variable(hit.offset) && (own.kind.is_function() || own.kind.is_type());
        }
        if syntax.has_preprocessor() || own.local_to.is_some() || is_provided || hit.word() != place.word() {
            return false;
        }
        // `pen.draw = function draw` can call itself by the second name.
        if hit.path() == place.path() && own.span.contains(&hit.offset) {
            return false;
        }
        if hit.language().is_decided_elsewhere(hit) {
            return false;
        }
        let (site, roles) = (hit.site(), [Role::Shorthand, Role::Key, Role::Keyword]);
        let is_plain = site.is_clean && is_bare(hit) && !site.is_import && !syntax.is_quoted(hit.offset);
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
        is_plain
            && !roles.iter().any(|role| syntax.has_role(hit.offset, *role))
            && match hit.declaration() {
                Some(it) => it.local_to.is_some() && (own.is_member || is_parameter(hit)),
                None => {
                    own.is_member
                        && own.kind != Kind::EnumMember
                        && !hit.language().may_be_implicit_member(hit)
                        && !is_taken_apart()
                }
            }
    }

    /// Whether a local declaration hides the symbol from a result. Servers know no scopes in code that they skip.
    pub(super) fn is_shadowed(&self, result: &FilePosition) -> bool {
        let (syntax, is_global) =
            (result.syntax(), self.declaration().is_some_and(|(_, own)| own.local_to.is_none() && !own.is_member));
        if !is_global || syntax.has_preprocessor() || !syntax.is_conditional(result.offset) {
            return false;
        }
        let site = result.site();
        let is_plain =
            site.is_clean && is_bare(result) && !site.is_import && !syntax.has_role(result.offset, Role::Keyword);
        let nearest = nearest_declaration(result).or(result.declaration().map(|_| result.clone())).filter(|_| is_plain);
        let local = nearest.filter(|place| place.declaration().is_some_and(|own| own.local_to.is_some()));
        local.is_some_and(|local| result.language().hides(&local, result))
    }

    /// The files among these hits' that cannot see the symbol.
    pub(super) async fn blind_files(&self, hits: &[FilePosition]) -> Reply<HashSet<PathBuf>> {
        let workspace = self.backend.workspace();
        let Some((place, own)) = self.declaration().filter(|(place, _)| workspace.has(place.path())) else {
            return Ok(HashSet::new());
        };
        let hits: Vec<_> =
            hits.iter().filter(|hit| hit.path() != place.path() && hit.word() == place.word()).cloned().collect();
        let is_a_variable = own.local_to.is_some() && own.kind != Kind::Parameter && own.kind.is_value();
        if hits.is_empty() || (!place.syntax().has_preprocessor() && (is_a_variable || place.before().ends_with('#'))) {
            return Ok(hits.iter().map(|hit| hit.path().to_owned()).collect());
        }
        let declaring = self.references.iter().filter(|reference| self.role_of(reference).is_some());
        let sight = Sight {
            place: place.clone(),
            declaration: own.clone(),
            references: self.references.iter().cloned().collect(),
            declaring: files_of(declaring.chain(&self.identity.definitions)),
            hits,
        };
        let blind =
            workspace.search(move |workspace, stop| sight.place.language().blind_files(&sight, &workspace.until(stop)));
        Ok(blind.await?.iter().map(|file| file.path.clone()).collect())
    }
}
