//! Other names through which a symbol is used: renaming imports, default exports, and macros that expand to it.

use std::path::Path;
use std::sync::Arc;

use super::names::{Name, Wrapper};
use super::twins::package_of;
use super::{Cause, ReferenceCheck, Verdict};
use crate::lang::{FilePosition, Source, SymbolIdentity};
use crate::locate::spellings;
use crate::note::Reply;
use crate::syntax::{DefaultUse, Region, Role};

impl ReferenceCheck<'_> {
    fn add_name(&mut self, name: Name) {
        if !["_", ""].contains(&name.word.as_str()) && !self.names.iter().any(|known| known.covers(&name)) {
            self.names.push(name);
        }
    }

    /// Adds the names that these new references give the symbol.
    pub(super) async fn follow_aliases(&mut self, references: &[FilePosition]) -> Reply<()> {
        for reference in references.iter().filter(|it| it.source.exists) {
            let syntax = reference.syntax();
            if syntax.has_preprocessor() {
                continue;
            }
            if syntax.has_role(reference.offset, Role::DefaultExport) {
                self.follow_default_export(&reference.source).await?;
            }
            for alias in syntax.aliases(reference.offset) {
                let given = reference.source.at(alias.offset);
                if !["default", "_"].contains(&given.word()) {
                    self.add_name(if alias.is_local {
                        Name::only_in(given.word(), &given.source)
                    } else {
                        Name::everywhere(given.word())
                    });
                    self.references.insert(given);
                }
            }
        }
        self.follow_macros();
        Ok(())
    }

    /// A default export has whatever name its importer chooses, or none. A package's name can stand for any of its files.
    async fn follow_default_export(&mut self, module: &Arc<Source>) -> Reply<()> {
        let preset = self.backend.preset();
        let stem = |path: &Path| Some(path.file_name()?.to_str()?.split('.').next()?.to_owned());
        let mut stems: Vec<String> =
            stem(&module.path).into_iter().chain(module.path.parent().and_then(stem)).collect();
        if let Some((package, folder)) = preset.package.as_ref().zip(package_of(preset, &module.path)) {
            let manifest = crate::config::parse_jsonc(&folder.join(&package.manifest)).unwrap_or_default();
            stems.extend(
                [folder, Path::new(manifest["name"].as_str().unwrap_or_default())].into_iter().filter_map(stem),
            );
        }
        // `.` and `..` have no name to compare.
        let fits = move |written: &str| {
            stem(Path::new(written.trim_matches(['"', '\'']))).is_none_or(|it| stems.contains(&it))
        };
        let mut importers = Vec::new();
        for needle in ["import", "require", "default"] {
            let fits = fits.clone();
            // Only a file whose text quotes a fitting name is worth a parse.
            let is_likely = move |source: &Source| {
                source.text.split(['"', '\'']).any(|it| !it.is_empty() && !it.contains(char::is_whitespace) && fits(it))
            };
            let find = move |source: &Source| if is_likely(source) { vec![0] } else { Vec::new() };
            importers.extend(self.backend.workspace().find((needle, false), preset, &module.path, find).await?);
        }
        for file in crate::lang::files_of(&importers) {
            if !file.syntax.module_names().into_iter().flatten().any(|span| fits(&file.text[span.clone()])) {
                continue;
            }
            for import in file.syntax.default_imports().iter().filter(|it| fits(&file.text[it.module.clone()])) {
                let position = file.at(import.offset);
                if import.usage == DefaultUse::Named {
                    self.add_name(Name::only_in(position.word(), &file));
                    continue;
                }
                let imported = self.backend.identity(&file.at(import.module.start + 1)).await?;
                if imported.definitions.iter().chain(&imported.dead_ends).any(|it| it.path() == module.path) {
                    let is_call = import.usage == DefaultUse::Called;
                    self.settle(position, if is_call { Verdict::Same } else { Verdict::Unverified(Cause::HandedOn) });
                }
            }
            let named = spellings(&file.text, "default").into_iter().map(|span| file.at(span.start));
            let is_named = |it: &FilePosition| {
                it.syntax().region(it.offset) == Region::Code && (it.site().is_member || it.site().is_import)
            };
            let named: Vec<_> = named
                .filter(is_named)
                .filter(|it| it.path() != module.path && !self.verdicts.contains_key(it))
                .collect();
            if !named.is_empty() {
                self.names.push(Name { only_at: Some(named), ..Name::everywhere("default") });
            }
        }
        Ok(())
    }

    /// An expansion of a macro is a use of what its body names. Where only an expansion can tell what the body means,
    /// the macro is followed for that reason.
    fn follow_macros(&mut self) {
        if self.identity.is_macro || self.declaration().is_some_and(|(_, it)| it.kind == crate::syntax::Kind::Macro) {
            return;
        }
        let in_bodies = self
            .verdicts
            .iter()
            .filter(|(_, verdict)| matches!(verdict, Verdict::Same | Verdict::Unverified(Cause::Macro)));
        let in_bodies: Vec<_> = in_bodies
            .filter_map(|(hit, verdict)| {
                Some((hit.clone(), hit.syntax().macro_around(hit.offset)?.name.start, *verdict == Verdict::Same))
            })
            .collect();
        for (hit, name, is_same) in in_bodies {
            let name = hit.source.at(name).word().to_owned();
            let is_certain =
                is_same && !hit.site().is_member && self.macros.0.get(hit.word()).is_none_or(|inner| inner.is_certain);
            if self.names.first().is_some_and(|first| first.word == name) {
                continue;
            }
            let wrapper = self.macros.0.entry(name.clone()).or_insert(Wrapper { hits: Vec::new(), is_certain });
            wrapper.hits.extend((!wrapper.hits.contains(&hit)).then_some(hit));
            self.add_name(Name::everywhere(&name));
        }
    }

    /// The verdict on a hit of a macro's name that needs no server.
    pub(super) fn expansion_verdict(&self, hit: &FilePosition) -> Option<Verdict> {
        let (wrapper, syntax) = (self.macros.0.get(hit.word())?, hit.syntax());
        // `#define`, `#undef` and `#ifdef` expand nothing, nor does a function-like macro without its brackets.
        let takes_arguments = wrapper
            .hits
            .iter()
            .all(|it| it.syntax().macro_around(it.offset).is_some_and(|it| !it.parameters.is_empty()));
        match syntax.macro_around(hit.offset) {
            None if syntax.is_in_directive(hit.offset) => Some(Verdict::Other),
            _ if takes_arguments
                && !hit.after().trim_start_matches([' ', '\t', '\\', '\r', '\n']).starts_with(['(', ',', ')']) =>
            {
                Some(Verdict::Other)
            }
            // Another file may define a macro of the same name for itself.
            _ if self.defines_otherwise(hit, wrapper) => None,
            _ => wrapper.is_certain.then_some(Verdict::Same),
        }
    }

    fn defines_otherwise(&self, hit: &FilePosition, wrapper: &Wrapper) -> bool {
        let is_own_file = wrapper.hits.iter().any(|it| it.path() == hit.path());
        !is_own_file && (wrapper.hits.iter().all(|it| self.is_in_a_unit(it)) || hit.syntax().defines_macro(hit.word()))
    }

    /// The verdict on a hit of a macro's name that the server did not list for the symbol.
    pub(super) fn judge_expansion(&self, hit: &FilePosition, identity: &SymbolIdentity) -> Option<Verdict> {
        let wrapper = self.macros.0.get(hit.word())?;
        let is_reference = wrapper.hits.iter().any(|it| self.references.contains(it));
        let is_that_macro =
            identity.definitions.iter().any(|place| wrapper.hits.iter().any(|it| it.path() == place.path()));
        Some(match identity.is_unknown() {
            _ if hit.syntax().macro_around(hit.offset).is_some() && self.is_expanded(hit) => Verdict::Same,
            _ if hit.syntax().macro_around(hit.offset).is_some() => Verdict::Unverified(Cause::Macro),
            false if is_that_macro && wrapper.is_certain => Verdict::Same,
            false if is_that_macro && self.is_cut && is_reference => Verdict::Unverified(Cause::Macro),
            true if is_reference => Verdict::Unverified(Cause::Inactive),
            _ => Verdict::Other,
        })
    }

    /// Whether the server lists an expansion of the macro whose body holds a hit.
    pub(super) fn is_expanded(&self, hit: &FilePosition) -> bool {
        let Some(around) = hit.syntax().macro_around(hit.offset) else { return false };
        let name = &hit.source.text[around.name.clone()];
        self.references.iter().any(|it| it.word() == name)
    }

    /// Whether a reference is an expansion of a macro that calls the symbol; `None` if it is no expansion.
    pub fn expands_to_a_call(&self, reference: &FilePosition) -> Option<bool> {
        let (mut waiting, mut met) = (self.macros.0.get(reference.word())?.hits.clone(), Vec::new());
        while let Some(hit) = waiting.pop() {
            match self.macros.0.get(hit.word()) {
                _ if met.contains(&hit) => {}
                Some(inner) => waiting.extend(inner.hits.iter().cloned()),
                // `#define pay settle` is called where `pay` is.
                None if hit.site().is_call
                    || (hit.after().lines().next().is_none_or(|it| it.trim().is_empty())
                        && reference.site().is_call) =>
                {
                    return Some(true);
                }
                None => {}
            }
            met.push(hit);
        }
        Some(false)
    }
}
