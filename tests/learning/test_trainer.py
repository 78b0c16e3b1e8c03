import dataclasses
import functools
import subprocess
import sys

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import softmax

from jaxcrowd import losses
from jaxcrowd.annotations import Annotations
from jaxcrowd.errors import CrowdWarning
from jaxcrowd.learning import (
    METHODS,
    Batch,
    Crowd,
    Features,
    Output,
    Plan,
    Rates,
    networks,
    steps,
    train,
)
from jaxcrowd.learning import trainer as trainer_module
from jaxcrowd.learning.matching import vanished_classes
from jaxcrowd.learning.methods.union import UnionB
from jaxcrowd.learning.networks import MLP
from jaxcrowd.learning.trainer import Trainer

CONFUSION = np.array(
    [
        [[0.7, 0.3, 0.0], [0.2, 0.6, 0.2], [0.1, 0.1, 0.8]],
        [[0.5, 0.1, 0.2], [0.4, 0.8, 0.2], [0.1, 0.1, 0.6]],
    ]
)
WEIGHTS = np.array([[3.0, -1.5, -1.5], [0.0, 2.6, -2.6]])
RATES = Rates(0.03, 0.03)


def sample(num_items, seed=0):
    """Items from a known softmax, some nearly pure, and answers from known matrices."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(num_items, 2)).astype(np.float32)
    posterior = softmax(features @ WEIGHTS, axis=1)
    truth = rng.multinomial(1, posterior).argmax(1)
    answers = rng.multinomial(1, CONFUSION.transpose(2, 0, 1)[truth]).argmax(-1)
    return Features(features), posterior, Crowd.from_matrix(answers, num_classes=3)


class Noisy(nn.Module):
    @nn.compact
    def __call__(self, x, *, train):
        x = nn.BatchNorm(not train, momentum=0.9)(x + 5)
        return MLP(3, (16,), 0.2)(x, train=train)


NOISY = Plan(Noisy(), METHODS["union_b"], num_epochs=6, batch_size=64)


@functools.cache
def reference():
    features, _, crowd = sample(300)
    return train([3, 4], NOISY, features, crowd, rates=RATES)


def test_a_vmapped_seed_equals_its_single_run_with_dropout_and_batch_norm():
    features, posterior, crowd = sample(300)
    both = reference().predict(features)
    alone = train([4], NOISY, features, crowd, rates=RATES).predict(features)
    np.testing.assert_allclose(alone[0], both[1], atol=1e-4)
    assert np.abs(both[0] - both[1]).max() > 0.01
    assert (both.argmax(-1) == posterior.argmax(-1)).mean() > 0.8
    means = reference().model.statistics["batch_stats"]["BatchNorm_0"]["mean"]
    np.testing.assert_allclose(means, 5, atol=0.4)


def test_streaming_gives_the_same_result(monkeypatch):
    monkeypatch.setattr(trainer_module, "_CHUNK_BYTES", 1)
    features, _, crowd = sample(300)
    streamed = train([3, 4], NOISY, features, crowd, rates=RATES, stream=True)
    np.testing.assert_allclose(streamed.predict(features), reference().predict(features), atol=1e-4)


def test_divergence_is_reported_for_its_own_run_only():
    features, _, crowd = sample(300)
    rates = Rates(np.array([0.03, 1e30]), np.array([0.03, 1e30]))
    with pytest.warns(CrowdWarning, match="seed 4: training diverged"):
        trained = train([3, 4], NOISY, features, crowd, rates=rates)
    assert trained.diverged.tolist() == [False, True]
    np.testing.assert_array_equal(trained.losses[0], reference().losses[0])


def test_swapped_latent_classes_are_matched_back():
    features, _, crowd = sample(300)
    trainer = Trainer([3, 4], NOISY, features, crowd, rates=RATES)
    state = trainer.fetch(trainer.advance(trainer.init(), 0, NOISY.num_epochs))
    head = state.model.network["MLP_0"]["Dense_1"]
    for array in (head["kernel"], head["bias"], state.model.crowd):
        array[1] = np.roll(array[1], 1, axis=-1)
    trained = trainer.finish(trainer.restore(state))
    assert trained.class_order.tolist() == [[0, 1, 2], [1, 2, 0]]
    np.testing.assert_allclose(trained.predict(features), reference().predict(features), atol=1e-5)
    np.testing.assert_allclose(trained.confusion(), reference().confusion(), atol=1e-6)


def test_a_class_that_is_never_predicted_has_vanished():
    votes = np.eye(4)[np.arange(30) % 3]
    merged = np.eye(4)[np.arange(30) % 2]
    assert vanished_classes(merged, votes).tolist() == [False, False, True, False]


class TestSteps(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_steps_equal_a_plain_optax_loop_in_which_every_item_counts_once(self):
        features, _, crowd = sample(10)
        plan = Plan(MLP(3), METHODS["union_b"], num_epochs=1, batch_size=4)
        run = steps.RunInputs(jax.random.key(0), Rates(0.1, 0.01, 0.5), crowd)

        @self.variant
        def epoch(run):
            state, rows = steps.init(plan, run, features.values), steps.epoch_rows(plan, run, 0)
            return state.model, rows, steps.train_steps(plan, run, state, features, rows).model

        start, rows, end = epoch(run)
        batches = [batch[batch < 10] for batch in np.asarray(rows)]
        assert sorted(np.concatenate(batches)) == list(range(10))
        groups = {
            "network": optax.adamw(optax.cosine_decay_schedule(0.1, 3), weight_decay=0.5),
            "crowd": optax.adam(optax.cosine_decay_schedule(0.01, 3)),
        }
        optimizer = optax.partition(groups, ("network", "crowd"))

        def loss_fn(params, batch):
            output = plan.network.apply({"params": params[0]}, features.values[batch], train=True)
            return losses.union_b(output.logits, params[1], crowd.labels[batch]).sum() / 4

        @jax.jit
        def loop(params):
            state = optimizer.init(params)
            for batch in batches:
                updates, state = optimizer.update(jax.grad(loss_fn)(params, batch), state, params)
                params = optax.apply_updates(params, updates)
            return params

        expected = loop((start.network, start.crowd))
        chex.assert_trees_all_close(expected, (end.network, end.crowd), atol=1e-5)

    @chex.variants(with_jit=True, without_jit=True)
    def test_a_crowd_counts_votes_and_answers(self):
        @self.variant
        def counts(labels):
            crowd = Crowd.from_matrix(labels, num_classes=2)
            return crowd.votes(), crowd.answers_by_annotator()

        votes, answers = counts(np.array([[0, 0, 1], [-1, 1, -1]]))
        assert (votes.tolist(), answers.tolist()) == ([[2, 1], [0, 1]], [1, 2, 1])

    @chex.variants(with_jit=True, without_jit=True)
    def test_prediction_is_the_softmax_of_the_network(self):
        features, posterior, _ = sample(10)
        model = steps.Variables({"Dense_0": {"kernel": WEIGHTS, "bias": np.zeros(3)}}, {}, {})
        plan = Plan(MLP(3), METHODS["union_b"], num_epochs=1)
        found = self.variant(functools.partial(steps.predict, plan))(model, features.values)
        np.testing.assert_allclose(found, posterior, atol=1e-5)


def test_other_seeds_and_rates_trace_nothing_again():
    class Counted(UnionB):
        loss_fn = staticmethod(chex.assert_max_traces(losses.union_b, n=1))

    features, _, crowd = sample(20)
    plan = Plan(MLP(3), Counted(), num_epochs=2)
    slow, fast = (
        Trainer([seed], plan, features, crowd, rates=Rates(rate)).run().losses
        for seed, rate in ((0, 0.0), (1, 0.1))
    )
    assert fast[0, 0] - fast[0, 1] > slow[0, 0] - slow[0, 1]


def test_wrong_shapes_raise_value_errors():
    features, _, crowd = sample(10)
    with pytest.raises(ValueError, match="10 items"):
        train([0], NOISY, Features(features.values[:9]), crowd)
    with pytest.raises(ValueError, match="seeds, rows"):
        train([0, 1], NOISY, features, crowd.repeated(3))
    with pytest.raises(ValueError, match="items, annotators"):
        Crowd.from_matrix(np.zeros(4, int), num_classes=2)
    with pytest.raises(ValueError, match="targets of AggregateMixup"):
        loss_of("aggregate_mixup", {}, batch_of([[0]])[0])


def test_the_networks_are_reached_from_a_bare_import():
    code = "import jaxcrowd; jaxcrowd.learning.networks.MLP"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_theorem_1_both_errors_fall_as_the_data_grows():
    test, posterior, _ = sample(1000, seed=99)
    features, _, crowd = sample(32_000)
    plan = Plan(MLP(3), METHODS["union_b"], num_epochs=12, batch_size=400)
    # One program serves every size: a smaller set is its first items, repeated.
    sizes = np.repeat([250, 2_000, 32_000], 3)
    item = np.stack([(np.arange(32_000) % n + run * n) % 32_000 for run, n in enumerate(sizes)])
    crowds = dataclasses.replace(crowd, item=item, labels=crowd.labels[item])
    trained = train(range(9), plan, features, crowds, rates=Rates(0.05, 0.05))
    matrix = np.abs(trained.confusion() - CONFUSION).reshape(3, -1).mean(1)
    classifier = np.abs(trained.predict(test) - posterior).reshape(3, -1).mean(1)
    for errors in (matrix, classifier):
        assert errors[2] < 0.7 * errors[1] < 0.7**2 * errors[0]
        assert errors[2] < 0.015


def test_wdn_freezes_doctor_net_and_trusts_the_better_annotators():
    features, posterior, _ = sample(300)
    truth = posterior.argmax(1)
    crowd = Crowd.from_matrix(np.stack([truth, truth, truth, (truth + 1) % 3], 1), num_classes=3)
    plan = Plan(MLP(3), METHODS["wdn"], num_epochs=10, batch_size=30)
    trainer = Trainer([0], plan, features, crowd, rates=Rates(0.1, 0.1, 0.1))
    state = trainer.advance(trainer.init(), 0, plan.num_epochs)
    before = trainer.fetch(state.model).crowd
    after = trainer.fetch(trainer.advance(state, plan.num_epochs, plan.total_epochs).model).crowd
    np.testing.assert_array_equal(before["kernel"], after["kernel"])
    assert not before["weight"].any()
    assert after["weight"][0, 3] < after["weight"][0, :3].min() - 0.3


def batch_of(labels):
    logits = np.random.default_rng(0).normal(size=(len(labels), 3)).astype(np.float32)
    return Batch(logits, np.array(labels), None, None, {}), softmax(logits, axis=1)


def loss_of(name, params, batch):
    return jax.jit(lambda p: METHODS[name].loss(None, p, lambda x: Output(x, x), batch))(params)


@pytest.mark.parametrize("variant", ["vector", "bias", "scalar"])
def test_crowd_layer_variants(variant):
    batch, (p,) = batch_of([[2, 0]])
    scale, bias = np.random.default_rng(1).normal(size=(2, 2, 3))
    outputs = {"vector": scale * p, "bias": p + bias, "scalar": scale[:, :1] * p}[variant]
    expected = -np.log(softmax(outputs, axis=1)[[0, 1], [2, 0]]).sum()
    found = loss_of(f"crowd_layer_{variant}", {"scale": scale, "bias": bias}, batch)
    assert found[0] == pytest.approx(expected, rel=1e-5)


def test_addition_fits_the_summed_one_hot_answers_with_one_square_matrix():
    batch, (p,) = batch_of([[2, 0, 2, -1]])
    matrix, added = np.random.default_rng(1).normal(size=(3, 3)), np.array([1, 0, 2])
    for name, predicted in (("a", softmax(matrix @ p)), ("b", softmax(matrix, axis=0) @ p)):
        found = loss_of(f"union_{name}_add", matrix[None], batch)
        assert found[0] == pytest.approx(-added @ np.log(predicted), rel=1e-5)


def test_wdn_predicts_from_those_who_did_not_answer_or_else_leaves_one_out():
    batch, _ = batch_of([[1, -1, -1], [0, 1, 2]])
    rng = np.random.default_rng(2)
    params = {
        "kernel": np.zeros((3, 3, 3)),
        "bias": rng.normal(size=(3, 3)),
        "weight": rng.random(3),
    }
    heads, weight = softmax(params["bias"], axis=1), np.exp(params["weight"])

    def others(j, label):
        return -np.log(np.average(np.delete(heads, j, 0), 0, np.delete(weight, j))[label])

    output = Output(batch.features, batch.features)
    found = jax.jit(lambda p: METHODS["wdn"].second_stage_loss(p, output, batch))(params)
    np.testing.assert_allclose(found, [others(0, 1), sum(others(j, j) for j in range(3))], 1e-5)


def test_rows_follow_the_answers_when_everybody_answers_one_item():
    matrix = np.full((200, 200), -1)
    matrix[np.arange(1, 200), np.arange(1, 200)], matrix[0], matrix[5] = 1, 2, -1
    crowd = Crowd.from_annotations(Annotations.from_matrix(matrix))
    assert crowd.labels.size <= 3 * (matrix >= 0).sum()
    rebuilt, (row, slot) = np.full_like(matrix, -1), np.nonzero(crowd.labels >= 0)
    rebuilt[crowd.item[row], crowd.annotators[row, slot]] = crowd.labels[row, slot]
    np.testing.assert_array_equal(rebuilt, matrix)
    assert jnp.array_equal(jax.jit(Crowd.votes)(crowd)[:2], np.array([[0, 0, 200], [0, 1, 0]]))


def test_the_cpu_convolution_and_pooling_equal_flax_s():
    images = np.random.default_rng(0).normal(size=(2, 5, 7, 3)).astype(np.float32)
    plain = nn.Conv(4, (3, 3))
    variables = plain.init(jax.random.key(0), images)
    expected = nn.max_pool(plain.apply(variables, images), (2, 2), (2, 2))
    found = networks._pool(networks._conv(4).apply(variables, images))
    np.testing.assert_allclose(found, expected, atol=1e-5)
