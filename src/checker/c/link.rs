//! What a change does to the symbols of units that all compile: one is used and no longer defined, or defined twice.
//!
//! No database says what is linked with what. So a symbol counts as defined if any unit defines it, unless the build
//! system knows better, and two definitions are an error only within one target.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::paths::is_c;
use crate::checker::job::{Job, output};
use crate::checker::verdict::Unit;
use crate::checker::{Build, Complaint, Failure, Files, Runner, Verdict};
use crate::lang::FilePosition;
use crate::locate::spellings;
use crate::syntax::{Kind, Region, words};

/// What an object defines and uses, by demangled names.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Symbols {
    pub strong: BTreeSet<String>,
    pub weak: BTreeSet<String>,
    pub used: BTreeSet<String>,
    pub target: Option<String>,
}

/// A unit that a change bears on, with its verdicts now and before.
pub struct Compiled {
    pub build: Arc<dyn Build>,
    pub now: Arc<Verdict>,
    pub before: Arc<Verdict>,
}

#[derive(Default)]
pub struct Linking {
    pub errors: Vec<Complaint>,
    /// Each with the file that it is about.
    pub doubts: Vec<(PathBuf, String)>,
    /// Only the build system knows whether these link.
    pub crossings: Vec<Crossing>,
}

/// A unit that has come to need a symbol from one of some others.
pub struct Crossing {
    pub symbol: String,
    pub user: PathBuf,
    pub definers: Vec<PathBuf>,
}

/// The units whose symbols are known so far.
struct Linker<'a> {
    runner: &'a Arc<Runner>,
    units: &'a [Arc<dyn Build>],
    files: &'a Arc<Files>,
    known: Vec<(Arc<dyn Build>, Option<Symbols>)>,
    outcome: Linking,
}

/// A symbol as code spells it.
#[derive(Debug, PartialEq)]
struct Name {
    own: String,
    owner: Option<String>,
}

impl Symbols {
    /// `None` where there is no `nm` that can read it.
    pub(super) async fn of(object: &Path, job: &Job) -> Option<Self> {
        let program = job.about.program.to_string_lossy();
        let of_toolchain =
            program.rsplit_once('-').map(|(prefix, _)| PathBuf::from(format!("{prefix}-nm"))).filter(|it| it.is_file());
        let mut nm = job.command(of_toolchain.or_else(|| job.find("nm").or_else(|_| job.find("llvm-nm")).ok())?);
        nm.args(["-g", "-p", "-C"]).arg(object);
        let printed = output(nm, b"").await.ok().filter(|printed| printed.status.success())?;
        let mut symbols = Self::default();
        for line in printed.stdout.lines() {
            let rest = if line.starts_with(' ') { line.trim_start() } else { line.split_once(' ')?.1 };
            let (kind, name) = rest.split_once(' ')?;
            let set = match kind {
                _ if Name::is_of_a_library(name) => continue,
                "U" => &mut symbols.used,
                "w" | "v" => continue,
                "W" | "V" | "u" | "C" => &mut symbols.weak,
                _ => &mut symbols.strong,
            };
            set.insert(name.to_owned());
        }
        Some(symbols)
    }

    fn in_verdict(verdict: &Verdict) -> Option<Self> {
        Self::deserialize(&verdict.parts.first()?.details).ok()
    }

    fn defines(&self, symbol: &str) -> bool {
        self.strong.contains(symbol) || self.weak.contains(symbol)
    }
}

/// `units` are all of the project's. Those that spell a symbol at stake are compiled too.
pub async fn link(
    runner: &Arc<Runner>,
    units: &[Arc<dyn Build>],
    changed: &[Compiled],
    [before_files, files]: [&Arc<Files>; 2],
) -> Result<Linking, Failure> {
    let known = changed.iter().map(|unit| (unit.build.clone(), Symbols::in_verdict(&unit.now))).collect();
    let mut linker = Linker { runner, units, files, known, outcome: Linking::default() };
    let before: Vec<Option<Symbols>> = changed.iter().map(|unit| Symbols::in_verdict(&unit.before)).collect();
    let was_defined = |symbol: &str| before.iter().flatten().any(|old| old.defines(symbol));
    let was_used = |symbol: &str| before.iter().flatten().any(|old| old.used.contains(symbol));
    let (mut at_stake, mut added) = (BTreeSet::new(), Vec::new());
    for (unit, old) in changed.iter().zip(&before) {
        let path = &unit.build.about().subject;
        let Some(now) = Symbols::in_verdict(&unit.now) else {
            let why = "`nm` cannot list its symbols, so it may not link";
            linker.outcome.doubts.extend(unit.now.errors().next().is_none().then(|| (path.clone(), why.to_owned())));
            continue;
        };
        let old = old.clone().unwrap_or_default();
        if !now.used.is_subset(&old.used)
            && files.at_stake.contains(path)
            && let Some(header) = super::libraries::first_used(path, before_files, files)
        {
            let why = format!("it is the first to include <{header}>, whose library its program may not link");
            linker.outcome.doubts.push((path.clone(), why));
        }
        let may_be_unique = |symbol: &&String| symbol.contains('<') || symbol.starts_with("vtable");
        at_stake.extend(
            old.strong
                .iter()
                .chain(old.weak.iter().filter(may_be_unique))
                .filter(|symbol| !now.defines(symbol))
                .cloned(),
        );
        at_stake
            .extend(now.used.difference(&old.used).filter(|symbol| was_defined(symbol) || !was_used(symbol)).cloned());
        added.extend(now.strong.difference(&old.strong).map(|symbol| (symbol.clone(), path.clone())));
    }
    for symbol in &at_stake {
        // Every unit makes its own instances of a template in a header, and none can of one in another unit.
        let is_own_template = |unit: &Compiled| {
            let text = &before_files.source(&unit.build.about().subject).text;
            text.contains("template") && !spellings(text, &Name::of(symbol).own).is_empty()
        };
        let was_only_there = |(unit, old): (&Compiled, &Option<Symbols>)| {
            let Some(old) = old.as_ref().filter(|old| old.defines(symbol)) else { return false };
            old.strong.contains(symbol)
                || symbol.starts_with("vtable")
                || is_own_template(unit)
                || instantiates(&before_files.source(&unit.build.about().subject).text, symbol)
        };
        let was_strong = changed.iter().zip(&before).any(was_only_there);
        linker.look_for_definition(symbol, was_defined(symbol), was_strong).await?;
    }
    for (symbol, unit) in &added {
        linker.look_for_rival(symbol, unit).await?;
    }
    for (unit, old) in changed.iter().zip(&before) {
        let used = Symbols::in_verdict(&unit.now).unwrap_or_default().used;
        let new = used.iter().filter(|symbol| old.as_ref().is_none_or(|old| !old.used.contains(*symbol)));
        new.for_each(|symbol| linker.add_crossings(symbol, Some(&unit.build.about().subject)));
    }
    added.iter().filter(|(symbol, _)| was_defined(symbol)).for_each(|(symbol, _)| linker.add_crossings(symbol, None));
    Ok(linker.outcome)
}

/// Whether a text has an explicit instance of the class that a symbol is a member of.
fn instantiates(text: &str, symbol: &str) -> bool {
    let mut instances = text
        .lines()
        .map(str::trim_start)
        .filter(|line| line.starts_with("template class ") || line.starts_with("template struct "));
    Name::of(symbol).owner.is_some_and(|owner| instances.any(|line| line.contains(&owner)))
}

impl Linker<'_> {
    async fn look_for_definition(&mut self, symbol: &str, was_defined: bool, was_strong: bool) -> Result<(), Failure> {
        if symbol == "main" {
            let why = "`main` is gone from one of its units, so its program may not link".to_owned();
            let is_gone = self.having(|symbols| symbols.defines(symbol)).next().is_none();
            self.outcome.doubts.extend(is_gone.then(|| (self.known[0].0.about().subject.clone(), why)));
            return Ok(());
        }
        if self.having(|symbols| symbols.defines(symbol)).next().is_some()
            || (!was_strong && self.users_of(symbol).is_empty())
        {
            return Ok(());
        }
        let name = Name::of(symbol);
        let spelling = self.spelling(&name);
        let declared: Vec<&FilePosition> = spelling.iter().filter(|place| name.is_declared_at(place)).collect();
        if !was_defined && declared.is_empty() {
            return Ok(());
        }
        let defining: BTreeSet<&Path> =
            declared.iter().filter(|place| has_body(place)).map(|place| place.path()).collect();
        self.compile(|unit| defining.contains(unit)).await?;
        if self.having(|symbols| symbols.defines(symbol)).next().is_none() {
            self.compile(|unit| spelling.iter().any(|place| place.path() == unit)).await?;
        }
        if self.having(|symbols| symbols.defines(symbol)).next().is_none()
            && (self.users_of(symbol).is_empty() || !was_defined)
        {
            // A header can use or define it for a unit that never spells it.
            let headers: Vec<&Path> = if was_defined {
                spelling.iter().map(|place| place.path()).collect()
            } else {
                defining.iter().copied().collect()
            };
            self.compile_includers(&headers).await?;
        }
        self.judge(symbol, &name, was_defined, &defining);
        Ok(())
    }

    fn judge(&mut self, symbol: &str, name: &Name, was_defined: bool, defining: &BTreeSet<&Path>) {
        let users = self.users_of(symbol);
        let definers: Vec<Option<&String>> =
            self.having(|symbols| symbols.defines(symbol)).map(|(_, it)| it.target.as_ref()).collect();
        let Some(first) = users.first().cloned() else { return };
        let is_in_doubt = |path: &&Path| {
            !self.known.iter().any(|(unit, symbols)| unit.about().subject == **path && symbols.is_some())
                && !is_header(path)
        };
        let is_own = was_defined
            || self
                .having(|symbols| symbols.strong.iter().any(|other| name.is_akin_to(&Name::of(other))))
                .next()
                .is_some();
        let why = match defining.iter().copied().find(is_in_doubt) {
            _ if !definers.is_empty() && !was_defined => return,
            _ if !definers.is_empty() => {
                format!("`{symbol}` has lost a definition, and the one that is left may be another program's")
            }
            Some(other) => format!("`{symbol}` may be defined only in {}, which was not compiled", other.display()),
            None if !is_own => format!("no unit defines `{symbol}`, so it links only if a library does"),
            None => {
                let errors =
                    users.iter().map(|unit| self.complaint(unit, name, format!("undefined reference to `{symbol}`")));
                return self.outcome.errors.extend(errors.collect::<Vec<_>>());
            }
        };
        self.outcome.doubts.push((first, why));
    }

    async fn look_for_rival(&mut self, symbol: &str, unit: &Path) -> Result<(), Failure> {
        let name = Name::of(symbol);
        let spelling = self.spelling(&name);
        self.compile(|other| {
            spelling.iter().any(|place| place.path() == other && name.is_declared_at(place) && has_body(place))
        })
        .await?;
        let definers: Vec<_> = self.having(|symbols| symbols.strong.contains(symbol)).collect();
        let own_target =
            definers.iter().find(|(path, _)| *path == unit).and_then(|(_, symbols)| symbols.target.as_ref());
        let Some((rival, symbols)) =
            definers.iter().filter(|(path, _)| *path != unit).max_by_key(|(_, it)| it.target.as_ref() == own_target)
        else {
            return Ok(());
        };
        if own_target.is_some() && symbols.target.as_ref() == own_target {
            let place = spelling.iter().find(|place| {
                name.is_declared_at(place) && has_body(place) && self.files.at_stake.contains(place.path())
            });
            let error = self.complaint(
                place.map_or(unit, |place| place.path()),
                &name,
                format!("multiple definition of `{symbol}`"),
            );
            self.outcome.errors.extend((!self.outcome.errors.contains(&error)).then_some(error));
        } else if symbol != "main" {
            let why = format!("{} defines `{symbol}` too, so no program can link both", rival.display());
            self.outcome.doubts.push((unit.to_owned(), why));
        }
        Ok(())
    }

    /// Without a user, for each unit that spells it.
    fn add_crossings(&mut self, symbol: &str, user: Option<&PathBuf>) {
        let defining: Vec<_> =
            self.having(|symbols| symbols.defines(symbol)).map(|(path, it)| (path.to_owned(), &it.target)).collect();
        let own =
            self.known.iter().find(|(unit, _)| Some(&unit.about().subject) == user).and_then(|(_, it)| it.as_ref());
        if symbol == "main"
            || defining.is_empty()
            || own.is_some_and(|own| defining.iter().any(|(_, target)| **target == own.target))
        {
            return;
        }
        let name = Name::of(symbol);
        let (bodies, others): (Vec<_>, Vec<_>) =
            self.spelling(&name).into_iter().partition(|place| name.is_declared_at(place) && has_body(place));
        let definers: Vec<PathBuf> = defining
            .into_iter()
            .map(|(path, _)| path)
            .chain(bodies.iter().map(|place| place.path().to_owned()))
            .collect();
        let users: BTreeSet<&Path> =
            user.map_or_else(|| others.iter().map(FilePosition::path).collect(), |user| [&**user].into());
        let crossing =
            |user: &Path| Crossing { symbol: symbol.to_owned(), user: user.to_owned(), definers: definers.clone() };
        self.outcome.crossings.extend(users.into_iter().filter(|user| !is_header(user)).map(crossing));
    }

    fn having(&self, holds: impl Fn(&Symbols) -> bool) -> impl Iterator<Item = (&Path, &Symbols)> {
        let all = self.known.iter().filter_map(|(unit, symbols)| Some((&*unit.about().subject, symbols.as_ref()?)));
        all.filter(move |(_, symbols)| holds(symbols))
    }

    fn users_of(&self, symbol: &str) -> Vec<PathBuf> {
        self.having(|symbols| symbols.used.contains(symbol)).map(|(path, _)| path.to_owned()).collect()
    }

    /// The places in code that spell it, in files that can mean it.
    fn spelling(&self, name: &Name) -> Vec<FilePosition> {
        let paths = self.files.workspace.containing(&name.own, false, &AtomicBool::new(false)).into_iter();
        let sources = paths.filter(|path| is_c(path)).map(|path| self.files.source(path.as_path()));
        let sources = sources.filter(|source| {
            !is_header(&source.path) || name.owner.as_ref().is_none_or(|owner| source.text.contains(owner))
        });
        let places = sources.flat_map(|source| {
            spellings(&source.text, &name.own).into_iter().map(move |span| source.at(span.start)).collect::<Vec<_>>()
        });
        places.filter(|place| place.syntax().region(place.offset) == Region::Code).collect()
    }

    fn unknown(&self) -> impl Iterator<Item = &Arc<dyn Build>> {
        self.units.iter().filter(|unit| !self.known.iter().any(|(known, _)| Arc::ptr_eq(known, unit)))
    }

    async fn compile(&mut self, is_wanted: impl Fn(&Path) -> bool) -> Result<(), Failure> {
        let units: Vec<Arc<dyn Build>> =
            self.unknown().filter(|unit| is_wanted(&unit.about().subject)).cloned().collect();
        let verdicts =
            try_join_all(units.iter().map(|unit| self.runner.verdict(unit, self.files, BTreeSet::new()))).await?;
        self.known.extend(units.into_iter().zip(verdicts.iter().map(|verdict| Symbols::in_verdict(verdict))));
        Ok(())
    }

    async fn compile_includers(&mut self, files: &[&Path]) -> Result<(), Failure> {
        let units: Vec<Arc<dyn Build>> =
            self.unknown().filter(|_| files.iter().any(|path| is_header(path))).cloned().collect();
        let listings = try_join_all(units.iter().map(|unit| self.runner.listing(unit, self.files))).await?;
        let includes_one = |listing: &Option<Arc<Verdict>>| {
            listing.as_ref().is_none_or(|it| files.iter().any(|path| it.reads.contains(*path)))
        };
        let includers: BTreeSet<&Path> = units
            .iter()
            .zip(&listings)
            .filter(|(_, it)| includes_one(it))
            .map(|(unit, _)| &*unit.about().subject)
            .collect();
        self.compile(|unit| includers.contains(unit)).await
    }

    /// At the first place where the file spells the name.
    fn complaint(&self, path: &Path, name: &Name, message: String) -> Complaint {
        let source = self.files.source(path);
        let mut places = spellings(&source.text, &name.own)
            .into_iter()
            .filter(|span| source.syntax.region(span.start) == Region::Code);
        let place = source.at(places.next().map_or(0, |span| span.start)).place();
        Complaint {
            path: path.to_owned(),
            line: place.line,
            column: place.column,
            unit: Unit::Utf16,
            code: Some("link".into()),
            message,
        }
    }
}

fn is_header(path: &Path) -> bool {
    !crate::checker::files::has_extension(path, &["c", "cc", "cpp", "cxx", "c++", "cp", "m", "mm", "cu"])
}

fn has_body(place: &FilePosition) -> bool {
    place.declaration().is_some_and(|declaration| {
        declaration.has_body && declaration.kind != Kind::Field && !declaration.kind.is_type()
    })
}

impl Name {
    fn of(symbol: &str) -> Self {
        let symbol =
            [" for ", " to "].iter().fold(symbol, |rest, mark| rest.split_once(mark).map_or(rest, |(_, name)| name));
        let (mut depth, mut names) = (0, Vec::new());
        for token in words::split(symbol).texts() {
            match token {
                "(" if depth == 0 => break,
                "<" | "[" => depth += 1,
                ">" | "]" => depth -= 1,
                name if depth == 0 && words::is_name(name) => names.push(name),
                _ => {}
            }
            if token == "operator" {
                break;
            }
        }
        let own = names.pop().unwrap_or(symbol).to_owned();
        let owner = names
            .pop()
            .filter(|owner| symbol.contains(&format!("{owner}::")) || symbol.contains(">::"))
            .map(str::to_owned);
        Self { own, owner }
    }

    fn is_of_a_library(symbol: &str) -> bool {
        let head = symbol.split(['(', '<']).next().unwrap_or(symbol).rsplit(' ').next().unwrap_or(symbol);
        ["std::", "__gnu_cxx::", "__cxa", "__gxx", "_Unwind", "DW.ref."].iter().any(|start| head.starts_with(start))
    }

    fn is_declared_at(&self, place: &FilePosition) -> bool {
        let is_owned = |owner: &String| place.source.text.contains(owner);
        let declaration = place.syntax().around(place.offset).find(|it| it.name.contains(&place.offset));
        declaration.is_some_and(|it| it.local_to.is_none() && it.kind != Kind::Macro)
            && self.owner.as_ref().is_none_or(is_owned)
    }

    /// Whether it is another overload, or another member of the same owner.
    fn is_akin_to(&self, other: &Self) -> bool {
        self.own == other.own || (self.owner.is_some() && self.owner == other.owner)
    }
}

#[cfg(test)]
mod tests {
    use super::Name;

    #[track_caller]
    fn check(symbol: &str, owner: Option<&str>, own: &str) {
        assert_eq!(Name::of(symbol), Name { own: own.to_owned(), owner: owner.map(str::to_owned) });
    }

    #[test]
    fn a_symbol_is_looked_for_by_the_name_that_code_spells() {
        check("half", None, "half");
        check("m::Box<int>::size[abi:cxx11](std::vector<int> const&) const", Some("Box"), "size");
        check("int twice<int>(int)", None, "twice");
        check("vtable for m::Shape", Some("m"), "Shape");
        check("Shape::operator<(Shape)", Some("Shape"), "operator");
    }
}
