"""UnionNet-B as a plain PyTorch loop: the same network, loss, optimiser and schedule as ours."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch


def make_loop(
    features: np.ndarray, union: np.ndarray, start: np.ndarray, settings: Mapping[str, Any]
) -> Callable[[], float]:
    """A function that trains one seed after another, and returns their mean last-epoch loss.

    Args:
        features: `[N, D]`, already scaled.
        union: `[seeds, N, M * K]`, the union vectors. One product with them takes fewer
            operations than gathering the answered rows, which suits an eager framework.
        start: `[seeds, M * K, K]`, the transition matrices' start.
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    inputs, unions, starts = (torch.tensor(a, device=device) for a in (features, union, start))

    def train(seed: int) -> float:
        torch.manual_seed(seed)
        network = _network(inputs.shape[1], starts.shape[2], settings).to(device)
        transition = torch.nn.Parameter(starts[seed].clone())
        groups = [
            {"params": network.parameters(), "weight_decay": settings["weight_decay"]},
            {"params": [transition], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, fused=True)
        rates = settings["learning_rate"], settings["crowd_learning_rate"]
        num_epochs, size = settings["num_epochs"], settings["batch_size"]
        num_steps, step = num_epochs * -(-len(inputs) // size), 0
        for _ in range(num_epochs):
            total = torch.zeros((), device=device)
            for rows in torch.randperm(len(inputs), device=device).split(size):
                for group, rate in zip(optimizer.param_groups, rates, strict=True):
                    group["lr"] = rate * (1 + np.cos(np.pi * step / num_steps)) / 2
                predicted = network(inputs[rows]).softmax(1) @ transition.softmax(0).T
                loss = -(unions[seed][rows] * (predicted + 1e-30).log()).sum() / size
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                total, step = total + loss.detach(), step + 1
        return float(total) * size / len(inputs)

    # Denormal numbers slow a CPU down; XLA flushes them too.
    torch.set_flush_denormal(True)
    return lambda: float(np.mean([train(seed) for seed in range(len(unions))]))


def _network(num_features: int, num_classes: int, settings: Mapping[str, Any]) -> Any:
    layers = [torch.nn.Dropout(settings["input_dropout"])] if settings["input_dropout"] else []
    if hidden := settings["hidden_size"]:
        layers += [torch.nn.Linear(num_features, hidden), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers, torch.nn.Linear(hidden or num_features, num_classes))
