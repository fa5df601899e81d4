//! From a regular expression to the grams that every matching line holds.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind};

use super::grams::{ASCII_TWINS, Gram, for_each_gram};

/// How many spellings of one stretch of a pattern are followed.
const MAX_SPELLINGS: usize = 32;
/// Longer spellings are cut in two, so that the work grows no faster than the pattern.
const MAX_SPELLING_BYTES: usize = 64;
/// Past this many grams, asking the index could cost more than it saves.
const MAX_GRAMS: usize = 4096;

/// A condition on a file's grams. An empty `All` holds for every file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Gram(Gram),
    All(Vec<Need>),
    Any(Vec<Need>),
}

const NOTHING: Need = Need::All(Vec::new());

/// Every text that part of a pattern can match, ASCII case folded.
type Spellings = BTreeSet<Vec<u8>>;

/// What is known of the texts that part of a pattern matches.
enum Known {
    Exactly(Spellings),
    Only(Need),
}

impl Need {
    pub fn of(pattern: &str, ignore_case: bool) -> Self {
        let mut parser = regex_syntax::ParserBuilder::new().utf8(false).case_insensitive(ignore_case).build();
        // grep-regex wraps a pattern in a group, which gives `a)(b` a meaning.
        let need = parser.parse(&format!("(?:{pattern})")).map_or(NOTHING, |hir| know(&hir).into_need());
        if need.size() > MAX_GRAMS { NOTHING } else { need }
    }

    pub fn is_nothing(&self) -> bool {
        *self == NOTHING
    }

    /// Which of up to 64 `files` meet the need, where `holders` gives those that may hold a gram.
    pub fn met_by(&self, files: u64, holders: &impl Fn(Gram) -> u64) -> u64 {
        match self {
            _ if files == 0 => 0,
            Self::Gram(gram) => files & holders(*gram),
            Self::All(needs) => {
                let narrow = |files, need: &Self| Some(need.met_by(files, holders)).filter(|&files| files != 0);
                needs.iter().try_fold(files, narrow).unwrap_or(0)
            }
            Self::Any(needs) => needs.iter().fold(0, |met, need| met | need.met_by(files & !met, holders)),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Gram(_) => 1,
            Self::All(needs) | Self::Any(needs) => needs.iter().map(Self::size).sum(),
        }
    }

    fn all(needs: impl IntoIterator<Item = Self>) -> Self {
        let flat = needs.into_iter().flat_map(|need| if let Self::All(inner) = need { inner } else { vec![need] });
        Self::All(flat.collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn any(needs: impl IntoIterator<Item = Self>) -> Self {
        let mut needs: Vec<_> = needs.into_iter().collect();
        match needs.len() {
            _ if needs.iter().any(Self::is_nothing) => NOTHING,
            1 => needs.remove(0),
            _ => Self::Any(needs),
        }
    }
}

impl Known {
    fn into_need(self) -> Need {
        match self {
            Self::Only(need) => need,
            Self::Exactly(spellings) => Need::any(spellings.iter().map(|spelling| {
                let mut grams = Vec::new();
                for_each_gram(spelling, |gram| grams.push(Need::Gram(gram)));
                Need::all(grams)
            })),
        }
    }
}

fn empty() -> Spellings {
    Spellings::from([Vec::new()])
}

fn know(hir: &Hir) -> Known {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => Known::Exactly(empty()),
        HirKind::Literal(literal) => Known::Exactly(Spellings::from([literal.0.to_ascii_lowercase()])),
        HirKind::Class(class) => spell(class).map_or(Known::Only(NOTHING), Known::Exactly),
        HirKind::Capture(capture) => know(&capture.sub),
        HirKind::Repetition(repetition) => match (repetition.min, repetition.max) {
            (0, Some(1)) => either(vec![know(&repetition.sub), Known::Exactly(empty())]),
            (0, _) => Known::Only(NOTHING),
            _ => Known::Only(know(&repetition.sub).into_need()),
        },
        HirKind::Concat(parts) => in_sequence(parts.iter().map(know)),
        HirKind::Alternation(choices) => either(choices.iter().map(know).collect()),
    }
}

/// The members of a small class.
fn spell(class: &Class) -> Option<Spellings> {
    const MAX_MEMBERS: usize = 8;
    let members: Vec<Vec<u8>> = match class {
        Class::Unicode(class) => {
            let characters = class.iter().flat_map(|range| range.start()..=range.end());
            let plain = characters.filter(|character| !ASCII_TWINS.contains(character));
            plain.take(MAX_MEMBERS + 1).map(|character| character.to_string().into_bytes()).collect()
        }
        Class::Bytes(class) => {
            let bytes = class.iter().flat_map(|range| range.start()..=range.end());
            bytes.take(MAX_MEMBERS + 1).map(|byte| vec![byte]).collect()
        }
    };
    (members.len() <= MAX_MEMBERS).then(|| members.iter().map(|member| member.to_ascii_lowercase()).collect())
}

fn either(choices: Vec<Known>) -> Known {
    let mut all = Spellings::new();
    for choice in &choices {
        match choice {
            Known::Exactly(spellings) if all.len() + spellings.len() <= MAX_SPELLINGS => all.extend(spellings.clone()),
            _ => return Known::Only(Need::any(choices.into_iter().map(Known::into_need))),
        }
    }
    Known::Exactly(all)
}

fn in_sequence(parts: impl Iterator<Item = Known>) -> Known {
    let (mut needs, mut stretch) = (Vec::new(), empty());
    for part in parts {
        let has_room = stretch.iter().all(|spelling| spelling.len() < MAX_SPELLING_BYTES);
        match part {
            Known::Exactly(next) if has_room && stretch.len() * next.len() <= MAX_SPELLINGS => {
                let joined = stretch.iter().flat_map(|head| next.iter().map(|tail| [&head[..], tail].concat()));
                stretch = joined.collect();
            }
            Known::Exactly(next) => needs.push(Known::Exactly(std::mem::replace(&mut stretch, next)).into_need()),
            Known::Only(need) => {
                needs.extend([Known::Exactly(std::mem::replace(&mut stretch, empty())).into_need(), need])
            }
        }
    }
    if needs.is_empty() {
        return Known::Exactly(stretch);
    }
    needs.push(Known::Exactly(stretch).into_need());
    Known::Only(Need::all(needs))
}
