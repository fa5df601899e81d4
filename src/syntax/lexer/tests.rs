use std::path::Path;

use proptest::prelude::*;

use super::{Region, Regions, Span, Syntax, words};
use crate::locate::tests::seeded;

struct Token {
    span: Span,
    is_word: bool,
    region: Region,
}

fn tokens<'a>(source: &'a str, path: &Path) -> impl Iterator<Item = Token> + use<'a> {
    let regions = Regions::new(source, Syntax::certain(path));
    words::split(source).map(move |span| Token {
        is_word: source[span.clone()].starts_with(words::is_word),
        region: regions.at(span.start),
        span,
    })
}

/// Every word `code` must be code, every `note` a comment, and every `text` a string.
#[track_caller]
fn check(file: &str, source: &str) {
    let mut checked = 0;
    for token in tokens(source, Path::new(file)) {
        let expected = match source[token.span.clone()].trim_start_matches('$') {
            "code" => Region::Code,
            "note" => Region::Comment,
            "text" => Region::String,
            _ => continue,
        };
        assert_eq!(token.region, expected, "after {:?}", &source[..token.span.start]);
        checked += 1;
    }
    assert!(checked > 0);
}

#[test]
fn a_slash_is_a_regular_expression_only_where_a_value_begins() {
    check("a.ts", r#"x = /text'[/"]\//g; code('text'); f(/`/, code, /`/)"#);
    check("a.ts", "a / code / b; a[0] / code / 2; f() / code / 2; i++ / code / 2; a! / code / 2; a.in / code / 2");
    check("a.ts", "if (f(a)) /'/.test(code, 'text'); return /* note */ /text'/.test(code, '')");
    check("a.ts", "'text' / code / 2; x = a // note\n / code / 2; x = /[/*]/; code; /* note */");
}

#[test]
fn template_holes_are_code_at_any_depth() {
    check("a.ts", "`text ${code(`text ${{a: code}} text`, '}')} \\${text} \n text` + code");
    check("a.ts", "`${code /* note } */} // text` + code");
}

#[test]
fn jsx_text_opens_nothing() {
    check("a.tsx", "x = <p a='text' b={code}>don't {code} it's text http://text {code}</p>; code // note");
    check("a.jsx", "f(<>'<code.A /> ` {a && <b>\"{code}\"</b>} /* {code} */ `'</>, code)");
    check("a.tsx", "f = <T extends code>(a: code) => code; g = <T,>(a) => code < b; <T<code> a='text'>text</T>");
    check("a.tsx", "<p>unclosed isn't {code} and isn't");
}

#[test]
fn cpp_has_raw_strings_separators_and_directives() {
    check("a.cpp", "R\"x(text )\" \n // text)x\" code u8R\"(\\)\" code \"text\"");
    check("a.cpp", "1'000 + code + 2'000; '\"' + code + '\"'; L'\\'' + code + '\\x41'");
    check("a.h", "#include <text//text>\n# error don't code isn't\na<code>b");
    check("a.c", "// note \\\r\n note\ncode \"text \\\r\n text\" code /* /* */ code");
}

#[test]
fn python_strings_have_holes_only_with_their_prefix() {
    check("a.py", "f'text {code!r:'^{code}} {{text}} {a[\"text\"]:#x}' + code + '{text}' # note");
    check("a.py", "rf'''text\n\\{code} ' ''' + code + r'\\'text' + Rb\"{text}\" if\"{text}\" else a // code");
    check("a.py", "f\"{code[\"text\"]} text\" + code");
}

#[test]
fn rust_has_lifetimes_raw_strings_and_nested_comments() {
    check("a.rs", "fn f<'a,'b>(x: &'a code, y: &'b code) { '\"'; code; '\\u{1F600}'; b'\\''; code }");
    check("a.rs", "r#\"text \" {code}\"# code r\"\\\" code /* /* note */ note */ code \"text\n{code:?} text\"");
}

#[test]
fn other_languages_follow_their_rules() {
    check("a.go", "`text \\` + code + `\n// text` + '`' + code");
    check("a.cs", "$\"text {code}\" + @\"text\\\" + code + \"{text}\"");
    check("a.kt", "\"text $code ${code} text\"");
    check("a.swift", "\"text \\(code(1)) text\"");
    check("a.sh", "echo $# code ${#code} \"text $(code)\" # note");
    check("a.lua", "--[[ note\nnote ]] code -- note");
    check("a.unknown", "code // code 'code'");
}

#[test]
fn what_never_closes_is_code() {
    check("a.ts", "a = 'code\ncode = \"code\n/* code ` code");
    check("a.py", "\"\"\" code\ncode");
}

#[test]
fn endless_openers_exhaust_neither_stack_nor_time() {
    for opener in ["`${", "/* ", "(<a>", "(<a b={", "'\\", "(/[", "f'{a:{", "R\"("] {
        for file in ["a.tsx", "a.py", "a.cpp", "a.rs"] {
            let source = format!("{}\ncode", opener.repeat(4_000));
            assert_eq!(tokens(&source, Path::new(file)).last().map(|token| token.is_word), Some(true));
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn tokens_cover_all_but_white_space(source in r#"([/*'"`\\{}$<>#()rRfé😀 \n\r:=a]|</a>|<a>){0,40}"#) {
        for file in ["a.tsx", "a.py", "a.cpp", "a.rs", "a.sh", "a.cs", "a.swift"] {
            let joined: String = tokens(&source, Path::new(file)).map(|token| &source[token.span]).collect();
            prop_assert_eq!(joined, source.replace(char::is_whitespace, ""));
        }
    }
}
