"""Time greedy selection for log loss beside AutoGluon's EnsembleSelection, on simulated votes.

python benchmarks/greedy_speed.py [--items 50000] [--voters 30] [--classes 10] [--rounds 25]
"""

import argparse
from timeit import repeat

import numpy as np
from autogluon.core.metrics import log_loss
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection

from votary import Soft, Votes
from votary.arrays import Array
from votary.numerics.metrics import METRICS
from votary.numerics.simplex import softmax


def simulate(n_items: int, n_voters: int, n_classes: int) -> tuple[Array, Array]:
    """Probabilities from voters of unequal skill who share some errors, and the truth."""
    random = np.random.default_rng(0)
    truth = random.integers(n_classes, size=n_items)
    signal = random.uniform(1, 3, (n_voters, 1)) * np.eye(n_classes)[truth][:, None]
    shared = random.normal(size=(n_items, 1, n_classes))
    return softmax(signal + shared + 2 * random.normal(size=signal.shape)), truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"items": 50_000, "voters": 30, "classes": 10, "rounds": 25}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    table, truth = simulate(size.items, size.voters, size.classes)

    # Each side gets its own layout for free: checked votes, or a contiguous array per voter.
    votes, per_voter = Votes.from_probabilities(table), list(table.swapaxes(0, 1).copy())
    ours = Soft("greedy", rounds=size.rounds)
    theirs = EnsembleSelection(size.rounds, "multiclass", log_loss)
    checking = min(repeat(lambda: Votes.from_probabilities(table), number=1, repeat=3))
    our_time = min(repeat(lambda: ours.fit(votes, truth), number=1, repeat=3))
    their_time = min(repeat(lambda: theirs.fit(per_voter, truth), number=1, repeat=3))

    print(f"{size.items:,} items x {size.voters} voters x {size.classes} classes, best of 3")
    for name, rule, seconds in [("votary", ours, our_time), ("AutoGluon", theirs, their_time)]:
        loss = METRICS["log_loss"].score(truth, rule.weights_ @ table)
        print(f"{name:<10} {seconds:8.3f} s   log loss {loss:.6f}")
    print(f"Read pass: {min(repeat(table.max, number=1, repeat=3)) * 1e3:.1f} ms")
    print(f"Largest difference in a weight: {np.abs(ours.weights_ - theirs.weights_).max():.2g}")
    print(f"votary fits {their_time / our_time:.0f} times as fast.")
    print(f"With the making of Votes: {their_time / (our_time + checking):.0f} times.")


if __name__ == "__main__":
    main()
