//! Process trees that cannot outlive their owner, and processes that must.

use std::io;
use std::process::{ExitStatus, Stdio};

use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::pipes::{Reader, widen_pipe};

pub use platform::{ProcessTree, allow_open_files, kill, leave_session, most_open_files, stopped_at, terminated};

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: Reader,
    pub stderr: ChildStderr,
}

/// What a process and its descendants use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Usage {
    pub memory_bytes: u64,
    /// Processor time, in the system's own unit.
    pub ticks: u64,
}

/// `None` where the system does not say.
pub fn usage(pid: u32) -> Option<Usage> {
    take_family(&mut platform::processes(), pid)
}

/// For several at the cost of one. None of them may descend from another.
pub fn usages(pids: &[u32]) -> Vec<Option<Usage>> {
    let mut all = if pids.is_empty() { Vec::new() } else { platform::processes() };
    all.retain(|process| process.pid != 0);
    pids.iter().map(|pid| take_family(&mut all, *pid)).collect()
}

fn take_family(all: &mut Vec<Process>, pid: u32) -> Option<Usage> {
    let mut family = vec![all.swap_remove(all.iter().position(|process| process.pid == pid)?)];
    let mut next = 0;
    while let Some(parent) = family.get(next).map(|process| process.pid) {
        family.extend(all.extract_if(.., |process| process.parent == parent));
        next += 1;
    }
    let sum = |part: fn(&Usage) -> u64| family.iter().map(|process| part(&process.usage)).sum();
    Some(Usage { memory_bytes: sum(|usage| usage.memory_bytes), ticks: sum(|usage| usage.ticks) })
}

struct Process {
    pid: u32,
    parent: u32,
    usage: Usage,
}

fn pipes(stdin: Option<ChildStdin>, stdout: Option<ChildStdout>, stderr: Option<ChildStderr>) -> io::Result<Pipes> {
    let ((stdin, stdout), stderr) =
        stdin.zip(stdout).zip(stderr).ok_or_else(|| io::Error::other("the process has no pipes"))?;
    widen_pipe(&stdout);
    #[cfg(unix)]
    let stdout = super::pipes::reader_of(stdout.into_owned_fd()?)?;
    #[cfg(windows)]
    let stdout = Box::new(stdout);
    Ok(Pipes { stdin, stdout, stderr })
}

fn piped(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
}

/// The one spelling of an environment variable's name. Windows ignores its case, and usually writes `Path`.
pub fn variable_name(name: String) -> String {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name }
}

/// Keeps a daemon apart from the console and the standard streams of the process that starts it.
pub fn detach(command: &mut std::process::Command) -> &mut std::process::Command {
    #[cfg(windows)]
    {
        platform::keep_streams_to_itself();
        std::os::windows::process::CommandExt::creation_flags(command, platform::NO_WINDOW_NEW_GROUP);
    }
    command
}

/// Stdin and stdout without the standard library's buffers, one of which splits a write at each line end.
pub fn raw_stdio() -> io::Result<(std::fs::File, std::fs::File)> {
    #[cfg(unix)]
    let own = |stream: &dyn std::os::fd::AsFd| stream.as_fd().try_clone_to_owned();
    #[cfg(windows)]
    let own = |stream: &dyn std::os::windows::io::AsHandle| stream.as_handle().try_clone_to_owned();
    let (stdin, stdout) = (own(&io::stdin())?.into(), own(&io::stdout())?.into());
    widen_pipe(&stdout);
    Ok((stdin, stdout))
}

#[cfg(unix)]
mod platform {
    use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};
    use tokio::process::Child;
    use tokio::signal::unix::{SignalKind, signal};

    use super::*;

    /// A process group. Its leader is a shell that waits on a pipe from the owner and then kills the group,
    /// so that even an owner killed with SIGKILL leaves nothing behind.
    pub struct ProcessTree {
        child: Child,
        guard: Child,
    }

    impl ProcessTree {
        pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
            let mut guard = Command::new("/bin/sh");
            guard.args(["-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]).env_clear().current_dir("/");
            let guard =
                guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
            let mut child = piped(&mut command).process_group(guard.id().unwrap_or_default() as i32).spawn()?;
            let pipes = pipes(child.stdin.take(), child.stdout.take(), child.stderr.take())?;
            Ok((Self { child, guard }, pipes))
        }

        pub fn pid(&self) -> Option<u32> {
            self.child.id()
        }

        pub async fn wait(&mut self) -> io::Result<ExitStatus> {
            self.child.wait().await
        }

        pub async fn kill(mut self) {
            // The guard has not been reaped, so its id still names this group and no other.
            if let Some(group) = self.guard.id().and_then(|id| Pid::from_raw(id as i32)) {
                _ = kill_process_group(group, Signal::KILL);
            }
            _ = self.child.kill().await;
            _ = self.guard.wait().await;
        }
    }

    pub fn leave_session() {
        _ = rustix::process::setsid();
    }

    /// Raises this process's limit to `count` where it is lower, as far as the system lets it.
    pub fn allow_open_files(count: u64) {
        let limit = getrlimit(Resource::Nofile);
        let current = limit.current.map(|current| current.max(count).min(limit.maximum.unwrap_or(u64::MAX)));
        _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }

    /// The limit on open files past which this process cannot raise its own.
    pub fn most_open_files() -> u64 {
        getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX)
    }

    pub fn kill(pid: u32) {
        _ = i32::try_from(pid).ok().and_then(Pid::from_raw).map(|pid| rustix::process::kill_process(pid, Signal::KILL));
    }

    /// The processor time of a process that a signal has stopped. One that a debugger holds does not count.
    #[cfg(target_os = "linux")]
    pub fn stopped_at(pid: u32) -> Option<u64> {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let from_parent = stat.rsplit_once(") ")?.1.strip_prefix("T ")?.split(' ');
        from_parent.skip(10).take(2).map(|ticks| ticks.parse::<u64>().ok()).sum()
    }

    #[cfg(not(target_os = "linux"))]
    pub fn stopped_at(pid: u32) -> Option<u64> {
        let listing = std::process::Command::new("ps").args(["-o", "state=,time=", "-p", &pid.to_string()]).output();
        let line = String::from_utf8(listing.ok()?.stdout).ok()?;
        let (state, time) = line.trim().split_once(' ')?;
        time.trim().replace([':', '.', '-'], "").parse().ok().filter(|_| state.starts_with('T') && !state.contains('X'))
    }

    /// Ends when the process is asked to.
    pub async fn terminated() {
        match signal(SignalKind::terminate()) {
            Ok(mut signal) => _ = signal.recv().await,
            Err(_) => std::future::pending().await,
        }
    }

    #[cfg(target_os = "linux")]
    pub(super) fn processes() -> Vec<Process> {
        let read = |entry: std::fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
            // The name, in parentheses, may hold spaces; proc(5) numbers the fields after it from 3.
            let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
            let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
            let memory_bytes = field(24)? * rustix::param::page_size() as u64;
            Some(Process {
                pid,
                parent: field(4)? as u32,
                usage: Usage { memory_bytes, ticks: field(14)? + field(15)? },
            })
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn processes() -> Vec<Process> {
        let read = |line: &str| {
            let mut fields =
                line.split_whitespace().map(|field| field.replace([':', '.', '-'], "").parse::<u64>().ok());
            let (pid, parent) = (fields.next()?? as u32, fields.next()?? as u32);
            Some(Process { pid, parent, usage: Usage { memory_bytes: fields.next()?? << 10, ticks: fields.next()?? } })
        };
        let listing = std::process::Command::new("ps").args(["-axo", "pid=,ppid=,rss=,time="]).output();
        listing.map(|it| String::from_utf8_lossy(&it.stdout).lines().filter_map(read).collect()).unwrap_or_default()
    }
}

#[cfg(windows)]
mod platform {
    use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

    use super::*;

    /// `CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP`
    pub const NO_WINDOW_NEW_GROUP: u32 = 0x0800_0200;

    /// A child gets every inheritable handle, whatever its own streams are, and would hold a caller's pipes open.
    /// A stream that is handed on deliberately is a copy, so it is not affected.
    pub fn keep_streams_to_itself() {
        use std::os::windows::io::AsRawHandle;

        use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

        for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
            // SAFETY: it takes no pointer to memory, and only fails for a handle that is not valid.
            #[expect(unsafe_code, reason = "the standard library has no stable way")]
            unsafe {
                SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0);
            }
        }
    }

    /// A job object, which the system ends when its owner's handle closes.
    pub struct ProcessTree(Box<dyn ChildWrapper>);

    impl ProcessTree {
        pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
            piped(&mut command);
            let mut child = CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()?;
            let pipes = pipes(child.stdin().take(), child.stdout().take(), child.stderr().take())?;
            Ok((Self(child), pipes))
        }

        pub fn pid(&self) -> Option<u32> {
            self.0.id()
        }

        pub async fn wait(&mut self) -> io::Result<ExitStatus> {
            self.0.inner_mut().wait().await
        }

        pub async fn kill(mut self) {
            _ = Box::into_pin(self.0.kill()).await;
        }
    }

    pub fn leave_session() {}

    pub fn allow_open_files(_: u64) {}

    pub fn most_open_files() -> u64 {
        u64::MAX
    }

    /// No signal stops a process here, so there is never one to kill.
    pub fn stopped_at(_: u32) -> Option<u64> {
        None
    }

    pub fn kill(_: u32) {}

    pub async fn terminated() {
        _ = tokio::signal::ctrl_c().await;
    }

    pub(super) fn processes() -> Vec<Process> {
        Vec::new()
    }
}
