//! Launching the kernels that quantise and dequantise MX blocks.

use lowp::{MX_BLOCK_LEN, MxElement, ScaleRule};

use super::Wide;
use crate::map::{BLOCK, Cache, PRELUDE, Type, declare, narrow_type};
use crate::order::Mode;
use crate::{Buffer, Error, ErrorKind, MatrixView, Order, Result, Stream};

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Quantize(ScaleRule),
    Dequantize,
}

/// By the wide type, the element type, and whether they quantise.
static KERNELS: Cache<(Type, &str, bool)> = Cache::new();

/// Converts between `values` and their blocks.
///
/// # Safety
/// The buffers are whole allocations, with the lengths that the shape of `values` needs. The side
/// that is written is borrowed mutably, and does not overlap itself.
pub(super) unsafe fn launch<W: Wide, E: MxElement>(
    stream: &Stream,
    direction: Direction,
    values: MatrixView<'_, W>,
    elements: &Buffer<u8>,
    scales: &Buffer<u8>,
) -> Result<()> {
    let (quantize, round_up) = match direction {
        Direction::Dequantize => (false, false),
        Direction::Quantize(ScaleRule::Ocp) => (true, false),
        Direction::Quantize(ScaleRule::RoundUp) => (true, true),
        Direction::Quantize(rule) => {
            let message = format_args!("the device has no kernel for the scale rule {rule:?}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    };
    if values.is_empty() {
        return Ok(());
    }
    // The values of one thread. Reading needs 64 bytes in flight to keep the memory busy.
    let width = if quantize { 64 / size_of::<W>() } else { 8 };
    let kernel = KERNELS.get(
        stream.device(),
        &(W::TYPE, E::FORMAT.name(), quantize),
        || {
            let (wide, element) = (W::TYPE, narrow_type(E::FORMAT));
            format!(
                "{PRELUDE}\nnamespace rocm {{\nusing Wide = {wide:?};\nusing Element = {element};\n\
             constexpr int WIDTH = {width};\nconstexpr bool QUANTIZE = {quantize};\n}}\n{}",
                include_str!("blocks.hip")
            )
        },
    )?;

    let unbroken =
        values.is_dense(Order::RowMajor) && values.columns().is_multiple_of(MX_BLOCK_LEN);
    let (columns, [row_stride, stride]) = match unbroken {
        true => (values.len(), [0, 1]),
        false => (values.columns(), values.strides()),
    };
    let address = values.as_raw().expose_provenance();
    let row_bytes = row_stride.unsigned_abs().wrapping_mul(size_of::<W>());
    let packed = stride == 1 && (address | row_bytes).is_multiple_of(16);
    let pieces = scales.len() * (MX_BLOCK_LEN / width);
    let mut words = [
        address,
        elements.as_raw().expose_provenance(),
        scales.as_raw().expose_provenance(),
        columns,
        row_stride.cast_unsigned(),
        stride.cast_unsigned(),
        columns.next_multiple_of(MX_BLOCK_LEN) / width,
        pieces,
        packed.into(),
        round_up.into(),
    ]
    .map(|word| word as u64);

    let (wide, narrow) = if quantize {
        (Mode::Read, Mode::Write)
    } else {
        (Mode::Write, Mode::Read)
    };
    let mut work = stream.submit()?;
    declare(values, wide, &mut work)?;
    declare(elements.into(), narrow, &mut work)?;
    declare(scales.into(), narrow, &mut work)?;
    // SAFETY: the words are the kernel's `Arguments`, and reach only the three declared operands.
    unsafe { kernel.launch(&mut work, pieces.div_ceil(BLOCK), &mut words) }
}
