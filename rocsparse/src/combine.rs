//! Products and sums of sparse matrices, whose structures rocSPARSE finds.

use std::ptr::{null, null_mut};

use hip::interop::Object;
use hip::{Buffer, Error, ErrorKind, Result, Stream, call};

use crate::descriptor::SpMat;
use crate::element::{check_fits, datatype};
use crate::format::Kind;
use crate::handle::{Aligned, erased, scratch};
use crate::operation::PLAIN;
use crate::structure::SLACK;
use crate::sys::{
    self, rocsparse_spgeam_input as Input, rocsparse_spgeam_stage, rocsparse_spgemm_stage,
};
use crate::{CsrMatrix, Index, Number, Sparse, Structure};

/// The columns that SpGEMM takes at once, in a row of more entries than this. It adds that to a
/// column index, and never ends if the sum overflows.
const CHUNK: usize = 2048;

/// The arrays of a result while rocSPARSE writes them. Nothing else can reach them.
struct Draft<T, I> {
    shape: [usize; 2],
    offsets: Buffer<I>,
    columns: Buffer<I>,
    values: Buffer<T>,
}

impl<T: Number, I: Index> Draft<T, I> {
    /// A matrix with no entries.
    fn new(stream: &Stream, shape: [usize; 2]) -> Result<Self> {
        let offsets = stream.zeros(shape[0] + 1 + SLACK)?;
        Ok(Self {
            shape,
            offsets,
            columns: stream.zeros(0)?,
            values: stream.zeros(0)?,
        })
    }

    fn reserve(&mut self, stream: &Stream, count: i64) -> Result<()> {
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        check_fits::<I>(count, "entries")?;
        (self.columns, self.values) = (stream.zeros(count)?, stream.zeros(count)?);
        Ok(())
    }

    fn pointers(&self) -> [*mut std::ffi::c_void; 3] {
        [
            self.offsets.as_raw().cast(),
            self.columns.as_raw().cast(),
            self.values.as_raw().cast(),
        ]
    }

    fn describe(&self) -> Result<SpMat> {
        let sizes = [self.shape[0], self.shape[1], self.values.len(), 1];
        SpMat::new::<T, I>(Kind::Csr, sizes, self.pointers())
    }

    /// Runs a stage that reads `operands`, and writes the draft and the workspace.
    fn stage(
        &mut self,
        sparse: &Sparse,
        operands: [&CsrMatrix<T, I>; 2],
        workspace: &mut Buffer<u8>,
        stage: impl FnOnce(sys::rocsparse_handle, *mut std::ffi::c_void) -> Result<()>,
    ) -> Result<()> {
        sparse.with_raw(|work, handle| {
            for operand in operands {
                operand.declare(work)?;
            }
            work.write(&mut self.offsets)?;
            work.write(&mut self.columns)?;
            work.write(&mut self.values)?;
            stage(handle, scratch(work, workspace)?)
        })
    }
}

impl Sparse {
    /// Makes a matrix of `shape`. `fill` gives the objects that its work needs.
    fn produce<T: Number, I: Index, O: Send + Sync + 'static>(
        &self,
        what: std::fmt::Arguments<'_>,
        shape: [usize; 2],
        fill: impl Fn(&mut Draft<T, I>) -> Result<O>,
    ) -> Result<CsrMatrix<T, I>> {
        let (objects, draft) = self.create(what, || {
            let mut draft = Draft::new(self.stream(), shape)?;
            Ok((fill(&mut draft)?, draft))
        })?;
        self.with_raw(|work, _| work.uses(&objects))?;
        let structure = Structure::adopt(self.stream(), shape, draft.offsets, draft.columns);
        CsrMatrix::new(
            structure.map_err(|error| error.context(what))?,
            draft.values,
        )
    }

    /// The product `alpha * a * b`, with an entry wherever two entries meet. It blocks.
    ///
    /// # Errors
    /// If the shapes do not agree, the product may have too many entries or columns for `I`, or
    /// during graph capture.
    #[doc(alias = "rocsparse_spgemm", alias = "csrgemm")]
    pub fn spgemm<T: Number, I: Index>(
        &self,
        alpha: T,
        a: &CsrMatrix<T, I>,
        b: &CsrMatrix<T, I>,
    ) -> Result<CsrMatrix<T, I>> {
        let (left, right) = (a.structure(), b.structure());
        let shape = [a.shape()[0], b.shape()[1]];
        let fill = |c: &mut Draft<T, I>| {
            if a.shape()[1] != b.shape()[0] {
                return Err(Error::new(
                    ErrorKind::ShapeMismatch,
                    "the inner sizes differ",
                ));
            }
            if left.stored() == 0 || right.stored() == 0 {
                return Ok(None);
            }
            self.check_product_fits(a, b)?;
            self.multiply(alpha, [a, b], c).map(Some)
        };
        self.produce(
            format_args!("SpGEMM of a {left} and a {right}"),
            shape,
            fill,
        )
    }

    /// rocSPARSE counts the entries of a product in `I`, and does not notice an overflow.
    fn check_product_fits<T: Number, I: Index>(
        &self,
        a: &CsrMatrix<T, I>,
        b: &CsrMatrix<T, I>,
    ) -> Result<()> {
        let (left, right, columns) = (a.structure(), b.structure(), b.shape()[1]);
        let mut most = left.stored().saturating_mul(right.arrays().longest);
        if most >= I::LIMIT {
            let offsets = self.stream().download(right.row_offsets())?;
            let mut products = crate::structure::filled(a.shape()[0], 0)?;
            left.download(self.stream())?.for_each(|row, inner, _| {
                products[row] += offsets[inner + 1].position() - offsets[inner].position();
            });
            most = products
                .iter()
                .fold(0, |sum, &count| columns.min(count).saturating_add(sum));
        }
        if most > CHUNK {
            check_fits::<I>(columns.saturating_add(CHUNK), "padded columns")?;
        }
        check_fits::<I>(most, "possible entries")
    }

    fn multiply<T: Number, I: Index>(
        &self,
        alpha: T,
        operands @ [a, b]: [&CsrMatrix<T, I>; 2],
        c: &mut Draft<T, I>,
    ) -> Result<[SpMat; 4]> {
        // The third is the matrix to add. Without a beta it is never read.
        let objects = [SpMat::of(a)?, SpMat::of(b)?, c.describe()?, c.describe()?];
        let [left, right, unused, product] = objects.each_ref().map(SpMat::as_raw);
        let algorithm = sys::rocsparse_spgemm_alg::rocsparse_spgemm_alg_default;
        // SAFETY: the shapes agree, and each stage below declares the operands and has the
        // workspace and the result's arrays that the stages before it asked for.
        let call = |handle, stage, bytes, workspace| unsafe {
            call!(sys::rocsparse_spgemm(
                handle,
                PLAIN,
                PLAIN,
                erased(&Aligned(alpha)),
                left,
                right,
                null(),
                unused,
                product,
                datatype::<T>(),
                algorithm,
                stage,
                bytes,
                workspace
            ))
        };
        let (mut bytes, mut sizes) = (0, [0; 3]);
        c.stage(
            self,
            operands,
            &mut self.stream().zeros(0)?,
            |handle, none| {
                call(
                    handle,
                    rocsparse_spgemm_stage::rocsparse_spgemm_stage_buffer_size,
                    &raw mut bytes,
                    none,
                )
            },
        )?;
        let mut workspace = self.stream().zeros(bytes.max(1))?;
        let mut run = |c: &mut Draft<T, I>, stage| {
            c.stage(self, operands, &mut workspace, |handle, buffer| {
                call(handle, stage, &raw mut bytes, buffer)
            })
        };
        run(c, rocsparse_spgemm_stage::rocsparse_spgemm_stage_nnz)?;
        let [rows, columns, count] = &mut sizes;
        // SAFETY: the descriptor is alive, and the outputs are writable.
        unsafe { call!(sys::rocsparse_spmat_get_size(product, rows, columns, count)) }?;
        if *count != 0 {
            c.reserve(self.stream(), *count)?;
            let [offsets, columns, values] = c.pointers();
            // SAFETY: the call only notes its arguments.
            unsafe {
                call!(sys::rocsparse_csr_set_pointers(
                    product, offsets, columns, values
                ))
            }?;
            run(c, rocsparse_spgemm_stage::rocsparse_spgemm_stage_compute)?;
        }
        Ok(objects)
    }

    /// The sum `alpha * a + beta * b`, with an entry wherever either has one. It blocks.
    ///
    /// # Errors
    /// If the shapes differ, the sum may have too many entries for `I`, or during graph capture.
    #[doc(alias = "rocsparse_spgeam", alias = "csrgeam")]
    pub fn spgeam<T: Number, I: Index>(
        &self,
        alpha: T,
        a: &CsrMatrix<T, I>,
        beta: T,
        b: &CsrMatrix<T, I>,
    ) -> Result<CsrMatrix<T, I>> {
        let (left, right) = (a.structure(), b.structure());
        let fill = |c: &mut Draft<T, I>| {
            if a.shape() != b.shape() {
                return Err(Error::new(ErrorKind::ShapeMismatch, "the shapes differ"));
            }
            let most = left.stored() + right.stored();
            check_fits::<I>(most, "possible entries")?;
            (most > 0)
                .then(|| self.add(&[alpha, beta].map(Aligned), [a, b], c))
                .transpose()
        };
        self.produce(
            format_args!("SpGEAM of a {left} and a {right}"),
            a.shape(),
            fill,
        )
    }

    fn add<T: Number, I: Index>(
        &self,
        [alpha, beta]: &[Aligned<T>; 2],
        operands @ [a, b]: [&CsrMatrix<T, I>; 2],
        c: &mut Draft<T, I>,
    ) -> Result<(Object<sys::_rocsparse_spgeam_descr>, [SpMat; 3])> {
        // SAFETY: the two functions are a pair.
        let spgeam = unsafe {
            let create = |out| call!(sys::rocsparse_create_spgeam_descr(out));
            Object::new(create, &sys::rocsparse_destroy_spgeam_descr)
        }?;
        let (left, right, raw) = (SpMat::of(a)?, SpMat::of(b)?, spgeam.as_raw());
        let algorithm = sys::rocsparse_spgeam_alg::rocsparse_spgeam_alg_default;
        let (value, plain) = (datatype::<T>(), PLAIN);
        let options = [
            (Input::rocsparse_spgeam_input_alg, &algorithm.0),
            (Input::rocsparse_spgeam_input_operation_A, &plain.0),
            (Input::rocsparse_spgeam_input_operation_B, &plain.0),
            (Input::rocsparse_spgeam_input_scalar_datatype, &value.0),
            (Input::rocsparse_spgeam_input_compute_datatype, &value.0),
        ]
        .map(|(input, option)| (input, erased(option), size_of_val(option)));
        let factors = [
            (Input::rocsparse_spgeam_input_scalar_alpha, alpha),
            (Input::rocsparse_spgeam_input_scalar_beta, beta),
        ]
        .map(|(input, factor)| (input, erased(factor), size_of::<*const T>()));
        for (input, start, bytes) in options.into_iter().chain(factors) {
            // SAFETY: the call copies an option. Of a factor it keeps the address, which stays
            // valid until the last stage has returned.
            self.with_raw(|_, handle| unsafe {
                call!(sys::rocsparse_spgeam_set_input(
                    handle,
                    raw,
                    input,
                    start,
                    bytes,
                    null_mut()
                ))
            })?;
        }
        let run = |c: &mut Draft<T, I>, sum: sys::rocsparse_spmat_descr, stage| {
            let (a, b) = (left.as_raw(), right.as_raw());
            // SAFETY: the objects are alive, and `bytes` is writable.
            let mut workspace = self.workspace(|handle, bytes| unsafe {
                call!(sys::rocsparse_spgeam_buffer_size(
                    handle,
                    raw,
                    a,
                    b,
                    sum,
                    stage,
                    bytes,
                    null_mut()
                ))
            })?;
            let bytes = workspace.len();
            // SAFETY: the shapes agree, and the result can hold what the analysis counted.
            c.stage(self, operands, &mut workspace, |handle, buffer| unsafe {
                call!(sys::rocsparse_spgeam(
                    handle,
                    raw,
                    a,
                    b,
                    sum,
                    stage,
                    bytes,
                    buffer,
                    null_mut()
                ))
            })
        };
        run(
            c,
            null_mut(),
            rocsparse_spgeam_stage::rocsparse_spgeam_stage_analysis,
        )?;
        let (mut count, output) = (
            0i64,
            sys::rocsparse_spgeam_output::rocsparse_spgeam_output_nnz,
        );
        // SAFETY: the count is a 64-bit integer.
        self.with_raw(|_, handle| unsafe {
            let start = (&raw mut count).cast();
            call!(sys::rocsparse_spgeam_get_output(
                handle,
                raw,
                output,
                start,
                size_of::<i64>(),
                null_mut()
            ))
        })?;
        c.reserve(self.stream(), count)?;
        let sum = c.describe()?;
        run(
            c,
            sum.as_raw(),
            rocsparse_spgeam_stage::rocsparse_spgeam_stage_compute,
        )?;
        Ok((spgeam, [left, right, sum]))
    }
}
