//! What the system knows about a file's changes, and whether it reports them.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The coarsest clock of a common filesystem: FAT's.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// Differs after a file was written or replaced, provided that it was not [`is_recent`] when stamped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let mut hasher = DefaultHasher::new();
        (identity(metadata), metadata.len(), metadata.modified().ok(), changed(metadata)).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Whether a further write could fall in the same tick of the filesystem's clock, and so keep the stamp.
/// `now` must be read before the metadata.
pub fn is_recent(metadata: &Metadata, now: SystemTime) -> bool {
    changed(metadata)
        .is_none_or(|changed| now.duration_since(changed).unwrap_or_else(|ahead| ahead.duration()) <= CLOCK_TICK)
}

/// Whether the file may have been written after `time`. File times lag the clock by up to a timer tick.
pub fn changed_since(path: &Path, time: SystemTime) -> bool {
    changed_at(path).is_none_or(|at| at + Duration::from_millis(20) >= time)
}

/// When the file was last written or replaced.
pub fn changed_at(path: &Path) -> Option<SystemTime> {
    changed(&path.metadata().ok()?)
}

/// Tells a file or folder from another that took its name, as far as the system can.
#[cfg(unix)]
pub fn identity(metadata: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
pub fn identity(metadata: &Metadata) -> (u64, u64) {
    let age = metadata.created().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    (0, age.map_or(0, |age| age.as_nanos() as u64))
}

/// Whether the file has another name, through which it can be written unseen by its folder's watch.
#[cfg(unix)]
pub fn is_hard_linked(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

#[cfg(not(unix))]
pub fn is_hard_linked(_: &Metadata) -> bool {
    false
}

/// The inode's change time, which no program can set back.
#[cfg(unix)]
fn changed(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let age = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(age)
}

#[cfg(not(unix))]
fn changed(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}

/// Whether one watcher delivers the events of all its folders in order, so that a marker can prove none is pending.
pub const ORDERS_EVENTS: bool = cfg!(target_os = "linux");

/// Whether every change in `folder` passes through this kernel. On a network or FUSE filesystem it need not.
#[cfg(target_os = "linux")]
pub fn reports_changes(folder: &Path) -> bool {
    const LOCAL: [u32; 10] = [
        0x0000_EF53, // ext2, ext3, ext4
        0x5846_5342, // XFS
        0x9123_683E, // Btrfs
        0x0102_1994, // tmpfs
        0x8584_58F6, // ramfs
        0x794C_7630, // overlayfs
        0x2FC1_2FC1, // ZFS
        0xF2F5_2010, // F2FS
        0xCA45_1A4E, // bcachefs
        0x7371_7368, // SquashFS
    ];
    rustix::fs::statfs(folder).is_ok_and(|filesystem| LOCAL.contains(&(filesystem.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn reports_changes(_: &Path) -> bool {
    false
}

/// Opens a regular file. A pipe that took its place is refused, where a plain open would wait for a writer.
pub fn open_regular(path: &Path) -> std::io::Result<std::fs::File> {
    let file = open_without_waiting(path)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(std::io::Error::new(std::io::ErrorKind::InvalidInput, "it is not a regular file")),
    }
}

/// Opens a file that a listing has just called regular, without the cost of asking again.
pub fn open_without_waiting(path: &Path) -> std::io::Result<std::fs::File> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits() as i32);
    options.read(true).open(path)
}

pub fn is_writable(path: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    #[cfg(not(unix))]
    path.metadata().is_ok_and(|metadata| !metadata.permissions().readonly())
}

/// Puts a file in another's place, in one step.
pub fn replace(from: &Path, to: &Path) -> std::io::Result<()> {
    once_released(|| std::fs::rename(from, to))
}

/// Windows refuses a rename while a scanner or an indexer has either file open.
pub(super) fn once_released(rename: impl Fn() -> std::io::Result<()>) -> std::io::Result<()> {
    const ACCESS_DENIED_OR_SHARING_VIOLATION: [i32; 2] = [5, 32];
    let is_held = |error: &std::io::Error| {
        cfg!(windows) && error.raw_os_error().is_some_and(|it| ACCESS_DENIED_OR_SHARING_VIOLATION.contains(&it))
    };
    for pause in [10, 40, 150, 300, 500] {
        match rename() {
            Err(error) if is_held(&error) => std::thread::sleep(Duration::from_millis(pause)),
            outcome => return outcome,
        }
    }
    rename()
}

/// Where the filesystem cannot promise it in one step, the new name is looked up first.
pub fn rename_unless_taken(from: &Path, to: &Path) -> std::io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            outcome => return Ok(outcome?),
        }
    }
    match to.symlink_metadata() {
        Ok(_) => Err(std::io::ErrorKind::AlreadyExists.into()),
        Err(_) => std::fs::rename(from, to),
    }
}

/// Fails if the name is taken.
pub fn create_private_folder(path: &Path) -> std::io::Result<()> {
    let builder = &mut std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(path)
}

/// The same for a folder that may be there already, or whose parents are not.
pub fn ensure_private_folder(folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    create_private_folder(folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
}

pub fn has_extension(path: &Path, extensions: &[impl AsRef<str>]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension.as_ref())))
}

/// Makes `place` a symbolic link.
pub fn link(target: &Path, place: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, place);
    #[cfg(windows)]
    match target.is_file() {
        true => std::os::windows::fs::symlink_file(target, place),
        false => std::os::windows::fs::symlink_dir(target, place),
    }
}

/// Makes a symbolic link, for the tests of modules that have no platform code.
#[cfg(test)]
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    match link.as_ref().with_file_name(target.as_ref()).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
}

/// Makes a named pipe, where the filesystem has them.
#[cfg(test)]
pub fn make_pipe(path: &Path) -> bool {
    cfg!(unix) && std::process::Command::new("mkfifo").arg(path).status().expect("mkfifo runs").success()
}
