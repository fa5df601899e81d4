//! Which places of a file a `cfg` attribute keeps from the compiler.

use std::ops::Range;
use std::str::FromStr;

use cargo_platform::{Cfg, CfgExpr};
use serde::{Deserialize, Serialize};

use crate::checker::job::output;
use crate::checker::{Failure, Job, Part};
use crate::lang::{FilePosition, Source};
use crate::syntax::{Region, words};

/// After these, a comma does not end what an attribute stands on.
const ITEMS: [&str; 11] = ["fn", "impl", "struct", "enum", "union", "trait", "type", "let", "const", "static", "use"];

/// What a target was compiled with.
#[derive(Default, Serialize, Deserialize)]
pub struct Flags {
    pub features: Vec<String>,
    /// Whether as a test, for each time that it was compiled.
    pub tests: Vec<bool>,
    pub cfgs: Vec<String>,
}

pub async fn skipped(job: &Job, parts: &[&Part], places: &[FilePosition]) -> Result<Vec<FilePosition>, Failure> {
    let Some(source) = places.first().map(|place| &place.source) else { return Ok(Vec::new()) };
    let mut conditions = conditions_of(source);
    conditions.retain(|(_, stretch)| places.iter().any(|place| stretch.contains(&place.offset)));
    let is_plain =
        |text: &str| words::split(text).texts().any(|word| word == "feature" || word == "test") && !text.contains(',');
    let platform = match conditions.iter().all(|(text, _)| is_plain(text)) {
        true => String::new(),
        false => {
            let mut rustc = job.command(job.find("rustc")?);
            rustc
                .args(["--print", "cfg"])
                .args(job.about.env.get("RUSTFLAGS").into_iter().flat_map(|flags| flags.split_whitespace()));
            output(rustc, b"").await?.stdout
        }
    };
    let flags = parts.iter().filter_map(|part| Flags::deserialize(&part.details).ok());
    let builds: Vec<Vec<Cfg>> = flags
        .flat_map(|flags| flags.tests.iter().map(|test| flags.set(*test, &platform)).collect::<Vec<_>>())
        .collect();
    let is_compiled = |place: &FilePosition| {
        let around = || conditions.iter().filter(|(_, stretch)| stretch.contains(&place.offset));
        let holds = |set: &Vec<Cfg>| {
            around().all(|(text, _)| CfgExpr::from_str(text).is_ok_and(|condition| condition.matches(set)))
        };
        around().next().is_none() || builds.iter().any(holds)
    };
    Ok(places.iter().filter(|place| !is_compiled(place)).cloned().collect())
}

impl Flags {
    fn set(&self, is_test: bool, platform: &str) -> Vec<Cfg> {
        let features = self.features.iter().map(|feature| format!("feature=\"{feature}\""));
        let others =
            platform.lines().chain(is_test.then_some("test")).map(str::to_owned).chain(self.cfgs.iter().cloned());
        features.chain(others).filter_map(|text| Cfg::from_str(&text).ok()).collect()
    }
}

/// Each condition, and the code that it stands on. They are found among tokens, since macros hold many.
fn conditions_of(source: &Source) -> Vec<(String, Range<usize>)> {
    let text = &*source.text;
    let is_code = |span: &Range<usize>| source.syntax.region(span.start) == Region::Code;
    let tokens: Vec<Range<usize>> =
        if text.contains("cfg") { words::split(text).filter(is_code).collect() } else { Vec::new() };
    let word = |at: usize| tokens.get(at).map_or("", |span| &text[span.clone()]);
    let mut conditions = Vec::new();
    for at in (2..tokens.len()).filter(|at| word(*at) == "cfg" && word(at - 1) == "[" && word(at + 1) == "(") {
        let Some(close) = end_of(&word, at + 2..tokens.len(), false) else { continue };
        let condition = text[tokens[at + 1].end..tokens[close].start].split_whitespace().collect::<Vec<_>>().join(" ");
        let is_inner = word(at - 2) == "!";
        let end = end_of(&word, close + 2..tokens.len(), !is_inner).map_or(text.len(), |end| tokens[end].end);
        conditions.push((condition, tokens.get(close + 1).map_or(text.len(), |span| span.end)..end));
    }
    conditions
}

/// The token that closes what is open at the start of `tokens`, or with `one_item` that ends the first item.
fn end_of<'t>(word: &impl Fn(usize) -> &'t str, tokens: Range<usize>, one_item: bool) -> Option<usize> {
    let (mut depth, mut is_an_item, mut angles) = (0, false, 0);
    for at in tokens {
        match word(at) {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth == 0 => return Some(at),
            "}" if depth == 1 && one_item && !["else", ";", ".", "=", "?"].contains(&word(at + 1)) => return Some(at),
            ")" | "]" | "}" => depth -= 1,
            _ if depth > 0 || !one_item => {}
            ";" => return Some(at),
            "," if !is_an_item && angles <= 0 => return Some(at),
            "<" => angles += 1,
            ">" if !["-", "="].contains(&word(at - 1)) => angles -= 1,
            other => is_an_item |= ITEMS.contains(&other),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mux::Text;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        let source = Source::new("/a.rs".into(), Some(Text::new(text)));
        assert_eq!(text[conditions_of(&source)[0].1.clone()].trim(), expected);
    }

    #[test]
    fn a_condition_stands_on_one_item_or_on_the_rest_of_its_block() {
        check("#[cfg(a)] #[inline] fn f<A, B>() { g(\"}\") } fn h() {}", "#[inline] fn f<A, B>() { g(\"}\") }");
        check("struct S { #[cfg(a)] x: Map<A, B>, y: u8 }", "x: Map<A, B>,");
        check("#[cfg(any(a, b))] use x::{y, z}; fn h() {}", "use x::{y, z};");
        check("mod m { #![cfg(a)] fn f() {} fn g() {} } fn h() {}", "fn f() {} fn g() {} }");
    }
}
