//! What there is to tell of a write that did not end well. It is stored, since whoever finds it may have no listener.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::journal::{Journal, names_in, save};
use super::project::Project;
use super::record::{Record, is_there};
use super::survey::{State, Survey};
use crate::config::Problem;
use crate::edit::bytes::hash;

const VERSION: u32 = 1;
const FILE: &str = "notice.json";
/// How long one is told that needs something done, and one that does not.
const OPEN_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const SETTLED_FOR: Duration = Duration::from_secs(10 * 60);
/// How many files of each kind it names. The kept folder's `files.txt` names all.
const MAX_NAMED: usize = 6;

#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    version: u32,
    pub message: String,
    /// What to do. Empty if nothing is needed.
    pub mend: String,
    /// The key of the project that it concerns.
    project: String,
    /// Removing this folder ends it.
    kept: Option<PathBuf>,
    /// It ends when this write's files are all old or all new.
    until_whole: Option<Record>,
    #[serde(skip)]
    folder: PathBuf,
}

impl Notice {
    pub(super) fn settled(project: &Project, message: &str) -> Self {
        let (mend, kept, until_whole, folder) = Default::default();
        Self { version: VERSION, message: message.to_owned(), mend, project: project.key(), kept, until_whole, folder }
    }

    /// For a project that is left as it is. It keeps both versions of each file.
    pub(super) fn mixed(journal: &Journal, survey: &Survey) -> io::Result<Self> {
        let (record, kept) = (survey.record, journal.kept());
        let kinds = [
            ("With the change", survey.list(&[State::Own, State::New])),
            ("Without it", survey.list(&[State::Old])),
            ("Changed by others", survey.list(&[State::Other])),
        ];
        let kinds = || kinds.iter().filter(|(_, names)| !names.is_empty());
        journal.keep_versions(record)?;
        let listing: String = kinds().map(|(title, names)| format!("{title}:\n  {}\n", names.join("\n  "))).collect();
        fs::write(kept.join("files.txt"), listing)?;
        let files: String = kinds().map(|(title, names)| format!(" {title}: {}.", abridged(names))).collect();
        let message = format!(
            "A rename or move stopped halfway, and cannot be undone safely, so its files stay as they are.{files}"
        );
        let mend = format!(
            "Finish it or take it back by hand, then remove {}, which has each file's versions in before/ and after/.",
            kept.display()
        );
        let until_whole = Some(record.clone());
        Ok(Self { mend, kept: Some(kept), until_whole, ..Self::settled(&record.project, &message) })
    }

    pub(super) fn displaced(journal: &Journal, project: &Project) -> Self {
        let folder = journal.kept().join("displaced");
        let walk = ignore::WalkBuilder::new(&folder).standard_filters(false).sort_by_file_path(Ord::cmp).build();
        let files = walk.flatten().map(ignore::DirEntry::into_path).filter(|path| !path.is_dir());
        let names: Vec<_> =
            files.filter_map(|path| Some(path.strip_prefix(&folder).ok()?.display().to_string())).collect();
        let message = format!(
            "Another program edited {} just as a rename or move replaced it, and that edit is not in the project.",
            abridged(&names)
        );
        let mend = format!("Copy what you need from {}, then remove that folder.", folder.display());
        Self { mend, kept: Some(folder), ..Self::settled(project, &message) }
    }

    /// For a journal that cannot be acted on, and lies at `place`.
    pub(super) fn unsettled(project: &Project, why: &str, place: &Path) -> Self {
        let message = format!("An interrupted rename or move cannot be settled: {why}.");
        let mend = format!("Look for a half-written change, as with `git diff`, then remove {}.", place.display());
        Self { mend, kept: Some(place.to_owned()), ..Self::settled(project, &message) }
    }

    /// The same notice of the same write is stored once.
    pub(super) fn post(&self, journal: &Journal) -> io::Result<()> {
        let digest = hash(self.message.as_bytes());
        let folder = journal.state.join("notices").join(format!("{}-{}", journal.name, &digest[..8]));
        if is_there(&folder.join(FILE)) {
            return Ok(());
        }
        crate::os::files::ensure_private_folder(&folder)?;
        save(&folder.join(FILE), &serde_json::to_vec(self)?)
    }

    /// Those that still hold for any of these projects.
    pub(super) fn all(state: &Path, projects: impl Fn() -> Vec<Project>) -> Vec<Self> {
        let folder = state.join("notices");
        let stored = names_in(&folder).filter_map(|name| Self::read(folder.join(name)));
        let holds = |notice: &Self| {
            let project = projects().into_iter().find(|project| project.key() == notice.project);
            let is_over = notice.is_over(project.as_ref());
            if is_over {
                notice.withdraw();
            }
            project.is_some() && !is_over && !notice.is_older_than(OPEN_FOR)
        };
        stored.filter(holds).collect()
    }

    fn read(folder: PathBuf) -> Option<Self> {
        let notice: Self = serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok()?;
        (notice.version == VERSION).then_some(Self { folder, ..notice })
    }

    /// One that has only grown old stays stored, so that it is not posted anew.
    fn is_over(&self, project: Option<&Project>) -> bool {
        let Some(kept) = &self.kept else { return self.is_older_than(SETTLED_FOR) };
        let is_whole = |(record, project): (&Record, &Project)| {
            let record = record.clone().within(project);
            let survey = Survey::of(&record);
            survey.is_all_old() || survey.is_all_new()
        };
        let is_told = !self.is_older_than(OPEN_FOR);
        !is_there(kept) || (is_told && self.until_whole.as_ref().zip(project).is_some_and(is_whole))
    }

    fn is_older_than(&self, limit: Duration) -> bool {
        let posted = self.folder.join(FILE).metadata().and_then(|metadata| metadata.modified());
        posted.is_ok_and(|posted| SystemTime::now().duration_since(posted).is_ok_and(|age| age > limit))
    }

    fn withdraw(&self) {
        _ = fs::remove_dir_all(&self.folder);
    }

    /// Whether this listener has yet to hear it; from now on it has. One listener is enough where nothing needs doing.
    pub fn is_news_to(&self, listener: &str) -> bool {
        if self.kept.is_none() {
            self.withdraw();
            return true;
        }
        let heard = File::create_new(self.folder.join(hash(listener.as_bytes())));
        !heard.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }

    pub fn to_text(&self) -> String {
        format!("{} {}", self.message, self.mend).trim_end().to_owned()
    }

    pub fn to_problem(&self) -> Problem {
        Problem::warning("INTERRUPTED_WRITE", &self.message, &self.mend)
    }
}

fn abridged(names: &[String]) -> String {
    match names.split_at_checked(MAX_NAMED) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
