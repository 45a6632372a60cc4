//! Products of several shapes in one call.

use std::ffi::c_int;

use half::{bf16, f16};
use rocblas::Multiply;

use super::safe::{CudaBlas, GemmConfig, single};
use super::sys::{self, cublasOperation_t};
use super::types::Result;
use crate::driver::{DevicePtr, DevicePtrMut, DeviceRepr};
use crate::status::{WithStatus, invalid};

/// An element of a grouped product: `f16` or `bf16`.
pub trait GroupedGemmDtype: DeviceRepr + Multiply<Factor = Self::ComputeType> {
    /// The type of the scalars and sums.
    type ComputeType: DeviceRepr + Copy;

    /// Its name in C.
    fn data_type() -> sys::cudaDataType_t;

    /// The name of [`Self::ComputeType`] in C.
    fn compute_type() -> sys::cublasComputeType_t;
}

macro_rules! grouped {
    ($($type:ty: $name:ident),*) => {$(
        impl GroupedGemmDtype for $type {
            type ComputeType = f32;

            fn data_type() -> sys::cudaDataType_t {
                sys::cudaDataType_t::$name
            }

            fn compute_type() -> sys::cublasComputeType_t {
                sys::cublasComputeType_t::CUBLAS_COMPUTE_32F
            }
        }
    )*};
}

grouped!(f16: CUDA_R_16F, bf16: CUDA_R_16BF);

/// The fields of a [`GemmConfig`] for each group of products.
#[derive(Debug)]
pub struct GroupedGemmConfig<T: GroupedGemmDtype> {
    /// Each group's `op` of `a`.
    pub transas: Vec<cublasOperation_t>,
    /// Each group's `op` of `b`.
    pub transbs: Vec<cublasOperation_t>,
    /// Each group's rows of `c`.
    pub ms: Vec<usize>,
    /// Each group's columns of `c`.
    pub ns: Vec<usize>,
    /// Each group's columns of `op(a)`.
    pub ks: Vec<usize>,
    /// Each group's factor of the product.
    pub alphas: Vec<T::ComputeType>,
    /// Each group's factor of the old result.
    pub betas: Vec<T::ComputeType>,
    /// Each group's step between columns of `a`.
    pub ldas: Vec<usize>,
    /// Each group's step between columns of `b`.
    pub ldbs: Vec<usize>,
    /// Each group's step between columns of `c`.
    pub ldcs: Vec<usize>,
    /// Each group's number of products.
    pub problem_sizes: Vec<usize>,
}

impl<T: GroupedGemmDtype> GroupedGemmConfig<T> {
    /// The number of groups.
    pub fn group_count(&self) -> usize {
        self.problem_sizes.len()
    }

    /// The number of products.
    pub fn problem_count(&self) -> usize {
        self.problem_sizes
            .iter()
            .fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// # Panics
    /// Unless every field has an element for each group.
    pub fn validate(&self) {
        self.check().expect("the groups do not agree");
    }

    fn check(&self) -> hip::Result<()> {
        let sizes = [
            &self.ms, &self.ns, &self.ks, &self.ldas, &self.ldbs, &self.ldcs,
        ]
        .map(Vec::len);
        let others = [
            self.transas.len(),
            self.transbs.len(),
            self.alphas.len(),
            self.betas.len(),
        ];
        let groups = self.group_count();
        let odd = sizes.into_iter().chain(others).find(|&len| len != groups);
        odd.map_or(Ok(()), |len| {
            Err(invalid(format_args!(
                "a field has {len} elements for {groups} groups"
            )))
        })
    }

    fn group(&self, index: usize) -> hip::Result<GemmConfig<T::ComputeType>> {
        let int = |sizes: &[usize]| {
            c_int::try_from(sizes[index])
                .map_err(|_| invalid(format_args!("the size {} is too large", sizes[index])))
        };
        Ok(GemmConfig {
            transa: self.transas[index],
            transb: self.transbs[index],
            m: int(&self.ms)?,
            n: int(&self.ns)?,
            k: int(&self.ks)?,
            alpha: self.alphas[index],
            lda: int(&self.ldas)?,
            ldb: int(&self.ldbs)?,
            beta: self.betas[index],
            ldc: int(&self.ldcs)?,
        })
    }
}

/// Products of several shapes.
pub trait GroupedGemm<T: GroupedGemmDtype> {
    /// Queues them one after another, up to the first that fails.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    unsafe fn grouped_gemm<A: DevicePtr<T>, B: DevicePtr<T>, C: DevicePtrMut<T>>(
        &self,
        config: GroupedGemmConfig<T>,
        a_slices: &[&A],
        b_slices: &[&B],
        c_slices: &mut [&mut C],
    ) -> Result;
}

impl<T: GroupedGemmDtype> GroupedGemm<T> for CudaBlas {
    unsafe fn grouped_gemm<A: DevicePtr<T>, B: DevicePtr<T>, C: DevicePtrMut<T>>(
        &self,
        config: GroupedGemmConfig<T>,
        a_slices: &[&A],
        b_slices: &[&B],
        c_slices: &mut [&mut C],
    ) -> Result {
        config.check().status()?;
        let (lens, count) = (
            [a_slices.len(), b_slices.len(), c_slices.len()],
            config.problem_count(),
        );
        if lens != [count; 3] {
            return Err(invalid(format_args!(
                "{count} products have {lens:?} operands"
            )))
            .status();
        }
        let mut operands = a_slices.iter().zip(b_slices).zip(c_slices);
        for (index, &count) in config.problem_sizes.iter().enumerate() {
            let group = single(config.group(index).status()?);
            for ((a, b), c) in operands.by_ref().take(count) {
                self.multiply(group, *a, *b, *c)?;
            }
        }
        Ok(())
    }
}
