//! The body of every routine: checking its arguments, and queueing its mathematics.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use ndarray::Array2;
use num_complex::Complex64;
use rocblas_sys::{rocblas_datatype, rocblas_status};
use stand_in_rocblas::{Argument, Array, Call, Form};

use super::handle::Handle;
use super::operand::{Scalar, Type};
use super::shape::{Shape, Stored};
use super::{Result, level1, level2, level3};
use crate::engine::{self, Access, Checker, Work, capture, handle};
use crate::entry::entry;
use crate::lock;
use crate::report::{ReportKind, report};

pub(super) type Values = Array2<Complex64>;

/// What a routine does to one item. It is given the factors, and the matrix that each array
/// stands for; a result is one more, of one element.
type Mathematics = Box<dyn Fn(&[Complex64], &mut [Values])>;

/// A routine as its family describes it.
pub(super) struct Plan {
    /// One for each array.
    pub shapes: Vec<Shape>,
    /// Whether its first two arrays are not read if alpha is zero.
    pub scaled: bool,
    pub mathematics: Mathematics,
}

impl Plan {
    pub(super) fn new(
        shapes: impl Into<Vec<Shape>>,
        mathematics: impl Fn(&[Complex64], &mut [Values]) + 'static,
    ) -> Self {
        Self {
            shapes: shapes.into(),
            scaled: false,
            mathematics: Box::new(mathematics),
        }
    }
}

/// A call's arguments, by role.
#[derive(Default)]
pub(super) struct Arguments {
    pub family: &'static str,
    pub options: Vec<u32>,
    pub sizes: Vec<usize>,
    pub arrays: Vec<Array>,
    pub others: Vec<i64>,
    factors: Vec<(*const c_void, rocblas_datatype)>,
    results: Option<(*mut c_void, rocblas_datatype)>,
    types: Vec<rocblas_datatype>,
}

impl Arguments {
    fn sort(call: &Call) -> Result<Self> {
        let mut sorted = Self {
            family: call.routine.family,
            ..Self::default()
        };
        for &argument in &call.arguments {
            match argument {
                // The operations, triangles, diagonals and sides.
                Argument::Option(option @ (111..=113 | 121..=122 | 131..=132 | 141..=142)) => {
                    sorted.options.push(option)
                }
                Argument::Option(_) => return Err(rocblas_status::rocblas_status_invalid_value),
                Argument::Size(size) => sorted.sizes.push(non_negative(size)?),
                Argument::Array(array) => sorted.arrays.push(array),
                Argument::Other(value) => sorted.others.push(value),
                Argument::Factor(start, datatype) => sorted.factors.push((start, datatype)),
                Argument::Results(start, datatype) => sorted.results = Some((start, datatype)),
                Argument::Type(datatype) => sorted.types.push(datatype),
            }
        }
        Ok(sorted)
    }

    /// Whether one of the options is this enumerator's value.
    pub(super) fn has(&self, option: u32) -> bool {
        self.options.contains(&option)
    }

    /// Refuses the types that an `_ex` function lacks.
    fn check_types(&self) -> Result {
        let (Some(&compute), [first, .., last] | [first @ last]) =
            (self.types.last(), &self.arrays[..])
        else {
            return Ok(());
        };
        let (input, output) = (Type::decode(first.datatype)?, Type::decode(last.datatype)?);
        let supported = match (input, Type::decode(compute)?) {
            (Type::F16 | Type::Bf16, Type::F32) => output == input || output == Type::F32,
            (Type::I8, compute) => (output, compute) == (Type::I32, Type::I32),
            (Type::Bf16 | Type::I32, _) => false,
            (_, compute) => input == output && input == compute,
        };
        let paired = |pair: &[Array]| pair[0].datatype == pair[pair.len() - 1].datatype;
        match supported && self.arrays.chunks(2).all(paired) {
            true => Ok(()),
            false => Err(rocblas_status::rocblas_status_not_implemented),
        }
    }
}

fn non_negative(size: i64) -> Result<usize> {
    usize::try_from(size).or(Err(rocblas_status::rocblas_status_invalid_size))
}

/// A checked call, ready to run.
struct Job {
    arrays: Vec<Stored>,
    factors: Vec<Scalar>,
    is_list: bool,
    count: usize,
    mathematics: Mathematics,
    results: Option<Results>,
}

enum Results {
    Device(*mut c_void, Type),
    Host(Arc<Mutex<Vec<Complex64>>>),
}

/// # Safety
/// The arguments meet the contract of their C function.
pub(super) unsafe fn run(call: &Call) -> rocblas_status {
    // SAFETY: the same contract.
    entry(call.name(), || unsafe { enqueue(call) })
}

/// # Safety
/// As for [`run`].
unsafe fn enqueue(call: &Call) -> Result {
    let handle = handle::get::<Handle>(call.handle)?;
    let (arguments, count) = (Arguments::sort(call)?, non_negative(call.count)?);
    arguments.check_types()?;
    let level3 = level3::plan(&arguments);
    let fetches = level3.is_some() && handle.device_pointers;
    let plan = level3
        .or_else(|| level2::plan(&arguments))
        .or_else(|| level1::plan(&arguments));
    let plan = plan.ok_or(rocblas_status::rocblas_status_not_implemented)?;
    let arrays = std::iter::zip(&arguments.arrays, plan.shapes);
    let mut arrays = arrays
        .map(|(array, shape)| Stored::new(array, shape))
        .collect::<Result<Vec<_>>>()?;
    // As in rocBLAS, a triangular product with a vector works in a copy of it.
    let copies = matches!(arguments.family, "trmv" | "tbmv" | "tpmv");
    let copy = arrays.last().map_or(0, |x| x.bytes().saturating_mul(count));
    handle.reserve(call.handle, if copies { copy } else { 0 })?;
    let mut outputs = arrays.iter().filter(|it| it.shape.written);
    if count == 0 || arguments.results.is_none() && outputs.all(|it| it.bytes() == 0) {
        return Ok(());
    }
    let factor = |&(start, datatype)| {
        // SAFETY: the caller's promise.
        unsafe { Scalar::new(start, Type::decode(datatype)?, handle.device_pointers) }
    };
    let mut factors = Vec::new();
    for (index, pointer) in arguments.factors.iter().enumerate() {
        let no_terms = plan.scaled && index == 0 && arrays[0].bytes() == 0;
        factors.push(if no_terms {
            Scalar::Host(Complex64::ZERO)
        } else {
            factor(pointer)?
        });
    }
    if plan.scaled && factors[0].is_known_zero() {
        arrays[..2].iter_mut().for_each(|it| it.is_used = false);
    }
    if arrays.iter().any(|it| it.is_used && it.start.is_null()) {
        return Err(rocblas_status::rocblas_status_invalid_pointer);
    }
    let is_list = call.form == Form::List;
    let mut accesses = match is_list {
        true => (arrays.iter().filter(|it| it.is_used))
            .map(|it| Access::read(it.start.cast::<usize>(), count))
            .collect(),
        false => checked_accesses(&arrays, count),
    };
    accesses.push(handle.workspace(call.handle));
    accesses.extend(factors.iter().filter_map(|factor| factor.read()));
    let mut for_host = None;
    let results = match arguments.results {
        Some((start, _)) if start.is_null() => {
            return Err(rocblas_status::rocblas_status_invalid_pointer);
        }
        Some((start, datatype)) => {
            let element = Type::decode(datatype)?;
            Some(if handle.device_pointers {
                accesses.push(Access::write(start, count.saturating_mul(element.size())));
                Results::Device(start, element)
            } else {
                let values = Arc::default();
                for_host = Some((start, element, Arc::clone(&values)));
                Results::Host(values)
            })
        }
        None => None,
    };
    if fetches || for_host.is_some() {
        // rocBLAS makes a blocking copy.
        capture::forbid_on(handle.stream)?;
    }
    let job = Job {
        arrays,
        factors,
        is_list,
        count,
        mathematics: plan.mathematics,
        results,
    };
    // SAFETY: it holds only pointers and numbers, and touches what is declared or allowed.
    let work = unsafe { Work::indirect(accesses, move |checker| job.run(checker)) };
    engine::enqueue(handle.stream, work)?;
    if let Some((start, element, values)) = for_host {
        engine::synchronize(handle.stream)?;
        for (item, &value) in lock(&values).iter().enumerate() {
            // SAFETY: the caller passes a place for each item's result.
            unsafe { element.store(start.byte_add(item * element.size()), value) };
        }
    }
    Ok(())
}

/// What the work touches. An output that overlaps another array is reported, unless that is an
/// input in the very same place, as C is for D.
fn checked_accesses(arrays: &[Stored], count: usize) -> Vec<Access> {
    let used: Vec<_> = arrays.iter().filter(|it| it.is_used).collect();
    let accesses: Vec<_> = used.iter().map(|it| it.access(it.start, count)).collect();
    for (index, output) in accesses
        .iter()
        .enumerate()
        .filter(|(index, _)| used[*index].shape.written)
    {
        let shares = |other: usize| {
            used[other].shape.may_be_output && used[other].start == used[index].start
        };
        let mut others = (0..index)
            .filter(|&other| !shares(other))
            .map(|other| &accesses[other]);
        if let Some(other) = others.find(|other| other.overlaps(output)) {
            report(
                ReportKind::Race,
                format_args!("the {other} overlaps the {output}"),
            );
        }
    }
    accesses
}

impl Job {
    /// # Safety
    /// What `enqueue` declared is in live memory.
    unsafe fn run(&self, checker: &Checker<'_>) {
        // SAFETY: the caller's promise, and the checker's for the items of lists.
        unsafe {
            let factors: Vec<_> = self.factors.iter().map(|factor| factor.get()).collect();
            for item in 0..self.count {
                let start = |array: &Stored| match self.is_list && array.is_used {
                    true => array.start.cast::<*mut c_void>().add(item).read_unaligned(),
                    false => array.item(item),
                };
                let arrays: Vec<_> = self.arrays.iter().map(|it| (it, start(it))).collect();
                let allowed = |(it, start): &(&Stored, _)| {
                    !it.is_used || checker.allows(&it.access(*start, 1))
                };
                if self.is_list && !arrays.iter().all(allowed) {
                    return;
                }
                let mut values: Vec<_> = arrays.iter().map(|(it, start)| it.load(*start)).collect();
                values.push(Values::zeros((1, 1)));
                (self.mathematics)(&factors, &mut values);
                for ((array, start), values) in arrays.iter().zip(&values) {
                    array.store(*start, values);
                }
                let result = values[arrays.len()][(0, 0)];
                match &self.results {
                    Some(Results::Device(start, element)) => {
                        element.store(start.byte_add(item * element.size()), result)
                    }
                    Some(Results::Host(values)) => lock(values).push(result),
                    None => {}
                }
            }
        }
    }
}
