//! A text as a module: what it takes from other files, and what they can see of it.

use std::sync::LazyLock;

use regex::Regex;

use super::FileSyntax;
use crate::syntax::words::Span;
use crate::syntax::{Habit, Kind, Region, Role};

impl FileSyntax {
    /// The modules or files that it imports or includes, as written. `None` where they cannot all be told.
    pub fn modules(&self) -> Option<Vec<&str>> {
        let text = |span: &Span| self.text[span.clone()].trim_matches(['"', '\'']);
        if self.has_habit(Habit::Preprocessor) {
            return self.directives().includes.iter().map(|it| it.as_ref().map(text)).collect();
        }
        let can_tell = self.has_habit(Habit::ModulesAreValues);
        let in_comments = self.modules_in_comments();
        self.facts().filter(|_| can_tell).map(|facts| facts.modules.iter().chain(&in_comments).map(text).collect())
    }

    /// The modules that JavaScript's comments take types from, inside the quotes.
    pub fn modules_in_comments(&self) -> Vec<Span> {
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:\{[^}\n]*import\(|@import[^@]*?from\s*)["']([^"'\n]+)["']"#).expect("it is valid")
        });
        let has_any = !self.has_habit(Habit::Indented) && self.text.contains("/**");
        let all = IMPORT.captures_iter(if has_any { &self.text } else { "" }).filter_map(|it| Some(it.get(1)?.range()));
        all.filter(|span| self.regions().at(span.start) == Region::Comment).collect()
    }

    /// Where its `#include` lines and its imports name a file outright, inside the quotes.
    pub fn module_spans(&self) -> Vec<Span> {
        let quoted =
            self.facts().into_iter().filter(|_| !self.has_habit(Habit::Preprocessor)).flat_map(|it| &it.modules);
        let quoted = quoted.filter(|span| span.len() > 2 && self.text[span.start..].starts_with(['"', '\'', '`']));
        let mut all: Vec<Span> = quoted
            .map(|it| it.start + 1..it.end - 1)
            .chain(self.directives().includes.iter().flatten().cloned())
            .collect();
        all.sort_by_key(|span| span.start);
        all.dedup();
        all
    }

    /// The files that its `#include` lines name outright.
    pub fn includes(&self) -> impl Iterator<Item = &str> {
        self.directives().includes.iter().flatten().map(|span| &self.text[span.clone()])
    }

    /// Whether files that do not import it can use what it declares.
    pub fn is_ambient(&self) -> bool {
        let needs_import = self.has_habit(Habit::Preprocessor) || self.has_habit(Habit::ImportsNameFiles);
        let is_component = self.grammar.is_some_and(|it| it.is_markup()) && !self.has_any("ambient");
        !needs_import && !is_component && (self.has_any("ambient") || !self.has_any("modular"))
    }

    /// The bodies of which [`Self::is_sealed`] holds.
    pub fn sealed_bodies(&self) -> Vec<Span> {
        let bodies = self.facts().into_iter().flat_map(|facts| facts.stretches("sealed").iter());
        bodies.filter(|body| self.is_sealed(body.start)).cloned().collect()
    }

    /// Whether it lies in the body of a function that states its type, and declares no field or global name there.
    pub fn is_sealed(&self, offset: usize) -> bool {
        let Some(body) = self.facts().and_then(|facts| facts.stretches("sealed").at(offset)) else { return false };
        let inside = &self.declarations()[self.declarations().partition_point(|it| it.span.start < body.start)..];
        let mut inside = inside.iter().take_while(|it| it.span.start < body.end);
        // A protocol's method without a real body is abstract, and a generator's type is not the one that it states.
        let last = self.text[body.clone()].lines().last().unwrap_or_default().trim();
        let is_a_stub =
            ["...", "pass"].contains(&last) || last.ends_with("\"\"\"") || last.starts_with("raise NotImplemented");
        !self.has_habit(Habit::Indented)
            || !(is_a_stub
                || inside.any(|it| it.kind == Kind::Field)
                || self.with_role(body.clone(), Role::Global).next().is_some()
                || self.text[body.clone()].contains("yield"))
    }
}
