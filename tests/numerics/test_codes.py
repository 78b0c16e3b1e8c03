import numpy as np
import pytest

from jaxcrowd.numerics.codes import renumbered


@pytest.mark.parametrize("shape", [(0,), (40,), (2, 20)])
@pytest.mark.parametrize("limit", [1, 30, 2**62])
def test_renumbering_is_numpy_s_for_dense_and_sparse_keys(shape, limit):
    keys = np.random.default_rng(0).integers(limit, size=shape)
    for found, value in zip(renumbered(keys), np.unique(keys, return_inverse=True), strict=True):
        np.testing.assert_array_equal(found, value, strict=True)
