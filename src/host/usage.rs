//! What the servers may take, and what they do.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::instance::Instance;
use crate::config::Settings;
use crate::os::process::usages;
use crate::os::threads::blocking;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How long an unused server stays.
    pub idle: Duration,
    /// The bytes that all servers may take together.
    pub memory: Option<u64>,
}

impl Limits {
    pub fn of(settings: &Settings) -> Self {
        let chosen = settings.max_server_megabytes.map(|megabytes| megabytes.saturating_mul(1 << 20));
        Self { idle: settings.idle, memory: chosen.or_else(|| Some(crate::os::memory::total()? / 2)) }
    }
}

/// The resident bytes of each one's processes.
pub async fn memory_of(instances: &[Arc<Instance>]) -> Vec<Option<u64>> {
    memory_of_processes(instances.iter().map(|instance| instance.server.pid.load(Ordering::Relaxed)).collect()).await
}

pub async fn memory_of_processes(pids: Vec<u32>) -> Vec<Option<u64>> {
    let count = pids.len();
    let usages = blocking(move |_| Ok(usages(&pids))).await.unwrap_or_else(|_| vec![None; count]);
    usages.into_iter().map(|usage| Some(usage?.memory_bytes)).collect()
}
