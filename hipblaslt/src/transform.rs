//! Changing a matrix's layout.

use std::ptr;

use hip::{Error, ErrorKind, MatrixView, MatrixViewMut, Order, Result, call};
use hipblaslt_sys::{self as sys, hipblasLtMatrixTransformDescAttributes_t as Attribute};

use crate::descriptor::{MatrixLayout, Transform, operation};
use crate::layout::{LIMIT, Layout};
use crate::{BlasLt, Float};

impl BlasLt {
    /// `c = alpha * a`, from either order and any leading dimension to any other.
    ///
    /// # Errors
    /// If the shapes differ, or a matrix is neither row- nor column-major.
    #[doc(alias = "hipblasLtMatrixTransform")]
    pub fn transform<'a, T: Float>(
        &self,
        alpha: f32,
        a: impl Into<MatrixView<'a, T>>,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        self.combine(alpha, a.into(), 0.0, None, c.into())
    }

    /// `c = alpha * a + beta * b`, each in either order.
    ///
    /// # Errors
    /// If the shapes differ, or a matrix is neither row- nor column-major.
    pub fn transform_sum<'a, T: Float>(
        &self,
        alpha: f32,
        a: impl Into<MatrixView<'a, T>>,
        beta: f32,
        b: impl Into<MatrixView<'a, T>>,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        self.combine(alpha, a.into(), beta, Some(b.into()), c.into())
    }

    fn combine<T: Float>(
        &self,
        alpha: f32,
        a: MatrixView<'_, T>,
        beta: f32,
        b: Option<MatrixView<'_, T>>,
        c: MatrixViewMut<'_, T>,
    ) -> Result<()> {
        let layouts = [Layout::of(&a), Layout::of(&b.unwrap_or(a)), Layout::of(&c)];
        if let Some(odd) = layouts.iter().find(|it| it.shape != layouts[2].shape) {
            let message = format_args!("cannot transform {odd} into {}", layouts[2]);
            return Err(Error::new(ErrorKind::ShapeMismatch, message));
        }
        if c.is_empty() {
            return Ok(());
        }
        let (order, of_c) = describe("c", &layouts[2], Order::ColumnMajor)?;
        let (order_of_a, of_a) = describe("a", &layouts[0], order)?;
        let (order_of_b, of_b) = describe("b", &layouts[1], order)?;
        let scalar = sys::hipDataType::HIP_R_32F;
        // SAFETY: on success the call has stored a new descriptor.
        let mut how = unsafe {
            Transform::new(|out| call!(sys::hipblasLtMatrixTransformDescCreate(out, scalar)))
        }?;
        how.set(
            Attribute::HIPBLASLT_MATRIX_TRANSFORM_DESC_TRANSA,
            operation(order_of_a != order),
        )?;
        how.set(
            Attribute::HIPBLASLT_MATRIX_TRANSFORM_DESC_TRANSB,
            operation(order_of_b != order),
        )?;

        let mut call = self.handle.submit()?;
        let work = &mut call.work;
        let (a, c) = (work.read(a)?.cast(), work.write(c)?.cast());
        let (b, layout_of_b) = match b {
            Some(b) => (work.read(b)?.cast(), of_b.raw()),
            None => (ptr::null(), ptr::null_mut()),
        };
        // SAFETY: the layouts describe the declared operands, and `c` overlaps neither input.
        let queued = unsafe {
            call!(sys::hipblasLtMatrixTransform(
                call.handle.as_raw(),
                how.raw(),
                (&raw const alpha).cast(),
                a,
                of_a.raw(),
                (&raw const beta).cast(),
                b,
                layout_of_b,
                c,
                of_c.raw(),
                work.raw_stream(),
            ))
        };
        queued.map_err(|error| error.context(format_args!("transforming {}", layouts[0])))
    }
}

fn describe(name: &str, layout: &Layout, preferred: Order) -> Result<(Order, MatrixLayout)> {
    let (order, columns) = layout.resolve(name, preferred)?;
    // The kernel computes offsets in 32 bits.
    if columns.lead.saturating_mul(columns.columns) > LIMIT {
        let message = format_args!("{name} is {layout}, which spans more than {LIMIT} elements");
        return Err(Error::new(ErrorKind::Overflow, message).with_hint("work in parts"));
    }
    Ok((order, MatrixLayout::of(&columns)?))
}
