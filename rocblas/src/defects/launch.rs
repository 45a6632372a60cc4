//! Launching this folder's kernels on the arguments of a routine.

use std::sync::Arc;

use hip::interop::{Kernel, KernelCache, PRELUDE, Type};
use hip::{Buffer, Result};

use crate::Blas;
use crate::argument::Argument;
use crate::call::{Form, Plan, declare};

/// The bytes of a vector that a thread takes at once, as in `operands.hip`.
pub(super) const PIECE_BYTES: usize = 32;
/// The blocks for each compute unit that keep a device busy to the end.
pub(super) const BLOCKS_PER_UNIT: usize = 16;
/// More words than any kernel's `Arguments` has.
const MOST_WORDS: usize = 40;

/// A kernel for one element type.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) file: &'static str,
    pub(super) text: &'static str,
    pub(super) element: Type,
}

macro_rules! source {
    ($file:literal, $element:expr) => {
        $crate::defects::launch::Source {
            file: $file,
            text: include_str!($file),
            element: $element,
        }
    };
}
pub(super) use source;

/// A kernel's `Arguments`: a `Launch`, and then each argument as `operands.hip` declares it.
fn words(mut plan: Plan, scratch: *mut u8, arguments: &[Argument<'_>]) -> [u64; MOST_WORDS] {
    let (mut words, mut len) = ([0; MOST_WORDS], 0);
    let mut push = |more: &[u64]| {
        words[len..][..more.len()].copy_from_slice(more);
        len += more.len();
    };
    push(&[plan.item as u64, plan.count as u64, 0, 0, scratch as u64]);
    for &argument in arguments {
        let address = plan.next_address(argument);
        match argument {
            Argument::Other => {}
            Argument::Size(size) => push(&[size as u64]),
            Argument::Host(_, bytes) => {
                let mut factor = [0u64; 3];
                let value = factor[1..].as_mut_ptr().cast::<u8>();
                // SAFETY: the argument borrows that many bytes, and two words hold 16.
                unsafe { value.copy_from(address, bytes.min(16)) };
                push(&factor);
            }
            Argument::Factor(_) => push(&[address as u64, 0, 0]),
            Argument::Results(_) => push(&[address as u64]),
            Argument::Array(array) => {
                let to_first = array.layout.lowest().wrapping_neg();
                let bytes = to_first.wrapping_mul(array.element_size as isize);
                push(&match plan.form {
                    Form::List => [0, address as u64, to_first as u64],
                    _ => [
                        address.wrapping_offset(bytes) as u64,
                        0,
                        array.step() as u64,
                    ],
                });
                push(&array.layout.strides.map(|stride| stride as u64));
            }
        }
    }
    words
}

impl Blas {
    pub(super) fn kernel(&self, source: Source) -> Result<Arc<Kernel>> {
        static KERNELS: KernelCache<(&str, Type)> = KernelCache::new();
        let (operands, element) = (include_str!("operands.hip"), source.element);
        KERNELS.get(self.stream().device(), &(source.file, element), || {
            let text = source.text;
            format!("{PRELUDE}namespace rocm {{ using Element = {element:?}; }}\n{operands}{text}")
        })
    }

    /// Queues a kernel, with `scratch` or else the handle's workspace. `blocks` gives the blocks of
    /// each pass for so many items, and a pass of none is left out.
    ///
    /// # Safety
    /// The arguments are those that the kernel declares, for its element type. With them it stays
    /// within the scratch and each item of each operand, and writes only the mutable operands. The
    /// operands that are batches have one count.
    pub(super) unsafe fn launch<const PASSES: usize>(
        &self,
        source: Source,
        arguments: &[Argument<'_>],
        mut scratch: Option<&mut Buffer<u8>>,
        blocks: impl Fn(usize) -> [usize; PASSES],
    ) -> Result<()> {
        let mut plan = Plan::new(arguments)?;
        if blocks(plan.total) == [0; PASSES] {
            return Ok(());
        }
        let (most, addresses) = self.divide(&mut plan, arguments, Form::Single..=Form::List)?;
        // As in every routine, missing kernel files and a raw call are errors before all else.
        drop(self.lock()?);
        let kernel = self.kernel(source)?;
        for part in plan.parts(most) {
            let mut call = self.handle.submit()?;
            let start = match &mut scratch {
                Some(scratch) => call.work.write(&mut **scratch)?,
                None => call.workspace(|state| &mut state.workspace)?,
            };
            let mut words = words(part, start, arguments);
            declare(&mut call.work, arguments, addresses.as_deref())?;
            for (pass, blocks) in (0..).zip(blocks(part.count)).filter(|it| it.1 > 0) {
                words[2..4].copy_from_slice(&[pass, blocks as u64]);
                // SAFETY: the caller's promise, for items that there are and that are declared.
                unsafe { kernel.launch(&mut call.work, blocks, &mut words) }?;
            }
        }
        Ok(())
    }
}
