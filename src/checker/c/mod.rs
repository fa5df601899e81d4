//! C and C++: the database's own compiler, on each unit with its own flags.
//!
//! It makes a private object, as a build would, because only the symbols in that show what would fail to `link`.

pub mod configure;
mod database;
pub mod databases;
mod libraries;
mod link;
mod linkage;
mod output;
mod pairs;
mod paths;
pub mod sides;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use async_trait::async_trait;
use regex::Regex;
use serde_json::json;
use tokio::process::Command;

use self::database::Entry;
use self::link::Symbols;
use self::pairs::Pair;
use self::paths::is_c;
use super::files::has_extension;
use super::job::{self, Job};
use super::project::{Found, Project};
use super::{About, Build, Complaint, Contents, Failure, Files, Part, Reached, Verdict, hash_of};
use crate::lang::{BUILD_SCRIPTS, FilePosition, Source};
use crate::os::threads::lock;
use crate::syntax::Grammar;

pub use self::link::{Compiled, link};

/// Headers of the toolchain, which change only with the compiler.
const TOOLCHAIN: [&str; 4] = ["/usr/lib/gcc/", "/include/c++/", "/bits/", "/lib/clang/"];

struct Unit {
    about: About,
    /// The present one, or the baseline's of a unit that is gone.
    entry: Arc<Entry>,
    pair: Pair,
    /// How many earlier units compile the same file.
    repeat: usize,
    shared: Arc<Shared>,
}

/// The commands of one database.
struct Listing {
    database: PathBuf,
    pairs: Vec<Pair>,
    /// The state that has the pairs' older commands.
    before: Option<Arc<Files>>,
    /// Where Sextant keeps what it has configured for them, if it has.
    made_in: Option<PathBuf>,
    /// The files that configuring generates otherwise than in the baseline.
    regenerated: Arc<[PathBuf]>,
}

/// What the units of one database have in common.
struct Shared {
    listing: Listing,
    /// The files at stake that an `#include` may name.
    includable: BTreeSet<PathBuf>,
    /// Those of the project's files that seem to include one of those, at any depth. It only orders the work.
    includers: OnceLock<BTreeSet<PathBuf>>,
    directories: Vec<PathBuf>,
    files: Arc<Files>,
}

impl Listing {
    fn of(database: &Path, pairs: Vec<Pair>) -> Self {
        Self { database: database.to_owned(), pairs, before: None, made_in: None, regenerated: Arc::default() }
    }
}

fn units(project: &Project, found: &mut Found, mut listing: Listing) {
    let (files, pairs) = (project.files, std::mem::take(&mut listing.pairs));
    let entries = || pairs.iter().filter_map(Pair::entry);
    let listed: BTreeSet<&Path> = entries().map(|entry| &*entry.file).collect();
    let is_includable = |path: &&PathBuf| {
        (is_c(path) && !listed.contains(&***path)) || is_spelt(path, files) || files.links().contains_key(*path)
    };
    let includable = files.at_stake.iter().filter(is_includable).cloned().collect();
    let directories = Vec::from_iter(entries().map(|entry| entry.directory.clone()).collect::<BTreeSet<_>>());
    let shared =
        Arc::new(Shared { listing, includable, includers: OnceLock::new(), directories, files: files.clone() });
    let (listing, mut compilers, mut repeats) = (&shared.listing, BTreeMap::new(), HashMap::new());
    for (pair, entry) in pairs.iter().filter_map(|pair| Some((pair, pair.entry().filter(|it| !it.is_a_header())?))) {
        let repeat = *repeats.entry(&entry.file).and_modify(|count| *count += 1).or_default();
        let about = compilers
            .entry(&entry.compiler)
            .or_insert_with(|| about_compiler(project, entry, &listing.database, found));
        let Some(about) = about.clone().filter(|about| entry.can_be_run() && project.allows(&about.name)) else {
            found.unjudged.extend((pair.is_altered || !listing.regenerated.is_empty()).then(|| entry.file.clone()));
            continue;
        };
        let about = About {
            directory: entry.directory.clone(),
            subject: entry.file.clone(),
            variant: format!("{}:{repeat}", listing.database.display()),
            is_altered: pair.is_altered,
            regenerated: listing.regenerated.clone(),
            made_in: listing.made_in.clone(),
            ..about
        };
        found.builds.push(Arc::new(Unit {
            about,
            entry: entry.clone(),
            pair: pair.clone(),
            repeat,
            shared: shared.clone(),
        }));
    }
}

fn replace_units(project: &Project, found: &mut Found, listing: Listing) {
    let of_it = format!("{}:", listing.database.display());
    found.first_builds.get_or_insert_with(|| found.builds.clone());
    found.builds.retain(|build| !(build.about().is_unit && build.about().variant.starts_with(&of_it)));
    units(project, found, listing);
}

fn about_compiler(project: &Project, entry: &Entry, database: &Path, found: &mut Found) -> Option<About> {
    let name = Path::new(&entry.compiler).file_name()?.to_string_lossy();
    let about = project.about(&name, &entry.file, &project.launch("", &entry.compiler, &entry.directory));
    if about.is_none() || !entry.can_be_run() {
        found.lacks(
            &name,
            database.parent()?,
            if about.is_none() { "it was not found" } else { "Sextant cannot run it as the database does" },
        );
    }
    Some(About { is_unit: true, finds_by_name: true, ..about? })
}

/// Whether code of C has the file's name at the end of a path in quotes or angle brackets.
fn is_spelt(path: &Path, files: &Files) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let spells = |other: &PathBuf| {
        let text = &files.source(other).text;
        text.match_indices(&*name).any(|(at, _)| {
            text[..at].ends_with(['"', '<', '/', '\\']) && text[at + name.len()..].starts_with(['"', '>'])
        })
    };
    let generated = files.workspace.ignored_files().filter(|other| is_c(other));
    let others = files.workspace.containing(&name, false, &AtomicBool::new(false)).into_iter();
    others
        .filter(|other| {
            is_c(other) || Grammar::of(other).is_none() && !has_extension(other, &["json", "txt", "md", "cmake"])
        })
        .chain(generated)
        .any(|other| spells(&other))
}

#[async_trait]
impl Build for Unit {
    fn about(&self) -> &About {
        &self.about
    }

    fn is_code(&self, path: &Path) -> bool {
        is_c(path)
    }

    /// A generated file may name the project's by their absolute paths, as settings do.
    fn may_hold_paths(&self, path: &Path, files: &Files) -> bool {
        !files.has(path)
    }

    /// Its own command is all that the database tells it.
    fn is_settings(&self, _: &Path, _: &Files) -> bool {
        false
    }

    fn may_read(&self, path: &Path) -> bool {
        path == self.entry.file || self.shared.includable.contains(path) || self.is_in_flags(path)
    }

    fn is_near(&self, path: &Path) -> bool {
        path == self.entry.file
            || (self.shared.includable.contains(path) && self.shared.includers().contains(&self.entry.file))
    }

    fn owns(&self, path: &Path) -> bool {
        path == self.entry.file
    }

    fn is_mirrored(&self, path: &Path) -> bool {
        is_c(path) || has_extension(path, &["def", "s", "asm"])
    }

    fn packages(&self, files: &Files) -> u64 {
        let is_followed = files.has(&self.shared.listing.database) || self.about.made_in.is_some();
        if is_followed { 0 } else { hash_of(self.pair.before.as_ref().unwrap_or(&self.entry)) }
    }

    fn command(&self, files: &Files) -> u64 {
        hash_of(self.entry_in(files))
    }

    fn mirror(&self, files: &Files) -> Option<Contents> {
        let generated = || files.workspace.ignored_files().filter(|path| is_c(path)).collect();
        // A folder that is a link would take the relative paths of a command out of the mirror.
        let outputs = self.shared.directories.iter().map(|folder| folder.join(".sextant")).collect();
        (!files.replaced.is_empty()).then(|| Contents { also_copied: generated(), outputs, ..Contents::default() })
    }

    fn has_list(&self) -> bool {
        true
    }

    async fn list(&self, job: &Job) -> Result<Vec<PathBuf>, Failure> {
        let Some(mut command) = self.compiler(job).await? else { return Ok(self.reads("", job).into_iter().collect()) };
        command.args(["-M", "-MG", "-MT", "unit", "-w"]);
        let printed = job::output(command, b"").await?;
        if printed.stdout.is_empty() {
            return Err(printed.failure());
        }
        Ok(self.reads(&printed.stdout, job).into_iter().collect())
    }

    async fn run(&self, job: &Job) -> Result<Verdict, Failure> {
        let Some(mut command) = self.compiler(job).await? else { return Ok(self.without_source(job)) };
        let [object, makefile] = ["o", "d"].map(|ending| job.kept(&format!("{}.{ending}", self.repeat)));
        let (object, makefile) = (object?, makefile?);
        command.args(["-c", "-g0", "-pipe", "-MD", "-MT", "unit", "-MF"]).arg(&makefile).arg("-o").arg(&object);
        let printed = job::output(command, b"").await?;
        let rule = std::fs::read_to_string(&makefile).ok();
        let symbols = if printed.status.success() { Symbols::of(&object, job).await } else { None };
        [object, makefile].iter().for_each(|file| _ = std::fs::remove_file(file));
        let (errors, is_fatal) = output::errors(&printed.stderr, job);
        if printed.status.success() != errors.is_empty() {
            return Err(printed.failure());
        }
        let reads = match rule.filter(|_| !is_fatal) {
            Some(rule) => self.reads(&rule, job),
            None => self.list(job).await.unwrap_or_default().into_iter().chain([self.file_in(&job.files)]).collect(),
        };
        let files = reads.iter().filter(|path| job.files.has(path) || **path == self.entry.file).cloned().collect();
        let details = json!(symbols.map(|symbols| Symbols { target: self.entry.target.clone(), ..symbols }));
        let reached = if is_fatal { Reached::OwnErrors } else { Reached::End };
        // A header that is missing may be installed or generated at any time.
        Ok(Verdict {
            parts: vec![Part { files, errors, reached, details, ..Part::default() }],
            reads,
            is_passing: is_fatal,
        })
    }

    fn may_skip(&self, _: &Part, source: &Source) -> bool {
        source.text.contains("endif")
    }

    async fn skipped(&self, job: &Job, _: &[&Part], places: &[FilePosition]) -> Result<Vec<FilePosition>, Failure> {
        let is_a_condition = |place: &FilePosition| {
            let line = place.line_text();
            line.strip_prefix('#')
                .is_some_and(|rest| ["if", "el", "endif"].iter().any(|start| rest.trim_start().starts_with(start)))
        };
        let is_at_stake =
            |place: &&FilePosition| place.syntax().branch_start(place.offset).is_some() && !is_a_condition(place);
        let places: Vec<&FilePosition> = places.iter().filter(is_at_stake).collect();
        let (Some(first), Some(mut command)) = (places.first(), self.compiler(job).await?) else {
            return Ok(Vec::new());
        };
        command.args(["-E", "-dD", "-dI", "-w"]);
        let compiled = output::compiled_lines(&job::output(command, b"").await?.stdout, first.path(), job);
        let source = &first.source;
        let line_start = |line: &u32| {
            source.lines.span(&source.text, (*line as usize).saturating_sub(1).min(source.lines.count() - 1)).start
        };
        let starts = compiled.iter().map(line_start);
        // A line of an inner branch shows that those around it are compiled too.
        let outward = |at: usize| {
            std::iter::successors(source.syntax.branch_start(at), |start| source.syntax.branch_start(start - 1))
        };
        let live: BTreeSet<usize> = starts.flat_map(outward).collect();
        let is_live =
            |place: &&FilePosition| source.syntax.branch_start(place.offset).is_some_and(|start| live.contains(&start));
        Ok(places
            .into_iter()
            .filter(|place| !is_live(place) && !source.syntax.is_commented_out(place.offset))
            .cloned()
            .collect())
    }
}

impl Unit {
    fn is_in_flags(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.entry
            .arguments
            .iter()
            .any(|word| word.ends_with(&*name) && word.rsplit(['/', '@', '=']).next() == Some(&name))
    }

    /// `None` where this state of the files has no such unit.
    fn entry_in(&self, files: &Files) -> Option<&Arc<Entry>> {
        let is_baseline = self.shared.listing.before.as_deref().is_some_and(|before| std::ptr::eq(before, files));
        if is_baseline { self.pair.before.as_ref() } else { self.pair.now.as_ref() }
    }

    /// A unit that has moved has another file in each state.
    fn file_in(&self, files: &Files) -> PathBuf {
        self.entry_in(files).unwrap_or(&self.entry).file.clone()
    }

    async fn compiler(&self, job: &Job) -> Result<Option<Command>, Failure> {
        let Some(entry) = self.entry_in(&job.files).filter(|entry| job.files.exists(&entry.file)) else {
            return Ok(None);
        };
        // A compiler takes a precompiled header only for the first file that is included.
        let empty = job.script("empty.h", "")?;
        let mut command = job.command(&self.about.program);
        command.env("LC_ALL", "C").arg("-include").arg(empty).args(self.flags_for_plain_errors(job).await?);
        let roots = job.files.workspace.root_paths();
        let moved = |word: &String| {
            let root = roots.iter().find(|root| word.contains(&*root.to_string_lossy()));
            root.map_or_else(
                || word.clone(),
                |root| word.replace(&*root.to_string_lossy(), &job.path(root).to_string_lossy()),
            )
        };
        command.args(entry.arguments.iter().map(moved));
        Ok(Some(command))
    }

    async fn flags_for_plain_errors(&self, job: &Job) -> Result<&'static [&'static str], Failure> {
        static KNOWN: LazyLock<Mutex<HashMap<u64, &[&str]>>> = LazyLock::new(Mutex::default);
        let key = hash_of((&self.about.program, job.files.hash(&self.about.program)));
        if let Some(flags) = lock(&KNOWN).get(&key) {
            return Ok(flags);
        }
        let mut asking = job.command(&self.about.program);
        asking.args(["-dM", "-E", "-x", "c", "-"]);
        let macros = job::output(asking, b"").await?.stdout;
        let major = macros.lines().find_map(|line| line.strip_prefix("#define __GNUC__ ")?.parse::<u32>().ok());
        let flags: &[&str] = match major {
            _ if macros.contains("__clang__") => &["-ferror-limit=0", "-fno-caret-diagnostics"],
            Some(11..) => &["-fno-diagnostics-show-caret", "-fdiagnostics-column-unit=byte"],
            _ => &["-fno-diagnostics-show-caret"],
        };
        Ok(lock(&KNOWN).entry(key).or_insert(flags))
    }

    /// With the headers whose mere existence it asks about.
    fn reads(&self, rule: &str, job: &Job) -> BTreeSet<PathBuf> {
        static ASKED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"__has_include\w*\s*\(\s*[<"]([^>"]+)"#).expect("it is valid"));
        let names = output::prerequisites(rule).into_iter().filter(|name| !name.ends_with("/empty.h"));
        let names =
            names.filter(|name| !(name.starts_with("/usr/") && TOOLCHAIN.iter().any(|part| name.contains(part))));
        let mut reads: BTreeSet<PathBuf> = names.map(|name| job.real(name)).chain([self.file_in(&job.files)]).collect();
        let own =
            reads.iter().filter(|path| job.files.has(path)).map(|path| job.files.source(path)).collect::<Vec<_>>();
        let asking = own.iter().filter(|source| source.text.contains("__has_include"));
        reads.extend(
            asking.flat_map(|source| {
                ASKED.captures_iter(&source.text).map(|found| source.path.with_file_name(&found[1]))
            }),
        );
        let responses = self.entry.arguments.iter().filter_map(|word| word.strip_prefix('@'));
        reads.extend(responses.map(|name| job.real(name)));
        reads
    }

    /// A unit that is gone defines nothing, and fails a build whose script still names it.
    fn without_source(&self, job: &Job) -> Verdict {
        let name = self.entry.file.file_name().unwrap_or_default().to_string_lossy();
        let is_a_script = |path: &&PathBuf| BUILD_SCRIPTS.iter().any(|ending| path.to_string_lossy().ends_with(ending));
        // Configuring has told of such a script already, and a database that drops the unit has none.
        let is_open = self.about.made_in.is_none() && self.entry_in(&job.files).is_some_and(|it| *it == self.entry);
        let scripts: Vec<&PathBuf> = job.files.all().iter().filter(|path| is_open && is_a_script(path)).collect();
        let names_it = |script: &&PathBuf| {
            let source = job.files.source(script);
            let words = source.text.split(|it: char| it.is_whitespace() || "()\"',".contains(it));
            let is_it = |word: &&str| {
                word.rsplit('/').next() == Some(&name)
                    && self.entry.file.ends_with(word.rsplit("}/").next().unwrap_or(word))
            };
            let word = words.into_iter().find(is_it).filter(|_| !job.files.exists(&self.entry.file))?;
            let place = source.at(word.as_ptr().addr() - source.text.as_ptr().addr()).place();
            let error = Complaint::of_file((*script).clone(), format!("The source file {word} does not exist"));
            Some(Complaint { line: place.line, column: place.column, ..error })
        };
        let errors = scripts.iter().filter_map(names_it).collect();
        let reads = scripts.into_iter().cloned().chain(self.reads("", job)).collect();
        Verdict {
            parts: vec![Part { errors, details: json!(Symbols::default()), ..Part::default() }],
            reads,
            is_passing: false,
        }
    }
}

impl Shared {
    fn includers(&self) -> &BTreeSet<PathBuf> {
        self.includers.get_or_init(|| {
            let (mut reached, mut waiting) = (self.includable.clone(), Vec::from_iter(self.includable.iter().cloned()));
            while let Some(path) = waiting.pop() {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let others = self
                    .files
                    .workspace
                    .containing(&name, false, &AtomicBool::new(false))
                    .into_iter()
                    .filter(|it| is_c(it));
                let includes_it = |other: &PathBuf| {
                    let syntax = &self.files.source(other).syntax;
                    syntax.includes().any(|written| path.ends_with(written.trim_start_matches(['.', '/'])))
                };
                waiting.extend(others.filter(|other| includes_it(other) && reached.insert(other.clone())));
            }
            reached
        })
    }
}
