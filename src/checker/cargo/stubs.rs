//! Getting past the errors of a crate to all that they hide, the crates that use it included.
//!
//! Nothing outside a plain function depends on its body. So in the mirror each body with an error gives way to a loop,
//! and cargo runs again.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use super::Cargo;
use super::originals::Originals;
use crate::checker::{Complaint, Failure, Job, Part, Reached, Verdict};
use crate::lang::FilePosition;
use crate::syntax::{Kind, words};

/// Each run may bring out errors in the next crate.
const MAX_RUNS: usize = 4;

/// The errors in each body that has given way, by its file and its start.
type Bodies = BTreeMap<(PathBuf, usize), (Range<usize>, Vec<Complaint>)>;

pub async fn past_errors(cargo: &Cargo, job: &Job, earlier: &Verdict) -> Result<Verdict, Failure> {
    let (mut verdict, mut bodies, mut originals) = (earlier.clone(), Bodies::new(), Originals::default());
    for _ in 0..MAX_RUNS {
        let mut more = bodies.clone();
        for error in verdict.errors() {
            if let Some(body) = body_around(&error.placed(&job.files).position) {
                more.entry((error.path.clone(), body.start)).or_insert((body, Vec::new())).1.push(error.clone());
            }
        }
        if more.len() == bodies.len() || !write_stubs(job, &more, &mut originals)? {
            break;
        }
        let further = cargo.check(job).await?;
        if further.errors().any(follows_from_a_stub) {
            break;
        }
        (verdict, bodies) = (further, more);
    }
    verdict.parts.extend(bodies.into_iter().map(|((path, _), (body, errors))| Part {
        errors,
        reached: Reached::OwnErrors,
        is_leaf: true,
        body: Some((path, body)),
        ..Part::default()
    }));
    Ok(verdict)
}

/// A crate may deny the warnings that an empty body gives.
fn follows_from_a_stub(error: &Complaint) -> bool {
    error.code.as_ref().and_then(|code| code.as_str()).is_some_and(|code| code.starts_with(char::is_lowercase))
}

/// What lies between the braces of the outermost function around a place, unless other code can depend on that.
fn body_around(place: &FilePosition) -> Option<Range<usize>> {
    let (syntax, text) = (place.syntax(), &place.source.text);
    let function = syntax.around(place.offset).filter(|it| it.kind.is_function() && it.has_body).last()?;
    let item = syntax.root()?.descendant_for_byte_range(function.span.start, function.span.end)?;
    let block = item.child_by_field_name("body").filter(|block| !block.has_error())?;
    let (start, end) = (block.start_byte(), block.end_byte() - 1);
    let (head, body) = (&text[function.span.start..start], start + 1..end);
    let returned = head.rsplit_once("->").map_or("", |(_, returned)| returned);
    let is_seen_outside = words::split(&text[function.span.start..function.name.start])
        .texts()
        .any(|word| ["const", "async"].contains(&word))
        || words::split(returned).texts().any(|word| word == "impl")
        || text[body.clone()].contains("macro_export")
        || syntax.declarations().iter().any(|it| it.kind == Kind::Impl && body.contains(&it.span.start));
    (body.contains(&place.offset) && !is_seen_outside).then_some(body)
}

/// Every line keeps its number.
fn with_stubs(text: &str, bodies: impl Iterator<Item = Range<usize>>) -> String {
    let (mut stubbed, mut kept) = (String::new(), 0);
    for body in bodies {
        stubbed.extend([&text[kept..body.start], "loop{}"]);
        stubbed.extend(text[body.clone()].chars().map(|character| if character == '\n' { '\n' } else { ' ' }));
        kept = body.end;
    }
    stubbed + &text[kept..]
}

/// False where a file is not the mirror's own.
fn write_stubs(job: &Job, bodies: &Bodies, originals: &mut Originals) -> std::io::Result<bool> {
    for (path, _) in bodies.keys() {
        let own = bodies.iter().filter(|((other, _), _)| other == path).map(|(_, (body, _))| body.clone());
        if !originals.replace(job, path, &with_stubs(&job.files.source(path).text, own))? {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::Source;
    use crate::mux::Text;

    /// `bad` is the error.
    fn stubbed(text: &str) -> Option<String> {
        let source = Source::new("/a.rs".into(), Some(Text::new(text)));
        let body = body_around(&source.at(text.find("bad")?))?;
        Some(with_stubs(text, [body].into_iter()).replace(' ', ""))
    }

    #[test]
    fn only_a_body_that_nothing_else_can_see_gives_way() {
        assert_eq!(stubbed("fn f(a: impl A) {\n g('}', || { bad });\n}").unwrap(), "fnf(a:implA){loop{}\n\n}");
        assert_eq!(stubbed(r#"fn f() { if a { write!(f, "{}{b}={{", bad) } }"#).unwrap(), "fnf(){loop{}}");
        for seen in ["const fn f() { bad }", "async fn f() { bad }", "fn f() -> impl A { bad }", "fn f(a: bad) {}"] {
            assert_eq!(stubbed(seen), None, "{seen}");
        }
        assert_eq!(stubbed("fn f() { impl A for B {} bad }"), None);
    }
}
