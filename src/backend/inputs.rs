//! What a server reads besides source files: settings, what they extend, installed packages, a compilation database.
//!
//! No listing covers them, since they may be ignored or lie outside the roots, so each is looked at for each question.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Server, ServerSession};
use crate::config::within_checkout;
use crate::lang::Source;
use crate::os::files::{Stamp, changed_since, is_recent};
use crate::text::read_bytes;

#[derive(Default, Clone)]
pub struct Inputs(HashMap<PathBuf, Option<Input>>);

/// One that exists.
#[derive(Clone, Copy)]
struct Input {
    /// `None` where a further write might have kept it.
    stamp: Option<Stamp>,
    content: u64,
}

impl ServerSession<'_> {
    /// Follows what the server reads for the sake of this file.
    pub(super) fn follow_inputs_of(&self, source: &Source) {
        let (launch, Some(folder)) = (&self.server.launch, source.path.parent()) else { return };
        if !self.is_first_in(folder) || source.path.iter().any(|name| name == "node_modules") {
            return;
        }
        let home = std::env::home_dir();
        let folders = within_checkout(folder).take_while(|above| {
            above.starts_with(&launch.root)
                || (above.parent().is_some() && Some(*above) != home.as_deref() && self.is_near(above))
        });
        let named = folders.flat_map(|above| launch.preset.inputs.iter().map(move |name| above.join(name)));
        for path in named.chain(self.quirks().inputs(launch, source)) {
            if self.server.memory().inputs.0.contains_key(&path) {
                continue;
            }
            let input = look_at(&path, None);
            let memory = &mut *self.server.memory();
            // The server may have read it before anyone followed it.
            memory.process.needs_restart |=
                input.is_some() && memory.process.started.is_some_and(|at| changed_since(&path, at));
            memory.inputs.0.insert(path, input);
        }
    }

    /// Whether a folder lies in one of the roots, or in a repository that holds them.
    fn is_near(&self, folder: &Path) -> bool {
        self.workspace.roots.iter().any(|(tree, _)| folder.starts_with(tree.root()))
            || folder.ancestors().any(|it| it.join(".git").exists())
    }
}

impl Server {
    /// Whether nothing has changed that its process read besides source files.
    pub fn has_same_inputs(&self) -> bool {
        changed(self).is_none() && !self.memory().process.needs_restart
    }
}

/// The first input whose content has changed. All of them count as seen from here on.
pub(super) fn changed(server: &Server) -> Option<PathBuf> {
    let (Inputs(known), mut first) = (server.memory().inputs.clone(), None);
    for (path, old) in known {
        let new = look_at(&path, old);
        if old.map(|it| (it.stamp, it.content)) == new.map(|it| (it.stamp, it.content)) {
            continue;
        }
        let memory = &mut *server.memory();
        if old.map(|it| it.content) != new.map(|it| it.content) {
            memory.process.needs_restart |= memory.process.started.is_some();
            first.get_or_insert(path.clone());
        }
        memory.inputs.0.insert(path, new);
    }
    first
}

fn look_at(path: &Path, old: Option<Input>) -> Option<Input> {
    let (now, metadata) = (SystemTime::now(), path.metadata().ok()?);
    let stamp = (!is_recent(&metadata, now)).then(|| Stamp::of(&metadata));
    if old.is_some_and(|old| stamp.is_some() && old.stamp == stamp) {
        return old;
    }
    let mut hasher = DefaultHasher::new();
    match std::fs::read_dir(path) {
        // Programs leave caches among the packages.
        Ok(entries) => {
            let names = entries.flatten().map(|entry| entry.file_name());
            let mut names: Vec<_> =
                names.filter(|name| !name.to_string_lossy().starts_with('.') && name != "__pycache__").collect();
            names.sort();
            names.hash(&mut hasher);
        }
        Err(_) => read_bytes(path).map_err(|_| (metadata.len(), metadata.modified().ok())).hash(&mut hasher),
    }
    Some(Input { stamp, content: hasher.finish() })
}
