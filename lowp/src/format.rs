//! What sets one element format apart from another.

/// Which codes of a [`Format`] are not plain sign-and-magnitude numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// As in IEEE 754, the top exponent holds the infinities and NaNs: `F8E5M2`.
    Ieee,
    /// No infinity; a magnitude of all ones is NaN: `F8E4M3`.
    FiniteNan,
    /// No infinity and no negative zero; `0x80` is the only NaN: the FNUZ types.
    Fnuz,
    /// Every code is a number: FP6 and FP4.
    Finite,
    /// Every code is a number, and a negative one is stored in two's complement: `MxInt8`.
    TwosComplement,
}

/// The parameters of an element type, as [`Element::FORMAT`](crate::Element::FORMAT) gives them.
///
/// A code holds a sign, an exponent field `e` and a mantissa field `m` of `M` bits, from the high
/// bit to the low. Its magnitude is `m × 2^(1 − bias − M)` if `e` is zero, and otherwise
/// `(2^M + m) × 2^(e − bias − M)`. [`Encoding`] lists the exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    name: &'static str,
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: i32,
    encoding: Encoding,
}

impl Format {
    pub(crate) const fn new(
        name: &'static str,
        exponent_bits: u32,
        mantissa_bits: u32,
        bias: i32,
        encoding: Encoding,
    ) -> Self {
        Self {
            name,
            exponent_bits,
            mantissa_bits,
            bias,
            encoding,
        }
    }

    /// The name of the Rust type, such as `"F8E4M3"`.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The width of a code, sign included: 8, 6 or 4.
    #[inline]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.mantissa_bits
    }

    /// The width of the exponent field.
    #[inline]
    pub const fn exponent_bits(self) -> u32 {
        self.exponent_bits
    }

    /// The width of the mantissa field, without the implicit bit.
    #[inline]
    pub const fn mantissa_bits(self) -> u32 {
        self.mantissa_bits
    }

    /// The exponent bias.
    #[inline]
    pub const fn bias(self) -> i32 {
        self.bias
    }

    /// Which codes are special.
    #[inline]
    pub const fn encoding(self) -> Encoding {
        self.encoding
    }

    /// Whether this is one of gfx942's FP8 formats.
    #[inline]
    pub const fn is_fnuz(self) -> bool {
        matches!(self.encoding, Encoding::Fnuz)
    }

    /// The largest finite value.
    #[inline]
    pub const fn max(self) -> f32 {
        self.decode_magnitude(self.max_code() as u32)
    }

    /// The code of [`max`](Self::max).
    #[inline]
    pub const fn max_code(self) -> u8 {
        let all_ones = self.sign_bit() - 1;
        match self.encoding {
            Encoding::Ieee => all_ones - (1 << self.mantissa_bits),
            Encoding::FiniteNan => all_ones - 1,
            Encoding::Fnuz | Encoding::Finite | Encoding::TwosComplement => all_ones,
        }
    }

    /// The code that a positive NaN is given, if the format has one.
    #[inline]
    pub const fn nan_code(self) -> Option<u8> {
        match self.encoding {
            Encoding::Ieee | Encoding::FiniteNan => Some(self.sign_bit() - 1),
            Encoding::Fnuz => Some(self.sign_bit()),
            Encoding::Finite | Encoding::TwosComplement => None,
        }
    }

    /// The exponent of the largest finite value: `floor(log2(max))`.
    #[inline]
    pub const fn emax(self) -> i32 {
        (self.max_code() >> self.mantissa_bits) as i32 - self.bias
    }

    /// The exponent of the smallest normal value: `1 − bias`.
    #[inline]
    pub const fn emin(self) -> i32 {
        1 - self.bias
    }

    /// The bytes that `len` [packed](crate::pack()) elements take.
    #[inline]
    pub const fn packed_len(self, len: usize) -> usize {
        let bits = self.bits() as usize;
        len / 8 * bits + (len % 8 * bits).div_ceil(8)
    }

    #[inline]
    pub(crate) const fn sign_bit(self) -> u8 {
        1 << (self.bits() - 1)
    }

    /// The bits of a byte that belong to the code.
    #[inline]
    pub(crate) const fn mask(self) -> u8 {
        u8::MAX >> (8 - self.bits())
    }
}
