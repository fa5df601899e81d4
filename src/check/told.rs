//! What a conversation has heard, so that it hears each thing once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::outcome::{Finding, one_line};
use super::{Note, Tally};
use crate::text::count;

const MAX_ERRORS: usize = 10;
const MAX_DOUBTS: usize = 3;
const MAX_REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct Told {
    /// Those that each file still had at its last check. One that is mended and made again is news again.
    errors: HashMap<PathBuf, Vec<Finding>>,
    lines: HashSet<String>,
}

impl Told {
    /// The new errors that are news, leaving out those that the agent was `shown` by its own tool.
    pub fn errors(&mut self, tally: &Tally, since: &str, base: &Path, shown: &str) -> Vec<String> {
        let (mut news, shown) = (Vec::new(), one_line(shown, usize::MAX));
        for (path, findings) in &tally.files {
            let present: Vec<Finding> = findings.iter().filter(|it| !it.known).cloned().collect();
            let (mut before, mut untold) = (self.errors.remove(path).unwrap_or_default(), present.clone());
            for by_text in [true, false] {
                untold.retain(|new| {
                    let is_it = |old: &Finding| {
                        old.message == new.message
                            && if by_text { old.text == new.text } else { old.container == new.container }
                    };
                    before.iter().position(is_it).map(|index| before.remove(index)).is_none()
                });
            }
            let is_named = shown.contains(&*path.file_name().unwrap_or_default().to_string_lossy());
            let is_shown =
                |it: &Finding| shown.contains(&one_line(it.message.lines().next().unwrap_or_default(), 1000));
            news.extend(untold.into_iter().filter(|error| !(is_named && is_shown(error))));
            self.errors.extend((!present.is_empty()).then(|| (path.clone(), present)));
        }
        if news.is_empty() {
            return Vec::new();
        }
        let errors = count(news.len(), "new error");
        let mut lines =
            vec![format!("Sextant: {errors} since {since} (messages are quoted from the language server):")];
        lines.extend(news.iter().take(MAX_ERRORS).map(|error| format!("  {}", error.to_line(base))));
        if news.len() > MAX_ERRORS {
            lines.push(format!(
                "  and {} more; `sextant check` lists them, with `--since` if you have committed",
                news.len() - MAX_ERRORS
            ));
        }
        lines
    }

    /// A lasting doubt is told once; one about time each time, since it is about other changes each time.
    pub fn doubts<'n>(&mut self, notes: impl IntoIterator<Item = &'n Note>, base: &Path, shown: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for note in notes {
            let line = format!("Sextant could not check everything: {}", note.to_line(base));
            let is_news = self.once(&line).is_some() || note.is_about_time();
            lines.extend((is_news && !lines.contains(&line) && !shown.contains(&note.message)).then_some(line));
            if lines.len() == MAX_DOUBTS {
                break;
            }
        }
        lines
    }

    /// The files whose errors were told, and have not been seen mended.
    pub fn files(&self) -> Vec<PathBuf> {
        self.errors.keys().cloned().collect()
    }

    pub fn once(&mut self, line: &str) -> Option<String> {
        if self.lines.len() >= MAX_REMEMBERED {
            self.lines.clear();
        }
        self.lines.insert(line.to_owned()).then(|| line.to_owned())
    }
}
