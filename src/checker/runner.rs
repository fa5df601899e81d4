//! Running builds: a few at a time, each in its mirror, and only when no kept verdict holds.
//!
//! A run that has begun goes on when its asker leaves, so asking again finds it further on.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, Semaphore, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::memo::{Depth, Frame, Memo};
use super::mirror::Selection;
use super::residents::Residents;
use super::{Build, Contents, Failure, Files, Job, Mirror, Part, Verdict};
use crate::lang::FilePosition;
use crate::os::threads::{blocking, lock};

/// A checker that takes longer is ended.
const LONGEST_RUN: Duration = Duration::from_secs(30 * 60);

pub type Shown = OwnedRwLockReadGuard<Option<Mirror>, Mirror>;

pub struct Runner {
    /// By a project's cache folder and a checker's name.
    stations: Mutex<HashMap<(PathBuf, String), Arc<Station>>>,
    memo: Memo,
    residents: Arc<Residents>,
    /// One for each program that may run at a time.
    cores: Arc<Semaphore>,
    durations: Mutex<HashMap<u64, Duration>>,
    is_in_use: watch::Sender<bool>,
    closing: CancellationToken,
}

/// What the builds of one checker in one project share.
struct Station {
    root: PathBuf,
    mirror: Arc<RwLock<Option<Mirror>>>,
    /// Held for a run: by the build's id for a unit, and under 0 for any other.
    turns: Mutex<HashMap<u64, Arc<tokio::sync::Mutex<()>>>>,
    used: Mutex<Instant>,
}

/// A checker's process that stays between runs.
pub struct ResidentUse {
    pub pid: u32,
    pub name: String,
    pub directory: PathBuf,
    /// `None` while it is at work.
    pub idle_since: Option<Instant>,
}

impl Default for Runner {
    fn default() -> Self {
        let cores = Arc::new(Semaphore::new(std::thread::available_parallelism().map_or(2, usize::from)));
        let (stations, memo, residents, durations, closing) = Default::default();
        Self { stations, memo, residents, cores, durations, is_in_use: watch::Sender::new(false), closing }
    }
}

impl Runner {
    /// `wanted` are the files to judge, for a checker that takes any.
    pub async fn verdict(
        self: &Arc<Self>,
        build: &Arc<dyn Build>,
        files: &Arc<Files>,
        wanted: BTreeSet<PathBuf>,
    ) -> Result<Arc<Verdict>, Failure> {
        let (depth, began) = (Depth::Judged(wanted), Instant::now());
        if let Some(shortcut) = build.shortcut() {
            if let (_, Some(known)) = self.recall(build, files, None, &depth).await? {
                return Ok(known);
            }
            if let Ok(Some(verdict)) = self.obtain(&shortcut, files, depth.clone()).await {
                lock(&self.durations).insert(build.about().id(), began.elapsed());
                return Ok(verdict);
            }
        }
        let verdict = self.obtain(build, files, depth).await?;
        verdict.ok_or_else(|| Failure::Unable("gave no verdict".to_owned()))
    }

    /// Only `reads` is known of it. `None` for a checker that cannot tell without a run.
    pub async fn listing(
        self: &Arc<Self>,
        build: &Arc<dyn Build>,
        files: &Arc<Files>,
    ) -> Result<Option<Arc<Verdict>>, Failure> {
        self.obtain(build, files, Depth::Listed).await
    }

    pub async fn skipped(
        self: &Arc<Self>,
        build: &Arc<dyn Build>,
        files: &Arc<Files>,
        parts: &[&Part],
        places: &[FilePosition],
    ) -> Result<Vec<FilePosition>, Failure> {
        let job = self.job(build, files, Frame { setup: 0, shape: 0 }, None);
        build.skipped(&job, parts, places).await
    }

    /// What it read for some earlier state. It reads the cache folder.
    pub fn last_listing(&self, build: &dyn Build) -> Option<Arc<Verdict>> {
        self.memo.last(build.about())
    }

    /// How long its last run took.
    pub fn duration(&self, build: &dyn Build) -> Option<Duration> {
        lock(&self.durations).get(&build.about().id()).copied()
    }

    async fn obtain(
        self: &Arc<Self>,
        build: &Arc<dyn Build>,
        files: &Arc<Files>,
        depth: Depth,
    ) -> Result<Option<Arc<Verdict>>, Failure> {
        let about = build.about();
        let (frame, known) = self.recall(build, files, None, &depth).await?;
        if known.is_some() || (depth == Depth::Listed && !build.has_list()) {
            return Ok(known);
        }
        let mut inherited = BTreeSet::new();
        for other in build.needs() {
            let listing = self.obtain_boxed(other, files, Depth::Listed).await?;
            inherited.extend(listing.iter().flat_map(|listing| listing.reads.clone()));
        }
        let earlier = match build.predecessor() {
            Some(predecessor) => self.obtain_boxed(&predecessor, files, depth.clone()).await?,
            None => None,
        };
        let station = self.station(&about.cache, &about.name, files);
        let turn = lock(&station.turns).entry(if about.is_unit { about.id() } else { 0 }).or_default().clone();
        let turn = turn.lock_owned().await;
        // The run that was awaited may have been this very one.
        if let (_, Some(known)) = self.recall(build, files, Some(frame), &depth).await? {
            return Ok(Some(known));
        }
        let mirror = match build.mirror(files) {
            Some(contents) => Some(self.mirror_for(build, files, contents).await?),
            None => files.confirm(|path| build.may_read(path)).await.map(|()| None)?,
        };
        let core = self.cores.clone().acquire_owned().await;
        let (runner, build, job) =
            (self.clone(), build.clone(), Job { earlier, ..self.job(build, files, frame, mirror) });
        let running = self.closing.clone().run_until_cancelled_owned(async move {
            let _held = (turn, core, station);
            tokio::time::timeout(LONGEST_RUN, runner.carry_out(build, job, (frame, depth), inherited)).await.ok()
        });
        let outcome = tokio::spawn(running).await.ok().flatten().flatten();
        outcome.unwrap_or_else(|| Err(Failure::Unable("was ended before it had a verdict".to_owned()))).map(Some)
    }

    fn obtain_boxed<'a>(
        self: &'a Arc<Self>,
        build: &'a Arc<dyn Build>,
        files: &'a Arc<Files>,
        depth: Depth,
    ) -> BoxFuture<'a, Result<Option<Arc<Verdict>>, Failure>> {
        Box::pin(self.obtain(build, files, depth))
    }

    async fn recall(
        self: &Arc<Self>,
        build: &Arc<dyn Build>,
        files: &Arc<Files>,
        frame: Option<Frame>,
        depth: &Depth,
    ) -> Result<(Frame, Option<Arc<Verdict>>), Failure> {
        let (runner, build, files, depth) = (self.clone(), build.clone(), files.clone(), depth.clone());
        let recalling = blocking(move |_| {
            let frame = frame.unwrap_or_else(|| Frame::of(&*build, &files));
            Ok((frame, runner.memo.recall(build.about(), frame, &files, &depth).map(|record| record.verdict.clone())))
        });
        recalling.await.map_err(Failure::Unable)
    }

    #[tracing::instrument(level = "debug", skip_all, fields(checker = job.about.name, subject = %job.about.subject.display()))]
    async fn carry_out(
        self: &Arc<Self>,
        build: Arc<dyn Build>,
        mut job: Job,
        (frame, depth): (Frame, Depth),
        inherited: BTreeSet<PathBuf>,
    ) -> Result<Arc<Verdict>, Failure> {
        let began = Instant::now();
        let mut verdict = match &depth {
            Depth::Listed => Verdict { reads: build.list(&job).await?.into_iter().collect(), ..Verdict::default() },
            Depth::Judged(wanted) => {
                job.wanted = wanted.clone();
                let verdict = build.run(&job).await?;
                lock(&self.durations).insert(job.about.id(), began.elapsed());
                verdict
            }
        };
        verdict.reads.extend(inherited);
        if let Some(path) = lock(&job.escape).take() {
            return Err(Failure::Unable(format!("reads {} by a way that no copy can follow", path.display())));
        }
        let (runner, verdict, files) = (self.clone(), Arc::new(verdict), job.files.clone());
        if job.mirror.is_none() {
            // The hashes are taken first, so that they are of what the second look confirms.
            let (read, its) = (verdict.clone(), files.clone());
            _ = blocking(move |_| Ok(read.reads.iter().map(|path| its.hash(path)).fold(0, u64::wrapping_add))).await;
            files.confirm(|path| verdict.reads.contains(path) || build.is_settings(path, &files)).await?;
        }
        let kept = verdict.clone();
        if !verdict.is_passing {
            let keeping = blocking(move |_| {
                runner.memo.keep(build.about(), frame, &files, kept, depth);
                Ok(())
            });
            _ = keeping.await;
        }
        Ok(verdict)
    }

    fn job(
        &self,
        build: &Arc<dyn Build>,
        files: &Arc<Files>,
        Frame { setup, shape }: Frame,
        mirror: Option<Shown>,
    ) -> Job {
        let (about, files, residents) = (build.about().clone(), files.clone(), self.residents.clone());
        let (wanted, earlier, escape) = Default::default();
        Job { about, files, wanted, mirror, residents, earlier, setup, shape, escape }
    }

    async fn mirror_for(
        &self,
        build: &Arc<dyn Build>,
        files: &Arc<Files>,
        contents: Contents,
    ) -> Result<Shown, Failure> {
        let (reader, settler, its) = (build.clone(), build.clone(), files.clone());
        let selection =
            (move |path: &Path| reader.is_mirrored(path), move |path: &Path| settler.may_hold_paths(path, &its));
        self.mirror((&build.about().cache, &build.about().name), files, contents, selection).await
    }

    /// The mirror of this name, showing these files. The functions are those of a [`Selection`].
    #[tracing::instrument(level = "debug", skip_all)]
    pub async fn mirror(
        &self,
        (cache, name): (&Path, &str),
        files: &Arc<Files>,
        contents: Contents,
        (may_read, is_settings): (
            impl Fn(&Path) -> bool + Send + Sync + 'static,
            impl Fn(&Path) -> bool + Send + Sync + 'static,
        ),
    ) -> Result<Shown, Failure> {
        let place = self.station(cache, name, files).mirror.clone();
        let showing = OwnedRwLockReadGuard::try_map(place.clone().read_owned().await, |mirror| {
            mirror.as_ref().filter(|mirror| mirror.shows(files, &contents))
        });
        // The error holds the lock, which must be free for the copying.
        if let Ok(shown) = showing.map_err(drop) {
            return Ok(shown);
        }
        let (mut held, its, cache, name) =
            (place.write_owned().await, files.clone(), cache.to_owned(), name.to_owned());
        // On a task of its own, so that a copy is never left unconfirmed.
        let copying = tokio::spawn(async move {
            let (files, may_read) = (its.clone(), Arc::new(may_read));
            let is_read = may_read.clone();
            let writing = blocking(move |_| {
                let mut write = || -> std::io::Result<()> {
                    let mirror = match &mut *held {
                        Some(mirror) => mirror,
                        empty => empty.insert(Mirror::open(&cache, &name)?),
                    };
                    let selection = Selection { may_read: &*may_read, is_settings: &is_settings };
                    if mirror.shows(&files, &contents) { Ok(()) } else { mirror.show(&files, &contents, &selection) }
                };
                write().map(|()| held).map_err(|error| format!("needs a copy of the project, which failed: {error}"))
            });
            let mut held = writing.await.map_err(Failure::Unable)?;
            its.confirm(&*is_read).await.inspect_err(|_| held.iter_mut().for_each(Mirror::forget))?;
            held.iter_mut().for_each(Mirror::confirm);
            Ok::<_, Failure>(OwnedRwLockWriteGuard::try_downgrade_map(held, Option::as_ref).ok())
        });
        copying.await.unwrap_or(Ok(None))?.ok_or_else(|| Failure::Unable("has no copy of the project".to_owned()))
    }

    fn station(&self, cache: &Path, name: &str, files: &Files) -> Arc<Station> {
        let new = || {
            let (root, used) =
                (files.workspace.root_paths().into_iter().next().unwrap_or_default(), Instant::now().into());
            Arc::new(Station { root, mirror: Arc::default(), turns: Mutex::default(), used })
        };
        let station = lock(&self.stations).entry((cache.to_owned(), name.to_owned())).or_insert_with(new).clone();
        *lock(&station.used) = Instant::now();
        self.is_in_use.send_replace(true);
        station
    }

    /// Returns once it has a mirror, a run or a resident to look after.
    pub async fn until_in_use(&self) {
        _ = self.is_in_use.subscribe().wait_for(|is_in_use| *is_in_use).await;
    }

    pub fn residents(&self) -> Vec<ResidentUse> {
        let (idle, at_work) = (lock(&self.residents.idle), lock(&self.residents.at_work));
        let idle =
            idle.values().filter_map(|resident| Some((resident.tree.pid()?, &resident.label, Some(resident.since))));
        let all = idle.chain(at_work.iter().map(|(pid, label)| (*pid, label, None)));
        all.map(|(pid, label, idle_since)| ResidentUse {
            pid,
            name: label.name.clone(),
            directory: label.directory.clone(),
            idle_since,
        })
        .collect()
    }

    /// Ends the idle residents of which this holds.
    pub async fn end_residents(&self, is_due: impl Fn(u32) -> bool) {
        let is_due = |resident: &super::residents::Resident| resident.tree.pid().is_none_or(&is_due);
        let ended: Vec<_> = lock(&self.residents.idle).extract_if(|_, resident| is_due(resident)).collect();
        for (_, resident) in ended {
            resident.tree.kill().await;
        }
    }

    /// Ends the residents and deletes the mirrors that have been unused for `idle`, or whose project is gone.
    pub async fn tidy(&self, idle: Duration) {
        let is_unused = |station: &Arc<Station>| Arc::strong_count(station) == 1 && station.mirror.try_write().is_ok();
        let is_due = |station: &Arc<Station>| !station.root.is_dir() || lock(&station.used).elapsed() >= idle;
        let ended: Vec<_> =
            lock(&self.stations).extract_if(|_, station| is_unused(station) && is_due(station)).collect();
        let is_homeless = |resident: &ResidentUse| {
            ended
                .iter()
                .any(|((_, name), station)| *name == resident.name && resident.directory.starts_with(&station.root))
        };
        let mut residents = self.residents();
        residents.retain(|resident| {
            is_homeless(resident) || resident.idle_since.is_some_and(|since| since.elapsed() >= idle)
        });
        self.end_residents(|pid| residents.iter().any(|resident| resident.pid == pid)).await;
        let deleting = blocking(move |_| {
            for ((cache, _), station) in ended {
                let is_gone = !station.root.is_dir();
                drop(station);
                _ = is_gone.then(|| std::fs::remove_dir_all(cache));
            }
            Ok(())
        });
        _ = deleting.await;
        self.is_in_use.send_replace(!lock(&self.stations).is_empty() || !self.residents().is_empty());
    }

    /// Ends every run and resident, and deletes the mirrors.
    pub async fn close(&self) {
        self.closing.cancel();
        self.end_residents(|_| true).await;
        let stations: Vec<_> = lock(&self.stations).drain().collect();
        for (_, station) in stations {
            // One that is still held goes when this process does.
            _ = tokio::time::timeout(Duration::from_secs(1), station.mirror.write())
                .await
                .map(|mut mirror| mirror.take());
        }
    }
}
