//! Notebooks of several clients.

use super::*;

const BOOK: &str = "file:///p/a.ipynb";
const OPEN: &str = "notebookDocument/didOpen";
const CLOSE: &str = "notebookDocument/didClose";

fn item(uri: &str, version: i64, text: &str) -> Value {
    json!({"uri": uri, "languageId": "python", "version": version, "text": text})
}

fn open(rig: &mut Rig, client: u64, text: &str) {
    let cells = json!([{"kind": 2, "document": "cell:a"}, {"kind": 2, "document": "cell:b"}]);
    let notebook = json!({"uri": BOOK, "notebookType": "jupyter", "version": 1, "cells": cells});
    let texts = json!([item("cell:a", 1, text), item("cell:b", 1, "same")]);
    rig.notify(client, OPEN, json!({"notebookDocument": notebook, "cellTextDocuments": texts}));
}

/// Takes what the server was sent, with the first cell's text for each opening.
fn traffic(rig: &mut Rig) -> Vec<String> {
    let show = |(it, _): (Message, _)| match it.method() {
        OPEN => it.params()["cellTextDocuments"][0]["text"].as_str().unwrap().to_owned(),
        method => method.to_owned(),
    };
    rig.server.inbox.drain(..).map(show).collect()
}

#[test]
fn the_server_holds_the_requesters_copy_and_the_last_to_leave_closes_it() {
    let mut rig = Rig::pair();
    open(&mut rig, 1, "one");
    open(&mut rig, 2, "two");
    rig.ask(1, 2, "textDocument/definition", about(FILE));
    rig.ask(2, 1, HOVER, about("cell:a"));
    rig.ask(1, 1, HOVER, about("cell:a"));
    assert_eq!(traffic(&mut rig), ["one", CLOSE, "two", "textDocument/definition", HOVER, CLOSE, "one", HOVER]);
    rig.server_sends(report("cell:a", None, "one"));
    rig.server_sends(report("cell:b", None, "same"));
    assert_eq!(rig.diagnostics(1), ["null:one", "null:same"]);
    assert_eq!(rig.diagnostics(2), ["null:same"]);
    rig.notify(1, CLOSE, json!({"notebookDocument": {"uri": BOOK}, "cellTextDocuments": []}));
    assert_eq!(traffic(&mut rig), [CLOSE, "two"]);
    assert_eq!(rig.diagnostics(1), ["null:", "null:"]);
    rig.leave(2);
    assert_eq!(rig.received(CLOSE).params()["cellTextDocuments"], json!([{"uri": "cell:a"}, {"uri": "cell:b"}]));
    assert_eq!(rig.count(OPEN), 0);
}

#[test]
fn a_late_report_goes_to_the_copy_whose_version_it_names() {
    let mut rig = Rig::pair();
    open(&mut rig, 1, "one");
    let edit = json!({"document": {"uri": "cell:a", "version": 7}, "changes": [{"text": "edited"}]});
    let change = json!({"notebookDocument": {"uri": BOOK, "version": 2}, "change": {"cells": {"textContent": [edit]}}});
    rig.notify(1, "notebookDocument/didChange", change);
    open(&mut rig, 2, "two");
    rig.server_sends(report("cell:a", Some(7), "edited"));
    rig.server_sends(report("cell:a", Some(1), "two"));
    assert_eq!([rig.diagnostics(1), rig.diagnostics(2)], [["7:edited"], ["1:two"]]);
}

#[test]
fn equal_copies_are_not_swapped() {
    let mut rig = Rig::pair();
    open(&mut rig, 1, "one");
    open(&mut rig, 2, "one");
    traffic(&mut rig);
    rig.ask(1, 1, HOVER, about("cell:a"));
    assert_eq!(traffic(&mut rig), [HOVER]);
}

#[test]
fn a_restarted_server_gets_the_notebook_with_every_kind_of_change() {
    let mut rig = Rig::new(&[json!({})]);
    open(&mut rig, 1, "one");
    let start = json!({"line": 0, "character": 0});
    let [a, c] = [json!({"kind": 1, "document": "cell:a"}), json!({"kind": 2, "document": "cell:c"})];
    let cells = json!({
        "structure": {
            "array": {"start": 0, "deleteCount": 9, "cells": [c, {"kind": 2, "document": "cell:a"}]},
            "didOpen": [item("cell:c", 1, "new")],
            "didClose": [{"uri": "cell:b"}],
        },
        "data": [a],
        "textContent": [{
            "document": {"uri": "cell:a", "version": 5},
            "changes": [{"range": {"start": start, "end": start}, "text": "n"}],
        }],
    });
    let change = json!({"metadata": {"m": 1}, "cells": cells});
    rig.notify(
        1,
        "notebookDocument/didChange",
        json!({"notebookDocument": {"uri": BOOK, "version": 2}, "change": change}),
    );
    rig.crash();
    rig.greet(json!({}));
    let notebook = json!({"uri": BOOK, "notebookType": "jupyter", "version": 2, "metadata": {"m": 1}, "cells": [c, a]});
    let texts = json!([item("cell:c", 1, "new"), item("cell:a", 5, "none")]);
    assert_eq!(rig.received(OPEN).params(), json!({"notebookDocument": notebook, "cellTextDocuments": texts}));
}
