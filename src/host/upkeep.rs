//! Ending the servers that nobody uses: after the idle time, when their project is deleted, or to free memory.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::Instant;

use super::instance::Instance;
use super::registry::Host;
use super::usage::{Limits, memory_of_processes};
use crate::checker::ResidentUse;

/// How often servers are looked at, while there are any.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Measuring memory reads about every process of the machine, so it is done seldom unless the use of servers changed.
const MEASURE_EVERY: Duration = Duration::from_secs(10);

/// It must run on the worker, where it cannot come between a query's choice of a server and its lease.
async fn keep_within(host: Arc<Host>, limits: Limits) {
    let (mut measured_at, mut measured_use) = (Instant::now(), Vec::new());
    let mut rootless = Vec::new();
    loop {
        let runner = &host.checks.runner;
        tokio::select! {
            () = host.until_has_servers_is(true) => {}
            () = runner.until_in_use() => {}
        }
        tokio::time::sleep(LOOK_EVERY).await;
        runner.tidy(limits.idle).await;
        // A folder that is only moved away for a moment is back by the next look.
        let had_no_root = std::mem::replace(&mut rootless, running_without_root(&host));
        let is_due = |instance: &Arc<Instance>| {
            let is_among = |all: &[Weak<Instance>]| all.iter().any(|other| other.as_ptr() == Arc::as_ptr(instance));
            let is_deleted = is_among(&had_no_root) && is_among(&rootless);
            instance.server.idle_since().is_some_and(|since| is_deleted || since.elapsed() >= limits.idle)
        };
        host.end_unused(host.instances().into_iter().filter(is_due).collect()).await;

        let (instances, residents) = (host.instances(), runner.residents());
        let present_use = instances.iter().map(|instance| instance.server.idle_since());
        let present_use: Vec<_> = present_use.chain(residents.iter().map(|resident| resident.idle_since)).collect();
        let has_a_choice = present_use.len() > 1 && present_use.iter().any(Option::is_some);
        if let Some(budget) = limits.memory.filter(|_| has_a_choice)
            && (present_use != measured_use || measured_at.elapsed() >= MEASURE_EVERY)
        {
            (measured_at, measured_use) = (Instant::now(), present_use);
            end_past_budget(&host, instances, residents, budget).await;
        }
    }
}

/// One that has failed has no process to end, and `sextant status` still has to say why it failed.
fn running_without_root(host: &Host) -> Vec<Weak<Instance>> {
    let is_wanted = |it: &&Arc<Instance>| it.server.pid.load(Ordering::Relaxed) != 0 && it.has_lost_root();
    host.instances().iter().filter(is_wanted).map(Arc::downgrade).collect()
}

/// A checker's resident process counts as a server.
async fn end_past_budget(host: &Host, instances: Vec<Arc<Instance>>, residents: Vec<ResidentUse>, budget: u64) {
    let servers =
        instances.iter().map(|instance| (instance.server.pid.load(Ordering::Relaxed), instance.server.idle_since()));
    let (pids, idle): (Vec<_>, Vec<_>) =
        servers.chain(residents.iter().map(|resident| (resident.pid, resident.idle_since))).unzip();
    let memory = memory_of_processes(pids.clone()).await.into_iter().map(Option::unwrap_or_default);
    let due = least_recently_used(&idle.into_iter().zip(memory).collect::<Vec<_>>(), budget);
    let say = |instance: &Arc<Instance>| {
        let (name, root) = (instance.server.name(), instance.server.launch.root.display());
        tracing::info!(%root, "ending {name}: the servers take more than {} MB", budget >> 20);
    };
    host.end_unused(due.iter().filter_map(|index| instances.get(*index).cloned()).inspect(say).collect()).await;
    host.checks.runner.end_residents(|pid| due.iter().any(|index| pids[*index] == pid)).await;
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

impl Host {
    /// Starts its upkeep, if it has limits.
    pub fn kept_up(self: Arc<Self>) -> Arc<Self> {
        if let Some(limits) = self.limits {
            super::worker::spawn(self.stopping.clone().run_until_cancelled_owned(keep_within(self.clone(), limits)));
        }
        self
    }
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
