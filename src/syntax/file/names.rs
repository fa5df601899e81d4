//! Where a text spells a name, in the languages that have more than one way to.

use super::FileSyntax;
use crate::syntax::Region;
use crate::syntax::words::{first_word, is_word, split};

impl FileSyntax {
    /// Whether a `$` that is no part of a name comes just before `offset`.
    pub fn follows_a_sigil(&self, offset: usize) -> bool {
        self.has_sigils() && self.text[..offset].ends_with('$')
    }

    /// The name that begins at `offset`. In `"$first$second"` there are two.
    pub fn word_at(&self, offset: usize) -> &str {
        let word = first_word(&self.text[offset..]);
        if self.follows_a_sigil(offset) { word.split('$').next().unwrap_or(word) } else { word }
    }

    /// Where `name` stands and is not a whole word: after a sigil, in another case, or in a template, as `user-name` for `userName`.
    pub fn other_spellings(&self, name: &str) -> Vec<usize> {
        let mut found = Vec::new();
        if self.has_sigils() {
            let all = self.text.match_indices(name).map(|(at, _)| at);
            found.extend(all.filter(|at| self.follows_a_sigil(*at) && self.word_at(*at) == name));
        }
        if self.is_described_so(|grammar| grammar.ignores_case) {
            let is_a_variant = |word: &str| word != name && word.eq_ignore_ascii_case(name);
            let variants = split(&self.text).filter(|span| is_a_variant(&self.text[span.clone()]));
            found.extend(variants.map(|span| span.start).filter(|at| self.site(*at).is_call));
        }
        if let Some((markup, dashed)) = self.markup().zip(dashed(name)) {
            let is_part = |it: char| is_word(it) || it == '-';
            let is_whole =
                |at: usize| !self.text[..at].ends_with(is_part) && !self.text[at + dashed.len()..].starts_with(is_part);
            let all = self.text.match_indices(&dashed).map(|(at, _)| at).filter(|at| !markup.scripts.contains(*at));
            found.extend(all.filter(|at| is_whole(*at) && self.region(*at) == Region::Code));
        }
        found
    }

    /// Whether it names both an attribute of a template and its value.
    pub fn is_attribute_shorthand(&self, offset: usize) -> bool {
        self.markup().is_some_and(|markup| markup.shorthands.contains(offset))
    }

    /// Whether it is a bare word that may be a name or mere text, which no server can tell.
    pub fn is_ambiguous(&self, offset: usize) -> bool {
        self.is_in("ambiguous", offset)
    }

    /// Whether its form shows that it is no function and no type.
    pub fn is_variable(&self, offset: usize) -> bool {
        self.is_in("variable", offset) && !self.is_ambiguous(offset)
    }

    /// Whether it lies in a documentation comment, on a line such as `@param Account $payer`, after the tag.
    pub(super) fn follows_a_tag(&self, offset: usize) -> bool {
        let Some(comment) = self.facts().and_then(|facts| facts.stretches("comment").at(offset)) else { return false };
        let head = &self.text[comment.start..offset];
        let line = head.rsplit('\n').next().unwrap_or(head).trim_start_matches([' ', '\t', '/', '*', '-']);
        (head.starts_with("/**") || head.starts_with("---")) && line.starts_with('@') && line.contains(' ')
    }

    /// Whether it is part of the name of a package or a namespace, in the clause that declares one.
    pub fn names_a_package(&self, offset: usize) -> bool {
        self.is_in("package", offset)
    }

    /// Whether the clause that names the file's package or namespace spells the word.
    pub fn is_in_package(&self, word: &str) -> bool {
        let mut clauses = self.facts().into_iter().flat_map(|facts| facts.stretches("package").iter());
        clauses.any(|span| split(&self.text[span.clone()]).texts().any(|own| own == word))
    }
}

/// How a template may write a name of several words.
pub fn dashed(name: &str) -> Option<String> {
    let mut dashed = String::new();
    for character in name.chars() {
        dashed.extend((character.is_ascii_uppercase() && !dashed.is_empty()).then_some('-'));
        dashed.push(character.to_ascii_lowercase());
    }
    (dashed.len() > name.len() && name.contains(|it: char| it.is_ascii_lowercase())).then_some(dashed)
}
