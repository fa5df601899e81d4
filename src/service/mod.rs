//! The services that agents call: [`serve`] for the OpenCode plugin, and [`mcp`] and [`hook`] for others.
//!
//! Each call loads a [`Project`] afresh, so changed settings need no restart, and both services run the same `tools`.

mod cap;
mod definitions;
mod edited;
mod grep;
mod hook;
mod mcp;
mod places;
mod prepare;
mod refactor;
mod serve;
mod tools;

use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

pub use hook::hook;
pub use mcp::mcp;
pub use serve::serve;
use tokio::io::{AsyncRead, ReadBuf, Stdin};
use tokio_util::sync::CancellationToken;

use crate::config::trust::Consent;
use crate::config::{Declaration, Problem, Settings};
use crate::edit::{Notice, recover};
use crate::os::threads::blocking;
use crate::query::{Answer, Asker};
use crate::search::Scope;

/// The settings and external directories of one opened directory, as they are now.
struct Project {
    settings: Settings,
    scope: Scope,
    declaration: Option<Declaration>,
    consent: Consent,
    /// What there is to tell of interrupted writes.
    notices: Vec<(Notice, Problem)>,
}

impl Project {
    async fn load(directory: PathBuf, declaration: Option<Declaration>, consent: Consent) -> Result<Arc<Self>, String> {
        blocking(move |_| {
            let settings = match consent {
                Consent::Given => Settings::load(&directory, declaration.as_ref()),
                Consent::Remembered => Settings::load_for_agent(&directory),
            };
            let notices = settings.home.state.iter().flat_map(|state| recover(state, &settings.opened));
            let notices = notices.map(|notice| (notice.clone(), notice.to_problem())).collect();
            let mut scope = Scope::resolve(&settings);
            scope.max_answer = Some(cap::MAX_BODY);
            Ok(Arc::new(Self { settings, scope, declaration, consent, notices }))
        })
        .await
    }

    fn problems(&self) -> impl Iterator<Item = &Problem> {
        let notices = self.notices.iter().map(|(_, problem)| problem);
        notices.chain(&self.settings.problems).chain(&self.scope.problems)
    }

    /// What this conversation has yet to hear of interrupted writes, and then `text`.
    fn after_notices(&self, conversation: &str, text: String) -> String {
        let untold = self.notices.iter().filter(|(notice, _)| notice.is_news_to(conversation));
        let lines = untold.map(|(notice, _)| format!("Sextant, for you and the user: {}", notice.to_text()));
        lines.chain((!text.is_empty()).then_some(text)).collect::<Vec<_>>().join("\n")
    }

    fn asker(&self) -> Asker {
        Asker::new(&self.settings, &self.scope)
    }

    /// An answer as a model reads it. The model takes relative paths to start at `served`, unless it is told.
    fn text_of(&self, answer: &Answer, served: &Self) -> String {
        self.placed(answer.to_text(&self.settings.opened), served)
    }

    fn placed(&self, text: String, served: &Self) -> String {
        let opened = &self.settings.opened;
        if *opened == served.settings.opened { text } else { format!("{text}\n(Paths start at {}.)", opened.display()) }
    }

    /// The git worktree, or without one the opened directory.
    fn root(&self) -> &Path {
        self.settings.worktree.as_ref().unwrap_or(&self.settings.opened)
    }
}

/// Standard input that tells when it ends. Both protocol libraries would first finish their calls, for nobody.
struct Input {
    stdin: Stdin,
    ended: CancellationToken,
}

impl Input {
    fn new() -> (Self, CancellationToken) {
        let ended = CancellationToken::new();
        (Self { stdin: tokio::io::stdin(), ended: ended.clone() }, ended)
    }
}

impl AsyncRead for Input {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let result = std::task::ready!(Pin::new(&mut self.stdin).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.ended.cancel();
        }
        Poll::Ready(result)
    }
}

/// Runs a service to its end, or until its input has ended and quick calls have had time to be answered.
async fn until_abandoned<T>(service: impl Future<Output = T>, ended: CancellationToken) -> Option<T> {
    let grace = async {
        ended.cancelled().await;
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    };
    tokio::select! {
        outcome = service => Some(outcome),
        () = grace => None,
    }
}
