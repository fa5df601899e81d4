//! Having the project's own formatter lay out what a change has written, and nothing else.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use crate::checker::Formatter;
use crate::lang::{Change, Source};
use crate::os::clock::Clock;
use crate::query::Asker;
use crate::text::differences;

/// A larger change keeps the layout that the rules gave it.
const MAX_FILES: usize = 60;
const AT_ONCE: usize = 2;

pub async fn tidy(change: &mut Change, asker: &Asker, clock: Clock) {
    let files = change.files();
    let Some(model) =
        files.iter().find(|file| file.exists && file.syntax.grammar.is_some()).filter(|_| files.len() <= MAX_FILES)
    else {
        return;
    };
    let mut jobs = Vec::new();
    for file in &files {
        jobs.extend(change.new_text(file).map(|new| tidied(file, if file.exists { file } else { model }, new, asker)));
    }
    let texts = clock.for_waiting().within(stream::iter(jobs).buffer_unordered(AT_ONCE).collect::<Vec<_>>()).await;
    texts.into_iter().flatten().flatten().for_each(|(file, text)| change.set_text(&file, &text));
}

/// `model` shows how the project has let the formatter have its way so far.
async fn tidied(file: &Arc<Source>, model: &Source, new: String, asker: &Asker) -> Option<(Arc<Source>, String)> {
    let formatter = Formatter::of(&file.path, &asker.caller, asker.checkout())?;
    let formatted = formatter.format(&file.path, &new).await.filter(|formatted| *formatted != new)?;
    let formatted_model = formatter.format(&model.path, &model.text).await?;
    if formatted_model == *model.text {
        return Some((file.clone(), formatted));
    }
    formatter.has_settings.then(|| (file.clone(), only_new_lines(&model.text, &formatted_model, &new, &formatted)))
}

/// In a file that the formatter would change anyway, takes only the layout of the lines that it did not object to before.
fn only_new_lines(old: &str, formatted_old: &str, new: &str, formatted: &str) -> String {
    let objected: HashSet<&str> =
        differences(old, formatted_old).into_iter().flat_map(|(span, _)| old[span].lines()).collect();
    let essence = |text: &str| text.replace(|letter: char| letter.is_whitespace() || letter == ',', "");
    let mut text = new.to_owned();
    for (span, laid_out) in differences(new, formatted).into_iter().rev() {
        let lines = &new[span.clone()];
        if !lines.trim().is_empty()
            && !lines.lines().any(|line| objected.contains(line))
            && essence(lines) == essence(laid_out)
        {
            text.replace_range(span, laid_out);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_that_was_untidy_before_stays_so() {
        assert_eq!(
            super::only_new_lines("a( 1 )\n\nb(1)\n", "a(1)\n\nb(1)\n", "a( 1 )\n\nb(1,2)\n", "a(1)\n\nb(1, 2)\n"),
            "a( 1 )\n\nb(1, 2)\n"
        );
    }
}
