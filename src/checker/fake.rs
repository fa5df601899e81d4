//! A checker in this process, which fails, stops early or leaves files out at will.
//!
//! It knows one rule: in a `.toy` file, a line `use NAME` is an error unless some file has the line `def NAME`.

use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::job::Job;
use super::{About, Build, Complaint, Failure, Files, Part, Verdict};
use crate::os::files::has_extension;

pub struct Fake {
    about: About,
    flaw: Flaw,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    None,
    Crashes,
    /// It reads no file after the first that has an error.
    StopsEarly,
    /// The build does not take in the file of this name.
    LeavesOut(&'static str),
}

impl Fake {
    pub fn new(project: &Path, cache: &Path, flaw: Flaw) -> Self {
        let (directory, cache) = (project.to_owned(), cache.to_owned());
        Self {
            about: About { name: "toy".into(), subject: directory.clone(), directory, cache, ..About::default() },
            flaw,
        }
    }
}

#[async_trait]
impl Build for Fake {
    fn about(&self) -> &About {
        &self.about
    }

    fn is_code(&self, path: &Path) -> bool {
        has_extension(path, &["toy"])
    }

    fn is_settings(&self, _: &Path, _: &Files) -> bool {
        false
    }

    fn may_read(&self, path: &Path) -> bool {
        self.is_code(path)
    }

    async fn run(&self, job: &Job) -> Result<Verdict, Failure> {
        if self.flaw == Flaw::Crashes {
            return Err(Failure::Unable("crashed".into()));
        }
        let is_left_out = |path: &Path| matches!(self.flaw, Flaw::LeavesOut(name) if path.ends_with(name));
        let paths: Vec<PathBuf> =
            job.files.all().iter().filter(|path| self.is_code(path) && !is_left_out(path)).cloned().collect();
        let all: String = paths.iter().map(|path| job.files.source(path).text.to_string()).collect();
        let mut parts: Vec<Part> = Vec::new();
        for path in &paths {
            let is_stopped = self.flaw == Flaw::StopsEarly && parts.iter().any(|part| !part.errors.is_empty());
            let source = job.files.source(path);
            let uses =
                (1..).zip(source.text.lines()).filter_map(|(line, text)| Some((line, text.strip_prefix("use ")?)));
            let errors = uses
                .filter(|(_, name)| !all.contains(&format!("def {name}\n")))
                .map(|(line, name)| Complaint { line, ..Complaint::of_file(path.clone(), format!("no {name}")) });
            let files = vec![path.clone()];
            parts.push(if is_stopped { Part::not_reached(files) } else { Part::whole(files, errors.collect()) });
        }
        Ok(Verdict { parts, reads: paths.into_iter().collect(), is_passing: false })
    }
}
