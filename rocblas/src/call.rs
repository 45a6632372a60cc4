//! Turning a routine's checked arguments into a call of the right entry point.
//!
//! A routine lists its arguments as its plain C function takes them. This module adds what the
//! other entry points want (types, strides and the count), and picks among them.

use std::cell::RefMut;
use std::ops::RangeInclusive;

use hip::interop::{Submission, is_capturing, refuse_during_capture};
use hip::{Buffer, Error, ErrorKind, Result, call};

use crate::Blas;
use crate::defects::MOST_ITEMS;
use crate::handle::Restore;
use crate::layout::{Items, Layout, require};
use crate::operand::Memory;
use crate::sys::words::{self, Word};
use crate::sys::{self, rocblas_datatype, rocblas_pointer_mode};
use crate::table::{Form, Table};

pub(crate) enum Argument<'r> {
    /// One that this routine lacks, though its relatives have it.
    Absent,
    /// A size or an enumerator.
    Value(i64),
    /// A value that only the `_ex` entry points take.
    Extra(i64),
    /// Where the number of items goes, if that is not last.
    Count,
    /// The address and size of a factor or a result on the host.
    Host(*mut u8, usize),
    /// One value on the device, for all items.
    Factor(Array<'r>),
    /// One value on the device for each item, side by side.
    Results(Array<'r>),
    Array(Array<'r>),
    /// The last array once more.
    Again,
    /// The same, for the `_ex` entry points, which take an output apart from its old values.
    Output,
}

pub(crate) struct Array<'r> {
    pub(crate) layout: &'r Layout,
    pub(crate) memory: &'r mut dyn Memory,
    pub(crate) datatype: rocblas_datatype,
    pub(crate) element_size: usize,
    pub(crate) written: bool,
    /// The leading dimension or increment.
    pub(crate) lead: Option<i64>,
    /// The elements at the start of each item that the call leaves out.
    pub(crate) skipped: usize,
}

#[inline]
pub(crate) fn size<'r>(size: usize) -> Argument<'r> {
    Argument::Value(size as i64)
}

#[inline]
pub(crate) fn host<T>(value: &mut T) -> Argument<'_> {
    Argument::Host(std::ptr::from_mut(value).cast(), size_of::<T>())
}

#[inline]
pub(crate) fn option<'r>(enumerator: impl Word) -> Argument<'r> {
    Argument::Value(enumerator.into_word())
}

#[inline]
pub(crate) fn extra<'r>(value: impl Word) -> Argument<'r> {
    Argument::Extra(value.into_word())
}

pub(crate) fn check_factor(factor: &Layout) -> Result<()> {
    require(factor.len() == 1, "a factor is one element")
}

impl Argument<'_> {
    /// The same argument, for one of several calls.
    #[inline]
    pub(crate) fn reborrow(&mut self) -> Argument<'_> {
        match self {
            Self::Absent => Argument::Absent,
            Self::Value(value) => Argument::Value(*value),
            Self::Extra(value) => Argument::Extra(*value),
            Self::Count => Argument::Count,
            Self::Host(address, bytes) => Argument::Host(*address, *bytes),
            Self::Factor(array) => Argument::Factor(array.reborrow()),
            Self::Results(array) => Argument::Results(array.reborrow()),
            Self::Array(array) => Argument::Array(array.reborrow()),
            Self::Again => Argument::Again,
            Self::Output => Argument::Output,
        }
    }

    pub(crate) fn into_results(self) -> Self {
        match self {
            Self::Array(array) => Self::Results(array),
            other => other,
        }
    }

    /// The same array, from `elements` into each item.
    #[inline]
    pub(crate) fn skip(mut self, elements: usize) -> Self {
        if let Self::Array(array) = &mut self {
            array.skipped = elements;
        }
        self
    }

    pub(crate) fn into_factor(self) -> Self {
        match self {
            Self::Array(array) => Self::Factor(array),
            other => other,
        }
    }
}

impl Array<'_> {
    #[inline]
    fn reborrow(&mut self) -> Array<'_> {
        Array {
            memory: &mut *self.memory,
            ..*self
        }
    }

    /// The address of an item's result.
    #[inline]
    pub(crate) fn result(&self, item: usize) -> *mut u8 {
        self.start(0).wrapping_add(item * self.element_size)
    }

    #[inline]
    pub(crate) fn step(&self) -> isize {
        match self.layout.items {
            Items::Strided(step) => step,
            _ => 0,
        }
    }

    /// The address of an item's lowest element.
    #[inline]
    pub(crate) fn start(&self, item: usize) -> *mut u8 {
        let within = self.layout.lowest().wrapping_add_unsigned(self.skipped);
        let offset = (item as isize * self.step()).wrapping_add(within);
        (self.memory.address(item)).wrapping_offset(offset.wrapping_mul(self.element_size as isize))
    }
}

/// What the arguments ask of the call.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) form: Form,
    pub(crate) count: usize,
    /// Whether a size needs 64 bits.
    wide: bool,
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
                Argument::Value(value) => largest = largest.max(*value as usize),
                Argument::Host(..) => on_host = true,
                Argument::Factor(array) => {
                    check_factor(array.layout)?;
                    on_device = true;
                }
                Argument::Results(array) => (on_device, results) = (true, Some(array.layout)),
                Argument::Array(array) => {
                    let lead = array.lead.unwrap_or(0).unsigned_abs() as usize;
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
                _ => {}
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
}

/// A C call's arguments.
struct Words {
    list: [i64; words::MOST],
    len: usize,
}

impl Words {
    #[inline]
    fn push(&mut self, word: impl Word) {
        self.list[self.len] = word.into_word();
        self.len += 1;
    }

    #[inline]
    fn fill(&mut self, table: &Table, plan: &Plan, arguments: &[Argument<'_>]) {
        let (mut addresses, mut counted, mut last) =
            (plan.addresses, plan.form == Form::Single, 0..0);
        for argument in arguments {
            match argument {
                Argument::Value(value) => self.push(*value),
                Argument::Extra(value) if table.typed => self.push(*value),
                Argument::Count if !counted => {
                    self.push(plan.count as i64);
                    counted = true;
                }
                Argument::Output if !table.typed => {}
                Argument::Again | Argument::Output => {
                    last.clone().for_each(|index| self.push(self.list[index]));
                }
                Argument::Absent | Argument::Extra(_) | Argument::Count => {}
                Argument::Host(address, _) => self.push(*address),
                Argument::Factor(array) => self.push(array.start(0)),
                Argument::Results(array) => self.push(array.result(plan.item)),
                Argument::Array(array) => {
                    last.start = self.len;
                    if plan.form == Form::List {
                        self.push(addresses.wrapping_add(plan.item));
                        addresses = addresses.wrapping_add(plan.total);
                    } else {
                        self.push(array.start(plan.item));
                    }
                    if table.typed {
                        self.push(array.datatype);
                    }
                    if let Some(lead) = array.lead {
                        self.push(lead);
                    }
                    if plan.form == Form::Strided {
                        self.push(array.step().max(0) as i64);
                    }
                    last.end = self.len;
                }
            }
        }
        if !counted {
            self.push(plan.count as i64);
        }
    }
}

/// Declares the operands, and the list of their addresses if there is one.
#[inline]
pub(crate) fn declare<'s>(
    work: &mut Submission<'s>,
    arguments: &'s mut [Argument<'_>],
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

impl Blas {
    /// Queues a routine.
    ///
    /// # Safety
    /// The arguments are those of the table's routine, for its types, and with these sizes it
    /// stays within each item of each operand, and writes only the operands that are mutable.
    /// The operands that are batches have one count.
    pub(crate) unsafe fn run(&self, table: &Table, arguments: &mut [Argument<'_>]) -> Result<()> {
        let mut plan = Plan::new(arguments)?;
        plan.on_device |= table.on_device;
        if !plan.writes {
            // No memory limits the number of empty items, and one of them checks the arguments.
            plan.total = plan.total.min(1);
        }
        if plan.on_device && table.fetches_factors {
            refuse_during_capture("a level 3 routine with factors on the device")?;
        }
        let (most, addresses) = self.divide(&mut plan, arguments, table.least..=table.most)?;
        plan.parts(most.min(MOST_ITEMS)).try_for_each(|part| {
            // SAFETY: the caller's promise, and each part covers only items that there are.
            unsafe { self.submit(table, part, arguments, addresses.as_deref()) }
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
    ) -> Result<(usize, Option<RefMut<'_, Buffer<usize>>>)> {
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

    /// # Safety
    /// As for [`Self::run`], and the plan is for these arguments.
    #[inline]
    unsafe fn submit(
        &self,
        table: &Table,
        plan: Plan,
        arguments: &mut [Argument<'_>],
        addresses: Option<&Buffer<usize>>,
    ) -> Result<()> {
        let entry = table.entry(plan.form, plan.wide);
        let (symbol, mut words) = (
            entry.symbol(),
            Words {
                list: [0; _],
                len: 0,
            },
        );
        let address = symbol.address()?;
        words.push(self.as_raw());
        words.fill(table, &plan, arguments);
        let call = |handle| {
            // SAFETY: the handle is alive, and this call has it.
            let set = |mode| unsafe { call!(sys::rocblas_set_pointer_mode(handle, mode)) };
            let mut _mode = None;
            if plan.on_device {
                set(rocblas_pointer_mode::rocblas_pointer_mode_device)?;
                _mode = Some(Restore(|| {
                    set(rocblas_pointer_mode::rocblas_pointer_mode_host)
                }));
            }
            // SAFETY: the caller's promise; the operands are declared, or this is a size query.
            let status = unsafe { entry.call(address, &words.list[..words.len]) };
            let too_large = || format!("a size is too large for {}", symbol.name());
            let status = status.ok_or_else(|| Error::new(ErrorKind::Overflow, too_large()))?;
            hip::interop::check(status, symbol)
        };
        let mut queue = |workspace| {
            let arguments = &mut *arguments;
            self.with_raw(workspace, move |work, handle| {
                declare(work, arguments, addresses)?;
                call(handle)
            })
        };
        if table.never_asks {
            return queue(0);
        }
        if table.asks_late && !plan.wide {
            match queue(0) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
                done => return done,
            }
        }
        queue(self.workspace_bytes(call)?)
    }
}
