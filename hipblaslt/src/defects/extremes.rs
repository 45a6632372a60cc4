//! The rows of an MX product that `bf16` cannot hold.
//!
//! An MX value can be as small as 2⁻¹⁴³ or as large as 2¹⁴³, and a product of two such is ordinary.
//! After the product of the dequantised matrices, one kernel looks through the scales. For a row with
//! a value outside `bf16`'s normal range, it computes that row's results again in `f64`.

use std::sync::Arc;

use hip::interop::{BLOCK, Kernel, KernelCache, PRELUDE, Type, narrow_type};
use hip::quantize::{MxMatrix, Wide};
use hip::{MatrixViewMut, Result, Stream};
use lowp::{MX_BLOCK_LEN, MxElement};

/// About how many scales a block of threads looks at.
const SCALES_PER_TILE: usize = 8 * BLOCK;

pub(crate) fn kernel<A: MxElement, B: MxElement, D: Wide>(stream: &Stream) -> Result<Arc<Kernel>> {
    static KERNELS: KernelCache<(&str, &str, Type)> = KernelCache::new();
    let key = (A::FORMAT.name(), B::FORMAT.name(), D::TYPE);
    KERNELS.get(stream.device(), &key, || {
        let [a, b] = [A::FORMAT, B::FORMAT].map(narrow_type);
        let (d, text) = (D::TYPE, include_str!("extremes.hip"));
        format!(
            "{PRELUDE}namespace rocm {{ using A = {a}; using B = {b}; using D = {d:?}; }}\n{text}"
        )
    })
}

/// Corrects `d = a * bᵀ`.
///
/// # Safety
/// `kernel` is for these types, and the shapes are m×k, n×k and m×n.
pub(crate) unsafe fn correct<A: MxElement, B: MxElement, D: Wide>(
    stream: &Stream,
    kernel: &Kernel,
    (a, b): (&MxMatrix<A>, &MxMatrix<B>),
    d: MatrixViewMut<'_, D>,
) -> Result<()> {
    if d.is_empty() {
        return Ok(());
    }
    let blocks = a.columns().div_ceil(MX_BLOCK_LEN);
    let tile = (SCALES_PER_TILE / blocks.max(1)).clamp(1, BLOCK);
    let ([m, n], [down, across]) = (d.shape(), d.strides());
    let mut work = stream.submit()?;
    #[rustfmt::skip]
    let mut words = [
        work.read(a.element_bytes())? as u64, work.read(a.scale_bytes())? as u64, m as u64, down as u64,
        work.read(b.element_bytes())? as u64, work.read(b.scale_bytes())? as u64, n as u64, across as u64,
        work.write(d)? as u64, blocks as u64, tile as u64,
    ];
    // SAFETY: the words are the kernel's `Arguments`, and reach only the declared operands.
    unsafe { kernel.launch(&mut work, m.div_ceil(tile) + n.div_ceil(tile), &mut words) }
}
