//! Where a file has module specifiers, and the file that a relative one means.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::lang::Source;
use crate::syntax::{Grammar, Region};
use crate::text::paths::{folder_of, name_of};

/// What a specifier may leave out, in the order in which it is tried.
pub const ENDINGS: [&str; 10] = [".ts", ".tsx", ".d.ts", ".js", ".jsx", ".json", ".mts", ".cts", ".mjs", ".cjs"];
/// A source is named by the file that it compiles to.
const COMPILED: [(&str, &str); 8] = [
    (".d.ts", ".js"),
    (".d.mts", ".mjs"),
    (".d.cts", ".cjs"),
    (".ts", ".js"),
    (".tsx", ".js"),
    (".tsx", ".jsx"),
    (".mts", ".mjs"),
    (".cts", ".cjs"),
];

/// In a component, a page or a style sheet, they are the strings after `from`, `src=` and the like.
pub fn specifiers(source: &Source) -> Vec<Range<usize>> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let embedded =
            r#"\b(?:(?:from|import|use|import\s*\(|require\s*\(|src=)\s*["']|url\(\s*["']?)([^"'\s)]+)["')]"#;
        let callers = r"[mM]ock|requireActual|importActual|require\.resolve|new URL|require|import";
        let passed = format!(r#"(?:(?:{callers})\s*\(|declare module)\s*["'`]((?:\.\.?|[@~])/[^"'`\s$]*)["'`]"#);
        [embedded, &passed].map(|it| Regex::new(it).expect("a test uses it"))
    });
    let found =
        |pattern: &Regex| pattern.captures_iter(&source.text).filter_map(|it| Some(it.get(1)?.range())).collect();
    if source.syntax.grammar.is_none_or(Grammar::is_markup) {
        return found(&PATTERNS[0]);
    }
    let mut all: Vec<_> = found(&PATTERNS[1]);
    all.retain(|span| source.syntax.region(span.start) == Region::String);
    all.extend(of_imports(source).chain(in_comments(source)));
    all.sort_by_key(|span| span.start);
    all.dedup();
    all
}

/// Those that its imports name outright, inside the quotes.
fn of_imports(source: &Source) -> impl Iterator<Item = Range<usize>> {
    let is_quoted = |span: &&Range<usize>| span.len() > 2 && source.text[span.start..].starts_with(['"', '\'', '`']);
    source.syntax.module_names().into_iter().flatten().filter(is_quoted).map(|span| span.start + 1..span.end - 1)
}

/// The modules that its comments take types from, inside the quotes.
pub fn in_comments(source: &Source) -> Vec<Range<usize>> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:\{[^}\n]*import\(|@import[^@]*?from\s*)["']([^"'\n]+)["']"#).expect("it is valid")
    });
    let text = if source.text.contains("/**") { &*source.text } else { "" };
    let all = IMPORT.captures_iter(text).filter_map(|found| Some(found.get(1)?.range()));
    all.filter(|span| source.syntax.is_in_comment(span.start)).collect()
}

pub fn resolve(path: &Path) -> Option<PathBuf> {
    let text = path.to_string_lossy();
    let sources = COMPILED
        .iter()
        .rev()
        .filter_map(|(source, compiled)| Some(format!("{}{source}", text.strip_suffix(compiled)?)));
    let longer = ["", "/index"].into_iter().flat_map(|inner| ENDINGS.map(|ending| format!("{text}{inner}{ending}")));
    let all = sources.chain([text.to_string()]).chain(longer).map(PathBuf::from);
    all.into_iter().find(|it| it.is_file()).or_else(|| path.is_dir().then(|| path.to_owned()))
}

/// How `new` is named in the style in which `written` names `old`: with its ending, without, or by its folder.
pub fn in_style(written: &Path, old: &Path, new: &Path) -> PathBuf {
    let text = new.to_string_lossy();
    let ending = || ENDINGS.iter().filter(|it| text.ends_with(*it)).max_by_key(|it| it.len());
    let bare = PathBuf::from(ending().and_then(|it| text.strip_suffix(it)).unwrap_or(&text));
    if written == old || [".mjs", ".cjs"].iter().any(|it| text.ends_with(it)) {
        new.to_owned()
    } else if let Some((_, ending)) =
        COMPILED.iter().find(|(_, it)| name_of(written).ends_with(it) && folder_of(written) == folder_of(old))
    {
        let compiled = || COMPILED.iter().filter(|(source, _)| text.ends_with(source));
        let pair = compiled().find(|(_, it)| it == ending).or(compiled().next());
        pair.and_then(|(source, it)| Some(format!("{}{it}", text.strip_suffix(source)?).into()))
            .unwrap_or(new.to_owned())
    } else if name_of(&bare) == "index" && name_of(written) != "index" {
        folder_of(new).to_owned()
    } else {
        bare
    }
}
