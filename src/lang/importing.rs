//! Adding and dropping imports, in the order and the layout of their file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::lang::layout::{indent_at, line_end, line_start};
use crate::lang::lists::Entry;
use crate::lang::names::{is_at_top, top_imports, uses, uses_of};
use crate::lang::rules::bindings::{ALL, Binding, Import, Order, Statement, TOP};
use crate::lang::{Drafts, Resolver, Source};
use crate::note::Note;

impl Drafts<'_> {
    pub fn statements(&self, file: &Path) -> Vec<Statement> {
        crate::lang::of(file).statements(&self.get(file))
    }

    /// For all of a file. A file without a style of its own takes that of `style`.
    pub fn add_import(&mut self, file: &Path, import: &Import, style: &Source) {
        if !top_imports(&self.get(file)).iter().any(|own| own.import == *import)
            && let Some(block) = crate::lang::of(file).block_for(import, file, self)
        {
            self.add_in_block(file, import, block, style);
        }
    }

    /// In each block that has `other`.
    pub fn add_import_beside(&mut self, file: &Path, import: &Import, other: &Import) {
        let blocks = self.statements(file).into_iter().filter(|own| own.has(other)).map(|own| own.block);
        let mut blocks: Vec<usize> = blocks.collect();
        blocks.sort_unstable();
        for block in blocks.into_iter().rev() {
            self.add_in_block(file, import, block, &self.get(file));
        }
    }

    pub fn replace_import(&mut self, file: &Path, old: &Import, new: &Import) {
        if old != new {
            self.add_import_beside(file, new, old);
            self.drop_import(file, old);
        }
    }

    pub fn drop_import(&mut self, file: &Path, import: &Import) {
        for _ in 0..self.statements(file).iter().filter(|own| own.has(import)).count() {
            if let Some(statement) = self.statements(file).into_iter().find(|own| own.has(import)) {
                self.drop_from(file, &statement, import);
            }
        }
    }

    /// For an import of what the file now declares itself, as `name`.
    pub fn drop_own_import(&mut self, file: &Path, import: &Import, name: &str) {
        for place in uses(&self.get(file), &import.local).iter().rev() {
            self.splice(file, place.offset..place.offset + import.local.len(), name);
        }
        self.drop_import(file, import);
    }

    /// Drops the imports that the changed files used and no longer do. `removed` is code that has left its file.
    pub async fn drop_orphans(
        &mut self,
        removed: &[(Arc<Source>, Range<usize>)],
        resolver: &dyn Resolver,
    ) -> Result<(), Note> {
        for file in self.changed() {
            let (old, language) = (self.codebase.source(&file), crate::lang::of(&file));
            let gone: Vec<_> =
                removed.iter().filter(|(own, _)| own.path == file).map(|(_, span)| span.clone()).collect();
            let implied = language.used_unspelt(&old, &top_imports(&old), &gone, resolver).await?;
            let was_used = |statement: &Statement, Binding { import, .. }: &Binding| {
                implied.contains(&import.local) || !uses_of(&old, statement, import).is_empty()
            };
            let mut used = Vec::new();
            for statement in language.statements(&old) {
                used.extend(statement.bindings.iter().filter(|binding| was_used(&statement, binding)).cloned());
            }
            let unused = self.unused_among(&file, &used);
            let suspects: Vec<Binding> =
                used.iter().filter(|own| unused.iter().any(|(_, it)| *it == own.import)).cloned().collect();
            let kept = language.used_unspelt(&old, &suspects, &outside(&old, &gone), resolver).await?;
            used.retain(|binding| !kept.contains(&binding.import.local));
            // One import may have been another's only use.
            for _ in 0..used.len() {
                let Some((statement, import)) = self.unused_among(&file, &used).pop() else { break };
                self.drop_from(&file, &statement, &import);
            }
        }
        Ok(())
    }

    /// Those of `imports` that a file has, and has no use for.
    pub fn unused_among(&self, file: &Path, imports: &[Binding]) -> Vec<(Statement, Import)> {
        let (source, language, mut unused) = (self.get(file), crate::lang::of(file), Vec::new());
        for statement in self.statements(file) {
            let is_unused = |import: &&Import| {
                imports.iter().any(|own| own.import == **import)
                    && !import.is_of(ALL)
                    && !language.is_an_export(import)
                    && uses_of(&source, &statement, import).is_empty()
                    && !language.is_needed_unused(import, file, self)
            };
            let found = statement.bindings.iter().map(|binding| &binding.import).filter(is_unused);
            unused.extend(found.map(|import| (statement.clone(), import.clone())));
        }
        unused
    }

    fn drop_from(&mut self, file: &Path, statement: &Statement, import: &Import) {
        let source = self.get(file);
        let Some(Binding { item, .. }) = statement.bindings.iter().find(|own| own.import == *import) else { return };
        let mut lists =
            statement.lists.iter().filter(|list| list.inside.contains(&item.start) && list.items().len() > 1);
        match lists.next_back() {
            Some(list) => {
                self.splice(file, list.inside.clone(), &list.without(&source, item.start));
                source.language().tidy_statement(file, statement.span.start, self);
            }
            None => self.remove(file, &statement.whole),
        }
    }

    pub fn add_in_block(&mut self, file: &Path, import: &Import, block: usize, style: &Source) {
        let (source, language) = (self.get(file), crate::lang::of(file));
        let mut neighbours = self.statements(file);
        let is_code =
            |own: &&crate::syntax::Declaration| is_at_top(&source, own) && own.kind != crate::syntax::Kind::Module;
        let first_declared = source.syntax.declarations().iter().find(is_code).map_or(usize::MAX, |own| own.span.start);
        neighbours.retain(|own| own.block == block && !own.bindings.is_empty());
        if neighbours.iter().any(|own| own.has(import)) {
            return;
        }
        // An import below the code is there for a reason of its own.
        if block == TOP && !language.is_an_export(import) {
            neighbours
                .retain(|own| own.span.start < first_declared && language.gives_its_file(&own.bindings[0].import));
        }
        if !self.add_to_a_list(file, import, &neighbours) {
            let line = language.statement_for(import, if neighbours.is_empty() { style } else { &source });
            let order = |own: &Statement| (own.span.clone(), language.order_of(&own.bindings[0].import, file, self));
            let neighbours: Vec<_> = neighbours.iter().map(order).collect();
            self.add_line(file, &line, &language.order_of(import, file, self), &neighbours);
        }
    }

    fn add_to_a_list(&mut self, file: &Path, import: &Import, statements: &[Statement]) -> bool {
        let (source, language) = (self.get(file), crate::lang::of(file));
        let Some(item) = language.item_for(import) else { return false };
        let is_alike = |own: &&Binding| {
            (&own.import.module, &own.import.head) == (&import.module, &import.head)
                && language.item_for(&own.import).is_some()
        };
        let list_of = |statement: &Statement| {
            let like = statement.bindings.iter().find(is_alike)?;
            let list = statement.lists.iter().rfind(|list| list.items().contains(&like.item))?;
            Some((statement.span.start, list.clone()))
        };
        let Some((start, list)) = statements.iter().find_map(list_of) else { return false };
        let mut entries = list.entries(&source);
        let orders: [&dyn Fn(&str) -> Order; 3] =
            [&|text| language.order_of_item(text), &|text| (0, text.to_lowercase()), &|text| (0, text.to_owned())];
        let order = orders.into_iter().find(|order| entries.is_sorted_by_key(|entry| order(&entry.text)));
        let at =
            order.map_or(entries.len(), |order| entries.partition_point(|entry| order(&entry.text) < order(&item)));
        entries.insert(at, Entry { like: None, text: item });
        self.splice(file, list.inside.clone(), &list.render(&source, &entries));
        language.tidy_statement(file, start, self);
        true
    }

    /// Among the lines of its section, or else as a section of its own.
    pub fn add_line(&mut self, file: &Path, line: &str, order: &Order, neighbours: &[(Range<usize>, Order)]) {
        let (source, language) = (self.get(file), crate::lang::of(file));
        let text = &*source.text;
        let same: Vec<_> = neighbours.iter().filter(|(_, own)| own.0 == order.0).collect();
        let is_sorted = same.is_sorted_by_key(|(_, own)| own);
        let (before, after, gap) = match same.is_empty() {
            false => (same.iter().copied().rfind(|(_, own)| own <= order || !is_sorted), same.first().copied(), ""),
            true => {
                let gap = if language.parts_sections() { "\n" } else { "" };
                (neighbours.iter().rfind(|(_, own)| own.0 < order.0), neighbours.first(), gap)
            }
        };
        let indented = |span: &Range<usize>| {
            let indent = indent_at(text, span.start);
            line.lines().map(|own| format!("{indent}{own}\n")).collect::<String>()
        };
        match (before, after) {
            (Some((span, _)), _) => {
                let at = line_end(text, span.end);
                let start = if text[..at].ends_with('\n') { "" } else { "\n" };
                self.splice(file, at..at, &format!("{start}{gap}{}", indented(span)));
            }
            (None, Some((span, _))) => {
                let at = line_start(text, span.start);
                self.splice(file, at..at, &format!("{}{gap}", indented(span)));
            }
            (None, None) => {
                let at = language.start_of_code(&source);
                let blanks = crate::lang::layout::with_blank_lines(text, &(at..at));
                let head = if blanks.start == 0 { "" } else { "\n" };
                let tail = "\n".repeat(if blanks.end == text.len() { 0 } else { language.blank_lines() });
                self.splice(file, blanks, &format!("{head}{line}\n{tail}"));
            }
        }
    }
}

/// The parts of a file that lie between these spans.
pub fn outside(source: &Source, spans: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut spans = spans.to_vec();
    spans.sort_by_key(|span| span.start);
    let starts = std::iter::once(0).chain(spans.iter().map(|span| span.end));
    let ends = spans.iter().map(|span| span.start).chain([source.text.len()]);
    starts.zip(ends).filter(|(start, end)| start < end).map(|(start, end)| start..end).collect()
}
