//! The ways in which a model misquotes code.

/// A fragment, split at its symbol.
#[derive(Clone)]
pub struct Quote {
    pub before: String,
    pub symbol: String,
    pub after: String,
    pub first_line: usize,
}

/// `None` when the fragment has nothing for it to damage.
type Damage = fn(Quote, &mut Random) -> Option<Quote>;

pub const DAMAGES: [(&str, Damage); 31] = [
    ("none", |quote, _| Some(quote)),
    ("re-spaced", |quote, random| Some(quote.map(|side| respace(side, random, &["", " ", "  "])))),
    ("re-wrapped", |quote, random| Some(quote.map(|side| respace(side, random, &[" ", " ", "\n    "])))),
    ("cut short", cut),
    ("gutter", |quote, random| gutter(quote, 0, random)),
    ("stale gutter", |quote, random| gutter(quote, 1 + random.below(30), random)),
    ("Markdown", markdown),
    ("diff marks", |quote, _| Some(quote.map(|side| side.replace('\n', "\n+")).wrap("+", ""))),
    ("other quotes", requote),
    ("escaped twice", |quote, _| {
        quote.changed(|side| side.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    }),
    ("ellipsis", elide),
    ("token changed", |quote, random| edit(quote, 1, random, |_, random| random.pick(&NEW_WORDS).to_string())),
    ("token dropped", |quote, random| edit(quote, 1, random, |_, _| String::new())),
    ("token added", |quote, random| {
        edit(quote, 1, random, |old, random| format!("{old}, {}", random.pick(&NEW_WORDS)))
    }),
    ("comment added", |quote, random| Some(quote.wrap("", random.pick::<&str>(&[" // <- here", "  # this one"])))),
    ("comments left out", |quote, _| quote.changed(without_comments)),
    ("start cut off", cut_start),
    ("cut, with dots", |quote, random| Some(cut(quote, random)?.wrap("", random.pick::<&str>(&["...", " …"])))),
    ("on one line", |quote, _| quote.changed(|side| side.replace('\n', " "))),
    ("odd spaces", |quote, random| {
        quote.changed(|side| side.replace(' ', random.pick::<&str>(&["\u{a0}", "\t", "\u{200b} "])))
    }),
    ("HTML entities", |quote, _| {
        quote.changed(|side| side.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    }),
    ("escaped as a regex", |quote, _| quote.changed(|side| escape(side, "()[]{}.*+?|"))),
    ("escaped for Markdown", |quote, _| quote.changed(|side| escape(side, "_*[]<>"))),
    ("symbol in bold", |quote, random| {
        let (open, close) = random.pick(&[("**", "**"), ("`", "`"), (">>>", "<<<")]);
        Some(Quote { before: quote.before + open, after: format!("{close}{}", quote.after), ..quote })
    }),
    ("in a sentence", |quote, _| Some(quote.wrap("the call in `", "` near the top"))),
    ("end mark changed", |quote, random| {
        let after = quote.after.trim_end().trim_end_matches([';', ',', '{', ':']).to_owned();
        Some(Quote { after: after + random.pick::<&str>(&["", ";", " { }", " {...}"]), ..quote })
    }),
    ("case changed", |quote, random| edit(quote, 1, random, |old, _| old.to_uppercase())),
    ("typing slip", |quote, random| {
        edit(quote, 1, random, |old, random| {
            let mut letters: Vec<char> = old.chars().collect();
            let at = random.below(letters.len());
            letters.swap(at, at.saturating_sub(1));
            letters.into_iter().collect()
        })
    }),
    ("line invented", |quote, random| {
        let line = *random.pick(&["result = None", "return total;", "}", "if (ready) {"]);
        Some(if random.below(2) == 0 {
            quote.wrap(&format!("{line}\n"), "")
        } else {
            quote.wrap("", &format!("\n{line}"))
        })
    }),
    ("two tokens changed", |quote, random| {
        let new = |_: &str, random: &mut Random| random.pick(&NEW_WORDS).to_string();
        (pieces(&quote.text()).iter().filter(|piece| piece.starts_with(is_word)).count() > 5).then_some(())?;
        edit(edit(quote, 1, random, new)?, 1, random, new)
    }),
    ("three at once", |quote, random| {
        let quote = edit(quote, 1, random, |old, _| format!("{old}New"))?;
        markdown(gutter(quote.map(|side| respace(side, random, &["", " "])), 3, random)?, random)
    }),
];

const NEW_WORDS: [&str; 5] = ["item", "newValue", "tmp", "ctx", "17"];

/// SplitMix64: the same cases on every machine.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}

impl Quote {
    pub fn text(&self) -> String {
        format!("{}{}{}", self.before, self.symbol, self.after)
    }

    fn map(self, mut change: impl FnMut(&str) -> String) -> Self {
        Self { before: change(&self.before), after: change(&self.after), ..self }
    }

    fn changed(self, change: impl FnMut(&str) -> String) -> Option<Self> {
        let old = self.text();
        Some(self.map(change)).filter(|new| new.text() != old)
    }

    fn wrap(self, open: &str, close: &str) -> Self {
        Self { before: format!("{open}{}", self.before), after: self.after + close, ..self }
    }
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Words, runs of white space and single marks.
pub fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let runs = characters.chunk_by(|&a, &b| (is_word(a) && is_word(b)) || (a.is_whitespace() && b.is_whitespace()));
    runs.map(String::from_iter).collect()
}

fn respace(side: &str, random: &mut Random, gaps: &[&str]) -> String {
    let pieces = pieces(side);
    let is_word_at = |index: usize| pieces.get(index).is_none_or(|piece| piece.starts_with(is_word));
    let respaced = pieces.iter().enumerate().map(|(index, piece)| match piece.trim() {
        "" if is_word_at(index.wrapping_sub(1)) && is_word_at(index + 1) => format!(" {}", random.pick(gaps)),
        "" => random.pick(gaps).to_string(),
        "(" | "," => format!("{piece}{}", random.pick(gaps)),
        _ => piece.clone(),
    });
    respaced.collect()
}

/// Drops up to half of what follows the symbol, even in the middle of a word.
fn cut(mut quote: Quote, random: &mut Random) -> Option<Quote> {
    let length = Some(quote.after.len()).filter(|&length| length >= 4)?;
    quote.after.truncate(quote.after.floor_char_boundary(length - 1 - random.below(length / 2)));
    Some(quote)
}

/// The same before the symbol.
fn cut_start(mut quote: Quote, random: &mut Random) -> Option<Quote> {
    let before = Some(quote.before.trim_start()).filter(|before| before.len() >= 4)?;
    quote.before = before[before.ceil_char_boundary(1 + random.below(before.len() / 2))..].to_owned();
    Some(quote)
}

fn without_comments(side: &str) -> String {
    let code = |line: &str| ["  # ", " // "].iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len());
    side.split('\n').map(|line| &line[..code(line)]).collect::<Vec<_>>().join("\n")
}

fn escape(side: &str, marks: &str) -> String {
    marks.chars().fold(side.to_owned(), |text, mark| text.replace(mark, &format!("\\{mark}")))
}

fn gutter(quote: Quote, shift: usize, random: &mut Random) -> Option<Quote> {
    let (style, mut line) = (random.below(5), quote.first_line + shift);
    let mut next = || {
        line += 1;
        match (style, line - 1) {
            (0, line) => format!("{line}: "),
            (1, line) => format!("{line:05}| "),
            (2, line) => format!("{line:6}\t"),
            (3, line) => format!("{line:6}→"),
            (_, line) => format!("src/file.ext:{line}:"),
        }
    };
    let first = next();
    let number =
        |side: &str| side.chars().map(|it| if it == '\n' { format!("\n{}", next()) } else { it.into() }).collect();
    Some(quote.map(number).wrap(&first, ""))
}

fn markdown(quote: Quote, random: &mut Random) -> Option<Quote> {
    let (open, close) = random.pick(&[("`", "`"), ("```\n", "\n```"), ("```ts\n", "\n```\n"), ("**`", "`**")]);
    Some(quote.wrap(open, close))
}

fn requote(quote: Quote, random: &mut Random) -> Option<Quote> {
    let (single, double) = *random.pick(&[('"', '\''), ('’', '”'), ('`', '`')]);
    let other = |character| match character {
        '\'' => single,
        '"' => double,
        _ => character,
    };
    quote.changed(|side| side.chars().map(other).collect())
}

fn elide(quote: Quote, random: &mut Random) -> Option<Quote> {
    let dots = *random.pick(&["...", " ... ", "…", "/* ... */"]);
    edit(quote, 1 + random.below(6), random, |_, _| dots.to_owned())
}

/// Replaces `length` pieces on one side, starting at a random word.
fn edit(quote: Quote, length: usize, random: &mut Random, new: impl Fn(&str, &mut Random) -> String) -> Option<Quote> {
    let mut sides = [pieces(&quote.before), pieces(&quote.after)];
    let words: Vec<(usize, usize)> = (0..2)
        .flat_map(|side| (0..sides[side].len()).map(move |index| (side, index)))
        .filter(|&(side, index)| sides[side][index].starts_with(is_word))
        .collect();
    // With a single other word, changing it leaves no fragment to speak of.
    let &(side, index) = (words.len() >= 2).then(|| random.pick(&words))?;
    let replacement = new(&sides[side][index], random);
    let end = sides[side].len().min(index + length);
    sides[side].splice(index..end, [replacement]);
    Some(Quote { before: sides[0].concat(), after: sides[1].concat(), ..quote })
}
