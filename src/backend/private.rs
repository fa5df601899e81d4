//! A second process of a server, which no client or query shares.
//!
//! All of clangd's checks run there. It is shown texts that are not the disk's, and its index would keep their places.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::{Report, Server, ServerSession};
use crate::config::{Changes, Launch};
use crate::lang::Source;
use crate::mux::{Command, Key, View};
use crate::note::Reply;

/// Marks such a process, and so gives it an identity of its own.
const VARIABLE: &str = "SEXTANT_PRIVATE";

/// The launch of such a process.
pub fn private_launch(shared: &Launch) -> Launch {
    let mut launch = shared.clone();
    let mut preset = (*launch.preset).clone();
    preset.env.insert(VARIABLE.to_owned(), "1".to_owned());
    launch.env.extend(preset.env.clone());
    super::quirks::of(&preset).make_private(&mut launch.command);
    (launch.preset, launch.is_clients) = (preset.into(), false);
    launch
}

/// Files that are open with chosen texts. clangd can block for good when one is closed during its first parse, so a
/// process that is left before it has reported on all of them is replaced.
pub(super) struct Opened {
    server: Arc<Server>,
    keys: Vec<Key>,
    is_reported: bool,
}

impl Server {
    /// Whether it is a second process, of a server that parses each file alone.
    pub fn is_private(&self) -> bool {
        self.launch.preset.changes == Changes::Index && self.launch.env.contains_key(VARIABLE)
    }
}

impl ServerSession<'_> {
    /// Opens files with these texts, and returns their reports. They close when `Opened` is dropped.
    pub(super) async fn open_privately(&self, texts: &[Arc<Source>]) -> Reply<(Opened, Vec<Report>)> {
        let mut opened = Opened { server: self.server.clone(), keys: Vec::new(), is_reported: false };
        for source in texts {
            opened.keys.push(source.key.clone());
            self.server.command(Command::Pin { uri: source.key.to_string(), text: Some(source.text.clone()) });
            // The disk's text may be read again at any time, and a draft outlasts that.
            self.server.command(Command::Draft(PRIVATE, source.key.clone(), Some(source.text.clone())));
        }
        let published = try_join_all(texts.iter().map(|it| self.pushed(View::Draft(PRIVATE), it))).await?;
        opened.is_reported = true;
        Ok((opened, texts.iter().zip(published).map(|(source, it)| self.report_of(source, it)).collect()))
    }

    /// The report of an open file, from a new parse.
    pub(super) async fn report_afresh(&self, opened: &mut Opened, source: &Arc<Source>) -> Reply<Report> {
        opened.is_reported = false;
        self.server.command(Command::Recheck { key: source.key.clone(), reopen: true });
        let published = self.pushed(View::Draft(PRIVATE), source).await?;
        opened.is_reported = true;
        Ok(self.report_of(source, published))
    }
}

/// The number of the one draft that such a process holds.
const PRIVATE: u64 = u64::MAX;

impl Drop for Opened {
    fn drop(&mut self) {
        self.keys.drain(..).for_each(|key| self.server.command(Command::Unpin(key)));
        if !self.is_reported {
            self.server.command(Command::Restart);
        }
    }
}
