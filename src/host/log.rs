//! Logs: stderr for a front end, a file of bounded size for the daemon. Never stdout, which is the protocol.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::FmtSpan;

/// At this size the log becomes the one older log that is kept.
const MAX_LOG_BYTES: u64 = 1 << 20;

struct LogFile {
    path: PathBuf,
    open: Option<(File, u64)>,
}

pub fn log_to_stderr() {
    _ = tracing_subscriber::fmt()
        .with_env_filter(filter("sextant=warn"))
        .with_writer(io::stderr)
        .without_time()
        .with_target(false)
        .with_span_events(FmtSpan::CLOSE)
        .log_internal_errors(false)
        .try_init();
}

pub fn log_to_file(path: PathBuf) {
    let file = Mutex::new(LogFile { path, open: None });
    _ = tracing_subscriber::fmt()
        .with_env_filter(filter("sextant=info"))
        .with_writer(file)
        .with_span_events(FmtSpan::CLOSE)
        .log_internal_errors(false)
        .try_init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

fn filter(default: &str) -> EnvFilter {
    EnvFilter::new(std::env::var("SEXTANT_LOG").unwrap_or_else(|_| default.to_owned()))
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let (mut file, size) = match self.open.take() {
            Some(open) => open,
            None => (File::options().create(true).append(true).open(&self.path)?, self.path.metadata()?.len()),
        };
        file.write_all(&line[..line.len().min(64 << 10)])?;
        match size + line.len() as u64 {
            size @ ..MAX_LOG_BYTES => self.open = Some((file, size)),
            _ => {
                drop(file);
                std::fs::rename(&self.path, self.path.with_extension("log.old"))?;
                File::create(&self.path)?;
            }
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
