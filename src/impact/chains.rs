//! The ways from a change to the tests: by verified references, and by spelling where those take too long. They only order
//! the tests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;

use super::declarations::{Changed, How, is_a_unit, label};
use super::notes;
use super::observers::Observer;
use crate::check::Sessions;
use crate::lang::texts::is_in_tests;
use crate::lang::{Codebase, FilePosition, code_hits, is_bare, owner_of};
use crate::note::Note;
use crate::os::clock::Clock;
use crate::project::Workspace;
use crate::query::ReferenceCheck;
use crate::syntax::words::split;
use crate::syntax::{Grammar, Kind};
use crate::text::paths::{folder_of, name_of, stem_of};

/// How many declarations are followed.
const MAX_FOLLOWED: usize = 150;
/// A word that more tests spell says nothing of any.
const MAX_SPELLING: usize = 2;
/// A name that more declarations have says little of one.
const MAX_NAMESAKES: usize = 2;
/// How long a server is asked at least, however late it is.
const LEAST: Duration = Duration::from_millis(400);
/// The same for one that has just started, and takes its time over the first questions.
const FROM_COLD: Duration = Duration::from_secs(8);
/// How long names are followed by their spelling after that.
const FOR_SPELLINGS: Duration = Duration::from_millis(200);

#[derive(Clone, Default)]
pub struct Chain {
    /// From what the test uses to what changed.
    pub via: Vec<String>,
    /// What stands in for a chain that there was no time to find.
    pub word: Option<String>,
    /// How many of its steps are a guess at what runs a declaration that nothing names.
    guesses: usize,
    /// How many places of the test use something at that distance.
    uses: usize,
}

struct Search<'a> {
    workspace: &'a Arc<Workspace>,
    tests: HashMap<&'a Path, &'a Observer>,
    waiting: VecDeque<(FilePosition, Chain)>,
    met: BTreeSet<FilePosition>,
    found: BTreeMap<PathBuf, Chain>,
}

/// The places that use a declaration, and those that may.
struct Uses {
    sure: Vec<FilePosition>,
    unsure: Vec<FilePosition>,
}

/// The shortest chain of each test that has one, and why there may be others. `pace` ends when the answer is due.
pub async fn find(
    workspace: &Arc<Workspace>,
    (sessions, pace): (&Sessions<'_>, Clock),
    (files, changed): (&BTreeSet<PathBuf>, &[Changed]),
    tests: &[Observer],
) -> (BTreeMap<PathBuf, Chain>, Vec<Note>) {
    let (waiting, met, found) = Default::default();
    let mut search =
        Search { workspace, tests: tests.iter().map(|test| (&*test.path, test)).collect(), waiting, met, found };
    search.begin(files, changed);
    let mut notes = search.follow_references(sessions, pace).await;
    if let Some((place, chain)) = search.waiting.front().filter(|_| search.found.len() < tests.len()) {
        notes.push(notes::followed_so_far(place.word(), chain.via.len()));
        search.follow_spellings();
        search.guess_by_words(changed);
    }
    (search.found, notes)
}

impl Search<'_> {
    fn next(&mut self) -> Option<(FilePosition, Chain)> {
        (self.found.len() < self.tests.len()).then(|| self.waiting.pop_front())?
    }

    /// What there was no time for stays waiting.
    async fn follow_references(&mut self, sessions: &Sessions<'_>, mut pace: Clock) -> Vec<Note> {
        let (mut notes, mut families) = (Vec::new(), BTreeSet::new());
        let family = |place: &FilePosition| Grammar::of(place.path()).map(Grammar::family);
        for _ in 0..MAX_FOLLOWED {
            let Some((place, chain)) = self.next() else { break };
            if families.insert(family(&place)) {
                let is_warm = sessions.is_warm(place.path());
                if !is_warm {
                    _ = sessions.of(place.path()).await;
                }
                pace = pace.at_least(if is_warm { LEAST } else { FROM_COLD });
            }
            let asking = (!pace.is_over()).then(|| pace.within(Uses::verified(sessions, &place)));
            match OptionFuture::from(asking).await.flatten() {
                Some(Ok(uses)) => uses.iter().for_each(|uses| self.follow(uses, &place, &chain)),
                Some(Err(note)) => {
                    self.waiting.retain(|(other, _)| family(other) != family(&place));
                    notes.push(note);
                }
                None => {
                    self.waiting.push_front((place, chain));
                    break;
                }
            }
        }
        notes
    }

    fn follow_spellings(&mut self) {
        let clock = Clock::start(FOR_SPELLINGS);
        for followed in 0..MAX_FOLLOWED {
            let is_wanted = |_: &_| followed == 0 || !clock.is_over();
            let Some((place, chain)) = self.next().filter(is_wanted) else { break };
            self.follow(&Uses::spelt(&place, &self.workspace.view()), &place, &chain);
        }
    }

    fn begin(&mut self, files: &BTreeSet<PathBuf>, changed: &[Changed]) {
        for own in changed {
            let chain = Chain { via: vec![own.symbol.clone()], ..Chain::default() };
            if self.is_in_a_test(&own.place) {
                self.arrive(own.place.path(), &Chain::default());
            }
            match own.how {
                _ if own.place.declaration().is_none() => self.importers(own.place.path(), &chain),
                How::Removed => self.spellings(own.place.word(), own.place.path(), &chain),
                _ if self.leads_no_further(&own.place) => {}
                _ => self.queue(own.place.clone(), chain),
            }
        }
        for file in files.iter().filter(|file| changed.iter().all(|own| own.place.path() != *file)) {
            let chain = Chain { via: vec![name_of(file)], ..Chain::default() };
            self.arrive(file, &Chain::default());
            self.importers(file, &chain);
            if Grammar::of(file).is_none() {
                self.spellings(&name_of(file), file, &chain);
            }
        }
    }

    /// For what no server can be asked about: a declaration that is gone, or a file of data.
    fn spellings(&mut self, name: &str, home: &Path, chain: &Chain) {
        let is_code = Grammar::of(home).is_some();
        let paths = self.workspace.view().containing(name);
        for source in paths.iter().filter(|path| Grammar::of(path).is_some()).map(|path| self.workspace.source(path)) {
            let is_near = folder_of(&source.path) == folder_of(home)
                || source.text.contains(&source.language().module_name(home));
            let hits = match is_code {
                true if is_near || self.tests.contains_key(&*source.path) => code_hits(&source, name),
                true => Vec::new(),
                false => source.text.match_indices(name).map(|(offset, _)| source.at(offset)).collect(),
            };
            hits.iter().for_each(|hit| self.step(hit, chain));
        }
    }

    /// What runs as a file is loaded reaches the tests that load it themselves.
    fn importers(&mut self, file: &Path, chain: &Chain) {
        let is_direct = |test: &&&Observer| {
            let source = self.workspace.source(&test.path);
            test.distance == Ok(1) && source.language().asks_for(&source, file)
        };
        for test in self.tests.values().filter(is_direct).copied().collect::<Vec<_>>() {
            self.arrive(&test.path, &Chain { guesses: chain.guesses + 1, ..chain.clone() });
        }
    }

    fn follow(&mut self, uses: &Uses, declared: &FilePosition, chain: &Chain) {
        uses.sure.iter().for_each(|place| self.step(place, chain));
        let guess = Chain { guesses: chain.guesses + 1, ..chain.clone() };
        uses.unsure.iter().for_each(|hit| self.step(hit, &guess));
        let is_implicit = declared.language().implicit_use(declared, &self.workspace.view()).is_some();
        let receiver =
            declared.declaration().and_then(|own| own.qualifiers.last()).map(|span| declared.source.at(span.start));
        let owner = owner_of(declared).or(receiver);
        // What a runner takes by itself from a file beside the tests, it gives to each of them.
        let is_for_all = owner.is_none()
            && uses.sure.is_empty()
            && is_in_tests(declared.path())
            && !self.tests.contains_key(declared.path());
        if is_for_all && is_implicit {
            let below: Vec<&Path> =
                self.tests.keys().copied().filter(|test| test.starts_with(folder_of(declared.path()))).collect();
            below.into_iter().for_each(|test| self.arrive(test, &guess));
        }
        if let Some(owner) = owner.filter(|_| is_implicit || uses.sure.is_empty()) {
            let is_constructor = declared.declaration().is_some_and(|own| own.kind == Kind::Constructor);
            let mut chain = if is_constructor { chain.clone() } else { guess };
            chain.via.insert(0, owner.word().to_owned());
            self.queue(owner, chain);
        }
    }

    fn step(&mut self, place: &FilePosition, chain: &Chain) {
        if self.is_in_a_test(place) {
            self.arrive(place.path(), chain);
        }
        if !self.workspace.has(place.path())
            || self.workspace.is_dependency(place.path())
            || place.syntax().is_in_comment(place.offset)
        {
            return;
        }
        match place.syntax().around(place.offset).find(|own| is_a_unit(&place.source, own)) {
            Some(own) if self.leads_no_further(&place.source.at(own.name.start)) => {}
            Some(own) => {
                let via = [label(&place.source, own)].into_iter().chain(chain.via.iter().cloned()).collect();
                self.queue(place.source.at(own.name.start), Chain { via, ..chain.clone() });
            }
            None if place.site().is_import => {}
            None => self.importers(place.path(), chain),
        }
    }

    /// Of what a test file declares, only a helper function may serve other files.
    fn leads_no_further(&self, declared: &FilePosition) -> bool {
        let is_a_helper = declared.declaration().is_some_and(|own| own.kind.is_function())
            && !["test", "benchmark", "example"].iter().any(|start| declared.word().to_lowercase().starts_with(start))
            && !declared.language().has_inner_tests();
        declared.declaration().is_none_or(|own| own.kind == Kind::Test) || (self.is_in_a_test(declared) && !is_a_helper)
    }

    /// A word of a changed name that few tests spell leads to those.
    fn guess_by_words(&mut self, changed: &[Changed]) {
        let texts: Vec<(&Path, String)> =
            self.tests.keys().map(|test| (*test, self.workspace.source(test).text.to_lowercase())).collect();
        let apart = |letter: char| {
            if letter.is_uppercase() { format!("_{}", letter.to_lowercase()) } else { letter.to_string() }
        };
        for name in changed.iter().take(MAX_FOLLOWED).map(|own| own.place.word().chars().map(apart).collect::<String>())
        {
            for word in name.split('_').filter(|word| word.len() > 2) {
                let spelling: Vec<&Path> =
                    texts.iter().filter(|(_, text)| text.contains(word)).map(|(test, _)| *test).collect();
                let chain = Chain { word: Some(word.to_owned()), ..Chain::default() };
                spelling.iter().filter(|_| spelling.len() <= MAX_SPELLING).for_each(|test| self.arrive(test, &chain));
            }
        }
    }

    fn is_in_a_test(&self, place: &FilePosition) -> bool {
        let language = place.language();
        let is_all_tests = || place.path().iter().rev().take(3).any(|name| name == "tests" || name == "tests.rs");
        self.tests.contains_key(place.path())
            && (!language.has_inner_tests() || language.is_in_inner_test(place) || is_all_tests())
    }

    fn queue(&mut self, place: FilePosition, chain: Chain) {
        if self.met.insert(place.clone()) {
            let at = self.waiting.partition_point(|(_, other)| other.length() <= chain.length());
            self.waiting.insert(at, (place, chain));
        }
    }

    fn arrive(&mut self, test: &Path, chain: &Chain) {
        if !self.tests.contains_key(test) {
            return;
        }
        let known = self.found.entry(test.to_owned()).or_insert_with(|| chain.clone());
        if chain.length() < known.length() {
            *known = Chain {
                via: if chain.word.is_some() { known.via.clone() } else { chain.via.clone() },
                ..chain.clone()
            };
        }
        known.uses += usize::from(chain.length() == known.length());
    }
}

impl Uses {
    /// `None` where the server refuses the question.
    async fn verified(sessions: &Sessions<'_>, declared: &FilePosition) -> Result<Option<Self>, Note> {
        let check = match ReferenceCheck::run_cancellably(sessions.of(declared.path()).await?, declared).await {
            Err(fault) if fault.is_refusal() => return Ok(None),
            check => check?,
        };
        let uses = check.references.iter().filter(|place| *place != declared && check.role_of(place).is_none());
        let unsure = check.unverified().into_iter().map(|(hit, _)| hit).collect();
        Ok(Some(Self { sure: uses.cloned().collect(), unsure }))
    }

    /// A guess from the text. Where others have the name, only the files that also name its home count.
    fn spelt(declared: &FilePosition, codebase: &dyn Codebase) -> Self {
        let (name, owner) = (declared.word(), owner_of(declared));
        let files = codebase.code_with(declared.syntax().grammar.map_or("", Grammar::family), &[name]);
        let hits = files.iter().flat_map(|file| code_hits(file, name));
        let (namesakes, mut hits): (Vec<_>, Vec<_>) = hits.partition(|hit| hit.declaration().is_some());
        let home = owner.as_ref().map_or(declared.language().module_name(declared.path()), |it| it.word().to_owned());
        let is_near = |hit: &FilePosition| hit.path() == declared.path() || hit.source.text.contains(&home);
        let has_its_form = |hit: &FilePosition| match owner {
            Some(_) => !is_bare(hit) || hit.language().may_be_implicit_member(hit),
            None => is_near(hit) || !hit.site().is_member,
        };
        hits.retain(has_its_form);
        let (near, far): (Vec<_>, Vec<_>) = hits.into_iter().partition(is_near);
        match namesakes.len() {
            ..=MAX_NAMESAKES => Self { sure: near, unsure: far },
            _ => {
                let (sure, unsure) = near.into_iter().partition(|hit| hit.path() == declared.path());
                Self { sure, unsure }
            }
        }
    }
}

impl Chain {
    fn length(&self) -> usize {
        if self.word.is_some() { 2 } else { self.via.len() + 2 * self.guesses }
    }
}

/// The likeliest test is the least.
pub fn rank(test: &Observer, chain: Option<&Chain>, changed: &BTreeSet<PathBuf>) -> impl Ord + use<> {
    let words = |path: &Path| -> BTreeSet<String> {
        let name = format!("{} {}", stem_of(path), crate::lang::of(path).module_name(path));
        split(&name.replace('_', " ").to_lowercase())
            .texts()
            .filter(|word| !word.starts_with("test"))
            .map(str::to_owned)
            .collect()
    };
    let own = words(&test.path);
    let is_its_namesake = changed.iter().any(|file| !words(file).is_empty() && words(file).is_subset(&own));
    let shared = |file: &PathBuf| file.iter().zip(&test.path).take_while(|(one, other)| one == other).count();
    let length = chain.map_or(usize::MAX, |chain| 2 * chain.length() + 3 * usize::from(!is_its_namesake));
    let nearness = (
        Reverse(is_its_namesake),
        *test.distance.as_ref().unwrap_or(&usize::MAX),
        Reverse(changed.iter().map(shared).max()),
    );
    (length, Reverse(chain.map(|chain| chain.uses)), nearness, test.path.clone())
}
