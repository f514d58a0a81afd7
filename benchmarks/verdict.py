"""How often the verdict is "better" on simulated panels, where it should be and where not.

python benchmarks/verdict.py [--runs 200] [--only TEXT]
"""

import argparse
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from votary import Auto, Votes, compare
from votary.arrays import Array

Simulation = Callable[[Generator, Array], Votes]


def independent(*accuracies: float) -> Simulation:
    def simulate(random: Generator, truth: Array) -> Votes:
        wrong = random.random((len(truth), len(accuracies))) > accuracies
        return Votes.from_labels(truth[:, None] ^ wrong)

    return simulate


def copies(*noise: float) -> Simulation:
    """Copies of one voter of accuracy 0.8, each with this share of its votes flipped."""

    def simulate(random: Generator, truth: Array) -> Votes:
        original = truth ^ (random.random(len(truth)) > 0.8)
        flipped = random.random((len(truth), len(noise))) < random.permutation(noise)
        return Votes.from_labels(original[:, None] ^ flipped)

    return simulate


def blurred_posterior(random: Generator, truth: Array) -> Votes:
    """One voter gives the true probability, and the others add noise to its log-odds."""
    log_odds = 2 * (2 * truth - 1 + random.normal(size=len(truth)))
    blurred = log_odds[:, None] + random.normal(size=(len(truth), 5)) * [0.5, 1, 0, 1, 2]
    second = 1 / (1 + np.exp(-blurred))
    return Votes.from_probabilities(np.stack([1 - second, second], axis=2))


# In all but the last, no rule can beat the best voter.
PANELS: dict[str, tuple[Simulation, int]] = {
    "noisy copies of the best": (copies(0, 0.1, 0.1, 0.2, 0.2), 1000),
    "close copies of the best": (copies(0, 0.02, 0.02, 0.02, 0.02), 1000),
    "noisy copies, 100 items": (copies(0, 0.1, 0.1, 0.2, 0.2), 100),
    "0.95 beside four of 0.6": (independent(0.6, 0.6, 0.95, 0.6, 0.6), 1000),
    "0.8 beside four coins": (independent(0.5, 0.5, 0.8, 0.5, 0.5), 1000),
    "two of 0.8": (independent(0.8, 0.8), 1000),
    "five coins": (independent(*[0.5] * 5), 1000),
    "true probability, blurred": (blurred_posterior, 1000),
    "five of 0.75": (independent(*[0.75] * 5), 1000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="the panels whose name holds this")
    options = parser.parse_args()
    print("| Panel | Better | Unclear | Worse |\n|---|---|---|---|")
    for name, (simulate, n_items) in PANELS.items():
        if options.only not in name:
            continue
        outcomes: Counter[str] = Counter()
        for seed in range(options.runs):
            random = np.random.default_rng(seed)
            truth = random.integers(2, size=n_items)
            outcomes[compare(simulate(random, truth), truth, rules=[Auto()]).verdict.outcome] += 1
        shares = (f"{outcomes[it] / options.runs:.1%}" for it in ("better", "unclear", "worse"))
        print("|", " | ".join([name, *shares]), "|", flush=True)


if __name__ == "__main__":
    main()
