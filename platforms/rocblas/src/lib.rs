//! The part of rocBLAS that the `cpu` and `nvidia` platforms share: every entry point of every
//! routine, with its arguments sorted by role. A platform supplies one body for them all.
//!
//! This crate is an implementation detail of those two. A call allocates nothing here.

mod routines;
mod words;

use std::ffi::c_void;
use std::sync::OnceLock;

use arrayvec::ArrayVec;
use rocblas_sys::{rocblas_datatype, rocblas_handle, rocblas_status};
use rocm_core::Export;
pub use words::{Entry, Words};

/// A platform's body for every routine.
pub type Run = unsafe fn(&Call) -> rocblas_status;

/// A process has one platform.
static PLATFORM: OnceLock<Run> = OnceLock::new();

/// Every entry point of every routine, each answered by `run`.
pub fn exports(run: Run) -> Vec<Export> {
    PLATFORM.get_or_init(|| run);
    routines::exports()
}

/// How an entry point takes its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One of each.
    Single,
    /// Batches whose items are a stride apart.
    Strided,
    /// Lists of the items' addresses.
    List,
}

/// A routine for one element type.
#[expect(missing_debug_implementations, reason = "the entries have none")]
pub struct Routine {
    /// The letters for its types, such as `z` or `dz`. An `_ex` routine has none.
    pub prefix: &'static str,
    /// The rest of its name, such as `gemv`.
    pub family: &'static str,
    parameters: &'static str,
    /// By [`Form`], with 32-bit and then with 64-bit sizes.
    entries: [&'static dyn Entry; 6],
}

impl Routine {
    /// One of its entry points.
    pub fn entry(&self, form: Form, wide: bool) -> &'static dyn Entry {
        self.entries[form as usize + 3 * usize::from(wide)]
    }

    /// The types of its inputs, of its last array, of its factors, and of their real parts.
    fn types(&self) -> [rocblas_datatype; 4] {
        use rocblas_datatype as D;
        let (f16, bf16) = (D::rocblas_datatype_f16_r, D::rocblas_datatype_bf16_r);
        let (s, d) = (D::rocblas_datatype_f32_r, D::rocblas_datatype_f64_r);
        let (c, z) = (D::rocblas_datatype_f32_c, D::rocblas_datatype_f64_c);
        match self.prefix.trim_start_matches('i') {
            "d" => [d; 4],
            "c" | "sc" => [c, c, c, s],
            "z" | "dz" => [z, z, z, d],
            "cs" => [c, c, s, s],
            "zd" => [z, z, d, d],
            "hsh" => [f16, f16, s, s],
            "hss" => [f16, s, s, s],
            "tst" => [bf16, bf16, s, s],
            "tss" => [bf16, s, s, s],
            _ => [s; 4],
        }
    }
}

/// The bytes in an element. The invalid type stands for a 64-bit index.
pub fn size_of_type(datatype: rocblas_datatype) -> usize {
    use rocblas_datatype as D;
    match datatype {
        D::rocblas_datatype_i8_r => 1,
        D::rocblas_datatype_f16_r | D::rocblas_datatype_bf16_r => 2,
        D::rocblas_datatype_f32_r | D::rocblas_datatype_i32_r => 4,
        D::rocblas_datatype_f64_c => 16,
        _ => 8,
    }
}

/// A vector or matrix argument.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    /// For a list, the address of the addresses.
    pub start: *mut c_void,
    /// The type of its elements.
    pub datatype: rocblas_datatype,
    /// The leading dimension or increment.
    pub lead: Option<i64>,
    /// The elements between the items of a strided batch.
    pub stride: i64,
}

/// An argument, by its role.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// An operation, fill, diagonal or side. Their values are all distinct.
    Option(u32),
    /// A length, or a number of diagonals.
    Size(i64),
    /// A factor such as alpha.
    Factor(*const c_void, rocblas_datatype),
    /// A vector or matrix.
    Array(Array),
    /// The place for each item's result.
    Results(*mut c_void, rocblas_datatype),
    /// A type that follows no array.
    Type(rocblas_datatype),
    /// An algorithm, a solution or flags.
    Other(i64),
}

/// One call of an entry point.
#[derive(Clone)]
#[expect(missing_debug_implementations, reason = "a routine has none")]
pub struct Call {
    /// The routine that the entry point belongs to.
    pub routine: &'static Routine,
    /// How it takes its operands.
    pub form: Form,
    /// Whether its sizes have 64 bits.
    pub wide: bool,
    /// The first argument.
    pub handle: rocblas_handle,
    /// The number of items.
    pub count: i64,
    /// All others, in order.
    pub arguments: ArrayVec<Argument, 16>,
}

/// # Safety
/// The words meet the contract of the routine's entry point with this index.
unsafe fn dispatch(routine: &'static Routine, index: usize, words: &[i64]) -> rocblas_status {
    let form = [Form::Single, Form::Strided, Form::List][index % 3];
    match (
        PLATFORM.get(),
        &Call::decode(routine, form, index >= 3, words),
    ) {
        // SAFETY: the caller's promise.
        (Some(run), Some(call)) => unsafe { run(call) },
        _ => rocblas_status::rocblas_status_internal_error,
    }
}

impl Call {
    /// The C function's name.
    pub fn name(&self) -> &'static str {
        self.routine.entry(self.form, self.wide).symbol().name()
    }

    /// Whether it is told its types.
    pub fn is_typed(&self) -> bool {
        self.routine.prefix.is_empty()
    }

    fn decode(routine: &'static Routine, form: Form, wide: bool, words: &[i64]) -> Option<Self> {
        let (typed, [input, output, factor, real]) = (routine.prefix.is_empty(), routine.types());
        let index = match wide {
            true => rocblas_datatype::rocblas_datatype_invalid,
            false => rocblas_datatype::rocblas_datatype_i32_r,
        };
        let last_array = routine.parameters.rfind('A');
        let mut words = words.iter().copied();
        let handle = words.next()? as rocblas_handle;
        let (mut count, mut arguments) = ((form == Form::Single).then_some(1), ArrayVec::new());
        for (position, role) in routine.parameters.char_indices() {
            if !typed && "Dtx".contains(role) || role == '#' && count.is_some() {
                continue;
            }
            let word = words.next()?;
            arguments.push(match role {
                '#' => {
                    count = Some(word);
                    continue;
                }
                'o' => Argument::Option(word as u32),
                'n' => Argument::Size(word),
                'f' => Argument::Factor(word as _, factor),
                'r' => Argument::Factor(word as _, real),
                'R' => Argument::Results(word as _, input),
                'M' => Argument::Results(word as _, real),
                'I' => Argument::Results(word as _, index),
                't' => Argument::Type(rocblas_datatype(word as _)),
                'x' => Argument::Other(word),
                _ => Argument::Array(Array {
                    start: word as _,
                    datatype: match role {
                        _ if typed => rocblas_datatype(words.next()? as _),
                        'Q' => real,
                        _ if Some(position) == last_array => output,
                        _ => input,
                    },
                    lead: if "AD".contains(role) {
                        Some(words.next()?)
                    } else {
                        None
                    },
                    stride: if form == Form::Strided {
                        words.next()?
                    } else {
                        0
                    },
                }),
            });
        }
        // The first type that stands alone is that of the factors or results.
        let told = arguments.iter().find_map(|argument| match argument {
            Argument::Type(datatype) => Some(*datatype),
            _ => None,
        });
        for argument in &mut arguments {
            if let Argument::Factor(_, datatype) | Argument::Results(_, datatype) = argument {
                *datatype = told.unwrap_or(*datatype);
            }
        }
        let count = count.or_else(|| words.next())?;
        let call = Self {
            routine,
            form,
            wide,
            handle,
            count,
            arguments,
        };
        words.next().is_none().then_some(call)
    }
}
