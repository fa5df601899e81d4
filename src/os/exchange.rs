//! Putting a file in another's place without destroying the other, or anything that was set on it.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::files::rename_unless_taken;

/// Tells a file or a folder from every other, after a rename and after a restart of the machine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    inode: u64,
    /// The time of its creation, since inodes are used again; else its device, whose number a restart may change.
    origin: u64,
}

impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        let (device, inode) = super::files::identity(metadata);
        // Windows has only the time of creation, and hands a file's on to the one that takes its name.
        if cfg!(windows) && metadata.is_file() {
            return Self::default();
        }
        Self { inode, origin: metadata.created().map_or(device, nanoseconds) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|metadata| Self::of(&metadata))
    }

    /// A file name that no other has.
    pub fn name(self) -> String {
        format!("{:x}.{:x}", self.inode, self.origin)
    }
}

/// Since 1970.
pub fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |age| age.as_nanos() as u64)
}

/// Gives each of two files the other's name. Where that takes several steps, the file at `path` passes through [`aside`].
pub fn exchange(path: &Path, spare: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        // In this order, the last that a watcher hears of `path` is that a file has come, and not that one has gone.
        match renameat_with(CWD, path, CWD, spare, RenameFlags::EXCHANGE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            outcome => return Ok(outcome?),
        }
    }
    let aside = aside(spare);
    if let Err(error) = replace_keeping(path, spare, &aside) {
        _ = rename_unless_taken(&aside, path);
        return Err(error);
    }
    super::files::replace(&aside, spare)
}

/// Where a kill can leave the file that [`exchange`] was taking away.
pub fn aside(spare: &Path) -> PathBuf {
    spare.with_extension("aside")
}

#[cfg(unix)]
fn replace_keeping(path: &Path, spare: &Path, aside: &Path) -> io::Result<()> {
    rename_unless_taken(path, aside)?;
    rename_unless_taken(spare, path)
}

/// The new file gets the old one's access rules and named streams.
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library has no such call")]
fn replace_keeping(path: &Path, spare: &Path, aside: &Path) -> io::Result<()> {
    use std::ptr::null;

    // A canonical path may be of any length.
    let folder = spare.parent().unwrap_or(spare).canonicalize()?;
    let names = [path.canonicalize()?, spare.canonicalize()?, folder.join(aside.file_name().unwrap_or_default())];
    let [path, spare, aside] = names.map(widestring::U16CString::from_os_str_truncate);
    super::files::once_released(|| {
        use windows_sys::Win32::Storage::FileSystem::ReplaceFileW;
        // SAFETY: the three names end in NUL and outlive the call, and the two reserved arguments are null.
        match unsafe { ReplaceFileW(path.as_ptr(), spare.as_ptr(), aside.as_ptr(), 0, null(), null()) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    })
}

/// Whether a file can be renamed from one of these places to the other.
pub fn is_same_mount(one: &Path, other: &Path) -> bool {
    #[cfg(unix)]
    let mount = |path: &Path| Some((super::files::identity(&path.metadata().ok()?).0, mount_id(path)));
    #[cfg(windows)]
    let mount = |path: &Path| path.iter().next().map(ToOwned::to_owned);
    mount(one).is_some_and(|first| Some(first) == mount(other))
}

/// Two bind mounts of one filesystem have one device.
#[cfg(target_os = "linux")]
fn mount_id(path: &Path) -> Option<u64> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID).ok().map(|status| status.stx_mnt_id)
}

#[cfg(all(unix, not(target_os = "linux")))]
fn mount_id(_: &Path) -> Option<u64> {
    None
}

/// Whether a program has the file open for writing. `false` where the system does not say.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no safe library takes a lease")]
pub fn has_writer(path: &Path) -> bool {
    const F_SETSIG: libc::c_int = 10;
    // A network filesystem refuses a lease for reasons of its own.
    let Some(file) = super::files::open_regular(path).ok().filter(|_| super::files::reports_changes(path)) else {
        return false;
    };
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
    // SAFETY: the descriptor is open, and these commands take a number and no pointer.
    let control = |command, argument: libc::c_int| unsafe { libc::fcntl(descriptor, command, argument) } == 0;
    // An open during the lease sends a signal. The usual one would end this process, and SIGURG is ignored.
    if !control(F_SETSIG, libc::SIGURG) {
        return false;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
}

#[cfg(not(target_os = "linux"))]
pub fn has_writer(_: &Path) -> bool {
    false
}

/// Gives a new file another's mode, extended attributes and access rules, and its owner as far as this user may.
pub fn copy_attributes(from: &Path, to: &File) -> io::Result<()> {
    let from = super::files::open_regular(from)?;
    let metadata = from.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        _ = fchown(to, Some(metadata.uid()), Some(metadata.gid())).or_else(|_| fchown(to, None, Some(metadata.gid())));
        copy_extended(&from, to)?;
    }
    #[cfg(target_os = "macos")]
    copy_access_rules(&from, to)?;
    to.set_permissions(metadata.permissions())
}

/// On Linux the access rules are among them, so those that the new file has from its folder are removed.
#[cfg(unix)]
fn copy_extended(from: &File, to: &File) -> io::Result<()> {
    use xattr::FileExt;

    /// The kernel works these out from the content.
    const COMPUTED: [&str; 2] = ["security.ima", "security.evm"];
    let names = |file: &File| match file.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(Vec::new()),
        names => names.map(|names| names.filter(|name| !COMPUTED.iter().any(|own| name == own)).collect()),
    };
    for name in names(from)?.into_iter().chain(names(to)?) {
        let copied = match from.get_xattr(&name)? {
            value if value == to.get_xattr(&name)? => Ok(()),
            Some(value) => to.set_xattr(&name, &value),
            // The system may label each new file, and not let go of that.
            None if !name.as_encoded_bytes().starts_with(b"system.") => Ok(()),
            None => to.remove_xattr(&name),
        };
        copied
            .map_err(|error| io::Error::other(format!("its attribute {} cannot be kept: {error}", name.display())))?;
    }
    Ok(())
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code, reason = "the standard library has no such call")]
fn copy_access_rules(from: &File, to: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    // SAFETY: both descriptors are open, and the state may be null.
    match unsafe { libc::fcopyfile(from.as_raw_fd(), to.as_raw_fd(), std::ptr::null_mut(), libc::COPYFILE_ACL) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
