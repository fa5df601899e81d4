//! How much memory the machine has.

/// In bytes. In a container, it is the container's share. `None` where the system does not say.
#[cfg(target_os = "linux")]
pub fn total() -> Option<u64> {
    let read = |path: &std::path::Path| std::fs::read_to_string(path).ok();
    let report = read("/proc/meminfo".as_ref())?;
    let kilobytes = report.lines().find_map(|line| line.strip_prefix("MemTotal:"))?.split_whitespace().next()?;
    let groups = read("/proc/self/cgroup".as_ref()).unwrap_or_default();
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let top = std::path::Path::new("/sys/fs/cgroup");
    let files = std::path::Path::new(group).ancestors().map(|group| top.join(group).join("memory.max"));
    let limits = files.chain([top.join("memory/memory.limit_in_bytes")]);
    limits.filter_map(|file| read(&file)?.trim().parse().ok()).chain([kilobytes.parse::<u64>().ok()? << 10]).min()
}

#[cfg(all(unix, not(target_os = "linux")))]
pub fn total() -> Option<u64> {
    let output = std::process::Command::new("/usr/sbin/sysctl").args(["-n", "hw.memsize"]).output().ok()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().ok()
}

#[cfg(not(unix))]
pub fn total() -> Option<u64> {
    None
}
