//! New lists of parameters and of arguments, without a server.

use std::path::Path;

use super::arguments::{Given, arrange};
use super::order::{Addition, Model, Parameters, Slot};
use crate::lang::calls::{call_at, parameters_of};
use crate::lang::{FilePosition, Source};
use crate::mux::Text;

fn first_f(file: &str, text: &str) -> FilePosition {
    Source::new(file.into(), Some(Text::new(text))).at(text.find("f(").unwrap())
}

/// `+parameter`, `+parameter|value`, `-name` or `~name,name`
fn model(file: &str, function: &str, asks: &[&str]) -> Result<Model, String> {
    let mut wanted = Parameters::default();
    for (sign, rest) in asks.iter().map(|ask| ask.split_at(1)) {
        let (parameter, value) =
            rest.split_once('|').map_or((rest, None), |(parameter, value)| (parameter, Some(value.to_owned())));
        match sign {
            "+" => wanted.add.push(Addition { parameter: parameter.to_owned(), value }),
            "-" => wanted.remove.push(rest.to_owned()),
            _ => wanted.order = rest.split(',').map(str::to_owned).collect(),
        }
    }
    Model::new(parameters_of(&first_f(file, function)).unwrap().all, &wanted, Path::new(file))
        .map_err(|note| note.message)
}

fn declared(function: &str, asks: &[&str]) -> String {
    model("a.py", function, asks).map_or_else(
        |why| why,
        |model| Vec::from_iter(model.slots.iter().map(|slot| &*model.at(*slot).text)).join(", "),
    )
}

fn called(file: &str, function: &str, asks: &[&str], call: &str) -> String {
    let (model, place) = (model(file, function, asks).unwrap(), first_f(file, call));
    let call = call_at(&place).unwrap();
    let texts: Vec<String> = call.list.entries(&place.source).into_iter().map(|entry| entry.text).collect();
    match arrange(&model, &Given { passed: &call.arguments, texts: &texts }, place.language()) {
        Ok(arranged) => arranged.risk.map_or_else(|| call.list.render(&place.source, &arranged.entries), str::to_owned),
        Err(why) => why.to_owned(),
    }
}

#[test]
fn a_new_parameter_goes_where_the_language_allows_it() {
    assert_eq!(declared("def f(a, b=1): pass", &["+c|0"]), "a, c, b=1");
    assert_eq!(declared("def f(a, *rest, **more): pass", &["+c=0"]), "a, *rest, c=0, **more");
    assert_eq!(declared("def f(a, *, b): pass", &["-b"]), "a");
    assert_eq!(declared("def f(a, b, c): pass", &["~c"]), "c, a, b");
    assert!(declared("def f(a, b=1): pass", &["~b,a"]).contains("cannot follow"));
    assert!(declared("def f(a): pass", &["+c"]).contains("needs a value"));
    assert!(declared("def f(a): pass", &["+c, d=1"]).contains("not one"));
    assert!(declared("def f(a): pass", &["-b"]).contains("which are (a)"));
}

#[test]
fn a_call_keeps_each_argument_with_its_parameter() {
    let python = |asks: &[&str], call| called("a.py", "def f(a, b=1, c=2): pass", asks, call);
    assert_eq!(python(&["-b"], "f(1, 2, 3)"), "1, 3");
    assert_eq!(python(&["-b"], "f(1, c=3, b=2)"), "1, c=3");
    assert_eq!(python(&["~a,c,b"], "f(1, 2)"), "1, b=2");
    assert_eq!(python(&["+d=0|5"], "f(1)"), "1, d=5");
    assert_eq!(python(&["+d|5"], "f(a=1)"), "a=1, d=5");
    assert_eq!(python(&["+d=0|d=5"], "f(\n    1,  # one\n    2,\n)"), "\n    1,  # one\n    2,\n    d=5,\n");
    assert_eq!(python(&["~a,c,b"], "f(\n    1,\n    2,  # two\n    3\n)"), "\n    1,\n    3,\n    2  # two\n");
    assert_eq!(called("a.ts", "function f(a, b?, c?) {}", &["~a,c,b"], "f(1, 2)"), "1, undefined, 2");
    assert_eq!(
        called("a.c", "int f(int a, ...);", &["+int b|0"], "void g() { f(/*a=*/1, 2, 3); }"),
        "/*a=*/1, 0, 2, 3"
    );
    assert_eq!(called("a.rs", "fn f(a: u8, b: u8) {}", &["-a"], "fn g() { h!(f(|x, y| 1, k::<A, B>)); }"), "k::<A, B>");
}

#[test]
fn what_may_change_the_program_is_a_doubt() {
    let python = |asks: &[&str], call| called("a.py", "def f(a, b): pass", asks, call);
    assert!(python(&["-b"], "f(1, take())").contains("effect"));
    assert!(python(&["-b"], "f(*both)").contains("spread"));
    assert!(python(&["+c=0"], "f(1, **more)").contains("spread"));
    assert!(python(&["~b,a"], "f(xs.pop(), xs)").contains("change places"));
    assert_eq!(python(&["~b,a"], "f(take(), 2)"), "2, take()");
    assert_eq!(python(&["-b"], "f(1, lambda: take())"), "1");
}

#[test]
fn an_override_follows_by_position_whatever_it_calls_its_parameters() {
    let carried = |asks: &[&str], other| {
        model("a.ts", "function f(a, b) {}", asks)
            .unwrap()
            .carried_to(&parameters_of(&first_f("a.ts", other)).unwrap().all)
    };
    assert_eq!(carried(&["~b,a"], "function f(x, y, z) {}"), Some(vec![Slot::Old(1), Slot::Old(0), Slot::Old(2)]));
    assert_eq!(carried(&["+c|1"], "function f(x) {}"), Some(vec![Slot::Old(0)]));
    assert_eq!(carried(&["~b,a"], "function f(x) {}"), None);
}
