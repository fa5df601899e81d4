//! A declaration's whole text, and what the language, the linker and the loader use by themselves.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;

use super::headers;
use super::units::{C, is_unit};
use crate::lang::layout::line_start;
use crate::lang::members::preamble;
use crate::lang::{Codebase, Declarations, Drafts, FilePosition, ImplicitUse, Resolver, Source, files_of};
use crate::note::Note;
use crate::syntax::{Declaration, Kind};
use crate::text::paths::name_of;

/// The language and its library call these on any type that has them.
const CUSTOMS: [&str; 9] = ["begin", "end", "swap", "get", "lock", "unlock", "PrintTo", "to_json", "from_json"];

#[async_trait]
impl Declarations for C {
    fn is_refactored(&self) -> bool {
        true
    }

    fn implicit_use(&self, place: &FilePosition, _: &dyn Codebase) -> Option<ImplicitUse> {
        let (own, name) = (place.declaration()?, place.word());
        let head =
            format!("{}{}", preamble(&place.source, own), place.rest().split(['{', ';']).next().unwrap_or_default());
        let is_marked = head.contains("__attribute__")
            && ["constructor", "destructor", "used", "section", "weak"].iter().any(|it| head.contains(it));
        Some(match own.kind {
            Kind::Function
                if ["main", "wmain", "WinMain", "DllMain"].contains(&name)
                    || name.starts_with("LLVMFuzzer")
                    || name.starts_with("PyInit_") =>
            {
                ImplicitUse::Certain("the program is entered through it")
            }
            _ if is_marked => ImplicitUse::Certain("its attribute has the linker or the loader use it"),
            Kind::Constructor => ImplicitUse::Possible("the language may call it by itself"),
            _ if name == "operator" || name.is_empty() || place.before().ends_with('~') => {
                ImplicitUse::Possible("the language may call it by itself")
            }
            Kind::Function | Kind::Method if self.is_cpp && CUSTOMS.contains(&name) => {
                ImplicitUse::Possible("generic code may call it by this name")
            }
            Kind::Function if own.span.start == own.name.start => {
                ImplicitUse::Certain("the macro that heads it may register it")
            }
            Kind::Macro if is_unit(place.path()) && place.rest().contains("#include") => {
                ImplicitUse::Possible("a header below it may ask for it")
            }
            Kind::Variable
                if self.is_cpp
                    && own.local_to.is_none()
                    && !head.contains("const")
                    && head.contains(|it: char| it.is_uppercase()) =>
            {
                ImplicitUse::Possible("its constructor may have an effect")
            }
            _ => return None,
        })
    }

    /// It is, if a header that users get declares it.
    fn is_public(&self, place: &FilePosition, references: &[FilePosition], codebase: &dyn Codebase) -> bool {
        let is_marked = |place: &FilePosition| {
            let head = place
                .declaration()
                .map_or("", |own| &place.source.text[self.extent_of(&place.source, own).start..own.name.start]);
            ["EXPORT", "_API", "EXTERN", "PUBLIC"].iter().any(|word| head.contains(word))
        };
        let is_installed = |place: &FilePosition| {
            let installs = |file: &std::path::PathBuf| {
                let text = &codebase.source(file).text;
                let commands = text.split("install(").skip(1).filter_map(|rest| rest.split(')').next());
                commands.into_iter().any(|command| {
                    command.contains(&name_of(place.path())) || command.contains("HEADERS") || command.contains("HDRS")
                })
            };
            place.path().iter().any(|name| name == "include")
                || codebase.containing(&name_of(place.path())).iter().any(installs)
        };
        let mut declarations =
            references.iter().chain([place]).filter(|place| place.declaration().is_some() && !is_unit(place.path()));
        declarations.any(|place| is_marked(place) || is_installed(place))
    }

    /// The type in a `typedef` is part of that, and so are the macros and the words before a declaration.
    fn extent_of(&self, source: &Source, declaration: &Declaration) -> Range<usize> {
        let alias = source
            .syntax
            .around(declaration.name.start)
            .find(|own| own.kind == Kind::Alias && declaration.kind.is_type());
        let (own, text) = (alias.unwrap_or(declaration), &*source.text);
        let mut extent = source.syntax.extent(own);
        loop {
            let before = text[..extent.start].trim_end();
            let line = &before[line_start(before, before.len())..];
            let is_apart =
                text[before.len()..extent.start].matches('\n').count() > 1 || line.trim_start().starts_with('#');
            if own.kind == Kind::Macro
                || is_apart
                || before.is_empty()
                || before.ends_with([';', '{', '}', ':', '/', ',', '\\'])
                || source.syntax.is_in_comment(before.len() - 1)
            {
                break;
            }
            let start = before.len() - line.rsplit([';', '{', '}']).next().unwrap_or(line).trim_start().len();
            // A macro that is a whole statement needs no semicolon.
            if before.ends_with(')')
                && !text[start..].starts_with("__")
                && start + line.trim().len() <= line_start(text, extent.start)
            {
                break;
            }
            extent.start = source.syntax.with_leading(start);
        }
        extent.start..extent.start + text[extent].trim_end().len()
    }

    async fn drop_unneeded(
        &self,
        removed: &[(Arc<Source>, Range<usize>)],
        drafts: &mut Drafts<'_>,
        resolver: &dyn Resolver,
    ) -> Result<(), Note> {
        for file in files_of(&Vec::from_iter(removed.iter().map(|(file, _)| file.at(0)))) {
            let spans: Vec<_> =
                removed.iter().filter(|(own, _)| own.path == file.path).map(|(_, span)| span.clone()).collect();
            headers::drop_unneeded(&file, &spans, drafts, resolver).await?;
        }
        Ok(())
    }
}
