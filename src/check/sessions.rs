//! The servers of one piece of work, each started only when it is first needed.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::roots_of;
use crate::backend::{Backend, Progress, Server, ServerSession};
use crate::mux::View;
use crate::note::{Fault, Note};
use crate::os::clock::Clock;
use crate::query::{Asker, Choices, Coverage, Evidence, Servers, cover};

const MAX_SERVERS: usize = 32;

pub struct Sessions<'a> {
    host: &'a dyn Servers,
    asker: &'a Asker,
    pace: (Clock, Progress<'a>),
    /// Filled from the front.
    slots: Vec<OnceLock<ServerSession<'a>>>,
    /// The servers that ran before.
    warm: Vec<Arc<Server>>,
}

impl<'a> Sessions<'a> {
    pub fn new(host: &'a dyn Servers, asker: &'a Asker, pace: (Clock, Progress<'a>)) -> Self {
        Self { host, asker, pace, slots: (0..MAX_SERVERS).map(|_| OnceLock::new()).collect(), warm: host.running() }
    }

    /// Whether the server of a file ran before this work began.
    pub fn is_warm(&self, file: &Path) -> bool {
        let server = Choices::new(self.asker).server(self.host, file, &[]);
        server.is_ok_and(|server| self.warm.iter().any(|other| Arc::ptr_eq(other, &server)))
    }

    /// The proofs of those that were asked, and the doubts of the others.
    pub async fn cover(&self) -> (Vec<Coverage>, Vec<Note>) {
        let (mut coverages, mut doubts) = (Vec::new(), Vec::new());
        for slot in &self.slots {
            let Some(session) = slot.get() else { break };
            match cover(session, Evidence::Declarations).await {
                Ok(coverage) => coverages.push(coverage),
                Err(notes) => doubts.extend(notes),
            }
        }
        (coverages, doubts)
    }

    /// The server of a file, ready for questions about it.
    pub async fn of(&self, file: &Path) -> Result<&dyn Backend, Note> {
        let Self { host, asker, .. } = self;
        let server = Choices::new(asker).server(*host, file, &[])?;
        let slot = self.slots.iter().find(|slot| slot.get().is_none_or(|own| Arc::ptr_eq(&own.server, &server)));
        let slot = slot.ok_or_else(|| Fault::Internal(format!("this concerns over {MAX_SERVERS} servers")))?;
        if let Some(session) = slot.get() {
            session.enter(&session.workspace().source(file)).await?;
            return Ok(session);
        }
        let roots = (roots_of(asker, &server), Some(&asker.scope));
        let session = ServerSession::connect(&server, View::Query(None), roots, file, self.pace).await?;
        // One that nobody waited for has answered nothing, and so needs no proof.
        session.enter(&session.workspace().source(file)).await?;
        Ok(slot.get_or_init(|| session))
    }
}
