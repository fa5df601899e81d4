//! Ending the servers that nobody uses: after the idle time, when their project is deleted, or to free memory.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::Instant;

use super::instance::Instance;
use super::registry::Host;
use crate::config::Settings;
use crate::os::process::usages;
use crate::os::threads::blocking;

/// How often servers are looked at, while there are any.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Measuring memory reads about every process of the machine, so it is done seldom unless the use of servers changed.
const MEASURE_EVERY: Duration = Duration::from_secs(10);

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

/// It must run on the worker, where it cannot come between a query's choice of a server and its lease.
pub async fn keep_within(host: Arc<Host>, limits: Limits) {
    let (mut measured_at, mut measured_use) = (Instant::now(), Vec::new());
    let mut rootless = Vec::new();
    loop {
        host.until_has_servers_is(true).await;
        tokio::time::sleep(LOOK_EVERY).await;
        // A folder that is only moved away for a moment is back by the next look.
        let had_no_root = std::mem::replace(&mut rootless, running_without_root(&host));
        let is_due = |instance: &Arc<Instance>| {
            let is_among = |all: &[Weak<Instance>]| all.iter().any(|other| other.as_ptr() == Arc::as_ptr(instance));
            let is_deleted = is_among(&had_no_root) && is_among(&rootless);
            instance.server.idle_since().is_some_and(|since| is_deleted || since.elapsed() >= limits.idle)
        };
        host.end_unused(host.instances().into_iter().filter(is_due).collect()).await;

        let instances = host.instances();
        let present_use: Vec<_> = instances.iter().map(|instance| instance.server.idle_since()).collect();
        let has_a_choice = instances.len() > 1 && present_use.iter().any(Option::is_some);
        if let Some(budget) = limits.memory.filter(|_| has_a_choice)
            && (present_use != measured_use || measured_at.elapsed() >= MEASURE_EVERY)
        {
            (measured_at, measured_use) = (Instant::now(), present_use);
            host.end_unused(past_budget(instances, budget).await).await;
        }
    }
}

/// One that has failed has no process to end, and `sextant status` still has to say why it failed.
fn running_without_root(host: &Host) -> Vec<Weak<Instance>> {
    let is_wanted = |it: &&Arc<Instance>| it.server.pid.load(Ordering::Relaxed) != 0 && it.has_lost_root();
    host.instances().iter().filter(is_wanted).map(Arc::downgrade).collect()
}

/// The resident bytes of each one's processes.
pub async fn memory_of(instances: &[Arc<Instance>]) -> Vec<Option<u64>> {
    let pids: Vec<_> = instances.iter().map(|instance| instance.server.pid.load(Ordering::Relaxed)).collect();
    let usages = blocking(move |_| Ok(usages(&pids))).await.unwrap_or_else(|_| vec![None; instances.len()]);
    usages.into_iter().map(|usage| Some(usage?.memory_bytes)).collect()
}

async fn past_budget(instances: Vec<Arc<Instance>>, budget: u64) -> Vec<Arc<Instance>> {
    let memory = memory_of(&instances).await.into_iter().map(Option::unwrap_or_default);
    let servers: Vec<_> = instances.iter().map(|instance| instance.server.idle_since()).zip(memory).collect();
    let ended = least_recently_used(&servers, budget).into_iter().map(|index| instances[index].clone());
    let say = |instance: &Arc<Instance>| {
        let (name, root) = (instance.server.name(), instance.server.launch.root.display());
        tracing::info!(%root, "ending {name}: the servers take more than {} MB", budget >> 20);
    };
    ended.inspect(say).collect()
}

/// Which servers to end, given since when each is idle and its memory. The last one used stays, whatever it takes:
/// without it, every question would start from cold.
fn least_recently_used<Time: Ord + Copy>(servers: &[(Option<Time>, u64)], budget: u64) -> Vec<usize> {
    let mut idle: Vec<_> = (0..servers.len()).filter(|index| servers[*index].0.is_some()).collect();
    idle.sort_by_key(|index| servers[*index].0);
    idle.truncate(servers.len().saturating_sub(1));
    let mut total: u64 = servers.iter().map(|(_, memory)| memory).sum();
    idle.retain(|index| {
        let must_go = total > budget && servers[*index].1 > 0;
        total -= if must_go { servers[*index].1 } else { 0 };
        must_go
    });
    idle
}

#[cfg(test)]
mod tests {
    use super::least_recently_used;

    #[test]
    fn the_longest_idle_go_until_the_rest_fit() {
        let servers = [(Some(3), 10), (None, 10), (Some(1), 10), (Some(2), 10)];
        assert_eq!(
            [40, 39, 20, 0].map(|budget| least_recently_used(&servers, budget)),
            [&[][..], &[2], &[2, 3], &[2, 3, 0]]
        );
        assert_eq!(least_recently_used(&[(Some(2), 10), (Some(1), 10)], 0), [1]);
    }
}
