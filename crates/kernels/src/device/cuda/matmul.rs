//! The matmul of cuBLAS, from f32 or bf16 factors to an f32 result. candle's cannot mix the two, or accumulate.

use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::cublas::result::gemm_ex;
use candle_core::cuda::cudarc::cublas::sys::{
    cublasComputeType_t, cublasGemmAlgo_t, cublasOperation_t, cudaDataType,
};
use candle_core::{DType, Result, Tensor, bail};

use super::launch::address;
use super::{Cuda, check};

/// Describes a row-major matrix to cuBLAS, which is column-major and so sees its transpose.
fn operand(x: &Tensor) -> Result<(cublasOperation_t, cudaDataType, i32)> {
    let ((rows, columns), dtype) = (x.dims2()?, x.dtype());
    let dtype = match dtype {
        DType::F32 => cudaDataType::CUDA_R_32F,
        DType::BF16 => cudaDataType::CUDA_R_16BF,
        _ => bail!("a matmul cannot take {dtype:?}"),
    };
    if x.is_contiguous() {
        Ok((cublasOperation_t::CUBLAS_OP_N, dtype, columns.try_into()?))
    } else if x.t()?.is_contiguous() {
        Ok((cublasOperation_t::CUBLAS_OP_T, dtype, rows.try_into()?))
    } else {
        bail!("a matmul's factor is strided")
    }
}

impl Cuda {
    /// Overwrites `output` with `a b + beta * output`.
    pub(super) fn gemm(&self, output: &Tensor, a: &Tensor, b: &Tensor, beta: f32) -> Result<()> {
        let ((rows, depth), columns) = (a.dims2()?, b.dim(1)?);
        check(output, &[rows, columns])?;
        if b.dim(0)? != depth || !output.is_contiguous() {
            bail!("cannot multiply {:?} by {:?}", a.shape(), b.shape());
        }
        // cuBLAS refuses the stride of an empty matrix.
        if rows == 0 || columns == 0 || (depth == 0 && beta == 1.0) {
            return Ok(());
        }
        let ((a_form, a_type, a_stride), (b_form, b_type, b_stride)) = (operand(a)?, operand(b)?);
        self.launcher.stream.context().bind_to_thread().w()?;
        // SAFETY: the shapes, layouts and types were checked above.
        let result = unsafe {
            gemm_ex(
                *self.blas.handle(),
                b_form,
                a_form,
                columns.try_into()?,
                rows.try_into()?,
                depth.try_into()?,
                std::ptr::from_ref(&1f32).cast(),
                address(b)? as _,
                b_type,
                b_stride,
                address(a)? as _,
                a_type,
                a_stride,
                std::ptr::from_ref(&beta).cast(),
                address(output)? as _,
                cudaDataType::CUDA_R_32F,
                columns.try_into()?,
                cublasComputeType_t::CUBLAS_COMPUTE_32F,
                cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
        };
        result.w()
    }
}
