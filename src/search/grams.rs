//! The short runs of text that the index remembers of a file.
//!
//! A gram is three or five bytes inside one word, with ASCII case folded. Agents search for names, so runs that
//! span punctuation are not worth their memory, and the longer grams tell names apart in large files, which hold
//! nearly every short one.

use std::hint::select_unpredictable;

/// A gram's hash, below `1 << GRAM_BITS`.
pub type Gram = u32;
pub const GRAM_BITS: u32 = 22;

/// Letters outside ASCII that match an ASCII one when case is ignored: the Kelvin sign and the long s.
/// A file with one of them is never ruled out, so a query can take `(?i)k` to mean `k`.
pub const ASCII_TWINS: [char; 2] = ['\u{212A}', '\u{17F}'];

/// Each byte of a word, folded, and 0 for every other byte.
const FOLDED: [u8; 256] = {
    let mut table = [0; 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        if byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii() {
            table[index] = byte.to_ascii_lowercase();
        }
        index += 1;
    }
    table
};

/// How many windows of a file are remembered, as a power of two. They fit a processor's first cache.
const RECENT_BITS: u32 = 12;

/// The last bytes of the current word, up to five.
#[derive(Default, Clone, Copy, PartialEq)]
struct Window(u64);

impl Window {
    fn then(self, byte: u8) -> Self {
        let folded = u64::from(FOLDED[usize::from(byte)]);
        Self(select_unpredictable(folded == 0, 0, (self.0 << 8 | folded) & 0xFF_FFFF_FFFF))
    }

    /// The grams that end here.
    fn grams(self, mut found: impl FnMut(Gram)) {
        if self.0 >> 16 != 0 {
            found(hash(self.0 & 0xFF_FFFF, GRAM_BITS));
        }
        if self.0 >> 32 != 0 {
            found(hash(self.0, GRAM_BITS));
        }
    }

    fn ends_with_twin(self) -> bool {
        self.0 & 0xFF_FFFF == 0xE2_84AA || self.0 & 0xFFFF == 0xC5BF
    }
}

fn hash(run: u64, bits: u32) -> u32 {
    (run.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as u32
}

/// Each gram of a text, as often as it occurs.
pub fn for_each_gram(text: &[u8], mut found: impl FnMut(Gram)) {
    let mut window = Window::default();
    for &byte in text {
        window = window.then(byte);
        window.grams(&mut found);
    }
}

/// The distinct grams of one file. One value serves for many files, to spare the allocations.
pub struct Grams {
    seen: Vec<u64>,
    pub list: Vec<Gram>,
    window: Window,
    /// Windows whose grams are in the list. Code repeats its names, so most bytes get no further than this.
    recent: Box<[Window; 1 << RECENT_BITS]>,
    has_twin: bool,
    /// The first two bytes, where a byte order mark would be.
    start: Vec<u8>,
    /// The file has a NUL. Its grams end there, as grep's reading does.
    pub is_binary: bool,
}

impl Grams {
    pub fn new() -> Self {
        let (seen, recent) = (vec![0; 1 << (GRAM_BITS - 6)], Box::new([Window::default(); _]));
        let (list, window, has_twin, start, is_binary) = Default::default();
        Self { seen, list, window, recent, has_twin, start, is_binary }
    }

    pub fn clear(&mut self) {
        for gram in self.list.drain(..) {
            self.seen[gram as usize / 64] = 0;
        }
        self.start.clear();
        self.recent.fill(Window::default());
        (self.window, self.has_twin, self.is_binary) = Default::default();
    }

    /// Takes the next piece of the file.
    pub fn feed(&mut self, bytes: &[u8]) {
        if self.is_binary {
            return;
        }
        self.start.extend(bytes.iter().take(2 - self.start.len()));
        let end = memchr::memchr(0, bytes);
        self.is_binary = end.is_some();
        let (mut window, mut fresh) = (self.window, [Window::default(); 256]);
        for piece in bytes[..end.unwrap_or(bytes.len())].chunks(u8::MAX.into()) {
            // No branch here, since none could be predicted.
            let mut count = 0_u8;
            for &byte in piece {
                window = window.then(byte);
                fresh[usize::from(count)] = window;
                let older = std::mem::replace(&mut self.recent[hash(window.0, RECENT_BITS) as usize], window);
                count += u8::from(older != window);
            }
            fresh[..count.into()].iter().for_each(|window| self.add(*window));
        }
        self.window = window;
    }

    fn add(&mut self, window: Window) {
        self.has_twin |= window.ends_with_twin();
        window.grams(|gram| {
            let (slot, bit) = (&mut self.seen[gram as usize / 64], 1 << (gram % 64));
            if *slot & bit == 0 {
                *slot |= bit;
                self.list.push(gram);
            }
        });
    }

    /// Whether a pattern could match text whose grams are not in the list. UTF-16 is searched after decoding.
    pub fn is_opaque(&self) -> bool {
        self.has_twin || matches!(self.start[..], [0xFF, 0xFE] | [0xFE, 0xFF])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_files_grams_are_those_of_its_text_however_many_repeat() {
        let text: String = (0..20_000_u64).map(|number| format!("name_{} ", number.pow(3) % 30_011)).collect();
        let mut expected = BTreeSet::new();
        for_each_gram(text.as_bytes(), |gram| _ = expected.insert(gram));
        let mut grams = Grams::new();
        for _ in 0..2 {
            grams.clear();
            text.as_bytes().chunks(1000).for_each(|piece| grams.feed(piece));
            grams.list.sort();
            assert_eq!(grams.list, Vec::from_iter(expected.iter().copied()));
        }
    }
}
