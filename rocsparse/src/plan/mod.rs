//! Analyses that are made once and run often.

mod factor;
mod sddmm;
mod spmm;
mod spmv;
mod triangular;
mod tridiagonal;

use std::ffi::c_void;
use std::fmt;

use hip::interop::Resource;
use hip::{Buffer, Error, ErrorKind, Result};

pub use factor::FactorPlan;
pub use sddmm::SddmmPlan;
pub use spmm::SpmmPlan;
pub use spmv::SpmvPlan;
pub use triangular::{Diagonal, SpsmPlan, SpsvPlan, Triangle};
pub use tridiagonal::TridiagonalPlan;

use crate::context::{Turn, scratch};
use crate::format::{Format, Kind};
use crate::sys::{self, rocsparse_operation};
use crate::{Index, Sparse, Structure, Value};

/// How a routine reads its sparse matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "rocsparse_operation")]
pub enum Operation {
    /// As it is.
    Plain,
    /// Transposed.
    Transpose,
    /// Transposed and conjugated.
    Adjoint,
}

const PLAIN: rocsparse_operation = rocsparse_operation::rocsparse_operation_none;

impl Operation {
    fn raw<T: Value>(self) -> rocsparse_operation {
        match self {
            Self::Plain => PLAIN,
            Self::Adjoint if T::IS_COMPLEX => {
                rocsparse_operation::rocsparse_operation_conjugate_transpose
            }
            _ => rocsparse_operation::rocsparse_operation_transpose,
        }
    }

    /// The shape of a product's sparse factor.
    fn shape<F: Format, I: Index>(self, structure: &Structure<F, I>) -> Result<[usize; 2]> {
        let [rows, columns] = structure.shape();
        match self {
            Self::Plain => Ok([rows, columns]),
            _ if F::KIND == Kind::Bsr => Err(Error::new(
                ErrorKind::Unsupported,
                "rocSPARSE reads BSR matrices only as they are",
            )
            .with_hint("make the transpose with SparseMatrix::transpose")),
            _ => Ok([columns, rows]),
        }
    }
}

/// What every plan has: the structure that it analysed, and the results.
struct Analysis<F, I, O> {
    routine: &'static str,
    sparse: Sparse,
    structure: Structure<F, I>,
    objects: Resource<O>,
    workspace: Buffer<u8>,
}

/// The arguments that a plan gives to one run.
struct Run<'a, O> {
    turn: Turn<'a>,
    objects: &'a O,
    workspace: *mut c_void,
    bytes: usize,
}

impl<F: Format, I: Index, O: Send + Sync + 'static> Analysis<F, I, O> {
    /// `analyse` gives rocSPARSE's objects and the workspace for runs.
    fn new(
        routine: &'static str,
        sparse: &Sparse,
        structure: &Structure<F, I>,
        analyse: impl FnOnce() -> Result<(O, Buffer<u8>)>,
    ) -> Result<Self> {
        let mut workspace = sparse.stream().zeros(0)?;
        let objects =
            sparse.create(format_args!("planning {routine} for a {structure}"), || {
                let objects;
                (objects, workspace) = analyse()?;
                Ok(objects)
            })?;
        let (sparse, structure) = (sparse.clone(), structure.clone());
        Ok(Self {
            routine,
            sparse,
            structure,
            objects,
            workspace,
        })
    }

    /// Makes `calls` in a run on a matrix whose structure is `found`. It alone can use the objects.
    #[inline]
    fn run<'a, R>(
        &'a mut self,
        found: &Structure<F, I>,
        calls: impl FnOnce(Run<'a, O>) -> Result<R>,
    ) -> Result<R> {
        self.structure.require(found)?;
        let mut turn = self.sparse.turn()?;
        turn.work.mutates(&self.objects)?;
        self.structure.declare(&mut turn.work)?;
        let bytes = self.workspace.len();
        let workspace = scratch(&mut turn.work, &mut self.workspace)?;
        let objects = &self.objects;
        self.sparse.watched(|| {
            calls(Run {
                turn,
                objects,
                workspace,
                bytes,
            })
        })
    }

    #[cold]
    fn explain(&self, found: &Structure<F, I>, error: Error) -> Error {
        error.context(format_args!("{} with a {found}", self.routine))
    }
}

impl<F: Format, I: Index, O> fmt::Debug for Analysis<F, I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for a {}", self.routine, self.structure)
    }
}

/// A routine's C function, with all but its handle, its stage and its workspace's arguments.
trait Staged<S>: Fn(sys::rocsparse_handle, S, *mut usize, *mut c_void) -> Result<()> {}

impl<S, F: Fn(sys::rocsparse_handle, S, *mut usize, *mut c_void) -> Result<()>> Staged<S> for F {}

impl Sparse {
    /// Takes a routine through the stages that size its workspace and analyse `matrix`.
    fn preprocess<S, F: Format, T: Value, I: Index>(
        &self,
        matrix: &crate::SparseMatrix<F, T, I>,
        [size, analyse]: [S; 2],
        routine: impl Staged<S>,
    ) -> Result<Buffer<u8>> {
        let mut bytes = 0;
        self.with_raw(|work, handle| {
            matrix.declare(work)?;
            routine(handle, size, &mut bytes, std::ptr::null_mut())
        })?;
        // These routines can take a null workspace for a question about its size.
        let mut workspace = self.stream().zeros(bytes.max(1))?;
        self.with_raw(|work, handle| {
            matrix.declare(work)?;
            routine(handle, analyse, &mut bytes, scratch(work, &mut workspace)?)
        })?;
        Ok(workspace)
    }
}
