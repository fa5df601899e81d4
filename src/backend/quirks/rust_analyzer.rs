//! rust-analyzer leaves many errors to the compiler, unresolved names among them, so "no errors" needs cargo's word.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::{Quirks, Session};
use crate::backend::{Diagnostic, Report, Severity};
use crate::lang::Source;
use crate::lang::rust::messages::Message;
use crate::note::Reply;
use crate::text::{Encoding, LineEnds, Position, clip, uri};

pub struct RustAnalyzer;

/// One line of `cargo check --message-format=json`.
#[derive(Deserialize)]
pub(super) struct Line {
    pub message: Option<Message>,
    pub manifest_path: Option<PathBuf>,
    target: Option<Target>,
    /// Of the last line.
    pub success: Option<bool>,
}

/// A library, a program, a test or an example, in cargo's output or its manifest.
#[derive(Deserialize)]
struct Target {
    name: String,
    path: Option<PathBuf>,
    #[serde(rename = "required-features")]
    required_features: Option<Vec<String>>,
}

#[async_trait]
impl Quirks for RustAnalyzer {
    async fn prepare(&self, session: &Session<'_>) -> Reply<()> {
        super::rust_library::prepare(session).await
    }

    /// A `cfg` on a `mod` item leaves that module's files out.
    fn switching_files(&self, session: &Session<'_>, source: &Arc<Source>) -> Vec<Arc<Source>> {
        let folders = source.path.ancestors().skip(1).take_while(|it| it.starts_with(&session.server.launch.root));
        let owners = |folder: &Path| {
            ["mod.rs", "lib.rs", "main.rs"]
                .map(|name| folder.join(name))
                .into_iter()
                .chain([folder.with_extension("rs")])
        };
        let owners = folders.flat_map(owners).filter(|path| session.workspace.has(path));
        owners.map(|path| session.workspace.source(&path)).chain([source.clone()]).collect()
    }

    async fn first_left_out(
        &self,
        session: &Session<'_>,
        source: &Arc<Source>,
        offsets: &[usize],
    ) -> Reply<Option<usize>> {
        let _pin = session.open(source).await?;
        let published = self.published(session, session.view, source).await?;
        let offset = |position| source.offset(position, session.counting());
        let inactive = || published.iter().filter(|it| it.has_code("inactive-code")).map(|it| it.range);
        Ok(offsets.iter().copied().find(|at| inactive().any(|it| (offset(it.start)..offset(it.end)).contains(at))))
    }

    async fn report(&self, session: &Session<'_>, source: &Arc<Source>) -> Reply<Report> {
        let _pin = session.open(source).await?;
        let published = self.published(session, session.view, source).await?;
        let is_left_out = published
            .iter()
            .any(|it| it.has_code("unlinked-file") || (it.has_code("inactive-code") && covers_all(it.range, source)));
        let own = session.report_of(source, published);
        let unchecked =
            |why: &str| Ok(Report { unchecked: Some(why.to_owned()), diagnostics: own.diagnostics.clone() });
        let manifest = source.path.ancestors().map(|folder| folder.join("Cargo.toml")).find(|file| file.is_file());
        let manifest = match manifest {
            _ if is_left_out => return unchecked("no `mod` item takes it in, or a `cfg` leaves it out"),
            _ if !session.workspace.unsaved.is_empty() => {
                return unchecked("only the compiler finds all errors, and it cannot see unsaved text");
            }
            None => return unchecked("only the compiler finds all errors, and there is no Cargo.toml to run it by"),
            Some(manifest) => manifest,
        };
        (session.progress)("Running cargo check".to_owned());
        let (lines, stderr) =
            match session.clock.for_checking().limit("cargo check was running", check(session, &manifest, &[])).await {
                Ok(output) => output,
                Err(fault) => return unchecked(&format!("only the compiler finds all errors. {fault}")),
            };
        if let Some(name) = skipped_target(&manifest, &source.path, &lines) {
            return unchecked(&format!("cargo leaves out `{name}`, whose `required-features` are off"));
        }
        let built = lines.iter().any(|line| line.success == Some(true));
        let all = lines.into_iter().filter_map(|line| diagnostic(session, line.message?, &line.manifest_path?));
        let (diagnostics, others): (Vec<_>, Vec<_>) = all.partition(|it| it.position.path() == source.path);
        let report = Report { diagnostics, unchecked: None };
        if built || report.has_errors() {
            return Ok(report);
        }
        match others.iter().find(|it| it.severity == Severity::Error) {
            Some(first) => {
                unchecked(&format!("the compiler stops at {:?}: {}", first.position, clip(&first.message, 200)))
            }
            None => {
                unchecked(&format!("cargo check fails: {}", clip(&stderr[stderr.find("error").unwrap_or(0)..], 400)))
            }
        }
    }
}

/// The target that a file belongs to, if cargo passed over it.
fn skipped_target(manifest: &Path, file: &Path, lines: &[Line]) -> Option<String> {
    let settings: serde_json::Value = toml::from_str(&crate::text::read_source(manifest).ok()?).ok()?;
    let targets = ["bin", "example", "test", "bench"].into_iter().flat_map(|kind| crate::wire::each(&settings[kind]));
    let holds = |it: &Target| match &it.path {
        Some(path) => {
            file.ends_with(path)
                || (path.ends_with("main.rs")
                    && path.parent().is_some_and(|it| it != "src" && file.starts_with(manifest.with_file_name(it))))
        }
        None => {
            file.ends_with("src/main.rs")
                || file.with_extension("").ancestors().take(2).any(|path| path.ends_with(&it.name))
        }
    };
    let was_checked = |it: &Target| {
        lines
            .iter()
            .filter_map(|line| line.target.as_ref())
            .any(|own| own.name == it.name && own.required_features.is_some())
    };
    let mut gated = targets.filter_map(|it| Target::deserialize(it).ok()).filter(|it| it.required_features.is_some());
    gated.find(|it| holds(it) && !was_checked(it)).map(|it| it.name)
}

fn covers_all(range: lsp_types::Range, source: &Source) -> bool {
    let end = source.offset(range.end, (Encoding::Utf16, LineEnds::LineFeed));
    source.syntax.conditions().next().is_some_and(|it| source.text[it.clone()].starts_with("#!"))
        && source.text[end..].trim().is_empty()
}

/// Checks a package as rust-analyzer itself does on a save, so that both use one build.
#[tracing::instrument(level = "debug", name = "cargo_check", skip_all)]
pub(super) async fn check(
    session: &Session<'_>,
    manifest: &Path,
    more: &[&std::ffi::OsStr],
) -> Reply<(Vec<Line>, String)> {
    let words = ["check", "--quiet", "--all-targets", "--keep-going", "--message-format=json", "--manifest-path"];
    let arguments = [&words.map(std::ffi::OsStr::new)[..], &[manifest.as_os_str()], more].concat();
    let (output, complaints) = super::tool::run(&session.server.launch, "cargo", &arguments).await?;
    let lines = output.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    Ok((lines.collect(), complaints))
}

pub(super) fn diagnostic(
    session: &Session<'_>,
    Message { message, level, code, spans }: Message,
    manifest: &Path,
) -> Option<Diagnostic> {
    let severity = match level.as_str() {
        "warning" => Severity::Warning,
        level if level.starts_with("error") => Severity::Error,
        _ => return None,
    };
    let primary = spans.into_iter().find(|span| span.is_primary)?;
    let message = primary.label.as_ref().map_or(message.clone(), |label| format!("{message}: {label}"));
    // An error in a macro's body belongs to the place that expands it.
    let span = std::iter::successors(Some(&primary), |span| span.expansion.as_ref().map(|it| &it.span)).last()?;
    // A path starts at the workspace, which is the package's folder or one above it.
    let path = manifest.ancestors().skip(1).map(|folder| folder.join(&span.file_name)).find(|path| path.is_file())?;
    let source = session.workspace.source(&uri::real_path(&path));
    let start = Position::new(span.line_start.saturating_sub(1), span.column_start.saturating_sub(1));
    let position = source.at(source.offset(start, (Encoding::Utf32, LineEnds::LineFeed)));
    Some(Diagnostic { position, severity, message, code: code.map(|code| json!(code.code)) })
}
