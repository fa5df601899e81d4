//! The index: for each revision of a file, a Bloom filter of its grams.
//!
//! Filters of one size are interleaved in blocks, so that one memory read tests a gram against up to 64 files.
//! Nothing here is ever invalidated. A changed file has a new revision, which no block mentions, so it is read.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::folder::File;
use super::grams::{GRAM_BITS, Gram, Grams};
use super::narrow::Need;
use super::scan::digest;
use super::snapshot::Snapshot;
use crate::os::files::open_without_waiting;

/// The least size of a filter, in bits for each gram.
const BITS_PER_GRAM: usize = 2;
/// Large filters share a block with fewer others, so that a half-empty block wastes little.
const BLOCK_BITS: usize = 1 << 20;

#[derive(Default)]
pub struct Index {
    blocks: Vec<Arc<Block>>,
    covered: Revisions,
    /// How many files did not fit the cap.
    pub left_out: usize,
}

struct Block {
    /// The bits of each filter.
    rows: usize,
    /// How many filters there is room for: a power of two, up to 64.
    width: usize,
    bits: Box<[u64]>,
    revisions: Vec<u64>,
    /// The filters that end at a NUL byte.
    binary: u64,
}

/// A set of revisions.
#[derive(Default, Clone)]
pub struct Revisions(Vec<u64>);

impl Index {
    /// The revisions that cannot match. `past_nul` is for a search that reads binary files to their end.
    pub fn rules_out(&self, need: &Need, past_nul: bool) -> Revisions {
        if need.is_nothing() {
            return Revisions::default();
        }
        let mut ruled_out = self.covered.clone();
        for block in &self.blocks {
            let all = u64::MAX >> (64 - block.revisions.len());
            let mut kept = need.met_by(all, &|gram| block.holders(gram)) | if past_nul { block.binary } else { 0 };
            while kept != 0 {
                ruled_out.remove(block.revisions[kept.trailing_zeros() as usize]);
                kept &= kept - 1;
            }
        }
        ruled_out
    }

    pub fn covers(&self, revision: u64) -> bool {
        self.covered.contains(revision)
    }

    pub fn bytes(&self) -> usize {
        self.blocks.iter().map(|block| block.bytes()).sum()
    }

    /// An index of `snapshot`, in at most `cap` bytes, that keeps the blocks which are still mostly of use.
    pub fn updated(&self, snapshot: &Snapshot, cap: usize, stop: &AtomicBool) -> Self {
        let mut live = Revisions::default();
        snapshot.for_each_file(|_, _, file| live.insert(file.revision));
        let mut index = Self::default();
        for block in &self.blocks {
            if 2 * block.revisions.iter().filter(|&&revision| live.contains(revision)).count() > block.width {
                index.add(block.clone());
            }
        }
        let (mut bytes, mut open) = (index.bytes(), BTreeMap::<usize, Block>::new());
        let (mut grams, mut buffer) = (Grams::new(), vec![0; 64 << 10]);
        snapshot.for_each_file(|folder, name, file| {
            if index.covers(file.revision) {
                return;
            }
            if index.left_out > 0 || stop.load(Ordering::Relaxed) {
                index.left_out += 1;
                return;
            }
            let is_known = read_grams(&folder.join(name), file, &mut grams, &mut buffer).is_ok() && !grams.is_opaque();
            let rows = if is_known { rows_for(grams.list.len()) } else { 1 };
            let mut block = open.remove(&rows).unwrap_or_else(|| Block::new(rows));
            bytes += if block.revisions.is_empty() { block.bytes() } else { 0 };
            if bytes > cap {
                index.left_out = 1;
                return;
            }
            // A filter of one bit that is set holds every gram.
            block.push(file.revision, if is_known { &grams.list } else { &[0] }, grams.is_binary);
            match block.revisions.len() == block.width {
                true => index.add(Arc::new(block)),
                false => _ = open.insert(rows, block),
            }
        });
        open.into_values().for_each(|block| index.add(Arc::new(block)));
        index
    }

    fn add(&mut self, block: Arc<Block>) {
        block.revisions.iter().for_each(|&revision| self.covered.insert(revision));
        self.blocks.push(block);
    }
}

fn read_grams(path: &Path, file: &File, grams: &mut Grams, buffer: &mut [u8]) -> io::Result<()> {
    grams.clear();
    let mut source = open_without_waiting(path)?;
    while !grams.is_binary {
        match source.read(buffer)? {
            0 => break,
            length => grams.feed(&buffer[..length]),
        }
    }
    // Within one tick of the clock, a file could change and change back under one revision.
    match file.digest {
        Some(known) if digest(path, file.size) != known => Err(io::Error::other("the file has changed")),
        _ => Ok(()),
    }
}

/// Rounds a filter's size up to one of four steps in each doubling, so that many files share each size.
fn rows_for(grams: usize) -> usize {
    let least = (grams * BITS_PER_GRAM).clamp(256, 1 << GRAM_BITS);
    least.next_multiple_of(1 << (least.ilog2() - 2))
}

impl Block {
    fn new(rows: usize) -> Self {
        let width = 1 << (BLOCK_BITS / rows).clamp(1, 64).ilog2();
        let bits = vec![0; (rows * width).div_ceil(64)].into();
        Self { rows, width, bits, revisions: Vec::with_capacity(width), binary: 0 }
    }

    fn bytes(&self) -> usize {
        8 * (self.bits.len() + self.width)
    }

    /// The first of the `width` bits that stand for a gram.
    fn row(&self, gram: Gram) -> usize {
        ((u64::from(gram) * self.rows as u64) >> GRAM_BITS) as usize * self.width
    }

    /// Bits past `width` belong to other grams.
    fn holders(&self, gram: Gram) -> u64 {
        let row = self.row(gram);
        self.bits[row / 64] >> (row % 64)
    }

    fn push(&mut self, revision: u64, grams: &[Gram], is_binary: bool) {
        let lane = self.revisions.len();
        self.revisions.push(revision);
        self.binary |= u64::from(is_binary) << lane;
        for &gram in grams {
            let bit = self.row(gram) + lane;
            self.bits[bit / 64] |= 1 << (bit % 64);
        }
    }
}

impl Revisions {
    pub fn contains(&self, revision: u64) -> bool {
        self.0.get((revision / 64) as usize).is_some_and(|word| word >> (revision % 64) & 1 == 1)
    }

    fn insert(&mut self, revision: u64) {
        let word = (revision / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (revision % 64);
    }

    fn remove(&mut self, revision: u64) {
        self.0[(revision / 64) as usize] &= !(1 << (revision % 64));
    }
}
