//! Philox and Sobol sequences.

/// The word at `index` in the Philox4x32-10 sequence of `seed`, as rocRAND orders it: the seed is
/// the key, and each counter from zero gives four words.
///
/// Philox is from Salmon and others, *Parallel random numbers: as easy as 1, 2, 3* (2011).
pub fn philox(seed: u64, index: u128) -> u32 {
    let halves = |wide: u64| [wide as u32, (wide >> 32) as u32];
    let (mut key, counter) = (halves(seed), index / 4);
    let mut words = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
    for _ in 0..10 {
        let [low0, high0] = halves(0xD251_1F53 * u64::from(words[0]));
        let [low1, high1] = halves(0xCD9E_8D57 * u64::from(words[2]));
        words = [
            high1 ^ words[1] ^ key[0],
            low1,
            high0 ^ words[3] ^ key[1],
            low0,
        ];
        key = [
            key[0].wrapping_add(0x9E37_79B9),
            key[1].wrapping_add(0xBB67_AE85),
        ];
    }
    words[(index % 4) as usize]
}

/// The first direction numbers of dimensions 2 to 16, from S. Joe and F. Y. Kuo, *Constructing
/// Sobol sequences with better two-dimensional projections* (2008), table new-joe-kuo-6.21201.
const JOE_KUO: [&[u64]; 15] = [
    &[1],
    &[1, 3],
    &[1, 3, 1],
    &[1, 1, 1],
    &[1, 1, 3, 3],
    &[1, 3, 5, 13],
    &[1, 1, 5, 5, 17],
    &[1, 1, 5, 5, 5],
    &[1, 1, 7, 11, 19],
    &[1, 1, 5, 1, 1],
    &[1, 1, 1, 3, 11],
    &[1, 3, 5, 5, 31],
    &[1, 3, 3, 9, 7, 49],
    &[1, 1, 1, 15, 21, 21],
    &[1, 3, 1, 13, 27, 49],
];

/// A Sobol sequence, in Gray-code order.
///
/// Its first 16 dimensions are Joe and Kuo's, as in SciPy, rocRAND and cuRAND. Later ones have
/// their polynomials but pseudo-random first direction numbers, so they are other Sobol sequences.
#[derive(Clone, Debug)]
pub struct Sobol {
    directions: Vec<[u64; 64]>,
}

impl Sobol {
    /// The sequence of points with that many coordinates.
    pub fn new(dimensions: usize) -> Self {
        let first = std::array::from_fn(|bit| 1 << (63 - bit));
        let polynomials = (3..)
            .step_by(2)
            .filter(|&polynomial| is_primitive(polynomial));
        let rest = polynomials
            .enumerate()
            .map(|(row, polynomial)| directions(row, polynomial));
        Self {
            directions: std::iter::once(first)
                .chain(rest)
                .take(dimensions)
                .collect(),
        }
    }

    /// One coordinate of the point at `index`, in units of 2⁻⁶⁴.
    ///
    /// # Panics
    /// If there is no such dimension.
    pub fn coordinate(&self, index: u64, dimension: usize) -> u64 {
        let (mut code, mut value) = (index ^ (index >> 1), 0);
        while code != 0 {
            value ^= self.directions[dimension][code.trailing_zeros() as usize];
            code &= code - 1;
        }
        value
    }
}

fn directions(row: usize, polynomial: u64) -> [u64; 64] {
    let (degree, mut numbers) = (polynomial.ilog2() as usize, [0; 64]);
    for bit in 0..degree {
        let odd = || u64::from(philox(row as u64, bit as u128) | 1);
        numbers[bit] = JOE_KUO.get(row).map_or_else(odd, |first| first[bit]) << (63 - bit);
    }
    for bit in degree..64 {
        let taps = (1..=degree).filter(|back| polynomial >> (degree - back) & 1 == 1);
        let oldest = numbers[bit - degree] >> degree;
        numbers[bit] = taps.fold(oldest, |sum, back| sum ^ numbers[bit - back]);
    }
    numbers
}

/// Whether the powers of x modulo `polynomial`, over GF(2), are all the non-zero residues.
fn is_primitive(polynomial: u64) -> bool {
    let degree = polynomial.ilog2();
    let times_x = |a: u64| (a << 1) ^ ((a >> (degree - 1)) * polynomial);
    let square = |a: u64| {
        (0..degree)
            .rev()
            .fold(0, |sum, bit| times_x(sum) ^ ((a >> bit & 1) * a))
    };
    let is_one = |exponent: u64| {
        let step = |power, bit: u32| match exponent >> bit & 1 {
            1 => times_x(square(power)),
            _ => square(power),
        };
        (0..degree).rev().fold(1, step) == 1
    };
    let order = (1u64 << degree) - 1;
    let mut divisors = (2..=order.isqrt()).filter(|&divisor| order.is_multiple_of(divisor));
    is_one(order) && !divisors.any(|divisor| is_one(divisor) || is_one(order / divisor))
}
