//! Each engine's word at any place in its sequence.

use rocm_reference::random::philox;
use rocrand_sys::rocrand_rng_type as Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Engine {
    Philox,
    Threefry {
        lanes: usize,
        bits: u32,
    },
    /// An engine with its state in device memory, imitated by Philox.
    Stateful(Type),
    Sobol {
        bits: u32,
        scrambled: bool,
    },
}

impl Engine {
    pub(super) fn new(kind: Type) -> Option<Self> {
        let threefry = |lanes, bits| Self::Threefry { lanes, bits };
        let sobol = |bits, scrambled| Self::Sobol { bits, scrambled };
        Some(match kind {
            Type::ROCRAND_RNG_PSEUDO_PHILOX4_32_10 => Self::Philox,
            Type::ROCRAND_RNG_PSEUDO_THREEFRY2_32_20 => threefry(2, 32),
            Type::ROCRAND_RNG_PSEUDO_THREEFRY2_64_20 => threefry(2, 64),
            Type::ROCRAND_RNG_PSEUDO_THREEFRY4_32_20 => threefry(4, 32),
            Type::ROCRAND_RNG_PSEUDO_THREEFRY4_64_20 => threefry(4, 64),
            Type::ROCRAND_RNG_PSEUDO_DEFAULT => Self::Stateful(Type::ROCRAND_RNG_PSEUDO_XORWOW),
            Type::ROCRAND_RNG_PSEUDO_XORWOW
            | Type::ROCRAND_RNG_PSEUDO_MRG31K3P
            | Type::ROCRAND_RNG_PSEUDO_MRG32K3A
            | Type::ROCRAND_RNG_PSEUDO_LFSR113
            | Type::ROCRAND_RNG_PSEUDO_MTGP32
            | Type::ROCRAND_RNG_PSEUDO_MT19937 => Self::Stateful(kind),
            Type::ROCRAND_RNG_QUASI_DEFAULT | Type::ROCRAND_RNG_QUASI_SOBOL32 => sobol(32, false),
            Type::ROCRAND_RNG_QUASI_SOBOL64 => sobol(64, false),
            Type::ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL32 => sobol(32, true),
            Type::ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL64 => sobol(64, true),
            _ => return None,
        })
    }

    /// The width of its words.
    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Threefry { bits, .. } | Self::Sobol { bits, .. } => bits,
            Self::Philox | Self::Stateful(_) => 32,
        }
    }

    pub(super) fn is_quasi(self) -> bool {
        matches!(self, Self::Sobol { .. })
    }

    /// The word at `index` of a pseudo-random engine.
    pub(super) fn word(self, seed: u64, index: u128) -> u64 {
        match self {
            Self::Threefry { lanes, bits } => threefry(lanes, bits, seed, index),
            Self::Stateful(kind) => philox(seed, index | u128::from(kind.0) << 96).into(),
            _ => philox(seed, index).into(),
        }
    }
}

/// Threefry with 20 rounds (Salmon and others, 2011). With four lanes rocRAND changes the pairing
/// every second round, where the paper does so every round.
fn threefry(lanes: usize, bits: u32, seed: u64, index: u128) -> u64 {
    let rotations: [[u32; 8]; 2] = match (lanes, bits) {
        (2, 32) => [[13, 15, 26, 6, 17, 29, 16, 24]; 2],
        (2, _) => [[16, 42, 12, 31, 16, 32, 24, 21]; 2],
        (_, 32) => [
            [10, 11, 13, 23, 6, 17, 25, 18],
            [26, 21, 27, 5, 20, 11, 10, 20],
        ],
        _ => [
            [14, 52, 23, 5, 25, 46, 58, 32],
            [16, 57, 40, 37, 33, 12, 22, 32],
        ],
    };
    let mask = u64::MAX >> (64 - bits);
    let add = |a: u64, b: u64| a.wrapping_add(b) & mask;

    let (mut keys, mut words, mut counter) = ([0; 5], [0; 4], index / lanes as u128);
    keys[lanes] = 0x1BD1_1BDA_A9FC_1A22 >> (64 - bits);
    for lane in 0..lanes {
        keys[lane] = seed >> (lane * 64 / lanes) & mask;
        keys[lanes] ^= keys[lane];
        words[lane] = add(counter as u64, keys[lane]);
        counter >>= bits;
    }
    for round in 0..20 {
        for (pair, rotations) in rotations.iter().enumerate().take(lanes / 2) {
            let (a, b) = (2 * pair, (2 * pair + 1 + (round & 2)) % lanes);
            let by = rotations[round % 8];
            words[a] = add(words[a], words[b]);
            words[b] = (words[b] << by | words[b] >> (bits - by)) & mask ^ words[a];
        }
        if round % 4 == 3 {
            let turn = round / 4 + 1;
            for lane in 0..lanes {
                words[lane] = add(words[lane], keys[(turn + lane) % (lanes + 1)]);
            }
            words[lanes - 1] = add(words[lanes - 1], turn as u64);
        }
    }
    words[(index % lanes as u128) as usize]
}
