//! Putting off the end of the process while it does something that must not stop halfway.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, LazyLock, Mutex};

use signal_hook::{consts, flag, low_level};

use super::threads::lock;

#[cfg(unix)]
const ENDING: [c_int; 4] = [consts::SIGINT, consts::SIGTERM, consts::SIGHUP, consts::SIGQUIT];
#[cfg(windows)]
const ENDING: [c_int; 3] = [consts::SIGINT, consts::SIGTERM, consts::SIGBREAK];

static HOLDS: Mutex<usize> = Mutex::new(0);
static RELEASED: Condvar = Condvar::new();
static FLAGS: LazyLock<Flags> = LazyLock::new(Flags::install);

/// While one exists, a signal that would end the process waits. It takes effect when the last one is dropped.
pub struct Hold(());

struct Flags {
    /// The number of the signal that has come, or 0.
    pending: Arc<AtomicUsize>,
    ends_at_once: Arc<AtomicBool>,
}

impl Hold {
    pub fn begin() -> Self {
        let mut holds = lock(&HOLDS);
        *holds += 1;
        FLAGS.ends_at_once.store(false, SeqCst);
        Self(())
    }

    pub fn has_signal(&self) -> bool {
        FLAGS.pending.load(SeqCst) != 0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut holds = lock(&HOLDS);
        *holds -= 1;
        if *holds > 0 {
            return;
        }
        FLAGS.ends_at_once.store(true, SeqCst);
        if self.has_signal() {
            _ = low_level::emulate_default_handler(FLAGS.pending.load(SeqCst) as c_int);
        }
        RELEASED.notify_all();
    }
}

/// For the end of the process: waits until other threads have dropped their holds, and lets them take no more.
pub fn wait_for_holds() {
    std::mem::forget(RELEASED.wait_while(lock(&HOLDS), |holds| *holds > 0));
}

impl Flags {
    fn install() -> Self {
        let flags = Self { pending: Arc::default(), ends_at_once: Arc::default() };
        for signal in ENDING.into_iter().filter(|signal| !is_ignored(*signal)) {
            _ = flag::register_usize(signal, flags.pending.clone(), signal as usize);
            _ = flag::register_conditional_default(signal, flags.ends_at_once.clone());
        }
        flags
    }
}

/// What `nohup` or a shell has turned off stays off.
#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe library reads a signal's action")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
fn is_ignored(_: c_int) -> bool {
    false
}
