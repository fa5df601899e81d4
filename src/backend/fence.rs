//! Diagnostics from a server whose pushes name no version, come in stages, or do not come at all for a clean file.
//!
//! The server is shown the text with a last line that is wrong and has a name of its own. A report that quotes this
//! name is of this text, and comes from a real check of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::diagnostics::Published;
use super::readiness::{IDLE_TICKS, ticks};
use super::{Feature, Report, ServerSession};
use crate::lang::Source;
use crate::mux::{Command, FENCE, Mux, State, Text, View};
use crate::note::{Fault, Reply};

/// A report may be followed by a fuller one within this time.
const SETTLE: Duration = Duration::from_millis(250);
/// A server that has neither computed nor reported for this long will not report the fence.
const GIVE_UP_AFTER: Duration = Duration::from_secs(4);

impl ServerSession<'_> {
    /// `files` are the view's texts of open files.
    pub(super) async fn fenced_reports(&self, view: View, files: &[Arc<Source>], fence: &str) -> Reply<Vec<Report>> {
        let report = |(source, (published, is_reached)): (_, (_, bool))| {
            let report = self.report_of(source, published);
            let why = "the project's settings leave it out, or it is no part of a project";
            Report { unchecked: (!is_reached && !report.has_errors()).then(|| why.to_owned()), ..report }
        };
        Ok(files.iter().zip(self.fenced(view, files, fence).await?).map(report).collect())
    }

    /// A server checks a text as soon as it has that, and may put off reading the others until it is asked about them.
    async fn show_and_settle(&self, view: View) -> Reply<()> {
        let changing: Vec<_> = {
            let mux = self.server.mux();
            mux.open_documents().filter(|key| !mux.holds(key, view)).cloned().collect()
        };
        self.server.command(Command::Show(view));
        for key in changing {
            let asking = self.ask_in::<Value>(view, Feature::Outline.method(), json!({"textDocument": {"uri": &*key}}));
            asking.await.map(drop).or_else(|fault| if fault.is_refusal() { Ok(()) } else { Err(fault) })?;
        }
        Ok(())
    }

    /// Each file's diagnostics, and whether the server got as far as its fence.
    pub(super) async fn fenced(
        &self,
        view: View,
        files: &[Arc<Source>],
        fence: &str,
    ) -> Reply<Vec<(Vec<Published>, bool)>> {
        static FENCES: AtomicU64 = AtomicU64::new(0);
        let Some(first) = files.first() else { return Ok(Vec::new()) };
        let with_fence = |source: &Arc<Source>| {
            let name = format!("{FENCE}{}_", FENCES.fetch_add(1, Ordering::Relaxed));
            let text = format!("{}\n{}\n", &*source.text, fence.replace("{name}", &name));
            (Source::new(source.path.clone(), Some(Text::new(&text))), name)
        };
        let fenced: Vec<_> = files.iter().map(with_fence).collect();
        let texts = fenced.iter().map(|(it, _)| (self.workspace.source(&it.path), it.text.to_string()));
        let draft = self.draft_over(view, texts.collect());
        let seen = |(source, name): &(Arc<Source>, String)| {
            let items: Vec<Published> = self.server.mux().fenced(&source.key)?.get(&["params", "diagnostics"])?;
            items.iter().any(|it| it.message.contains(name)).then_some(items)
        };
        let is_shown = |mux: &Mux| *mux.state() != State::Running || mux.holds(&first.key, draft.view);
        let waiting = async {
            loop {
                if !self.server.mux().holds(&first.key, draft.view) {
                    self.show_and_settle(view).await?;
                    self.server.command(Command::Show(draft.view));
                }
                let (before, reports) = (ticks(&self.server), self.server.mux().fenced_reports());
                let found: Vec<_> = fenced.iter().map(seen).collect();
                let is_whole = found.iter().all(Option::is_some);
                let news = self.server.until(|mux| (mux.fenced_reports() != reports || !is_shown(mux)).then_some(()));
                if timeout(if is_whole { SETTLE } else { GIVE_UP_AFTER }, news).await.is_ok() {
                    continue;
                }
                if let State::Failed(why) = self.server.mux().state() {
                    return Err(Fault::Unavailable(why.clone()));
                }
                let is_working = self.is_busy() || ticks(&self.server) > before.map(|it| it + 8 * IDLE_TICKS);
                if is_whole || !is_working || self.is_in_trouble() {
                    return Ok(found);
                }
            }
        };
        let doing = format!("waiting for {} to check {}", self.server.name(), first.path.display());
        let found = self.clock.limit(&doing, waiting).await?;
        let own = |(index, found): (usize, Option<Vec<Published>>)| {
            let (source, (fenced, _)) = (&files[index], &fenced[index]);
            let Some(mut items) = found else {
                // A syntax error can swallow the fence, or keep the server from looking at names.
                let pushed = self.server.mux().last_pushed(&fenced.key, &fenced.text).cloned();
                return (pushed.and_then(|it| it.get(&["params", "diagnostics"])).unwrap_or_default(), false);
            };
            // Where the fence is an unknown name and no more, all that lies on its line is about it.
            items.retain(|it| fenced.offset(it.range.start, self.counting()) <= source.text.len());
            (items, true)
        };
        Ok(found.into_iter().enumerate().map(own).collect())
    }
}
