//! How often the locator is right on damaged fragments of real source, and how long it takes.
//!
//! `cargo bench --bench locate -- FOLDER...` reads the C++, TypeScript and Python files in each folder. A case is one
//! name in code, with its line as the fragment, and neighbouring lines added until the undamaged fragment fits only
//! that place. Each kind of damage is then done to it. `SEED` chooses other cases; `VERBOSE` prints each miss.

#![allow(clippy::print_stdout, reason = "the report is the output")]

#[path = "locate/damage.rs"]
mod damage;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use damage::{DAMAGES, Quote, Random};
use sextant::locate::{Options, locate};

const CASES_PER_FOLDER: usize = 1000;
const EXTENSIONS: [&str; 6] = ["cc", "cpp", "h", "ts", "tsx", "py"];
/// Nobody looks these up.
const KEYWORDS: &str = "and as auto bool break case catch char class const def del elif else endif except export \
    extends false False finally for from function if import in int is let new None not null or pass private public \
    raise return static struct template this throw true True try type typename undefined using var void while with";

struct File {
    path: PathBuf,
    text: String,
}

#[derive(Default, Clone, Copy)]
struct Tally {
    cases: usize,
    right: usize,
    wrong_and_unwarned: usize,
    /// Wrong, with a warning of a tie that lists the meant line: the damage took what told the places apart.
    wrong_in_a_tie: usize,
    /// Damage that turned the fragment into an exact quote of another place. No locator can know, so it is no case.
    became_other_code: usize,
}

fn main() -> ExitCode {
    let folders: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let corpora: Vec<Vec<File>> = folders.iter().map(|folder| read(folder.as_ref())).collect();
    if corpora.is_empty() || corpora.iter().any(Vec::is_empty) {
        eprintln!("usage: locate FOLDER..., each with C++, TypeScript or Python source in it");
        return ExitCode::from(2);
    }
    let mut random = Random(std::env::var("SEED").ok().and_then(|seed| seed.parse().ok()).unwrap_or(1));
    let tallies: Vec<Vec<Tally>> = corpora.iter().map(|files| measure(files, &mut random)).collect();

    for (index, (folder, files)) in folders.iter().zip(&corpora).enumerate() {
        println!("column {}: {folder}, {} files", index + 1, files.len());
    }
    for (row, (name, _)) in DAMAGES.iter().enumerate() {
        let cells = tallies.iter().map(|column| format!("{:8.2}% of {:<5}", column[row].percent(), column[row].cases));
        println!("{name:22}{}", cells.collect::<String>());
    }
    let total = tallies.iter().flatten().fold(Tally::default(), Tally::plus);
    println!("right: {:.2}% of {}; wrong and unwarned: {}", total.percent(), total.cases, total.wrong_and_unwarned);
    println!("wrong: {}, of which {} name the meant line in a tie", total.cases - total.right, total.wrong_in_a_tie);
    println!("left out, since the damage made an exact quote of another place: {}\n", total.became_other_code);
    time(&corpora[0]);
    if total.percent() < 99.0 || total.wrong_and_unwarned > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn read(folder: &Path) -> Vec<File> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_path(Path::cmp).build();
    let paths = walk.flatten().map(ignore::DirEntry::into_path);
    paths
        .filter(|path| path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known)))
        .filter_map(|path| Some(File { text: std::fs::read_to_string(&path).ok()?, path }))
        .filter(|file| file.text.len() > 200)
        .collect()
}

fn measure(files: &[File], random: &mut Random) -> Vec<Tally> {
    let mut tallies = vec![Tally::default(); DAMAGES.len()];
    let mut cases = 0;
    for _ in 0..CASES_PER_FOLDER * 100 {
        let file = random.pick(files);
        let Some((offset, quote)) = choose(file, random) else { continue };
        for ((name, damage), tally) in DAMAGES.iter().zip(&mut tallies) {
            let Some(fragment) = damage(quote.clone(), random).map(|damaged| damaged.text()) else { continue };
            let outcome = locate(&file.text, &quote.symbol, &fragment, Options::best_effort().for_path(&file.path));
            let found = &outcome.matches[0];
            let is_right = found.offset == offset && outcome.errors.is_empty();
            let is_silent = outcome.warnings.is_empty() && outcome.errors.is_empty();
            if !is_right && is_silent && quotes_elsewhere(&file.text, &fragment, found.offset, offset) {
                tally.became_other_code += 1;
                continue;
            }
            tally.cases += 1;
            tally.right += usize::from(is_right);
            tally.wrong_and_unwarned += usize::from(!is_right && is_silent);
            let meant = (quote.first_line + quote.before.matches('\n').count()).to_string();
            let mut tied = outcome.warnings.iter().filter_map(|warning| warning.lines.as_deref());
            tally.wrong_in_a_tie += usize::from(!is_right && tied.any(|lines| lines.split(',').any(|it| it == meant)));
            if !is_right && (is_silent || std::env::var_os("VERBOSE").is_some()) {
                let codes: Vec<_> = outcome.warnings.iter().map(|warning| warning.code).collect();
                let (path, line, symbol) = (file.path.display(), quote.first_line, &quote.symbol);
                println!("{name}: {path}:{line} {symbol} went to line {} with {codes:?}", found.position.line);
                println!("  was {:?}\n  got {fragment:?}", quote.text());
            }
        }
        cases += 1;
        if cases == CASES_PER_FOLDER {
            break;
        }
    }
    tallies
}

/// Whether the fragment's words and marks lie over the found offset and not over the meant one.
/// This is plain text search, so that the locator does not excuse itself.
fn quotes_elsewhere(source: &str, fragment: &str, found: usize, meant: usize) -> bool {
    let squeeze = |text: &str| -> String {
        damage::pieces(text).iter().filter(|piece| !piece.trim().is_empty()).map(|piece| format!(" {piece} ")).collect()
    };
    let (whole, wanted) = (squeeze(source), squeeze(fragment));
    let covers = |offset: usize| {
        let at = squeeze(&source[..offset]).len();
        ((at + 1).saturating_sub(wanted.len())..=at)
            .any(|start| whole.as_bytes()[start..].starts_with(wanted.as_bytes()))
    };
    covers(found) && !covers(meant)
}

/// A random name in code, and the fewest whole lines that single it out.
fn choose(file: &File, random: &mut Random) -> Option<(usize, Quote)> {
    let (text, options) = (file.text.as_str(), Options::strict().for_path(&file.path));
    let at = text.floor_char_boundary(random.below(text.len()));
    let start = text[..at].trim_end_matches(damage::is_word).len();
    let end = text.len() - text[start..].trim_start_matches(damage::is_word).len();
    let symbol = &text[start..end];
    if end <= at || KEYWORDS.split_whitespace().any(|keyword| keyword == symbol) {
        return None;
    }
    // An occurrence outside the file's comments and strings makes strict mode drop those inside them.
    let in_code = locate(&format!("{text}\n;{symbol}"), symbol, symbol, options).matches;
    in_code.iter().find(|found| found.offset == start)?;
    let line_start = |offset: usize| text[..offset].rfind('\n').map_or(0, |end| end + 1);
    let line_end = |offset: usize| text[offset..].find('\n').map_or(text.len(), |end| offset + end);
    let (mut from, mut to) = (line_start(start), line_end(end));
    for step in 0..4 {
        if locate(text, symbol, &text[from..to], options).matches.iter().map(|found| found.offset).eq([start]) {
            let (before, after) = (text[from..start].to_owned(), text[end..to].to_owned());
            let first_line = text[..from].matches('\n').count() + 1;
            return Some((start, Quote { before, symbol: symbol.to_owned(), after, first_line }));
        }
        match step % 2 {
            0 => from = line_start(from.saturating_sub(1)),
            _ => to = line_end(text.len().min(to + 1)),
        }
    }
    None
}

/// Medians, on sources of one size and of ten times that.
fn time(files: &[File]) {
    let real: Vec<&str> = files.iter().flat_map(|file| file.text.lines()).take(10_000).collect();
    let real = real.iter().cycle().take(10_000).fold(String::new(), |text, line| text + line + "\n");
    let real = real + "\nint total = settle(ledger, 42);\n";
    let common = "const value = compute(value, other);\n".repeat(10_000);
    let minified = "function f(a,b){return a.x/b+`${g(a,'s')}`};".repeat(10_000);
    let repeated = "x ".repeat(100_000);
    let (best, strict) = (Options::best_effort().for_path(&files[0].path), Options::strict());
    let script = best.for_path("a.js".as_ref());
    let (near, long) = ("x x y x x", "x ".repeat(2000) + "y");
    let rows = [
        ("10,000 lines, exact", &real, "settle", "settle(ledger, 42)", best),
        ("10,000 lines, damaged", &real, "settle", "7: total = settle(book, ...)", best),
        ("10,000 lines, misspelt", &real, "setle", "setle(ledger, 42)", best),
        ("the name on every line", &common, "compute", "let value = compute(value, ...)", script),
        ("minified, damaged", &minified, "g", "g(a, \"t\")", script),
        ("one token, damaged", &repeated, "x", near, best),
        ("one token, long fragment", &repeated, "x", &long, best),
        ("one token, strict", &repeated[..20_000].to_owned(), "x", "x", strict),
    ];
    for (name, source, symbol, fragment, options) in rows {
        let [once, tenfold] = [(1, 21), (10, 5)].map(|(copies, runs)| {
            let source = source.repeat(copies);
            let run = |_| {
                let start = Instant::now();
                std::hint::black_box(locate(&source, symbol, fragment, options));
                start.elapsed()
            };
            let mut times: Vec<Duration> = (0..runs).map(run).collect();
            times.sort();
            times[runs / 2]
        });
        println!("{name:26}{:5} KB {once:9.2?}   ten times that {tenfold:9.2?}", source.len() / 1000);
    }
}

impl Tally {
    fn percent(&self) -> f64 {
        100.0 * self.right as f64 / self.cases.max(1) as f64
    }

    fn plus(self, other: &Self) -> Self {
        Self {
            cases: self.cases + other.cases,
            right: self.right + other.right,
            wrong_in_a_tie: self.wrong_in_a_tie + other.wrong_in_a_tie,
            wrong_and_unwarned: self.wrong_and_unwarned + other.wrong_and_unwarned,
            became_other_code: self.became_other_code + other.became_other_code,
        }
    }
}
