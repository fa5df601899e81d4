use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// `‸` marks each expected match. `problems` are the expected codes, errors first.
#[track_caller]
fn check_with(options: Options, marked: &str, symbol: &str, fragment: &str, problems: &[Code]) -> Outcome {
    let source = marked.replace('‸', "");
    let outcome = locate(&source, symbol, fragment, options);
    let mut found = source.clone();
    outcome.matches.iter().rev().for_each(|it| found.insert(it.offset, '‸'));
    let codes: Vec<Code> = outcome.errors.iter().chain(&outcome.warnings).map(|problem| problem.code).collect();
    assert_eq!((found.as_str(), &codes[..]), (marked, problems), "{fragment}");
    outcome
}

#[track_caller]
fn check(marked: &str, symbol: &str, fragment: &str, problems: &[Code]) -> Outcome {
    check_with(Options::best_effort(), marked, symbol, fragment, problems)
}

#[track_caller]
fn strict(marked: &str, symbol: &str, fragment: &str, problems: &[Code]) -> Outcome {
    check_with(Options::strict(), marked, symbol, fragment, problems)
}

#[test]
fn strict_mode_checks_its_input_in_order() {
    strict(" \n", "", "", &[Code::EmptyCode]);
    strict("a", " ", "", &[Code::EmptySymbol]);
    strict("a", "a()", "", &[Code::EmptyFragment]);
    for symbol in ["a()", " a ", "b::a", "1a"] {
        strict("a", symbol, "b", &[Code::InvalidSymbol]);
    }
    strict("a", "a", "ab", &[Code::SymbolNotInFragment]);
    strict("a", "a", "a(a)", &[Code::SymbolNotUniqueInFragment]);
}

#[test]
fn strict_mode_gives_every_match_and_ignores_only_white_space() {
    strict("‸f(a,b); f(a,c);\n‸f (\n a, b); gf(a,b)", "f", "f(a, b)", &[]);
    strict("f('a'); f(ab)", "f", "f(\"a\")", &[]);
    strict("f(ab)", "f", "f(a", &[]);
    strict("‸a, ‸a, a", "a", "a,", &[]);
    strict("bool ‸operator ==(A); A& operator=(A);", "operator==", "operator==(A)", &[]);
    strict("A::A() {} A::‸~A() {}", "~A", "A::~A()", &[]);
}

#[test]
fn code_wins_over_comments_and_strings() {
    for options in [Options::strict(), Options::best_effort()] {
        check_with(options, "// run(a)\n'run(a)'; `${‸run(a)}`", "run", "run(a)", &[]);
        check_with(options, "log('run', ‸run)", "run", "log('run', run)", &[]);
        check_with(options, "run();\n// see ‸run", "run", "// see run", &[]);
        check_with(options, "run();\nuse('‸run')", "run", "'run'", &[]);
    }
    check("// x = run(a, b);\nx = ‸run(a, c);", "run", "x = run(a, b);", &[Code::FragmentApproximate]);
    check("/** `run(a)` */\n‸run(a)", "run", "`run(a)`", &[Code::FragmentApproximate]);
    check("run();\n// we ‸run it twice", "run", "we run it twice", &[]);
    check_with(Options::best_effort().for_path("a.py".as_ref()), "#a // n\na // ‸n", "n", "a // n", &[]);
}

#[test]
fn a_misquoted_fragment_finds_its_place_with_a_warning() {
    let source = "send(user, 'hi');\nconst reply = ‸send(admin, /* urgent */ 'hello', retries);\nsend(admin);";
    for fragment in [
        "const reply = send(admin, 'hello', retries);",
        "send(admin, \"hello\"",
        "send(admin, “hello”, retr",
        "ply = send(adm",
        "send(..., retries)",
        "const reply = send(/* ... */);",
        "2: const reply = send(admin,",
        "```ts\nconst reply = send(admin,\n```",
        "let reply = await send(admin, 'hello', attempts); // here",
        "const reply = **send**(admin, 'hello')",
    ] {
        check(source, "send", fragment, &[Code::FragmentApproximate]);
    }
}

#[test]
fn a_tie_is_reported_with_its_lines() {
    let outcome = check("‸f(a);\nf(b);\nf(a); f(a);", "f", "f(a)", &[Code::MultipleMatches]);
    assert_eq!((outcome.warnings[0].total_matches, outcome.warnings[0].lines.as_deref()), (Some(3), Some("1,3")));
    assert_eq!(outcome.candidates, [0, 12, 18]);
    check("this.‸a = a;", "a", "this.a = a;", &[Code::MultipleMatches]);
    check("x = f(a);\n‸f(a);", "f", "f(a);", &[Code::MultipleMatches]);
    check("‸f(a, 1);\nf(a, 2);", "f", "f(a, 3);", &[Code::FragmentApproximate, Code::MultipleMatches]);
}

#[test]
fn a_gutter_settles_a_tie_only_when_it_names_a_candidate() {
    check("f(a);\n‸f(a);", "f", "2| f(a);", &[Code::FragmentApproximate]);
    check("f(a);\n‸f(a);", "f", "4| f(a);", &[Code::FragmentApproximate, Code::MultipleMatches]);
}

#[test]
fn the_qualifier_helps_to_choose() {
    check("a::get(); b<T>::‸get();", "b::get", "get()", &[]);
    check("a.get(b?.‸get())", "b.get", "a.get(b?.get())", &[]);
    check("namespace a { int get(); }\nnamespace b { int ‸get(); }\nint get();", "b::get", "int get();", &[]);
    check("class A:\n  def f(): 1\nclass B(A):\n  def ‸f(): 1\ndef f(): 1", "B.f", "def f():", &[]);
    check("func (a *A) Run() {}\nfunc (b *B) ‸Run() {}", "B.Run", "Run()", &[]);
    check("size = ‸size()", "size()", "size = size()", &[]);
}

#[test]
fn a_useless_fragment_falls_back_and_says_why() {
    let reason = |outcome: Outcome| outcome.warnings[0].reason;
    let (alone, tied) = (&[Code::FragmentFallback][..], &[Code::FragmentFallback, Code::MultipleMatches][..]);
    assert_eq!(reason(check("// f\n‸f()", "f", " ", alone)), Some(Reason::EmptyFragment));
    assert_eq!(reason(check("f()\n\n\nif (ok)\n ‸f()", "f", "if (ok)", alone)), Some(Reason::SymbolNotInFragment));
    assert_eq!(reason(check("‸f(); f()", "f", "while x in f do y", tied)), Some(Reason::FragmentNotFound));
    assert_eq!(check("\u{feff}a.f; b.‸f // f", "b.f", "", alone).candidates, [5, 10]);
}

#[test]
fn with_nothing_to_go_on_best_effort_gives_the_start_and_an_error() {
    let outcome = check("‸1\n2\n3\n4\n5\n6\n7\ngetUser()", "getUsr", "", &[Code::NoMatches]);
    assert_eq!((&*outcome.matches[0].symbol, &*outcome.matches[0].context), ("", "1\n2\n3\n4\n5\n6\n7"));
    assert!(outcome.errors[0].message.contains("getUser"));
    check("‸", "a", "a", &[Code::EmptyCode]);
    check("‸a", "+", "a", &[Code::InvalidSymbol]);
    check("‸a", "a", &"a ".repeat(MAX_FRAGMENT_BYTES), &[Code::InputTooLarge]);
    strict("a", &"a".repeat(MAX_SYMBOL_BYTES + 1), "a", &[Code::InputTooLarge]);
    let unreadable = |options| Outcome::unreadable("a.c".as_ref(), &std::io::ErrorKind::NotFound.into(), options);
    assert_eq!(unreadable(Options::strict()).errors[0].code, Code::FileNotFound);
    assert_eq!([Options::strict(), Options::best_effort()].map(|it| unreadable(it).matches.len()), [0, 1]);
}

#[test]
fn columns_count_utf16_units_after_any_line_end() {
    let outcome = strict("\u{feff}‸x\r\n\t‸x\r'😀\u{fffd}' ‸x é ‸x", "x", "x", &[]);
    let places: Vec<_> = outcome.matches.iter().map(|it| (it.position.line, it.position.column)).collect();
    assert_eq!(places, [(1, 1), (2, 2), (3, 7), (3, 11)]);
}

#[test]
fn output_stays_small_on_a_huge_line() {
    let source = "é,".repeat(MAX_MATCHES + 1);
    let outcome = locate(&source, "é", "é", Options::strict());
    assert_eq!((outcome.matches.len(), outcome.warnings[0].total_matches), (MAX_MATCHES, Some(MAX_MATCHES + 1)));
    assert!(outcome.matches.iter().all(|found| found.context.len() < 250));
    assert!(locate(&source[..30_000], "é", "é, é; é", Options::best_effort()).render(Format::Lsp).len() < 2000);
}

#[test]
fn each_format_has_its_shape() {
    let outcome = locate("1\n2\n3\n4\nf(a)\nf(a)\n", "f", "f(a)", Options::best_effort());
    let parsed = |format| serde_json::from_str::<Value>(&outcome.render(format)).unwrap();
    let message = "`f` fits 2 places, on lines 5, 6; line 5 was taken.";
    let expected = json!({
        "matches": [{"symbol": "f", "position": {"line": 5, "column": 1}, "context": "2\n3\n4\nf(a)\nf(a)"}],
        "errors": [],
        "warnings": [{"code": "MULTIPLE_MATCHES", "message": message, "totalMatches": 2, "lines": "5,6"}],
    });
    assert_eq!(parsed(Format::Json), expected);
    assert_eq!(parsed(Format::Lsp)["warnings"][0]["cause"], "Nothing given tells them apart.");
    let text = |symbol| locate("f()", symbol, "g(f)", Options::strict()).render(Format::Llm);
    assert_eq!(text("f"), "STATUS: NOT_FOUND\nMATCH_COUNT: 0");
    assert!(text("").starts_with("STATUS: ERROR\nMATCH_COUNT: 0\nERRORS:\n  - EMPTY_SYMBOL: "));
    assert!(
        outcome.render(Format::Llm).contains("MATCHES:\n  - SYMBOL: f\n    LINE: 5\n    COLUMN: 1\n    CONTEXT:\n")
    );
}

#[test]
fn occurrences_carry_their_region() {
    use crate::syntax::lexer::{Region, Regions};
    let text = "f /* f */ \"f\" ff";
    let found = symbol::occurrences(text, &Regions::new(text, Syntax::certain("a.c".as_ref())), "f");
    let found: Vec<_> = found.into_iter().map(|it| (it.span, it.region)).collect();
    assert_eq!(found, [(0..1, Region::Code), (5..6, Region::Comment), (11..12, Region::String)]);
}

const SOUP: &str = r#"(a|b|é|operator|class |\.\.\.|```|12|[ \n\r(){}<>~=.:;,'"`/*#\\|😀\u{feff}-]){0,30}"#;

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn best_effort_gives_one_match_that_spells_the_name_or_an_error(
        source in SOUP,
        symbol in prop_oneof!["(b\\.)?a", "~a|operator=", SOUP],
        fragment in SOUP,
    ) {
        let outcome = locate(&source, &symbol, &fragment, Options::best_effort());
        prop_assert_eq!(outcome.matches.len(), 1);
        let Match { symbol: name, offset, .. } = &outcome.matches[0];
        let is_spelt = symbol::spellings(&source, name).iter().any(|span| span.start == *offset);
        prop_assert_eq!(is_spelt, outcome.errors.is_empty());
        let strict = locate(&source, &symbol, &fragment, Options::strict());
        prop_assert!(strict.matches.is_sorted_by_key(|found| found.position));
    }
}
