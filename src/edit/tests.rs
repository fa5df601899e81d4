//! The steps of a write, against a backend and a judge that misbehave.

use std::path::Path;
use std::sync::Mutex;

use async_trait::async_trait;

use super::draft::Draft;
use super::plan::{FilePlan, Plan};
use super::trial::Judge;
use super::{Decisions, Outcome, apply, bytes, confirm, prove, rename};
use crate::backend::Doubt;
use crate::backend::fake::{Fake, Flaws};
use crate::check::{self, Finding, Planned};
use crate::checker::Content;
use crate::note::{Code, Note};
use crate::query::{Status, Subject};

const FILES: [(&str, &str); 3] = [
    ("a.py", "def settle():\n    pass\n"),
    ("b.py", "from a import settle\n# settle\nsettle()\n"),
    ("c.py", "def settle(): ...\ndef taken(): ...\n"),
];

/// Gives one verdict, and keeps the texts that it was shown.
#[derive(Default)]
struct Verdict {
    errors: Vec<&'static str>,
    doubt: Option<Code>,
    shown: Mutex<Vec<String>>,
}

impl Verdict {
    fn outcome(&self) -> check::Outcome {
        let finding = |message| {
            let fields = serde_json::json!({"path": "/a.py", "line": 1, "column": 1, "severity": "error", "message": message, "text": ""});
            serde_json::from_value::<Finding>(fields).unwrap()
        };
        check::Outcome {
            status: if self.doubt.is_some() { Status::Partial } else { Status::Complete },
            since: String::new(),
            files: 1,
            known: 0,
            checkers: Vec::new(),
            notes: Vec::from_iter(self.doubt.map(|code| Note::doubt(code, "Something is missing.".to_owned(), ""))),
            errors: self.errors.iter().map(finding).collect(),
        }
    }
}

#[async_trait]
impl Judge for Verdict {
    async fn try_out(&self, planned: Planned) -> check::Outcome {
        for content in planned.after.values() {
            if let Content::Bytes(bytes) = content {
                self.shown.lock().unwrap().push(String::from_utf8_lossy(bytes).into_owned());
            }
        }
        self.outcome()
    }
}

async fn draft(fake: &Fake, to: &str, decisions: &Decisions) -> Result<Draft, Note> {
    let subject = Subject { position: fake.source("a.py").at(4), name: "settle".into(), notes: Vec::new() };
    rename::draft_with(fake, &subject, to, decisions).await
}

/// The codes of the notes that stand against a rename; `None` for one that is proved.
async fn objections(more: &[(&str, &str)], flaws: Flaws, judge: &Verdict) -> Option<Vec<Code>> {
    let fake = Fake::new(&[&FILES, more].concat(), flaws).await;
    let mut draft = draft(&fake, "close", &Decisions::default()).await.unwrap();
    prove(&mut draft, judge).await.err().map(|notes| notes.iter().map(|note| note.code).collect())
}

#[tokio::test]
async fn the_judge_sees_every_edit_although_the_server_s_list_is_stale() {
    let judge = Verdict::default();
    assert_eq!(objections(&[], Flaws { omits: vec!["b.py"], ..Flaws::default() }, &judge).await, None);
    assert_eq!(*judge.shown.lock().unwrap(), ["def close():\n    pass\n", "from a import close\n# settle\nclose()\n"]);
}

#[tokio::test]
async fn nothing_is_proved_without_a_whole_and_clean_trial() {
    let after = async |judge: Verdict| objections(&[], Flaws::default(), &judge).await;
    assert_eq!(
        after(Verdict { errors: vec!["no such name"], ..Verdict::default() }).await,
        Some(vec![Code::WouldBreak])
    );
    assert_eq!(
        after(Verdict { doubt: Some(Code::NotChecked), ..Verdict::default() }).await,
        Some(vec![Code::NotTried])
    );
    assert_eq!(after(Verdict { errors: vec!["`close` is not accessed"], ..Verdict::default() }).await, None);
}

#[tokio::test]
async fn a_draft_in_doubt_is_not_proved() {
    let judge = Verdict::default();
    let restarted = Flaws { doubt: Some(Doubt::Restarted("fake".into())), ..Flaws::default() };
    assert!(objections(&[], restarted, &judge).await.is_some());
    assert!(objections(&[], Flaws { cannot_read: vec!["b.py"], ..Flaws::default() }, &judge).await.is_some());
    assert!(objections(&[("d.py", "ACTIONS = ['settle']\n")], Flaws::default(), &judge).await.is_some());
    assert!(judge.shown.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_decision_settles_a_doubt_and_nothing_else() {
    let fake =
        Fake::new(&[&FILES[..], &[("d.py", "A = ['settle']\nB = ['settle']\n")]].concat(), Flaws::default()).await;
    let spot = |name: &str, line: u32| format!("{}:{line}", fake.source(name).path.display()).parse().unwrap();
    let decisions = Decisions { edit: vec![spot("d.py", 1)], keep: vec![spot("d.py", 2)] };
    let change = draft(&fake, "close", &decisions).await.unwrap().change;
    assert!(change.unverified.is_empty());
    assert_eq!(change.new_text(&fake.source("d.py")).unwrap(), "A = ['close']\nB = ['settle']\n");
    let astray = Decisions { edit: vec![spot("c.py", 1)], keep: Vec::new() };
    assert!(draft(&fake, "close", &astray).await.is_err());
}

#[tokio::test]
async fn a_name_is_refused_where_it_would_meet_another() {
    let refusal = async |more: &[(&str, &str)], to: &str| {
        let fake = Fake::new(&[&FILES, more].concat(), Flaws::default()).await;
        draft(&fake, to, &Decisions::default()).await.err().map(|note| note.code)
    };
    assert_eq!(refusal(&[], "taken").await, None);
    assert_eq!(refusal(&[], "class").await, Some(Code::InvalidName));
    let hiding = ("d.py", "from a import settle\ndef f(taken):\n    settle()\n");
    assert_eq!(refusal(&[hiding], "taken").await, Some(Code::NameCollision));
    let far = [("d.py", "from c import *\n"), ("e.py", "from d import *\nfrom a import settle\ntaken()\n")];
    assert_eq!(refusal(&far, "taken").await, Some(Code::NameCollision));
}

/// Replaces the text of a file by `new`, lets someone else write, and confirms. Returns what is there afterwards.
fn confirmed(verdict: Verdict, force: bool, meanwhile: impl Fn(&Path)) -> (String, bool) {
    let (folder, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let project = crate::text::uri::real_path(folder.path());
    let path = project.join("a.py");
    std::fs::write(&path, "old").unwrap();
    let splices = bytes::splices(b"old", [(0..3, "new")].into_iter(), "new").unwrap();
    let files = vec![FilePlan { path: path.clone(), hash: bytes::hash(b"old"), is_new: false, splices }];
    let mut outcome = Outcome {
        plan: Some(Plan { project, files, moves: Vec::new(), carried: Vec::new() }),
        ..Outcome::failed(Vec::new())
    };
    outcome.report.status = Status::Complete;
    let written = apply(&mut outcome, force, Some(state.path())).unwrap();
    meanwhile(&path);
    confirm(&mut outcome, written, verdict.outcome());
    (std::fs::read_to_string(&path).unwrap(), outcome.is_a_success(true))
}

#[test]
fn errors_undo_a_write_unless_it_was_forced_or_that_would_lose_an_edit() {
    let broken = || Verdict { errors: vec!["no such name"], ..Verdict::default() };
    assert_eq!(confirmed(Verdict::default(), false, |_| {}), ("new".into(), true));
    assert_eq!(confirmed(broken(), false, |_| {}), ("old".into(), false));
    assert_eq!(confirmed(broken(), true, |_| {}), ("new".into(), true));
    assert_eq!(confirmed(broken(), false, |path| std::fs::write(path, "mine").unwrap()), ("mine".into(), false));
}
