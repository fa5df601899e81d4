//! Diagnostics from a server whose pushes name no version, come in stages, or do not come at all for a clean file.
//!
//! The server is shown the text with a last line that is wrong and has a name of its own. A report that quotes this
//! name is of this text, and comes from a real check of it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::timeout;

use super::diagnostics::Published;
use super::readiness::{IDLE_TICKS, ticks};
use super::{Fault, Reply, ServerSession, Source};
use crate::mux::{Command, FENCE, State, Text, View};

/// A report may be followed by a fuller one within this time.
const SETTLE: Duration = Duration::from_millis(250);
/// A server that has neither computed nor reported for this long will not report the fence.
const GIVE_UP_AFTER: Duration = Duration::from_secs(4);

impl ServerSession<'_> {
    /// `source` is the view's text of an open file. Also returns whether the server got as far as the fence.
    pub(super) async fn fenced(&self, view: View, source: &Source, fence: &str) -> Reply<(Vec<Published>, bool)> {
        static FENCES: AtomicU64 = AtomicU64::new(0);
        let name = format!("{FENCE}{}_", FENCES.fetch_add(1, Ordering::Relaxed));
        let text = format!("{}\n{}\n", &*source.text, fence.replace("{name}", &name));
        let (key, fenced) = (&source.key, Source::new(source.path.clone(), Some(Text::new(&text))));
        let draft = self.draft_over(view, self.workspace.source(&source.path), text);
        let seen = || {
            let items: Vec<Published> = self.server.mux().fenced(key).0?.get(&["params", "diagnostics"])?;
            items.iter().any(|it| it.message.contains(&name)).then_some(items)
        };
        let waiting = async {
            loop {
                self.server.command(Command::Show(draft.view));
                let (before, reports) = (ticks(&self.server), self.server.mux().fenced(key).1);
                let found = seen();
                let news = self.server.until(|mux| {
                    let is_displaced = *mux.state() == State::Running && !mux.holds(key, draft.view);
                    (mux.fenced(key).1 != reports || is_displaced).then_some(())
                });
                if timeout(if found.is_some() { SETTLE } else { GIVE_UP_AFTER }, news).await.is_ok() {
                    continue;
                }
                let state = self.server.mux().state().clone();
                match (found, state) {
                    (_, State::Failed(why)) => return Err(Fault::Unavailable(why)),
                    (Some(items), _) => return Ok((items, true)),
                    _ if self.is_busy() || ticks(&self.server) > before.map(|it| it + 4 * IDLE_TICKS) => {}
                    _ => break,
                }
            }
            // A syntax error can swallow the fence, or keep the server from looking at names.
            let pushed = self.server.mux().last_pushed(key, &fenced.text).cloned();
            Ok((pushed.and_then(|it| it.get(&["params", "diagnostics"])).unwrap_or_default(), false))
        };
        let doing = format!("waiting for {} to check {}", self.server.name(), source.path.display());
        let (mut items, is_reached): (Vec<Published>, _) = self.clock.limit(&doing, waiting).await?;
        // Where the fence is an unknown name and no more, all that lies on its line is about it.
        let is_own = |it: &Published| fenced.offset(it.range.start, self.counting()) <= source.text.len();
        items.retain(|it| is_own(it) || !is_reached);
        Ok((items, is_reached))
    }
}
