//! Inputs, and a slow rounding that shares no code with the crate's.

use lowp::{Element, Encoding, Path};

/// Every code of `E`.
pub(crate) fn all<E: Element>() -> impl Iterator<Item = E> + Clone {
    (0..1u16 << E::FORMAT.bits()).map(|code| E::from_bits(code as u8))
}

pub(crate) fn codes<E: Element>(elements: &[E]) -> Vec<u8> {
    elements.iter().map(|element| element.to_bits()).collect()
}

/// The bits of a value, with all NaNs alike.
pub(crate) fn bits(value: f32) -> u32 {
    if value.is_nan() {
        u32::MAX
    } else {
        value.to_bits()
    }
}

pub(crate) fn random() -> impl Iterator<Item = u32> {
    let step = |state: &u64| {
        Some(
            state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1),
        )
    };
    std::iter::successors(Some(7), step)
        .skip(1)
        .map(|state| (state >> 32) as u32)
}

/// Values of either sign over 16 binades, which drift as the index grows.
pub(crate) fn values(len: usize) -> Vec<f32> {
    let value = |(i, bits)| f32::from_bits((bits & 0x87FF_FFFF) + ((100 + i / 50 % 40) << 23));
    (0u32..).zip(random()).map(value).take(len).collect()
}

pub(crate) fn on_every_path(mut test: impl FnMut(&str)) {
    for path in Path::available() {
        path.force(|| {
            assert_eq!(Path::current(), path);
            test(path.name());
        });
    }
}

/// The non-negative finite values of `E`, in order, so that a value's index is its code.
pub(crate) fn magnitudes<E: Element>() -> Vec<f64> {
    (0..=E::FORMAT.max_code())
        .map(|code| E::from_bits(code).to_f32().into())
        .collect()
}

/// Rounds by searching the format's values.
pub(crate) struct Oracle {
    format: lowp::Format,
    steps: Vec<f64>,
}

impl Oracle {
    pub(crate) fn new<E: Element>() -> Self {
        let mut steps = magnitudes::<E>();
        // The value that would follow the largest: what rounds to it has overflowed.
        steps.push(2.0 * steps[steps.len() - 1] - steps[steps.len() - 2]);
        Self {
            format: E::FORMAT,
            steps,
        }
    }

    pub(crate) fn round(&self, value: f64, saturate: bool) -> u8 {
        let (x, last) = (value.abs(), self.steps.len() - 1);
        let above = self.steps.partition_point(|&step| step < x).clamp(1, last);
        let tie = self.steps[above - 1].midpoint(self.steps[above]);
        let nearest = above - usize::from(x < tie || (x == tie && above % 2 == 1));
        let magnitude = match self.format.nan_code() {
            Some(nan) if x.is_nan() => nan,
            Some(_) if x.is_infinite() || !saturate => nearest as u8,
            None if x.is_nan() => self.format.max_code(),
            _ => nearest.min(last - 1) as u8,
        };
        match self.format.encoding() {
            _ if value.is_sign_positive() => magnitude,
            Encoding::TwosComplement => magnitude.wrapping_neg(),
            Encoding::Fnuz if magnitude == 0 => 0,
            _ => magnitude | 1 << (self.format.bits() - 1),
        }
    }
}
