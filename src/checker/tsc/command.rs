//! TypeScript 7 and `vue-tsc`, by their command lines.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Answer, Error, Tsc};
use crate::checker::files::has_extension;
use crate::checker::job::output;
use crate::checker::{Failure, Job};

/// The codes from 2000 on that the parser gives, or that come before any file is checked.
const EARLY_CODES: [u32; 10] = [2318, 2427, 2457, 2458, 2657, 2688, 2726, 2754, 2809, 2819];

pub(super) async fn ask(build: &Tsc, job: &Job, script: &Path, lists_only: bool) -> Result<Answer, Failure> {
    let compiler = || {
        let mut command = job.command(&build.about.program);
        command.arg(script);
        command
    };
    let emitting = ["--declaration", "--emitDeclarationOnly", "--noEmit", "false", "--pretty", "false"];
    if !lists_only && !build.settings.references.is_empty() {
        let mut building = compiler();
        building.arg("--build").args(build.settings.references.iter().map(|config| job.path(config))).args(emitting);
        // Their errors are those of their own builds.
        output(building, b"").await?;
    }
    let mut checking = compiler();
    checking.arg("--project").arg(job.path(&build.about.subject));
    match () {
        () if lists_only => checking.args(["--listFilesOnly", "--pretty", "false"]),
        // The same options as above, so that `--build` finds it up to date.
        () if build.is_referenced => checking.args(emitting).arg("--listFiles"),
        () => {
            checking.args(["--noEmit", "--emitDeclarationOnly", "false", "--pretty", "false", "--listFiles"]);
            checking.args(["--incremental", "--tsBuildInfoFile"]).arg(job.kept("tsbuildinfo")?)
        }
    };
    let printed = output(checking, b"").await?;
    let (errors, reads) = read(&printed.stdout);
    if !printed.status.success() && errors.is_empty()
        || printed.status.code().is_none()
        || printed.stderr.contains("panic")
    {
        return Err(printed.failure());
    }
    if !errors.is_empty() && !errors.iter().any(is_from_checking) {
        return Ok(Answer { reads, stops: errors, ..Answer::default() });
    }
    let checked = reads.iter().filter(|path| is_checked(build, job, &job.real(path))).cloned().collect();
    Ok(Answer { reads, checked, errors, stops: Vec::new() })
}

/// The errors, and the list of files after them.
fn read(printed: &str) -> (Vec<Error>, Vec<PathBuf>) {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:(.+)\((\d+),(\d+)\): )?error TS(\d+): (.*)$").expect("it is valid"));
    let (mut errors, mut files) = (Vec::<Error>::new(), Vec::new());
    for line in printed.lines() {
        if let Some(head) = HEAD.captures(line) {
            let number = |group: usize| head.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(1);
            let path = head.get(1).map(|path| path.as_str().into());
            errors.push(Error {
                path,
                line: number(2),
                column: number(3),
                code: number(4),
                message: head[5].to_owned(),
            });
        } else if Path::new(line).is_absolute() {
            files.push(line.into());
        } else if let Some(error) = errors.last_mut().filter(|_| line.starts_with(' ')) {
            error.message.extend(["\n", line]);
        }
    }
    (errors, files)
}

/// After an error of syntax or settings the compiler checks no types, and it does not say so.
fn is_from_checking(Error { code, path, .. }: &Error) -> bool {
    path.is_some()
        && !EARLY_CODES.contains(code)
        && matches!(code, 2000..5000 | 6133 | 6192 | 6196 | 7000..8000 | 9000..10000 | 18046..=18050)
}

fn is_checked(build: &Tsc, job: &Job, path: &Path) -> bool {
    if !job.files.has(path) || build.settings.is_on("noCheck") {
        return false;
    }
    let (text, name) = (&job.files.source(path).text, path.file_name().unwrap_or_default().to_string_lossy());
    let is_typed_component = ["lang=\"ts", "lang='ts", "lang=ts"].iter().any(|mark| text.contains(mark));
    let is_javascript =
        has_extension(path, &["js", "jsx", "mjs", "cjs"]) || (has_extension(path, &["vue"]) && !is_typed_component);
    let checks_javascript = build.settings.is_on("checkJs") || text.contains("@ts-check");
    let is_skipped = text.contains("@ts-nocheck") || (name.contains(".d.") && build.settings.is_on("skipLibCheck"));
    !is_skipped && (checks_javascript || !is_javascript)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_further_lines_and_only_a_type_error_shows_that_types_were_checked() {
        let (errors, _) =
            read("a (1).ts(2,3): error TS2322: One\n  two\nerror TS5023: Three\nb.ts(1,1): error TS1005: Four\n");
        assert_eq!((errors[0].path.as_deref(), &*errors[0].message), (Some(Path::new("a (1).ts")), "One\n  two"));
        assert_eq!(errors.iter().map(is_from_checking).collect::<Vec<_>>(), [true, false, false]);
    }
}
