//! Planning a call from its arguments: which entry point it needs, and how many calls.

use std::ops::RangeInclusive;
use std::sync::Arc;

use hip::interop::{Submission, is_capturing, refuse_during_capture};
use hip::{Buffer, Error, ErrorKind, Result, call};

use crate::Blas;
use crate::argument::{Argument, Arguments};
use crate::defects::MOST_ITEMS;
use crate::handle::Restore;
use crate::layout::{Items, Layout, require};
use crate::sys::{self, rocblas_handle, rocblas_pointer_mode};
use crate::table::{Quirk, Table};

/// How an entry point takes its operands. Each can do the work of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    Single,
    Strided,
    List,
}

pub(crate) fn check_factor(factor: &Layout) -> Result<()> {
    require(factor.len() == 1, "a factor is one element")
}

/// What the arguments ask of the call.
#[derive(Clone, Copy)]
pub struct Plan {
    pub(crate) form: Form,
    pub(crate) count: usize,
    /// Whether a size needs 64 bits.
    pub(crate) wide: bool,
    on_device: bool,
    /// Whether it writes a result, or an element of an operand.
    writes: bool,
    /// The first of the `count` items that a call is for.
    pub(crate) item: usize,
    /// The number of items in all calls.
    pub(crate) total: usize,
    /// The address of all items' addresses, array after array, for a call on lists.
    pub(crate) addresses: *const usize,
}

impl Plan {
    #[inline]
    pub(crate) fn new(arguments: &[Argument<'_>]) -> Result<Self> {
        const NARROW: usize = i32::MAX as usize;
        let (mut form, mut count, mut largest) = (Form::Single, 1, 0);
        let (mut on_host, mut on_device, mut one_output) = (false, false, false);
        let (mut results, mut writes_elements) = (None, false);
        for argument in arguments {
            match argument {
                Argument::Size(size) => largest = largest.max(*size),
                Argument::Host(..) => on_host = true,
                Argument::Factor(array) => {
                    check_factor(array.layout)?;
                    on_device = true;
                }
                Argument::Results(array) => (on_device, results) = (true, Some(array.layout)),
                Argument::Array(array) => {
                    let lead = array.lead.unsigned_abs() as usize;
                    largest = largest.max(lead).max(array.layout.reach());
                    writes_elements |= array.written && !array.layout.shape.contains(&0);
                    form = form.max(match array.layout.items {
                        Items::One => {
                            one_output |= array.written;
                            continue;
                        }
                        // Some kernels take the stride as unsigned.
                        Items::Strided(0..) => Form::Strided,
                        _ => Form::List,
                    });
                    count = array.layout.count;
                }
                Argument::Other => {}
            }
        }
        require(
            count == 1 || !one_output,
            "a batch needs an output for each item",
        )?;
        require(
            results.is_none_or(|results| results.shape[0] == count),
            "there must be one result for each item",
        )?;
        if on_host && on_device {
            let message = "one factor is on the host and another on the device";
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_hint("upload the one on the host"));
        }
        Ok(Self {
            form,
            count,
            wide: largest > NARROW,
            on_device,
            writes: results.is_some() || writes_elements,
            item: 0,
            total: count,
            addresses: std::ptr::null(),
        })
    }

    /// The plans for at most `most` items each.
    #[inline]
    pub(crate) fn parts(self, most: usize) -> impl Iterator<Item = Self> {
        (0..self.total).step_by(most).map(move |item| Self {
            item,
            count: most.min(self.total - item),
            ..self
        })
    }

    /// The address that C takes for an argument. A list is the next one in `addresses`, so this
    /// must see each argument once, in order.
    #[inline]
    pub(crate) fn next_address(&mut self, argument: Argument<'_>) -> *mut u8 {
        match argument {
            Argument::Other | Argument::Size(_) => std::ptr::null_mut(),
            Argument::Host(address, _) => address,
            Argument::Factor(array) => array.start(0),
            Argument::Results(array) => array.start(0).wrapping_add(self.item * array.element_size),
            Argument::Array(array) if self.form != Form::List => array.start(self.item),
            Argument::Array(_) => {
                let list = self.addresses.wrapping_add(self.item);
                self.addresses = self.addresses.wrapping_add(self.total);
                list.cast_mut().cast()
            }
        }
    }
}

/// Declares the operands, and the list of their addresses if there is one.
#[inline]
pub(crate) fn declare<'s>(
    work: &mut Submission<'s>,
    arguments: &[Argument<'s>],
    addresses: Option<&'s Buffer<usize>>,
) -> Result<()> {
    for argument in arguments {
        if let Argument::Factor(array) | Argument::Results(array) | Argument::Array(array) =
            argument
        {
            array.memory.declare(work)?;
        }
    }
    addresses.map_or(Ok(()), |addresses| work.read(addresses).map(drop))
}

/// Calls a routine's entry point for the items of a plan.
pub(crate) type Call<A> = unsafe fn((rocblas_handle, Plan), A) -> Result<()>;

impl Blas {
    /// Queues a routine.
    ///
    /// # Safety
    /// With these sizes the routine stays within each item of each operand. The operands that are
    /// batches have one count.
    #[inline]
    pub(crate) unsafe fn run<'r, A: Arguments<'r, N>, const N: usize>(
        &self,
        table: Table<Call<A>>,
        arguments: A,
    ) -> Result<()> {
        // SAFETY: the caller's promise, and `queue` makes plans only for items that there are. It
        // calls this with the operands declared, or during a size query.
        let call = |handle, plan| unsafe { (table.call)((handle, plan), arguments) };
        self.queue(table.quirks, &arguments.roles(), &call)
    }

    /// Makes `call` for each part of a batch, with the workspace and pointer mode that it needs.
    fn queue(
        &self,
        quirks: &[Quirk],
        arguments: &[Argument<'_>],
        call: &dyn Fn(rocblas_handle, Plan) -> Result<()>,
    ) -> Result<()> {
        let (mut plan, has) = (Plan::new(arguments)?, |quirk| quirks.contains(&quirk));
        plan.on_device |= has(Quirk::DevicePointerMode);
        if !plan.writes {
            // No memory limits the number of empty items, and one of them checks the arguments.
            plan.total = plan.total.min(1);
        }
        if plan.on_device && has(Quirk::Level3) {
            refuse_during_capture("a level 3 routine with factors on the device")?;
        }
        let forms = match () {
            () if has(Quirk::OnlyBatches) => Form::Strided..=Form::List,
            () if has(Quirk::NoLists) => Form::Single..=Form::Strided,
            () if has(Quirk::NoBatches) => Form::Single..=Form::Single,
            () => Form::Single..=Form::List,
        };
        let (most, addresses) = self.divide(&mut plan, arguments, forms)?;
        plan.parts(most.min(MOST_ITEMS)).try_for_each(|part| {
            let call = |handle| in_pointer_mode(handle, part.on_device, || call(handle, part));
            let queue = |workspace| {
                self.with_raw(workspace, |work, handle| {
                    declare(work, arguments, addresses.as_deref())?;
                    call(handle)
                })
            };
            if has(Quirk::NoQuery) {
                return queue(0);
            }
            if has(Quirk::QueriesLate) && !part.wide {
                match queue(0) {
                    Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
                    done => return done,
                }
            }
            queue(self.workspace_bytes(call)?)
        })
    }

    /// Fits `plan` to a routine that has these `forms`. It gives the most items in one call, and the
    /// addresses if that is a call on lists.
    #[inline]
    pub(crate) fn divide(
        &self,
        plan: &mut Plan,
        arguments: &[Argument<'_>],
        forms: RangeInclusive<Form>,
    ) -> Result<(usize, Option<Arc<Buffer<usize>>>)> {
        plan.form = plan.form.max(*forms.start());
        // A graph cannot hold the upload of the addresses, so it gets a call per item.
        if !forms.contains(&plan.form) || plan.form == Form::List && is_capturing() {
            plan.form = *forms.start();
            return Ok((1, None));
        }
        if plan.form != Form::List || plan.total == 0 {
            return Ok((usize::MAX, None));
        }
        let mut list = Vec::new();
        for argument in arguments {
            if let Argument::Array(array) = argument {
                list.extend((0..plan.total).map(|item| array.start(item) as usize));
            }
        }
        let addresses = self.upload_addresses(list)?;
        plan.addresses = addresses.as_raw();
        Ok((usize::MAX, Some(addresses)))
    }
}

/// Makes `call` in device pointer mode if `on_device` is set, and leaves the handle in host mode.
#[inline]
fn in_pointer_mode(
    handle: rocblas_handle,
    on_device: bool,
    call: impl FnOnce() -> Result<()>,
) -> Result<()> {
    if !on_device {
        return call();
    }
    // SAFETY: `queue` has the handle to itself while it calls this.
    let set = |mode| unsafe { call!(sys::rocblas_set_pointer_mode(handle, mode)) };
    set(rocblas_pointer_mode::rocblas_pointer_mode_device)?;
    let _mode = Restore(|| set(rocblas_pointer_mode::rocblas_pointer_mode_host));
    call()
}
