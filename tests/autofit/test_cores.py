"""`fit` in a new process, where it splits the CPU into devices."""

import os
import subprocess
import sys

import numpy as np
import pytest

SCRIPT = """
import numpy as np, jaxcrowd

def predictions():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=(60, 1))
    answers = np.where(rng.random((60, 4)) < 0.7, truth, rng.integers(3, size=(60, 4)))
    features = 2 * np.eye(3)[truth[:, 0]] + rng.normal(size=(60, 3))
    model = jaxcrowd.fit(answers, features, method="union_b", num_epochs=3)
    return model.predict_proba(features)
"""
IN_TWO_THREADS = """
import os, jax, pytest
from concurrent.futures import ThreadPoolExecutor

os.sched_getaffinity = lambda _: range(3)
ratings = np.arange(24).reshape(8, 3) % 5 + 1
with pytest.raises(jaxcrowd.InputError, match="network"):  # By then, ratings have started JAX.
    jaxcrowd.fit(ratings, ratings / 2, kind="rating", network="none")
assert jax.device_count() == 3
with ThreadPoolExecutor(2) as pool:
    np.save("found.npy", list(pool.map(lambda _: predictions(), range(2))))
"""


@pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
def test_two_threads_on_three_devices_fit_what_one_device_does(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "JAX_NUM_CPU_DEVICES"}
    command = [sys.executable, "-c", SCRIPT + IN_TWO_THREADS]
    subprocess.run(
        command, cwd=tmp_path, env=env | {"JAX_PLATFORMS": "cpu"}, check=True, timeout=300
    )
    exec(SCRIPT, names := {})
    for found in np.load(tmp_path / "found.npy"):
        np.testing.assert_allclose(found, names["predictions"](), atol=1e-3)
