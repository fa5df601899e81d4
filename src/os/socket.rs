//! The daemon's private folder and its socket: a Unix socket, or a named pipe on Windows. Never TCP.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::traits::tokio::{Listener as _, Stream as _};
use interprocess::local_socket::{self as local, GenericFilePath, ListenerOptions, ToFsName};

use super::pipes;
pub use super::pipes::{BlockingReader, BlockingWriter, Reader, Writer};

/// A release's numbers, which compare as releases do.
type Version = Vec<u32>;

/// Where this user's daemon lives.
#[derive(Debug, Clone)]
pub struct Runtime {
    pub folder: PathBuf,
    /// In every file's name, so that a daemon of another version is never met by chance.
    stem: String,
    socket: PathBuf,
}

pub struct Listener(local::tokio::Listener);

/// A front end's side of a connection.
pub struct Connection<Stream> {
    pub stream: Stream,
    /// The daemon's process id, where the system tells it.
    pub daemon: Option<u32>,
}

impl Runtime {
    /// Finds the folder, creating it if need be, and makes sure that it is this user's alone.
    pub fn open() -> io::Result<Self> {
        let chosen = std::env::var_os("SEXTANT_RUNTIME_DIR").filter(|folder| !folder.is_empty());
        let folder = std::path::absolute(chosen.map_or_else(platform::default_folder, PathBuf::from))?;
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", folder.display()));
        let folder = platform::private_folder(&folder).map_err(named)?;
        Self::of(&folder, env!("CARGO_PKG_VERSION")).map_err(named)
    }

    fn of(folder: &Path, version: &str) -> io::Result<Self> {
        let stem = format!("sextant-{version}");
        Ok(Self { socket: platform::socket_in(folder, &stem)?, folder: folder.to_owned(), stem })
    }

    /// Those of the earlier releases that have run here.
    pub fn earlier(&self) -> Vec<Self> {
        let numbers = |version: &str| version.split('.').map(|it| it.parse().ok()).collect::<Option<Version>>();
        let of_lock = |entry: std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let version = name.strip_prefix("sextant-")?.strip_suffix(".lock")?;
            Some((numbers(version)?, Self::of(&self.folder, version).ok()?))
        };
        let all = self.folder.read_dir().into_iter().flatten().flatten().filter_map(of_lock);
        let own = numbers(env!("CARGO_PKG_VERSION"));
        all.filter(|(version, _)| Some(version) < own.as_ref()).map(|(_, runtime)| runtime).collect()
    }

    /// One of the daemon's files: `lock`, `log` and so on.
    pub fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.stem))
    }

    /// Only the holder of the lock may call this: it replaces whatever a dead daemon left.
    pub fn listen(&self) -> io::Result<Listener> {
        self.remove_socket();
        let options = ListenerOptions::new().name(self.socket.as_path().to_fs_name::<GenericFilePath>()?);
        // By the time that it is dropped, the name may be another daemon's.
        platform::restrict(options.reclaim_name(false))?.create_tokio().map(Listener)
    }

    /// Tells the lock and the socket from any that take their names. It changes when one of them is deleted.
    pub fn identity(&self) -> [Option<(u64, u64)>; 2] {
        let of = |path: &Path| path.symlink_metadata().ok().map(|metadata| super::files::identity(&metadata));
        [of(&self.file("lock")), cfg!(unix).then(|| of(&self.socket)).flatten()]
    }

    /// Only the daemon that made the socket may call this.
    pub fn remove_socket(&self) {
        _ = std::fs::remove_file(&self.socket);
    }

    pub fn connect(&self) -> io::Result<Connection<(BlockingReader, BlockingWriter)>> {
        let stream = local::Stream::connect(self.socket.as_path().to_fs_name::<GenericFilePath>()?)?;
        Ok(Connection { daemon: self.daemon_behind(&stream), stream: pipes::offer_blocking(stream)? })
    }

    pub async fn connect_async(&self) -> io::Result<Connection<(Reader, Writer)>> {
        let stream = local::tokio::Stream::connect(self.socket.as_path().to_fs_name::<GenericFilePath>()?).await?;
        Ok(Connection { daemon: self.daemon_behind(&stream), stream: pipes::offer(stream)? })
    }

    /// Only the kernel can name it: across containers, the id that it wrote down is another process's.
    /// On Windows, a locked file cannot be read.
    #[cfg(any(target_os = "linux", windows))]
    #[cfg_attr(windows, expect(clippy::useless_conversion))]
    fn daemon_behind(&self, stream: &impl local::traits::StreamCommon) -> Option<u32> {
        u32::try_from(stream.peer_creds().ok()?.pid()?).ok().filter(|pid| *pid != 0)
    }

    #[cfg(not(any(target_os = "linux", windows)))]
    fn daemon_behind<Stream>(&self, _: &Stream) -> Option<u32> {
        std::fs::read_to_string(self.file("lock")).ok()?.trim().parse().ok()
    }
}

impl Listener {
    /// The next connection, which is ready when its peer is. One from another user is an error, and is closed.
    pub async fn accept(&self) -> io::Result<impl Future<Output = io::Result<(Reader, Writer)>> + use<>> {
        let stream = self.0.accept().await?;
        platform::check_peer(&stream)?;
        Ok(pipes::accept(stream))
    }
}

fn digest(folder: &Path, stem: &str) -> String {
    let mut hasher = DefaultHasher::new();
    folder.hash(&mut hasher);
    format!("{stem}-{:016x}", hasher.finish())
}

#[cfg(unix)]
mod platform {
    use std::fs::{DirBuilder, Permissions};
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};

    use interprocess::local_socket::traits::StreamCommon;

    use super::*;

    /// macOS allows 104 bytes.
    const MAX_SOCKET_PATH: usize = 100;

    fn user() -> u32 {
        rustix::process::geteuid().as_raw()
    }

    fn in_tmp() -> PathBuf {
        format!("/tmp/sextant-{}", user()).into()
    }

    /// MCP clients start servers without `XDG_RUNTIME_DIR`, and should still find the same daemon.
    pub fn default_folder() -> PathBuf {
        let usual = PathBuf::from(format!("/run/user/{}", user()));
        let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).into_iter().chain([usual]);
        let mut own = runtime.filter(|folder| folder.metadata().is_ok_and(|metadata| metadata.uid() == user()));
        own.next().map_or_else(in_tmp, |folder| folder.join("sextant"))
    }

    pub fn private_folder(folder: &Path) -> io::Result<PathBuf> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let metadata = folder.metadata()?;
        if metadata.uid() != user() || folder.symlink_metadata()?.uid() != user() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the folder belongs to another user"));
        }
        if metadata.mode() & 0o077 != 0 {
            // A folder that holds other things keeps its permissions.
            if !folder.read_dir()?.flatten().all(|entry| entry.file_name().to_string_lossy().starts_with("sextant-")) {
                return private_folder(&folder.join("sextant"));
            }
            std::fs::set_permissions(folder, Permissions::from_mode(metadata.mode() & 0o700))?;
        }
        Ok(folder.to_owned())
    }

    pub fn socket_in(folder: &Path, stem: &str) -> io::Result<PathBuf> {
        let socket = folder.join(format!("{stem}.sock"));
        if socket.as_os_str().len() <= MAX_SOCKET_PATH {
            return Ok(socket);
        }
        Ok(private_folder(&in_tmp())?.join(format!("{}.sock", digest(folder, stem))))
    }

    pub fn restrict(options: ListenerOptions) -> io::Result<ListenerOptions> {
        Ok(options)
    }

    pub fn check_peer(stream: &local::tokio::Stream) -> io::Result<()> {
        match stream.peer_creds()?.euid() {
            Some(peer) if peer == user() => Ok(()),
            peer => Err(io::Error::new(io::ErrorKind::PermissionDenied, format!("refused user {peer:?}"))),
        }
    }
}

#[cfg(windows)]
mod platform {
    use interprocess::os::windows::local_socket::ListenerOptionsExt;
    use interprocess::os::windows::security_descriptor::SecurityDescriptor;

    use super::*;

    pub fn default_folder() -> PathBuf {
        std::env::var_os("LOCALAPPDATA").map_or_else(std::env::temp_dir, PathBuf::from).join("sextant")
    }

    /// The profile's folders are private already.
    pub fn private_folder(folder: &Path) -> io::Result<PathBuf> {
        std::fs::create_dir_all(folder).map(|()| folder.to_owned())
    }

    pub fn socket_in(folder: &Path, stem: &str) -> io::Result<PathBuf> {
        Ok(format!(r"\\.\pipe\{}", digest(folder, stem)).into())
    }

    /// Full access for the pipe's owner, and none for anyone else.
    pub fn restrict(options: ListenerOptions) -> io::Result<ListenerOptions> {
        Ok(options.security_descriptor(SecurityDescriptor::deserialize(widestring::u16cstr!("D:P(A;;GA;;;OW)"))?))
    }

    /// The pipe's security descriptor has done it.
    pub fn check_peer(_: &local::tokio::Stream) -> io::Result<()> {
        Ok(())
    }
}
