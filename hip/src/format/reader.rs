//! A cursor over bytes that cannot pass their end.

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A little-endian number of `width` bytes, at most 8.
    pub(crate) fn little(&mut self, width: usize) -> Option<usize> {
        let digits = self.take(width)?.iter().rev();
        usize::try_from(digits.fold(0, |number, &digit| number << 8 | u64::from(digit))).ok()
    }

    /// Bytes that follow their own length, a little-endian `u64`.
    pub(crate) fn counted(&mut self) -> Option<&'a [u8]> {
        let count = self.little(8)?;
        self.take(count)
    }
}
