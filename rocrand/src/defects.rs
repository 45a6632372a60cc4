//! The detours around rocRAND 4's defects.

use std::sync::{Mutex, PoisonError};

use hip::interop::Type;
use hip::map::Expr;
use hip::{Device, Error, ErrorKind, Result};

use crate::element::Float;
use crate::engine::Engine;

/// rocRAND's Poisson table is sized for a mean of 4000. The tables of some fractional means in
/// this range are one entry longer, and overrun it.
pub(crate) const OVERRUNS: std::ops::Range<f64> = 3990.0..4000.0;

/// The standard normal value for a uniform one.
///
/// For a quasi-random engine, rocRAND inverts the normal distribution by a formula that is up to
/// 0.2% off, in `f64` too, and that gives 0 for the outermost points. A quasi-Monte Carlo estimate
/// then converges to a wrong value.
pub(crate) fn standard_normal<T: Float>(uniform: Expr<T>) -> Expr<T> {
    // A uniform value may have been rounded up to 1, whose quantile is infinite.
    let below_one = match T::TYPE {
        Type::F16 => 0x3BFF,
        Type::F32 => 1f32.next_down().to_bits().into(),
        _ => 1f64.next_down().to_bits(),
    };
    uniform.min(T::from_words([below_one, 0])).normal_quantile()
}

/// Four words from SplitMix64. rocRAND's LFSR113 ignores the lowest bit of a seed, and a small
/// seed leaves two of its four registers zero for ever.
pub(crate) fn spread_seed(seed: u64) -> [u32; 4] {
    [1u64, 2, 3, 4].map(|step| {
        let bits = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (bits >> 32) as u32
    })
}

/// Cuts a range where it reaches multiples of 8, 16 and 32 bytes.
///
/// Philox and Threefry store vectors of those sizes. If elements come before the first, their
/// threads miscount them, and repeat numbers within the fill or in the next.
pub(crate) fn in_aligned_parts<T>(
    mut start: *mut T,
    mut len: usize,
    generate: impl Fn(*mut T, usize) -> Result<()>,
) -> Result<()> {
    for bytes in [8, 16, 32] {
        let head = start.addr().wrapping_neg() % bytes / size_of::<T>();
        if (1..len).contains(&head) {
            generate(start, head)?;
            (start, len) = (start.wrapping_add(head), len - head);
        }
    }
    generate(start, len)
}

/// rocRAND makes a quasi-random engine's tables once, on the device that first needs them, and a
/// kernel on any other device would fault on them.
pub(crate) fn claim_tables<E: Engine>(device: Device) -> Result<()> {
    static OWNERS: Mutex<Vec<(&str, Device)>> = Mutex::new(Vec::new());
    let mut owners = OWNERS.lock().unwrap_or_else(PoisonError::into_inner);
    match owners.iter().find(|(engine, _)| *engine == E::NAME) {
        None => owners.push((E::NAME, device)),
        Some((_, owner)) if *owner == device => {}
        Some((engine, owner)) => {
            let message = format_args!("this process has {engine}'s tables on {owner}");
            return Err(Error::new(ErrorKind::WrongDevice, message)
                .with_hint("generate on that device, and copy the points"));
        }
    }
    Ok(())
}
