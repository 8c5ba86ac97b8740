//! The product of two matrices, by `gemm`'s kernels for `f32`.

#![allow(unsafe_code)]

use gemm_common::Parallelism;

/// `left` times `right`. All three lie row after row, and `left` has `inner` columns.
pub(super) fn product(left: &[f32], right: &[f32], inner: usize) -> Vec<f32> {
    let (rows, columns) = (left.len() / inner, right.len() / inner);
    let mut product = vec![0.0; rows * columns];
    let gemm = gemm_f32::gemm::f32::get_gemm_fn();
    // The kernels are for matrices that lie column after column. Read so, each matrix is its own
    // transpose, and the transposed product is `right` times `left`.
    //
    // SAFETY: The sizes are rounded down from the slices' lengths, so with these strides `gemm`
    // reads `inner * columns` values of `right` and `rows * inner` of `left`, and writes the
    // `rows * columns` of `product`, which overlaps neither.
    #[rustfmt::skip]
    unsafe {
        gemm(
            columns, rows, inner,
            product.as_mut_ptr(), columns as isize, 1, /* add to what is there */ false,
            right.as_ptr(), columns as isize, 1,
            left.as_ptr(), inner as isize, 1,
            /* alpha */ 0.0, /* beta */ 1.0, /* conjugate */ false, false, false,
            // The threads each take a batch, which is faster than sharing one product.
            Parallelism::None,
        );
    };
    product
}
