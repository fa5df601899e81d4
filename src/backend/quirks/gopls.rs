//! gopls answers with an error about a file that no build takes in, and takes a second to load another platform's.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::{Quirks, Session, tool};
use crate::backend::Report;
use crate::config::Launch;
use crate::lang::Source;
use crate::note::{Fault, Reply};

const IGNORED_FILES: &str = "{{range .IgnoredGoFiles}}{{$.Dir}}/{{.}}{{println}}{{end}}";

pub struct Gopls;

#[async_trait]
impl Quirks for Gopls {
    async fn of_other_builds(&self, session: &Session<'_>, files: &[PathBuf]) -> Reply<Vec<PathBuf>> {
        let launch = &session.server.launch;
        let constrained =
            files.iter().filter(|file| !self.is_checked_like_its_neighbours(launch, &session.workspace.source(file)));
        let folders: BTreeSet<_> = constrained.filter_map(|file| Some(file.parent()?.as_os_str())).collect();
        // With these settings, the server's build is not the command's.
        let options = launch.initialization.to_string();
        if folders.is_empty() || ["buildFlags", "env\""].iter().any(|key| options.contains(key)) {
            return Ok(Vec::new());
        }
        let arguments: Vec<_> =
            ["list", "-e", "-find", "-f", IGNORED_FILES].map(OsStr::new).into_iter().chain(folders).collect();
        let (output, _) = session.clock.limit("go list was running", tool::run(launch, "go", &arguments)).await?;
        Ok(String::from_utf8_lossy(&output).lines().map(PathBuf::from).collect())
    }

    async fn report(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<Report> {
        let mut report = session.report(source, true).await?;
        let (launch, path) = (session.server.launch.clone(), source.path.clone());
        if !report.has_errors() {
            return Ok(report);
        }
        let asking = tokio::task::spawn_blocking(move || launch.preset.outdated(launch.program.as_ref().ok()?, &path));
        if let Some(Ok(Some(outdated))) = session.clock.within(asking).await {
            // Since Go 1.26, `new` takes a value too.
            let follows_new = |offset: usize| source.text[..offset].trim_end().ends_with("new(");
            report.diagnostics.retain(|it| !(it.message.ends_with("is not a type") && follows_new(it.position.offset)));
            report.unchecked = Some(format!("{outdated}, so it may misjudge newer forms. Run `sextant install`"));
        }
        Ok(report)
    }

    fn is_checked_like_its_neighbours(&self, _: &Launch, source: &Source) -> bool {
        let name = source.path.file_name().unwrap_or_default().to_string_lossy();
        !name.replace("_test.go", "").contains('_')
            && !name.starts_with(['.', '_'])
            && !["go:build", "+build", "\"C\""].iter().any(|mark| source.text.contains(mark))
    }

    fn is_left_out(&self, fault: &Fault) -> bool {
        matches!(fault, Fault::Refused { why, .. } if why.starts_with("no package"))
    }
}
