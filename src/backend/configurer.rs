//! Having the compilation database made that a server was told to use, where the user has none.

use std::sync::Arc;

use async_trait::async_trait;

use super::Progress;
use crate::config::Launch;
use crate::note::Reply;
use crate::os::clock::Clock;
use crate::search::Engine;

#[async_trait]
pub trait Configurer: Send + Sync {
    /// Brings the private database of a launch level with the disk. The error is the reason why it cannot, and the mend.
    async fn refresh(&self, launch: &Launch, engine: &Arc<Engine>, progress: Progress<'_>) -> Result<(), String>;
}

/// Returns why the server lacks an up-to-date database, if Sextant should have made one.
pub(super) async fn refresh(
    configurer: &dyn Configurer,
    (launch, engine): (&Launch, &Arc<Engine>),
    (clock, progress): (Clock, Progress<'_>),
) -> Reply<Option<String>> {
    if !launch.origin.as_ref().is_some_and(|origin| origin.is_private()) {
        return Ok(None);
    }
    let refreshing = clock.within(configurer.refresh(launch, engine, progress));
    Ok(refreshing.await.ok_or_else(|| clock.ran_out("configuring the project, which goes on in the background"))?.err())
}
