"""EASE (Steck 2019): a ridge regression of each item on all the others, from one inverse."""

import numpy as np
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

from idpi_store.base.arrays import Array, Floats

_LIBRARIES = ThreadpoolController()


def coefficients(triangle: Floats, ridge: float) -> Array:
    """Return what each line's item says for each column's, from the lower half of a Gram matrix.

    An item says nothing for itself, and nothing in favour of one that it never met.
    `triangle` is overwritten.
    """
    if len(triangle) == 0:
        # LAPACK would complain on standard output.
        return triangle.astype(np.float32)
    met = triangle > 0
    np.fill_diagonal(triangle, triangle.diagonal() + ridge)
    # BLAS's threads would go on spinning while our kernels need the cores.
    with _LIBRARIES.limit(limits=1, user_api="blas"):
        factor, _ = lapack.dpotrf(triangle.T, overwrite_a=True)
        inverse, _ = lapack.dpotri(factor, overwrite_c=True)
    half = inverse.T.astype(np.float32)
    half *= met | (half > 0)
    whole: Array = half + half.T
    whole /= -half.diagonal()
    np.fill_diagonal(whole, 0)
    return whole
