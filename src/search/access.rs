//! The boundaries of reading, and `deps_read`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use super::decode::{Decoded, NOT_UTF8, decoded};
use super::{MAX_LINE_CHARACTERS, Scope, check, quoted_length, shown_line};
use crate::os::files::open_regular;
use crate::text::{count, uri::real_path};

const DEFAULT_LINES: u64 = 2000;
/// A larger file is read only by range.
const MAX_WHOLE_BYTES: u64 = 10 << 20;
/// Where a read ends when its scope sets no size.
const MAX_ANSWER: usize = 16 << 20;
/// A NUL among this many first bytes makes a file binary.
const SNIFFED_BYTES: u64 = 8 << 10;

/// Where a search must go instead, and what to tell the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Redirect {
    pub path: PathBuf,
    pub notice: String,
}

impl Scope {
    /// Applies `strict_path_restrictions` to the `path` of a grep or glob.
    pub fn redirect(&self, path: Option<&str>) -> Option<Redirect> {
        let config_directory = self.config_directory.as_ref().filter(|_| self.is_strict)?;
        let asked = self.locate(path?);
        (!self.is_within_bounds(&asked)).then(|| Redirect {
            path: config_directory.clone(),
            notice: format!(
                "(strict_path_restrictions: {} is outside the config directory and the external directories, \
                 so this search was redirected to {})",
                asked.display(),
                config_directory.display()
            ),
        })
    }

    /// Whether a reading tool may have `path` without a prompt.
    pub fn may_read(&self, path: &Path) -> bool {
        // Not `locate`: a host that does not expand `~` would read another file than the one approved.
        self.is_within_bounds(&real_path(&self.opened.join(path)))
    }

    fn is_within_bounds(&self, real: &Path) -> bool {
        self.is_external(real) || self.config_directory.as_ref().is_some_and(|folder| real.starts_with(folder))
    }

    /// Numbered lines of a file in the external directories or in `also`. `offset` counts from 1.
    pub fn read(
        &self,
        path: &str,
        offset: Option<u64>,
        limit: Option<u64>,
        also: &[PathBuf],
        stop: &AtomicBool,
    ) -> Result<String, String> {
        let real = self.locate(path);
        let refuse = |reason: String| format!("Cannot read {}: {reason}", real.display());
        if !self.is_external(&real) && !also.iter().any(|root| real.starts_with(real_path(root))) {
            let roots: Vec<_> = self.directories.iter().chain(also).map(|root| root.display().to_string()).collect();
            // The path is given as it was asked: where a link leads is not the caller's to learn.
            return Err(match roots.is_empty() {
                true => format!("Cannot read {path}: there are no external directories. List some in `directories`."),
                false => format!("Cannot read {path}: it is outside the external directories ({}).", roots.join(", ")),
            });
        }
        if self.hides(&real) || self.hides(Path::new(path)) {
            return Err(format!("Cannot read {path}: such files hold credentials, and Sextant never returns them."));
        }
        if offset == Some(0) || limit == Some(0) {
            return Err(refuse("offset and limit must be 1 or more; the first line is 1.".to_owned()));
        }
        let mut text = open_text(&real, offset.is_some() || limit.is_some()).map_err(refuse)?;
        let (first, limit) = (offset.unwrap_or(1), limit.unwrap_or(DEFAULT_LINES));
        let lines =
            numbered_lines(&mut text, first, limit, self.max_answer.unwrap_or(MAX_ANSWER), stop).map_err(refuse)?;
        Ok(if text.get_ref().get_ref().1.is_utf8() { lines } else { format!("{lines}\n(In this file, {NOT_UTF8})") })
    }
}

/// The start of a file, read to learn whether it is binary, and then the rest.
type Text<R> = BufReader<io::Chain<io::Cursor<Vec<u8>>, Decoded<R>>>;

fn open_text(path: &Path, has_range: bool) -> Result<Text<impl Read + use<>>, String> {
    let explain = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => "it does not exist. Find the file with glob.".to_owned(),
        _ => format!("{error}."),
    };
    let metadata = path.metadata().map_err(explain)?;
    if metadata.is_dir() {
        return Err("it is a folder. List its files with glob.".to_owned());
    }
    if !metadata.is_file() {
        return Err("it is not a regular file.".to_owned());
    }
    if metadata.len() > MAX_WHOLE_BYTES && !has_range {
        let (size, limit) = (metadata.len() as f64 / f64::from(1 << 20), MAX_WHOLE_BYTES >> 20);
        return Err(format!("it is too large ({size:.1} MB; the limit is {limit} MB). Give an offset or a limit."));
    }
    let file = open_regular(path).map_err(explain)?;
    let mut text = decoded(file, vec![0; 8 << 10]).map_err(explain)?;
    let mut start = Vec::new();
    text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start).map_err(explain)?;
    if start.contains(&0) {
        return Err("it is a binary file, and only text can be shown.".to_owned());
    }
    Ok(BufReader::with_capacity(64 << 10, io::Cursor::new(start).chain(text)))
}

fn numbered_lines(
    mut text: impl BufRead,
    first: u64,
    limit: u64,
    mut room: usize,
    stop: &AtomicBool,
) -> Result<String, String> {
    let explain = |error: io::Error| format!("{error}.");
    let last = first.saturating_add(limit - 1);
    let (mut answer, mut line, mut number) = (String::new(), Vec::new(), 0);
    let up_to = |end: u64, answer: &str| {
        format!("{answer}\n(Showing lines {first}-{end}. Use offset={} to continue.)", end + 1)
    };
    while !text.fill_buf().map_err(explain)?.is_empty() {
        check(stop)?;
        if number == last {
            return Ok(up_to(number, &answer));
        }
        number += 1;
        // Only what can be shown is kept, so a file of one huge line takes no memory.
        line.clear();
        text.by_ref().take(4 * (MAX_LINE_CHARACTERS as u64 + 1)).read_until(b'\n', &mut line).map_err(explain)?;
        if !line.ends_with(b"\n") {
            text.skip_until(b'\n').map_err(explain)?;
        }
        if number >= first {
            let shown = format!("{number}: {}\n", shown_line(&line));
            let length = quoted_length(&shown);
            if length > room && number > first {
                return Ok(up_to(number - 1, &answer));
            }
            room = room.saturating_sub(length);
            answer.push_str(&shown);
        }
    }
    let total = count(number as usize, "line");
    match number {
        0 if first == 1 => Ok("(The file is empty)".to_owned()),
        _ if number < first => Err(format!("lines {first}-{last} are past its end; it has {total}. Lower the offset.")),
        _ => Ok(format!("{answer}\n(End of file - total {total})")),
    }
}
