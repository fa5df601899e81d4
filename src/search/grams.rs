//! The short runs of text that the index remembers of a file.
//!
//! A gram is three or five bytes inside one word, with ASCII case folded. Agents search for names, so runs that
//! span punctuation are not worth their memory, and the longer grams tell names apart in large files, which hold
//! nearly every short one.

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

/// Finds the grams of a text that may come in pieces.
#[derive(Default)]
pub struct Window {
    /// The last bytes of the current word.
    word: u64,
    has_twin: bool,
}

impl Window {
    pub fn feed(&mut self, bytes: &[u8], mut found: impl FnMut(Gram)) {
        let hash = |run: u64| (run.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - GRAM_BITS)) as Gram;
        let mut word = self.word;
        for &byte in bytes {
            let folded = FOLDED[usize::from(byte)];
            if folded == 0 {
                word = 0;
                continue;
            }
            word = (word << 8 | u64::from(folded)) & 0xFF_FFFF_FFFF;
            if !byte.is_ascii() {
                self.has_twin |= word & 0xFF_FFFF == 0xE2_84AA || word & 0xFFFF == 0xC5BF;
            }
            if word >> 16 != 0 {
                found(hash(word & 0xFF_FFFF));
                if word >> 32 != 0 {
                    found(hash(word));
                }
            }
        }
        self.word = word;
    }
}

/// The distinct grams of one file. One value serves for many files, to spare the allocations.
pub struct Grams {
    seen: Vec<u64>,
    pub list: Vec<Gram>,
    window: Window,
    /// The first two bytes, where a byte order mark would be.
    start: Vec<u8>,
    /// The file has a NUL. Its grams end there, as grep's reading does.
    pub is_binary: bool,
}

impl Grams {
    pub fn new() -> Self {
        let seen = vec![0; 1 << (GRAM_BITS - 6)];
        Self { seen, list: Vec::new(), window: Window::default(), start: Vec::new(), is_binary: false }
    }

    pub fn clear(&mut self) {
        for gram in self.list.drain(..) {
            self.seen[gram as usize / 64] = 0;
        }
        self.start.clear();
        (self.window, self.is_binary) = (Window::default(), false);
    }

    /// Takes the next piece of the file.
    pub fn feed(&mut self, bytes: &[u8]) {
        if self.is_binary {
            return;
        }
        self.start.extend(bytes.iter().take(2 - self.start.len()));
        let end = memchr::memchr(0, bytes);
        self.is_binary = end.is_some();
        self.window.feed(&bytes[..end.unwrap_or(bytes.len())], |gram| {
            let (slot, bit) = (&mut self.seen[gram as usize / 64], 1 << (gram % 64));
            if *slot & bit == 0 {
                *slot |= bit;
                self.list.push(gram);
            }
        });
    }

    /// Whether a pattern could match text whose grams are not in the list. UTF-16 is searched after decoding.
    pub fn is_opaque(&self) -> bool {
        self.window.has_twin || matches!(self.start[..], [0xFF, 0xFE] | [0xFE, 0xFF])
    }
}
