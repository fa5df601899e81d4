//! Which commits a conversation made, and which came from other people by a switch, a pull or a rebase.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::check::{Git, Head};

/// One repository, as a conversation found it.
#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    pub head: Head,
    /// How many entries the log of `HEAD` had.
    moves: usize,
}

impl History {
    pub async fn begin(head: Head, is_trusted: bool) -> Self {
        let git = Git { folder: head.folder.clone(), is_trusted };
        let moves = if head.commit.is_some() { count_moves(&git).await } else { 0 };
        Self { head, moves }
    }

    /// For a checkout that a conversation has entered later: as it was at that time, or when it was made.
    pub async fn since(head: Head, time: SystemTime, is_trusted: bool) -> Self {
        let git = Git { folder: head.folder.clone(), is_trusted };
        let log = git
            .text(&["log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"])
            .await;
        let (log, began) =
            (log.unwrap_or_default(), time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs());
        let is_earlier = |line: &&str| {
            line.split(['{', '}']).nth(1).and_then(|time| time.parse::<u64>().ok()).is_none_or(|time| time < began)
        };
        let entries: Vec<&str> = log.lines().collect();
        let at = entries.iter().position(is_earlier).unwrap_or(entries.len().saturating_sub(1));
        let commit = entries.get(at).and_then(|line| line.split(' ').next()).map(str::to_owned).or(head.commit.clone());
        Self { head: Head { commit, ..head }, moves: entries.len() - at }
    }

    /// The newest commits behind the checkout that the conversation did not make. None while that is the first one.
    pub async fn foreign_commits(&self, is_trusted: bool) -> Result<Vec<String>, String> {
        // Without a log, no commit is known to be another's.
        let Some(first) = self.head.commit.as_ref().filter(|_| self.moves > 0) else { return Ok(Vec::new()) };
        let git = Git { folder: self.head.folder.clone(), is_trusted };
        let (head, merged) = tokio::try_join!(git.commit("HEAD"), git.commit("MERGE_HEAD"))?;
        let mut waiting = Vec::from_iter(head.into_iter().chain(merged));
        if waiting.iter().all(|tip| tip == first) {
            return Ok(Vec::new());
        }
        let count = format!("--max-count={}", count_moves(&git).await.saturating_sub(self.moves));
        let log = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--format=%H%x00%P%x00%at %s%x00%gs",
            &count,
            "HEAD",
            "--",
        ];
        let log = git.text(&log).await?;
        let (own, mut met, mut foreign) = (own_commits(&log), HashSet::new(), Vec::new());
        while let Some(commit) = waiting.pop() {
            match own.get(&*commit) {
                _ if !met.insert(commit.clone()) => {}
                Some(parents) => waiting.extend(parents.split_whitespace().map(str::to_owned)),
                None => foreign.push(commit),
            }
        }
        if foreign.len() > 1 {
            let arguments =
                Vec::from_iter(["merge-base", "--independent"].into_iter().chain(foreign.iter().map(String::as_str)));
            foreign = git.text(&arguments).await?.lines().map(str::to_owned).collect();
        }
        Ok(if foreign.iter().all(|commit| commit == first) { Vec::new() } else { foreign })
    }
}

async fn count_moves(git: &Git) -> usize {
    let count = git.text(&["rev-list", "--walk-reflogs", "--count", "HEAD", "--"]).await;
    count.ok().and_then(|count| count.trim().parse().ok()).unwrap_or(0)
}

/// Each commit that these entries of the log made, with its parents. A rebased one keeps its time and its subject.
fn own_commits(log: &str) -> HashMap<&str, &str> {
    let (mut own, mut marks) = (HashMap::new(), HashSet::new());
    for line in log.lines().rev() {
        let [commit, parents, mark, action] = line.splitn(4, '\0').collect::<Vec<_>>()[..] else { continue };
        let (command, outcome) = action.split_once(": ").unwrap_or((action, ""));
        let is_made = command.starts_with("commit") || command == "revert" || outcome.starts_with("Merge made by");
        let is_copied = ["rebase", "pull", "cherry-pick"].iter().any(|name| command.starts_with(name))
            && !command.ends_with("(start)");
        if is_made || (is_copied && marks.contains(mark)) {
            marks.insert(mark);
            own.insert(commit, parents);
        }
    }
    own
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_commit_is_own_if_it_was_made_or_is_a_copy_of_one() {
        let log = [
            "m|c2 u2|9 Merge|pull: Merge made by the 'ort' strategy.",
            "u2|u1|7 theirs|pull: Fast-forward",
            "c2|o2|5 mine|pull --rebase (pick): mine",
            "o2|u1|1 older|pull --rebase (pick): older",
            "u1|a|6 upstream|pull --rebase (start): checkout u1",
            "c1|o1|5 mine|commit: mine",
        ];
        let log = log.join("\n").replace('|', "\0");
        assert_eq!(super::own_commits(&log), [("c1", "o1"), ("c2", "o2"), ("m", "c2 u2")].into());
    }
}
