"""What only an accelerator would show, as far as a CPU can check it."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcrowd
from jaxcrowd import aggregation, cli, losses
from jaxcrowd.aggregation import running
from jaxcrowd.experiments.command import Command
from jaxcrowd.multilabel import context, linear

TABLE, ROWS = np.full((6, 3), 0.5, np.float32), np.ones(6, np.float32)


@pytest.mark.parametrize(
    "inverts_fn",
    [
        lambda x: linear.logistic_scores(x, x, x, 1.0),
        lambda x: context.from_other_labels(x, x, ROWS),
        lambda x: context.fit_prior([x], x[0], x, ROWS, np.arange(6)).weights,
        jax.grad(losses.log_volume),
    ],
)
def test_gram_matrices_that_are_inverted_have_full_precision(inverts_fn):
    products = re.findall(r"stablehlo\.dot_general.*", jax.jit(inverts_fn).lower(TABLE).as_text())
    assert products and all("HIGHEST" in product for product in products)


def test_label_models_run_at_full_precision_and_leave_the_setting_alone(monkeypatch):
    seen = []
    monkeypatch.setattr(
        running, "_vote_note", lambda *_: seen.append(jax.config.jax_default_matmul_precision) or ""
    )
    aggregation.run(jaxcrowd.Annotations.from_matrix([[0, 1, 1]]), method="one_coin")
    assert seen == ["highest"] and jax.config.jax_default_matmul_precision is None


def too_much(*_):
    jnp.zeros(2**46).block_until_ready()


def test_a_device_out_of_memory_gives_one_message(monkeypatch, capsys):
    monkeypatch.setattr(cli, "_run", too_much)
    assert cli.main(["example", "job"]) == Command("main", "").run(too_much, []) == 2
    assert [line.count("out of memory") for line in capsys.readouterr().err.splitlines()] == [1, 1]


def test_other_runtime_errors_are_not_taken_for_that(monkeypatch):
    monkeypatch.setattr(cli, "_run", lambda *_: jax.devices("no such backend"))
    with pytest.raises(RuntimeError, match="backend"):
        cli.main([])
