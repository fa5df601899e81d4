//! Documentation comments: rustdoc resolves their links, and `cargo test` compiles their examples.

use std::path::{Path, PathBuf};

use super::crates::{FAMILY, manifest_of};
use crate::lang::texts::{is_comment, line_before};
use crate::lang::tree::nodes_around;
use crate::lang::{Change, Codebase, Declared, FilePosition, Probe, Reading, Renaming};
use crate::locate::spellings;
use crate::os::files::has_extension;
use crate::syntax::Kind;
use crate::syntax::words::{is_word, last_word};
use crate::text::paths::name_of;

const MARKS: [&str; 2] = ["///", "//!"];
/// An example with one of these words after its fence is compiled, as is one with none.
const COMPILED: [&str; 6] = ["rust", "no_run", "should_panic", "edition2018", "edition2021", "edition2024"];
const MAY_BE_AN_EXAMPLE: Reading = Reading::Unknown("it may be in an example that `cargo test` compiles");

/// `None` outside documentation.
pub fn read(hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> Option<Reading> {
    let is_a_page = hit.syntax().grammar.is_none();
    if is_a_page && !is_included_as_documentation(hit.path(), codebase) {
        return None;
    }
    let content = |line: &'_ str| if is_a_page { Some(line.to_owned()) } else { content_of(line).map(str::to_owned) };
    let Some(own) = content(line_before(hit)) else {
        return is_in_other_documentation_with_code(hit).then_some(MAY_BE_AN_EXAMPLE);
    };
    let before_line = &hit.before()[..hit.offset - line_before(hit).len()];
    let mut earlier: Vec<String> = before_line.lines().rev().map_while(content).collect();
    earlier.reverse();
    let is_a_fence = |line: &String| line.trim_start().starts_with("```");
    if earlier.iter().filter(|line| is_a_fence(line)).count() % 2 == 0 {
        return Some(match () {
            () if !is_a_page && is_a_link(hit) => Reading::Link,
            () if is_in_another_block(&own, &earlier, usize::from(!is_a_page)) => MAY_BE_AN_EXAMPLE,
            () => Reading::Other,
        });
    }
    let opening = earlier.iter().rposition(is_a_fence)?;
    let mut words = earlier[opening].trim().trim_start_matches('`').split([',', ' ']).filter(|word| !word.is_empty());
    if !words.all(|word| COMPILED.contains(&word))
        || own.contains("//")
        || own.matches('"').count() % 2 == 1 && !own.ends_with('{')
    {
        return Some(Reading::Other);
    }
    let before = earlier.join("\n") + &own;
    if symbol.declaration.kind == Kind::Field && may_be_a_shorthand(&before, hit.after()) {
        return Some(Reading::Unknown("an example may use it for a field and a variable at once"));
    }
    let mut later = hit.rest().lines();
    let rest_of_line = later.next().unwrap_or_default().to_owned();
    let later: Vec<String> = later.map_while(content).take_while(|line| !is_a_fence(line)).collect();
    let (name, root) = library_of(hit.path(), codebase)?;
    let head = format!(
        "mod sextant_{} {{ fn example() {{ extern crate self as {name};\n{}",
        hit.offset,
        code_of(&earlier[opening + 1..])
    );
    let (head, tail) = (head + shown(&own), format!("{rest_of_line}\n{};", code_of(&later)));
    let is_a_private_module = symbol.declaration.kind == Kind::Module
        && !symbol.place.source.text[symbol.declaration.span.start..].starts_with("pub ");
    let (head, tail) = match stand_in_for(hit, &head, symbol) {
        // An example is another crate, though its probe is not.
        _ if is_a_private_module || (symbol.is_member && hit.syntax().qualifier(hit.offset) == Some(&name)) => {
            return Some(Reading::Other);
        }
        Some(path) if !symbol.is_member => {
            let (import, rest) = tail.split_once(';')?;
            (format!("{head}{import};\n{path}"), format!("{};{rest}", hit.word()))
        }
        Some(path) => (format!("{head}{tail}\n{path}"), format!("{};", hit.word())),
        None => (head, tail),
    };
    Some(Reading::Probe(Probe::at_end(&codebase.source(&root), &head, &(tail + "} }"))))
}

/// `None` outside `#[doc = "..."]`.
pub fn read_attribute(hit: &FilePosition) -> Option<Reading> {
    is_in_other_documentation_with_code(hit).then_some(MAY_BE_AN_EXAMPLE)
}

/// Doubts each renamed place of an example that spells the new name too, since no trial compiles that.
pub fn doubt_collisions(renaming: &Renaming, change: &mut Change) {
    let is_in_documentation = |place: &&FilePosition| place.syntax().grammar.is_none() || is_comment(place);
    let meets_one = |place: &&FilePosition| {
        let (before, after) = (place.before().rsplit_once("```"), place.rest().split_once("```"));
        let is_fenced = place.before().matches("```").count() % 2 == 1;
        let mut around = before.map(|(_, text)| text).into_iter().chain(after.map(|(text, _)| text));
        is_fenced && around.any(|text| !spellings(text, renaming.new).is_empty())
    };
    let places = Vec::from_iter(change.replacements.keys().filter(is_in_documentation).filter(meets_one).cloned());
    places.into_iter().for_each(|place| change.doubt(place, "its example has the new name already"));
}

/// `Till { size }`, or `size,` on a line of its own.
fn may_be_a_shorthand(before: &str, after: &str) -> bool {
    let before = before.trim_end().trim_end_matches("mut").trim_end().trim_end_matches("ref").trim_end();
    let after = after.trim_start_matches(|letter: char| letter.is_whitespace() || "/!".contains(letter));
    let opening = before.rfind(['{', '}', ';']).map(|at| &before[at..]);
    let is_in_braces =
        opening.is_some_and(|it| it.starts_with('{') && it.matches('(').count() <= it.matches(')').count());
    is_in_braces && before.ends_with(['{', ',']) && after.starts_with([',', '}'])
}

/// Markdown's other blocks of code: between tildes, indented, or quoted. `margin` is the space after a comment's mark.
fn is_in_another_block(own: &str, earlier: &[String], margin: usize) -> bool {
    let is_indented = |line: &str| line.len() - line.trim_start().len() >= 4 + margin || line.contains('\t');
    let is_odd = |is_a_fence: fn(&str) -> bool| earlier.iter().filter(|line| is_a_fence(line.trim())).count() % 2 == 1;
    let above = earlier.iter().rev().find(|line| !is_indented(line));
    is_odd(|line| line.starts_with("~~~"))
        || is_odd(|line| line.starts_with('>') && (line.contains("```") || line.contains("~~~")))
        || (is_indented(own) && above.is_none_or(|line| line.trim().is_empty() || line.trim().starts_with('#')))
}

/// `#[doc = "..."]`, or `/** ... */` after something that may open a block of code.
fn is_in_other_documentation_with_code(hit: &FilePosition) -> bool {
    nodes_around(hit).any(|node| {
        let before = &hit.source.text[node.start_byte()..hit.offset];
        let has_code = || ["```", "~~~", "    "].iter().any(|mark| before.contains(mark));
        match node.kind() {
            "attribute" => before.split("doc").skip(1).any(|rest| rest.trim_start().starts_with('=')),
            "block_comment" => (before.starts_with("/**") || before.starts_with("/*!")) && has_code(),
            _ => false,
        }
    })
}

/// What to write before the name later in an example, where the server says too little of the place itself. A method
/// of an `impl` means that of its trait, and an import means a value as well as any module of that name.
fn stand_in_for(hit: &FilePosition, before: &str, symbol: &Declared) -> Option<String> {
    let statement = before.rsplit(';').next().unwrap_or(before);
    let is_a_value = !symbol.is_member && (symbol.declaration.kind.is_function() || symbol.declaration.kind.is_value());
    if is_a_value
        && statement.lines().any(|line| line.trim_start_matches([' ', '{', '}']).starts_with("use "))
        && !hit.after().starts_with("::")
        && !hit.after().starts_with(" as ")
    {
        return Some("let _ = ".to_owned());
    }
    let (head, _) = before
        .rsplit_once("impl")
        .filter(|_| ["fn", "const", "type"].contains(&last_word(before.trim_end())))?
        .1
        .split_once(" for ")?;
    let path = head.trim_start_matches(|letter| letter != ' ').split('<').next()?.trim();
    symbol.is_member.then(|| format!("let _ = {path}::"))
}

fn content_of(line: &str) -> Option<&str> {
    MARKS.iter().find_map(|mark| line.trim_start().strip_prefix(mark))
}

/// A line that begins with `#` is compiled, and not shown.
fn shown(line: &str) -> &str {
    let trimmed = line.trim_start();
    trimmed.strip_prefix("# ").unwrap_or(if trimmed == "#" { "" } else { line })
}

fn code_of(lines: &[String]) -> String {
    let kept = lines.iter().filter(|line| !line.contains("extern crate")).map(|line| shown(line));
    // A name means the same in whichever build has the code.
    let unconditional = |line: &str| {
        line.trim_start()
            .strip_prefix("#[cfg(")
            .and_then(|rest| rest.split_once(")]"))
            .map_or(line, |(_, rest)| rest)
            .to_owned()
    };
    kept.map(|line| unconditional(line) + "\n").collect()
}

/// `[Till::ring]`, ``[`ring`]`` or `[text](Till::ring)`
fn is_a_link(hit: &FilePosition) -> bool {
    let before = hit.before().trim_end_matches(|letter| is_word(letter) || ":`@".contains(letter));
    before.ends_with('[') || before.ends_with("](") || before.ends_with("]: ")
}

fn is_included_as_documentation(page: &Path, codebase: &dyn Codebase) -> bool {
    let includes_it =
        |line: &str| line.contains("doc") && line.contains("include_str!") && line.contains(&name_of(page));
    has_extension(page, &["md"])
        && codebase.code_with(FAMILY, &[&name_of(page)]).iter().any(|file| file.text.lines().any(includes_it))
}

/// The name and the root file of the library around a file. No other crate's examples are compiled.
pub fn library_of(file: &Path, codebase: &dyn Codebase) -> Option<(String, PathBuf)> {
    let manifest = manifest_of(file, codebase)?;
    let table: serde_json::Value = toml::from_str(&codebase.source(&manifest).text).ok()?;
    let name = table["lib"]["name"].as_str().or(table["package"]["name"].as_str())?.replace('-', "_");
    let root = manifest.with_file_name(table["lib"]["path"].as_str().unwrap_or("src/lib.rs"));
    codebase.has(&root).then_some((name, root))
}
