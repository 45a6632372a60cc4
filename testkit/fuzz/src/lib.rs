//! Seeded mutation tests for parsers. Using this crate replaces the global allocator.
//!
//! | variable | effect |
//! | --- | --- |
//! | `ROCM_RS_FUZZ_SECONDS` | how long each test runs (1) |
//! | `ROCM_RS_TEST_SEED` | which mutations it tries (0) |

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

/// The fewest inputs that a test tries, however slow the machine is.
const LEAST_CASES: u64 = 2000;
/// The heap that a parser may hold for each byte of its input.
const BYTES_PER_BYTE: usize = 128;
/// The heap that most parsers may hold beyond that.
pub const SMALL: usize = 16 << 10;

/// Numbers at which sizes overflow.
const EDGES: [u64; 8] = [0, 1, 0x7f, 0xff, 0xffff, 0xffff_ffff, 1 << 63, u64::MAX];

thread_local! {
    /// The bytes that this thread has allocated and not freed, and their maximum.
    static HEAP: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

fn note(change: isize) {
    HEAP.with(|heap| {
        let live = heap.get().0.saturating_add(change);
        heap.set((live, heap.get().1.max(live)));
    });
}

// SAFETY: every request goes unchanged to the system's allocator, and `note` does not allocate.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout.size().cast_signed());
        // SAFETY: the caller keeps this method's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note(-layout.size().cast_signed());
        // SAFETY: the caller keeps this method's contract, and `System` made the block.
        unsafe { System.dealloc(block, layout) }
    }
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % limit
    }

    /// Overwrites, inserts or removes a few bytes, or cuts the rest off.
    fn mutate(&mut self, input: &mut Vec<u8>, donor: &[u8]) {
        let edge = EDGES[self.below(EDGES.len())].wrapping_sub(self.below(2) as u64);
        let piece = match self.below(5) {
            0 => vec![self.below(256) as u8],
            1 => vec![self.below(0x5f) as u8 + b' '],
            2 => edge.to_le_bytes()[..1 << self.below(4)].to_vec(),
            3 => edge.to_string().into_bytes(),
            _ => {
                let rest = &donor[self.below(donor.len())..];
                rest[..rest.len().min(self.below(32))].to_vec()
            }
        };
        let start = self.below(input.len() + 1);
        let (removed, piece) = match self.below(16) {
            0 => (input.len(), Vec::new()),
            1..=2 => (piece.len(), Vec::new()),
            3..=4 => (0, piece),
            5..=6 => (1, piece),
            _ => (piece.len(), piece),
        };
        input.splice(start..input.len().min(start + removed), piece);
    }
}

fn setting(name: &str, default: u64) -> u64 {
    let parse = |text: String| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name}={text:?} is no number"))
    };
    std::env::var(name).map_or(default, parse)
}

/// Gives `parse` one input, and says whether it was accepted.
///
/// # Panics
/// If `parse` panics, or holds more heap than `allowance` and a multiple of the input's size.
pub fn check(input: &[u8], allowance: usize, parse: impl FnOnce(&[u8]) -> bool) -> bool {
    HEAP.set((0, 0));
    let accepted = catch_unwind(AssertUnwindSafe(|| parse(input)));
    let (peak, text) = (HEAP.get().1.cast_unsigned(), input.escape_ascii());
    assert!(
        peak <= allowance + BYTES_PER_BYTE * input.len(),
        "{peak} bytes were allocated for b\"{text}\""
    );
    accepted.unwrap_or_else(|_| panic!("the parser panicked on b\"{text}\""))
}

/// [`check`]s `seeds`, and mutations of them: the same ones in every run, as far as it gets.
///
/// # Panics
/// Also if a seed is refused, or the mutations are all accepted or all refused.
pub fn run(seeds: &[impl AsRef<[u8]>], allowance: usize, parse: impl Fn(&[u8]) -> bool) {
    for (index, seed) in seeds.iter().enumerate() {
        assert!(
            check(seed.as_ref(), allowance, &parse),
            "seed {index} is refused"
        );
    }
    let mut random = Random(setting("ROCM_RS_TEST_SEED", 0));
    let (seconds, start) = (setting("ROCM_RS_FUZZ_SECONDS", 1), Instant::now());
    let (mut cases, mut accepted) = (0, 0);
    while cases < LEAST_CASES || start.elapsed().as_secs() < seconds {
        let [seed, donor] = [(); 2].map(|()| seeds[random.below(seeds.len())].as_ref());
        let mut input = seed.to_vec();
        let most = 1 << random.below(4);
        (0..=random.below(most)).for_each(|_| random.mutate(&mut input, donor));
        accepted += u64::from(check(&input, allowance, &parse));
        cases += 1;
    }
    println!("{accepted} of {cases} mutations were accepted");
    assert!((1..cases).contains(&accepted));
}

#[cfg(test)]
mod tests {
    use super::{SMALL, run};

    #[test]
    #[should_panic = "the parser panicked"]
    fn finds_a_panic() {
        run(&["ab"], usize::MAX / 2, |input| input[1] == b'b');
    }

    #[test]
    #[should_panic = "bytes were allocated"]
    fn finds_a_trusted_length() {
        run(&[[0]], SMALL, |input| {
            let room = input.first().map(|&len| vec![0u8; usize::from(len) << 10]);
            std::hint::black_box(room).is_some()
        });
    }
}
