//! The questions that can be put to one text.

mod names;

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use self::names::dashed;
use super::declaration::{Declaration, Kind};
use super::grammar::{CommentTypes, Description, Grammar};
use super::lexer::{Region, Regions, Syntax};
use super::markup::Markup;
use super::parse::{Alias, DefaultImport, Facts, Role, parse_tree};
use super::preprocessor::{Directives, Macro};
use super::words::{self, Span, first_word, is_name, last_word};

/// It lexes and parses only when a question needs that, and once.
pub struct FileSyntax {
    text: Arc<str>,
    pub grammar: Option<&'static Grammar>,
    rules: &'static Syntax,
    markup: OnceLock<Option<Markup>>,
    regions: OnceLock<Regions>,
    directives: OnceLock<Directives>,
    facts: OnceLock<Option<Facts>>,
    tree: OnceLock<Option<tree_sitter::Tree>>,
}

/// How a name is used at one place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    /// The statement parsed without an error. Otherwise the rest is read from the neighbouring tokens.
    pub is_clean: bool,
    pub is_call: bool,
    /// It follows a dot or an arrow.
    pub is_member: bool,
    pub is_import: bool,
}

impl FileSyntax {
    pub fn new(text: Arc<str>, path: &Path) -> Self {
        let (grammar, (markup, regions, directives, facts, tree)) = (Grammar::of(path), Default::default());
        let script = grammar.and_then(|grammar| grammar.description.script.as_ref());
        let rules =
            script.map_or_else(|| Syntax::certain(path), |ending| Syntax::certain(&path.with_extension(ending)));
        Self { text, grammar, rules, markup, regions, directives, facts, tree }
    }

    fn is_described_so(&self, holds: fn(&Description) -> bool) -> bool {
        self.grammar.is_some_and(|grammar| holds(&grammar.description))
    }

    /// Whether it has macros, which can make a clean parse a wrong one.
    pub fn has_preprocessor(&self) -> bool {
        self.is_described_so(|grammar| grammar.preprocessor)
    }

    pub fn has_sigils(&self) -> bool {
        self.is_described_so(|grammar| grammar.sigils)
    }

    /// The root of its parse tree, for a rule that needs more than the queries capture.
    pub fn root(&self) -> Option<tree_sitter::Node<'_>> {
        let parse = || parse_tree(self.grammar?, &self.code(), self.directives());
        Some(self.tree.get_or_init(parse).as_ref()?.root_node())
    }

    /// The stretches that a capture marks, such as `import`.
    pub fn captured(&self, capture: &str) -> impl Iterator<Item = &Span> {
        self.facts().map(|facts| facts.stretches(capture)).into_iter().flat_map(|spans| spans.iter())
    }

    /// The modules that its imports name, as they are written.
    pub fn module_names(&self) -> Option<&[Span]> {
        self.facts().map(|facts| &facts.modules[..])
    }

    /// What each `#include` names, inside its quotes or brackets. `None` where a macro gives that.
    pub fn included(&self) -> &[Option<Span>] {
        &self.directives().includes
    }

    /// The files that its `#include` lines name outright.
    pub fn includes(&self) -> impl Iterator<Item = &str> {
        self.included().iter().flatten().map(|span| &self.text[span.clone()])
    }

    /// Those of them that stand in angle brackets.
    pub fn system_headers(&self) -> impl Iterator<Item = &str> {
        let spans = self.included().iter().flatten().filter(|span| self.text[..span.start].ends_with('<'));
        spans.map(|span| &self.text[span.clone()])
    }

    /// Whether it lies in a comment, be that one which a server reads.
    pub fn is_in_comment(&self, offset: usize) -> bool {
        self.regions().at(offset) == Region::Comment
    }

    fn markup(&self) -> Option<&Markup> {
        self.markup.get_or_init(|| Some(Markup::read(&self.text, self.grammar?.description.markup?))).as_ref()
    }

    /// What the lexer and the grammar read: of a component, only the scripts.
    fn code(&self) -> Cow<'_, str> {
        self.markup().map_or(Cow::Borrowed(&*self.text), |markup| markup.only_scripts(&self.text).into())
    }

    fn regions(&self) -> &Regions {
        self.regions.get_or_init(|| Regions::new(&self.code(), self.rules))
    }

    fn directives(&self) -> &Directives {
        self.directives.get_or_init(|| match self.has_preprocessor() {
            true => Directives::read(&self.text, self.regions()),
            false => Directives::default(),
        })
    }

    fn facts(&self) -> Option<&Facts> {
        let unread = || self.markup().map(|markup| markup.template(self.text.len())).unwrap_or_default();
        self.facts.get_or_init(|| Facts::parse(self.grammar?, &self.code(), self.directives(), unread())).as_ref()
    }

    /// Parses the text, if that is still to do.
    pub fn is_parsed(&self) -> bool {
        self.facts().is_some()
    }

    fn is_in(&self, capture: &str, offset: usize) -> bool {
        self.facts().is_some_and(|facts| facts.stretches(capture).contains(offset))
    }

    pub fn has_any(&self, capture: &str) -> bool {
        self.facts().is_some_and(|facts| facts.stretches(capture).iter().next().is_some())
    }

    /// A string that may name a symbol counts as code.
    pub fn region(&self, offset: usize) -> Region {
        if self.has_preprocessor() {
            return if self.directives().messages.contains(offset) {
                Region::String
            } else {
                self.regions().at(offset)
            };
        }
        if let Some(markup) = self.markup().filter(|it| !it.scripts.contains(offset)) {
            return markup.region(&self.text, offset, self.rules);
        }
        let parsed = if self.is_in("comment", offset) && !self.is_in_a_comments_type(offset) {
            Region::Comment
        } else if self.is_in("string", offset) && !self.is_in("quoted", offset) && !self.is_ambiguous(offset) {
            Region::String
        } else {
            Region::Code
        };
        // A format string's holes are code that only the lexer sees.
        let may_be_a_hole = self.is_in("tokens", offset) || self.follows_a_sigil(offset);
        match self.facts() {
            Some(facts) if parsed == Region::Code || !(facts.unclean.contains(offset) || may_be_a_hole) => parsed,
            _ => self.regions().at(offset),
        }
    }

    /// Whether it lies in a string that names a symbol only if the server says so.
    pub fn is_quoted(&self, offset: usize) -> bool {
        !self.has_preprocessor()
            && (self.is_in("quoted", offset)
                || self.is_in_a_comments_type(offset)
                || (self.is_in("tokens", offset) && self.is_in("string", offset)))
    }

    /// Whether it lies between the braces after a tag, as in `@param {Account} payer`.
    fn is_in_a_comments_type(&self, offset: usize) -> bool {
        if self.is_described_so(|grammar| grammar.comment_types == Some(CommentTypes::AfterTags)) {
            return self.follows_a_tag(offset);
        }
        let comment = self
            .facts()
            .filter(|_| self.is_described_so(|grammar| grammar.comment_types == Some(CommentTypes::InBraces)))
            .and_then(|it| it.stretches("comment").at(offset));
        let head = comment.map_or("", |it| &self.text[it.start..offset]);
        let Some((before, tagged)) = head.rsplit_once('@').filter(|_| head.contains("/**")) else { return false };
        let braces = tagged[first_word(tagged).len()..].trim_start();
        let depths = braces.bytes().scan(0, |depth, byte| {
            *depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            Some(*depth)
        });
        !before.ends_with('{') && depths.min().is_some_and(|least| least > 0)
    }

    /// The statement that binds the name at `offset`, where it takes a value apart.
    pub fn binding_statement(&self, offset: usize) -> Option<Span> {
        let mut around = self.facts()?.wrappers.around(offset).map(|(_, span)| span);
        let own = around.next()?;
        Some(
            around
                .next()
                .filter(|it| it.end == own.end && self.text[it.start..own.start].trim() == "export")
                .unwrap_or(own)
                .clone(),
        )
    }

    /// The words of the code, as far as the lexer can tell them from comments and strings.
    pub fn words(&self) -> impl Iterator<Item = Span> {
        words::split(&self.text)
            .filter(|span| is_name(&self.text[span.clone()]) && self.regions().at(span.start) == Region::Code)
    }

    pub fn is_clean(&self, offset: usize) -> bool {
        self.facts().is_some_and(|facts| !facts.unclean.contains(offset))
            && !self.is_in("tokens", offset)
            && !self.directives().lines.contains(offset)
    }

    pub fn site(&self, offset: usize) -> Site {
        let is_import = self.is_in("import", offset);
        if self.is_clean(offset) {
            let [is_call, is_member] = [Role::Call, Role::Member].map(|role| self.has_role(offset, role));
            // The grammars hang the bracket of `await f<T>()` and `[*f()]` on the operator, not on the name.
            let is_misread = || {
                self.is_described_so(|grammar| grammar.optional_semicolons)
                    && !is_import
                    && self.declared_at(offset).is_none()
                    && self.precedes_arguments(offset)
                    && !self.text[..offset].ends_with("case ")
            };
            let is_call = is_call || is_misread();
            return Site { is_clean: true, is_call, is_member, is_import };
        }
        let before = self.text[..offset].trim_end();
        let is_member =
            (before.ends_with('.') && !before.ends_with("..")) || (before.ends_with("->") && self.has_preprocessor());
        let is_pattern = self.text[offset..].starts_with(char::is_uppercase)
            && before.rsplit('\n').next().is_some_and(|it| it.contains("matches!("));
        let is_declared = self.is_bare_tokens(offset) && ["fn", "struct"].contains(&last_word(before));
        let is_call = self.precedes_arguments(offset) && !is_declared && !is_pattern;
        Site { is_clean: false, is_call, is_member, is_import }
    }

    fn precedes_arguments(&self, offset: usize) -> bool {
        let after = &self.text[offset + first_word(&self.text[offset..]).len()..];
        // In a script, a bracket on the next line may begin another statement.
        let is_apart = after.trim_start_matches([' ', '\t']).starts_with(['\r', '\n'])
            && self.is_described_so(|grammar| grammar.optional_semicolons);
        precedes_arguments(after) && !is_apart
    }

    pub fn has_role(&self, offset: usize, role: Role) -> bool {
        self.facts().is_some_and(|facts| facts.has(offset, role))
    }

    /// The offsets in `span` that have a role.
    pub fn with_role(&self, span: Span, role: Role) -> impl Iterator<Item = usize> {
        let marked = self.facts().into_iter().flat_map(move |facts| facts.roles.range(span.clone()));
        marked.map(|(offset, _)| *offset).filter(move |offset| self.has_role(*offset, role))
    }

    /// The word before `::`, a dot or an arrow that precedes `offset`; empty where something else stands there.
    pub fn qualifier(&self, offset: usize) -> Option<&str> {
        let before = self.text[..offset].trim_end_matches('#').trim_end();
        let before = ["::", "?.", "->", "."].iter().find_map(|joint| before.strip_suffix(joint))?;
        Some(last_word(before))
    }

    pub fn declarations(&self) -> &[Declaration] {
        self.facts().map_or(&[], |facts| &facts.declarations)
    }

    /// The declaration that has its name at `offset`.
    pub fn declared_at(&self, offset: usize) -> Option<&Declaration> {
        let facts = self.facts()?;
        Some(&facts.declarations[*facts.declared.get(&offset)?]).filter(|it| it.kind.is_named())
    }

    /// The declarations whose text holds `offset`, innermost first.
    pub fn around(&self, offset: usize) -> impl Iterator<Item = &Declaration> {
        self.facts()
            .into_iter()
            .flat_map(move |facts| facts.nesting.around(offset).map(|(index, _)| &facts.declarations[index]))
    }

    pub fn parent(&self, declaration: &Declaration) -> Option<&Declaration> {
        declaration.parent.map(|index| &self.declarations()[index])
    }

    pub fn name(&self, declaration: &Declaration) -> &str {
        &self.text[declaration.name.clone()]
    }

    /// The names on the way to a declaration, its own last.
    pub fn path_to(&self, declaration: &Declaration) -> Vec<&str> {
        let outwards =
            std::iter::successors(Some(declaration), |it| self.parent(it)).filter(|it| it.kind != Kind::Test);
        let names = outwards.flat_map(|it| std::iter::once(&it.name).chain(it.qualifiers.iter().rev()));
        let mut path: Vec<&str> = names.map(|span| &self.text[span.clone()]).collect();
        path.reverse();
        path
    }

    /// The name of the function, test or type around `offset`; of a variable only outside any function.
    pub fn container(&self, offset: usize) -> Option<String> {
        let own = self.declared_at(offset);
        if let Some(owner) = own.and_then(|own| own.qualifiers.last()) {
            return Some(self.text[owner.clone()].to_owned());
        }
        let is_own = |it: &Declaration| it.name.start == offset || own.is_some_and(|own| own.span == it.span);
        let is_passed_over = |it: &Declaration| {
            it.kind == Kind::Key || (it.kind.is_value() && (it.local_to.is_some() || self.is_in_function(it)))
        };
        let around = self.around(offset).find(|it| !is_own(it) && !is_passed_over(it))?;
        Some(self.title_of_macro_test(around).unwrap_or_else(|| self.name(around).to_owned()))
    }

    fn is_in_function(&self, declaration: &Declaration) -> bool {
        self.around(declaration.name.start).any(|it| it.kind.is_function())
    }

    /// `Suite.Name` for a function that a macro heads, as in `TEST(Suite, Name) { ... }`.
    fn title_of_macro_test(&self, function: &Declaration) -> Option<String> {
        let is_macro = self.name(function).bytes().all(|byte| !byte.is_ascii_lowercase());
        if !is_macro
            || function.span.start != function.name.start
            || !function.kind.is_function()
            || !self.has_preprocessor()
        {
            return None;
        }
        let (arguments, _) =
            self.text[function.name.end..function.span.end].trim_start().strip_prefix('(')?.split_once(')')?;
        Some(arguments.split(',').map(|it| it.trim().trim_matches('"')).collect::<Vec<_>>().join("."))
    }

    /// A declaration with its documentation, decorators and attributes.
    pub fn extent(&self, declaration: &Declaration) -> Span {
        let mut extent = declaration.span.clone();
        let Some(facts) = self.facts() else { return extent };
        for (_, wrapper) in facts.wrappers.around(declaration.name.start) {
            let is_inside = wrapper.start >= extent.start && wrapper.end <= extent.end;
            let holds_others =
                wrapper.end < extent.end || !self.text[extent.end..wrapper.end].trim().trim_end_matches(';').is_empty();
            let is_a_group = wrapper.start < extent.start
                && self.around(wrapper.start).next().map(|it| it.name.start)
                    != self.parent(declaration).map(|it| it.name.start);
            match () {
                () if is_inside => {}
                () if holds_others || is_a_group => break,
                () => extent = wrapper.start.min(extent.start)..wrapper.end,
            }
        }
        extent.end += usize::from(self.text[extent.end..].starts_with(';'));
        self.with_leading(extent.start)..extent.end
    }

    /// The start of the comments and attributes that belong to what begins at `offset`.
    pub fn with_leading(&self, offset: usize) -> usize {
        let starts = std::iter::successors(Some(offset), |start| self.leading(self.facts()?, *start));
        starts.last().unwrap_or(offset)
    }

    /// The start of a comment or attribute that directly precedes `offset`, and belongs to no code before it.
    fn leading(&self, facts: &Facts, offset: usize) -> Option<usize> {
        let before = self.text[..offset].trim_end();
        let last =
            before.len().checked_sub(1).filter(|_| self.text[before.len()..offset].matches('\n').count() <= 1)?;
        if let Some(attribute) = facts.stretches("leading").at(last) {
            return Some(attribute.start);
        }
        let start = self.regions().comment_at(last)?.start;
        let line = self.text[..start].trim_end_matches([' ', '\t']);
        // In Rust, `//!` describes what is around it.
        let is_inner = self.text[start..].starts_with("//!") && !self.has_preprocessor();
        let is_shebang = start == 0 && self.text.starts_with("#!");
        ((line.is_empty() || line.ends_with(['\n', '\r'])) && !is_inner && !is_shebang).then_some(start)
    }

    /// The second names that the code gives to the name at `offset`.
    pub fn aliases(&self, offset: usize) -> &[Alias] {
        self.facts().and_then(|facts| facts.aliases.get(&offset)).map_or(&[], Vec::as_slice)
    }

    /// Whether `offset` is such a second name, or a name that gets one.
    pub fn is_renamed(&self, offset: usize) -> bool {
        self.aliases(offset)
            .iter()
            .any(|alias| first_word(&self.text[alias.offset..]) != first_word(&self.text[offset..]))
    }

    pub fn default_imports(&self) -> &[DefaultImport] {
        self.facts().map_or(&[], |facts| &facts.default_imports)
    }

    /// The import statement around `offset`.
    pub fn import_around(&self, offset: usize) -> Option<Span> {
        self.facts()?.stretches("import").at(offset).cloned()
    }

    pub fn import_statements(&self) -> impl Iterator<Item = &Span> {
        self.facts().into_iter().flat_map(|facts| facts.stretches("import").iter())
    }

    /// Whether an import statement spells the word.
    pub fn imports(&self, word: &str) -> bool {
        self.import_statements().any(|span| words::split(&self.text[span.clone()]).texts().any(|own| own == word))
    }

    pub fn imports_every_name(&self) -> bool {
        self.has_any("wildcard")
    }

    /// Whether a build or a platform may leave this place out.
    pub fn is_conditional(&self, offset: usize) -> bool {
        self.directives().conditionals.contains(offset)
            || self.is_in("conditional", offset)
            || self.conditions().any(|condition| condition.start < offset)
    }

    /// The end of the `#if`, `#elif` or `#else` that opens the innermost branch around `offset`.
    pub fn branch_start(&self, offset: usize) -> Option<usize> {
        self.directives().branch_start(offset)
    }

    /// Whether a server may have passed over this place for its condition.
    pub fn may_be_skipped(&self, offset: usize) -> bool {
        let marks_them =
            self.grammar.is_some_and(|grammar| grammar.query().capture_index_for_name("skippable").is_some());
        if marks_them { self.is_in("skippable", offset) } else { self.is_conditional(offset) }
    }

    /// Whether it stands under `#if 0`, which no build compiles.
    pub fn is_commented_out(&self, offset: usize) -> bool {
        self.directives().first_branches().any(|(head, branch)| {
            branch.contains(&offset)
                && words::split(&self.text[head.clone()]).texts().take_while(|it| *it != "/").eq(["#", "if", "0"])
        })
    }

    /// The build tags and `cfg` attributes.
    pub fn conditions(&self) -> impl Iterator<Item = &Span> {
        let facts = self.facts().filter(|_| !self.has_preprocessor());
        facts.into_iter().flat_map(|facts| facts.stretches("condition").iter())
    }

    /// The text without what hides code or its types from a server: build tags, `cfg` attributes and casts to `any`.
    /// Every other position is kept. `None` if it has none.
    pub fn without_conditions(&self) -> Option<String> {
        let facts = self.facts().filter(|_| !self.has_preprocessor())?;
        let (mut text, mut kept) = (String::new(), 0);
        for span in self.conditions().chain(facts.stretches("cast").iter()) {
            text.push_str(self.text.get(kept..span.start)?);
            text.extend(self.text[span.clone()].chars().map(|it| if it.is_whitespace() { it } else { ' ' }));
            kept = span.end;
        }
        (kept > 0).then(|| text + &self.text[kept..])
    }

    /// The text with its `#if` lines set so that the first offset is compiled; and which of the offsets then are.
    pub fn compiling(&self, offsets: &[usize]) -> (String, Vec<usize>) {
        self.directives().compiling(&self.text, offsets)
    }

    /// What a function returns or yields first.
    pub fn result_of(&self, function: &Declaration) -> Option<Span> {
        let is_own = |span: &&Span| {
            self.around(span.start).find(|it| it.kind.is_function()).is_some_and(|it| it.name == function.name)
        };
        self.facts()?.stretches("result").iter().find(is_own).cloned()
    }

    /// The `#define` whose parameters or body hold `offset`.
    pub fn macro_around(&self, offset: usize) -> Option<&Macro> {
        self.directives().macro_around(offset).filter(|it| it.name.end <= offset)
    }

    pub fn is_in_macro_body(&self, offset: usize) -> bool {
        self.macro_around(offset).is_some() || (!self.has_preprocessor() && self.is_in("macro", offset))
    }

    pub fn defines_macro(&self, name: &str) -> bool {
        self.directives().macros.iter().any(|it| self.text[it.name.clone()] == *name)
    }

    /// Whether the grammar leaves the text here as bare tokens, like a macro's arguments.
    pub fn is_bare_tokens(&self, offset: usize) -> bool {
        self.is_in("tokens", offset)
    }

    /// Whether it is on a line of the preprocessor.
    pub fn is_in_directive(&self, offset: usize) -> bool {
        self.directives().lines.contains(offset)
    }

    /// Whether a type's name is only a part of the type that is written there.
    pub fn is_nested_type(&self, offset: usize) -> bool {
        self.is_in("nested", offset)
    }

    /// A hash of its comments, where a checker's directives stand.
    pub fn hash_of_comments(&self) -> u64 {
        use std::hash::{DefaultHasher, Hash, Hasher};
        let mut hasher = DefaultHasher::new();
        self.regions().comments().chain(self.conditions().cloned()).for_each(|span| self.text[span].hash(&mut hasher));
        hasher.finish()
    }
}

/// Whether a text begins with a bracket, after any type arguments.
fn precedes_arguments(text: &str) -> bool {
    let mut rest = text.trim_start().trim_start_matches('!').trim_start_matches("::");
    if text.starts_with(['<', ':']) && rest.starts_with('<') {
        let mut depth = 0;
        let closing = rest.bytes().take(400).take_while(|byte| !b";{".contains(byte)).position(|byte| {
            depth += i32::from(byte == b'<') - i32::from(byte == b'>');
            depth == 0
        });
        rest = closing.map_or("", |at| &rest[at + 1..]);
    }
    // `Circle(_)` and `Circle(..)` are patterns.
    rest.strip_prefix('(').is_some_and(|arguments| !["_)", "_,", "..)"].iter().any(|it| arguments.starts_with(it)))
}
