//! Parsing a text, and keeping what its grammar's queries capture. The tree itself is not kept.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{
    Node, ParseOptions, ParseState, Parser, QueryCursor, QueryCursorOptions, QueryCursorState, QueryMatch,
    StreamingIterator, Tree,
};

use super::declaration::{Declaration, Kind};
use super::grammar::Grammar;
use super::preprocessor::Directives;
use super::spans::{Nest, Spans};
use super::words::Span;

/// A larger or slower file is left to the lexer.
const MAX_BYTES: usize = 8 << 20;
const MAX_TIME: Duration = Duration::from_secs(10);

/// What a name is where it stands. `config/grammars/README.md` describes each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Call,
    BracketCall,
    SuperCall,
    OwnCall,
    Member,
    Keyword,
    Key,
    Label,
    Shorthand,
    Base,
    Assigned,
    Forwarded,
    Global,
    DefaultExport,
    Exported,
    Provider,
    ProviderName,
    Injected,
    NoValue,
}

/// A second name for a symbol.
#[derive(Debug, Clone, Copy)]
pub struct Alias {
    pub offset: usize,
    pub is_local: bool,
}

/// A use of a module's default export that does not spell its name.
#[derive(Debug, Clone)]
pub struct DefaultImport {
    pub usage: DefaultUse,
    pub offset: usize,
    pub module: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefaultUse {
    Named,
    Called,
    HandedOn,
}

#[derive(Debug, Default)]
pub struct Facts {
    /// In file order, each before those inside it.
    pub declarations: Vec<Declaration>,
    pub nesting: Nest,
    /// The index of the declaration at each name.
    pub declared: HashMap<usize, usize>,
    /// A bit for each [`Role`].
    pub roles: BTreeMap<usize, u32>,
    /// Under the offset of the first name.
    pub aliases: BTreeMap<usize, Vec<Alias>>,
    pub default_imports: Vec<DefaultImport>,
    pub modules: Vec<Span>,
    pub wrappers: Nest,
    /// Where the parse failed, widened to whole statements.
    pub unclean: Spans,
    /// Under their captures' names.
    stretches: HashMap<&'static str, Spans>,
}

/// The captures as they come, before they are put in order.
struct Collector<'a> {
    grammar: &'static Grammar,
    text: &'a str,
    facts: Facts,
    /// Under the offset of its name, with the index of its pattern.
    declarations: HashMap<usize, (usize, Declaration)>,
    synonyms: HashMap<usize, usize>,
    stretches: HashMap<&'static str, Vec<Span>>,
}

/// The identifier in a node, with what lay on the way to it.
struct Name {
    span: Span,
    qualifiers: Vec<Span>,
    is_function: bool,
}

impl Facts {
    /// `unread` are stretches that were blanked, and so are not clean.
    pub fn parse(grammar: &'static Grammar, text: &str, directives: &Directives, unread: Vec<Span>) -> Option<Self> {
        if text.len() > MAX_BYTES {
            return None;
        }
        let _span = tracing::trace_span!("parse", bytes = text.len()).entered();
        let (query, (bytes, noise)) = (grammar.query(), prepared(grammar, text, directives));
        let end = Instant::now() + MAX_TIME;
        let goes_on = || if Instant::now() < end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let tree = parse_until(grammar, &bytes, end)?;
        let (facts, declarations, synonyms, stretches) = Default::default();
        let mut collector = Collector { grammar, text, facts, declarations, synonyms, stretches };
        let (mut cursor, mut while_matching) = (QueryCursor::new(), |_: &QueryCursorState| goes_on());
        let options = QueryCursorOptions::new().progress_callback(&mut while_matching);
        let mut matches = cursor.matches_with_options(query, tree.root_node(), bytes.as_slice(), options);
        while let Some(found) = matches.next() {
            collector.take(found);
        }
        let mut unclean: Vec<Span> =
            errors(tree.root_node()).map(|span| statement_around(grammar, &bytes, span)).collect();
        unclean.extend(noise.into_iter().chain(unread));
        goes_on().is_continue().then(|| collector.finish(directives, unclean))
    }

    pub fn has(&self, offset: usize, role: Role) -> bool {
        self.roles.get(&offset).is_some_and(|roles| roles & (1 << role as u32) != 0)
    }

    /// The stretches of text that a capture such as `comment` marks.
    pub fn stretches(&self, capture: &str) -> &Spans {
        static NONE: std::sync::LazyLock<Spans> = std::sync::LazyLock::new(Spans::default);
        self.stretches.get(capture).unwrap_or(&NONE)
    }
}

impl Collector<'_> {
    fn take(&mut self, found: &QueryMatch) {
        let labels = self.grammar.query().capture_names();
        let node =
            |label: &str| found.captures().iter().find(|it| labels[it.index as usize] == label).map(|it| it.node);
        for capture in found.captures() {
            let (label, span) = (labels[capture.index as usize], capture.node.byte_range());
            let mut import = |usage| {
                let module = node("module").map(|module| module.byte_range());
                self.facts.default_imports.extend(module.map(|module| DefaultImport {
                    usage,
                    offset: span.start,
                    module,
                }));
            };
            match label {
                "name" | "body" | "owner" | "synonym" | "from" => {}
                "default.import" => import(DefaultUse::Named),
                "default.call" => import(DefaultUse::Called),
                "default.whole" => import(DefaultUse::HandedOn),
                "module" => self.facts.modules.push(span),
                "to" | "to.local" => {
                    let alias = Alias { offset: span.start, is_local: label == "to.local" };
                    if let Some(from) = node("from").and_then(|from| self.name_in(from)) {
                        self.facts.aliases.entry(from.span.start).or_default().push(alias);
                    }
                }
                _ if label.starts_with('_') => {}
                _ => match (label.strip_prefix("define.").and_then(Kind::of_capture), role(label)) {
                    (Some(kind), _) => self.declare(found.pattern_index, kind, span, &node),
                    (_, Some(role @ (Role::BracketCall | Role::NoValue))) => self.mark(span.start, role),
                    (_, Some(role)) => {
                        self.name_in(capture.node).into_iter().for_each(|it| self.mark(it.span.start, role))
                    }
                    _ => self.stretches.entry(label).or_default().push(span),
                },
            }
        }
    }

    fn mark(&mut self, offset: usize, role: Role) {
        *self.facts.roles.entry(offset).or_default() |= 1 << role as u32;
    }

    fn declare<'t>(&mut self, pattern: usize, mut kind: Kind, span: Span, node: &dyn Fn(&str) -> Option<Node<'t>>) {
        let Some(mut name) = node("name").and_then(|name| self.name_in(name)) else { return };
        let mut has_body = node("body").is_some();
        if !self.grammar.description.declarators.is_empty() {
            match kind {
                // A macro before a brace looks like the head of a function.
                Kind::Function if !name.is_function => return,
                Kind::Variable | Kind::Field if name.is_function => (kind, has_body) = (Kind::Function, false),
                Kind::Field => has_body = true,
                _ => {}
            }
        }
        // `Ledger.prototype.settle` belongs to `Ledger`.
        let owner = node("owner").map(|owner| match self.text[owner.byte_range()].ends_with(".prototype") {
            true => owner.named_child(0).unwrap_or(owner),
            false => owner,
        });
        name.qualifiers.extend(owner.and_then(|owner| self.name_in(owner)).map(|owner| owner.span));
        self.synonyms.extend(node("synonym").map(|synonym| (synonym.start_byte(), name.span.start)));
        if self.declarations.get(&name.span.start).is_none_or(|(earlier, _)| pattern < *earlier) {
            let Name { span: name, qualifiers, .. } = name;
            let declaration = Declaration { has_body, qualifiers, ..Declaration::bare(kind, name, span) };
            self.declarations.insert(declaration.name.start, (pattern, declaration));
        }
    }

    fn name_in(&self, mut node: Node) -> Option<Name> {
        let description = &self.grammar.description;
        let (mut qualifiers, mut is_function) = (Vec::new(), false);
        while let Some(field) = description.names.get(node.kind()) {
            is_function = description.declarators.get(node.kind()).copied().unwrap_or(is_function);
            let scope = node.child_by_field_name("scope");
            qualifiers.extend(scope.map(|scope| scope.child_by_field_name("name").unwrap_or(scope).byte_range()));
            node = match field.as_str() {
                "" => node.named_children(&mut node.walk()).last()?,
                "0" => node.named_child(0)?,
                field => node.child_by_field_name(field)?,
            };
        }
        let mut span = node.byte_range();
        if node.kind() == "operator_cast" {
            (span.end, is_function) = (node.child_by_field_name("declarator")?.start_byte(), true);
        } else if node.named_child_count() > 0 && !matches!(node.kind(), "destructor_name" | "operator_name") {
            return None;
        }
        // The word of a private name begins after its mark.
        span.start += usize::from(self.text[span.clone()].starts_with('#'));
        (!span.is_empty()).then_some(Name { span, qualifiers, is_function })
    }

    fn finish(mut self, directives: &Directives, unclean: Vec<Span>) -> Facts {
        let synonyms = std::mem::take(&mut self.synonyms);
        let mut all: Vec<Declaration> =
            std::mem::take(&mut self.declarations).into_values().map(|(_, it)| it).collect();
        let imports = Spans::new(self.stretches.get("import").cloned().unwrap_or_default());
        all.retain(|it| !synonyms.contains_key(&it.name.start) && !imports.contains(it.name.start));
        all.extend(directives.macros.iter().map(|it| Declaration::bare(Kind::Macro, it.name.clone(), it.span.clone())));
        all.sort_by_key(|it| (it.span.start, std::cmp::Reverse(it.span.end), it.name.start));
        let nesting = Nest::of_sorted(all.iter().map(|it| it.span.clone()).collect());
        let scopes = Nest::new(self.stretches.remove("scope").unwrap_or_default());
        for index in 0..all.len() {
            self.place(&mut all, index, &nesting, &scopes);
        }
        let facts = &mut self.facts;
        for offset in facts.roles.keys().filter(|offset| facts.has(**offset, Role::Base)) {
            if let Some((index, _)) = nesting.around(*offset).find(|(index, _)| all[*index].kind.has_members()) {
                all[index].bases.push(*offset);
            }
        }
        for offset in facts.roles.keys().filter(|offset| facts.has(**offset, Role::Assigned)) {
            let variable = nesting.around(*offset).next().map(|(index, _)| &mut all[index]);
            variable.filter(|it| it.kind == Kind::Variable).into_iter().for_each(|it| it.bases.push(*offset));
        }
        facts.declared = all.iter().enumerate().map(|(index, it)| (it.name.start, index)).collect();
        for (synonym, name) in synonyms {
            facts.declared.extend(facts.declared.get(&name).map(|index| (synonym, *index)));
        }
        facts.wrappers = Nest::new(self.stretches.remove("wrapper").unwrap_or_default());
        facts.stretches = self.stretches.into_iter().map(|(label, spans)| (label, Spans::new(spans))).collect();
        Facts { declarations: all, nesting, unclean: Spans::new(unclean), ..self.facts }
    }

    /// Settles what follows from the declarations around one: its owner, whether it is local, and so its kind.
    fn place(&self, all: &mut [Declaration], index: usize, nesting: &Nest, scopes: &Nest) {
        let outer = |from: usize| std::iter::successors(nesting.parent(from), |index| nesting.parent(*index));
        let own = &all[index];
        // `self.total = 0` in a method declares a field of the class.
        let parent = match own.kind {
            Kind::Field if own.qualifiers.is_empty() => {
                outer(index).find(|it| all[*it].kind.has_members()).or(nesting.parent(index))
            }
            Kind::Variable => outer(index).find(|it| !all[*it].kind.is_value()),
            _ => nesting.parent(index),
        };
        let scope = scopes.around(own.name.start).map(|(_, span)| span).find(|span| **span != own.span);
        let is_in =
            |parent: &Declaration| own.kind == Kind::Field || scope.is_none_or(|it| it.start <= parent.span.start);
        let owner = parent.map(|parent| &all[parent]).filter(|parent| parent.kind.has_members() && is_in(parent));
        let written = own.qualifiers.last().map(|span| &self.text[span.clone()]);
        let is_export = written == Some("exports");
        let is_member = match own.kind {
            Kind::Parameter | Kind::TypeParameter | Kind::Macro => false,
            Kind::Method | Kind::Accessor | Kind::Field | Kind::Key => !is_export,
            // C's enumerators are named without their type.
            Kind::EnumMember => !self.grammar.description.preprocessor,
            _ => owner.is_some(),
        };
        let function = outer(index).map(|it| &all[it]).find(|it| it.kind.is_function()).map(|it| &it.span);
        let innermost = [scope, function].into_iter().flatten().max_by_key(|span| span.start).cloned();
        // A prototype or an `extern` variable in a block is the one that the linker knows.
        let is_linked = !own.has_body
            && self.grammar.description.preprocessor
            && !is_member
            && match own.kind {
                Kind::Function => {
                    !self.grammar.description.constructs_variables || self.text[own.span.clone()].starts_with("extern")
                }
                kind => kind == Kind::Variable,
            };
        let (parent, innermost) = if is_linked && innermost.is_some() { (None, None) } else { (parent, innermost) };
        let is_nested = owner.map_or(innermost.is_some(), |owner| owner.is_nested);
        let local_to = match own.kind {
            Kind::Parameter | Kind::TypeParameter => {
                let around = parent.map(|parent| &all[parent].span);
                let innermost = [scope, around].into_iter().flatten().max_by_key(|span| span.start);
                Some(innermost.unwrap_or(&own.span).clone())
            }
            _ if is_member || is_export || own.kind == Kind::Macro => None,
            _ => innermost,
        };
        let (name, owner_name) =
            (&self.text[own.name.clone()], written.or(owner.map(|it| &self.text[it.name.clone()])));
        let constructs = self.grammar.description.constructors.iter().any(|it| it == name)
            || (self.grammar.description.constructor_has_class_name && owner_name == Some(name));
        let kind = match own.kind {
            Kind::Function | Kind::Method if constructs && owner_name.is_some() => Kind::Constructor,
            Kind::Function if is_member => Kind::Method,
            Kind::Method if is_export => Kind::Function,
            Kind::Field if is_export => Kind::Variable,
            Kind::Variable if is_member => Kind::Field,
            // In a function, `Valve valve(size);` is a variable, though it reads as a prototype.
            Kind::Function if !own.has_body && local_to.is_some() && self.grammar.description.constructs_variables => {
                Kind::Variable
            }
            kind => kind,
        };
        let own = &mut all[index];
        own.qualifiers.truncate(if is_export { 0 } else { usize::MAX });
        own.is_nested = is_nested;
        (own.parent, own.is_member, own.local_to, own.kind) = (parent, is_member, local_to, kind);
    }
}

pub fn parse_tree(grammar: &Grammar, text: &str, directives: &Directives) -> Option<Tree> {
    let (bytes, _) = (text.len() <= MAX_BYTES).then(|| prepared(grammar, text, directives))?;
    parse_until(grammar, &bytes, Instant::now() + MAX_TIME)
}

fn parse_until(grammar: &Grammar, bytes: &[u8], end: Instant) -> Option<Tree> {
    let mut goes_on =
        |_: &ParseState| if Instant::now() < end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let mut parser = Parser::new();
    parser.set_language(&grammar.language).ok()?;
    let options = ParseOptions::new().progress_callback(&mut goes_on);
    parser.parse_with_options(&mut |at, _| bytes.get(at..).unwrap_or_default(), None, Some(options))
}

fn role(label: &str) -> Option<Role> {
    Some(match label {
        "call" => Role::Call,
        "exported" => Role::Exported,
        "call.bracket" => Role::BracketCall,
        "call.super" => Role::SuperCall,
        "call.own" => Role::OwnCall,
        "member" => Role::Member,
        "keyword" => Role::Keyword,
        "key" => Role::Key,
        "label" => Role::Label,
        "shorthand" => Role::Shorthand,
        "base" => Role::Base,
        "assigned" => Role::Assigned,
        "forwarded" => Role::Forwarded,
        "global" => Role::Global,
        "default.export" => Role::DefaultExport,
        "provider" => Role::Provider,
        "provider.name" => Role::ProviderName,
        "injected" => Role::Injected,
        "no_value" => Role::NoValue,
        _ => return None,
    })
}

/// The text as the parser gets it, at the same offsets, and where noise was taken out.
fn prepared(grammar: &Grammar, text: &str, directives: &Directives) -> (Vec<u8>, Vec<Span>) {
    let mut bytes = text.as_bytes().to_vec();
    for at in memchr::memchr_iter(b'\r', text.as_bytes()).filter(|at| text.as_bytes().get(at + 1) != Some(&b'\n')) {
        bytes[at] = b'\n';
    }
    let patterns = grammar.description.noise.iter();
    let noise: Vec<Span> =
        patterns.flat_map(|it| it.captures_iter(text)).filter_map(|it| Some(it.get(1)?.range())).collect();
    for span in directives.lines.iter().chain(&noise) {
        // A comment that opens or closes there must still do so.
        if text[span.clone()].matches("/*").count() >= text[span.clone()].matches("*/").count() {
            bytes[span.clone()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
    }
    (bytes, noise)
}

/// What the parser skipped or had to make up. Whole statements that it found while recovering are not among them.
fn errors(root: Node<'_>) -> impl Iterator<Item = Span> {
    const WHOLE: [&str; 5] = ["statement", "declaration", "definition", "item", "comment"];
    let mut waiting = vec![(root, false)];
    std::iter::from_fn(move || {
        while let Some((node, is_skipped)) = waiting.pop() {
            let is_whole = WHOLE.iter().any(|ending| node.kind().ends_with(ending));
            if node.is_missing()
                || (is_skipped && !is_whole && !node.has_error())
                || (node.is_error() && node.child_count() == 0)
            {
                return Some(node.byte_range());
            }
            if node.has_error() {
                waiting.extend(node.children(&mut node.walk()).map(|child| (child, node.is_error())));
            }
        }
        None
    })
}

fn statement_around(grammar: &Grammar, bytes: &[u8], span: Span) -> Span {
    const REACH: usize = 2000;
    let ends = |byte: &u8| if grammar.description.line_ends_statement { *byte == b'\n' } else { b";{}".contains(byte) };
    let before = bytes[..span.start].iter().rev().take(REACH).take_while(|byte| !ends(byte)).count();
    let after = bytes[span.end..].iter().take(REACH).take_while(|byte| !ends(byte)).count();
    span.start - before..span.end + after
}
