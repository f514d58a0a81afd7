"""Time the fits of DawidSkene and Auto beside crowd-kit's and AutoGluon's, in the same run.

    python benchmarks/learning_speed.py [DATA] [--parts dawid-skene tabular votes] [--sets '*']

The first part simulates its votes. The others need the data folder of docs/accuracy.md.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
import peers
from panels import tabular_tasks, vote_tasks

from votary import Auto, DawidSkene, Votes


def seconds(fit: Callable[[], object], repeats: int = 1) -> float:
    return min(repeat(fit, number=1, repeat=repeats))


def simulate(n_items: int, n_voters: int = 15, n_classes: int = 10) -> Votes:
    random = np.random.default_rng(0)
    truth = random.integers(n_classes, size=(n_items, 1))
    knows = random.random((n_items, n_voters)) < np.linspace(0.3, 0.7, n_voters)
    return Votes.from_labels(np.where(knows, truth, random.integers(n_classes, size=knows.shape)))


def time_dawid_skene() -> None:
    votes, rule = simulate(100_000), DawidSkene(max_iter=20, tol=0)
    ours = seconds(lambda: rule.fit(votes).decide(votes), 3)
    theirs = seconds(partial(peers.fit_crowdkit, *peers.as_crowdkit(votes), n_iter=20, tol=-np.inf))
    print(
        f"100,000 x 15, 10 classes, 20 iterations: DawidSkene {ours:.2f} s (fit and decide), "
        f"crowd-kit {theirs:.1f} s: {theirs / ours:.0f} times as fast; "
        f"read pass {seconds(votes.codes().max, 3) * 1e3:.2f} ms"
    )


def time_tabular(data: Path, sets: str) -> None:
    panels = [task.seen for task in tabular_tasks(data, sets)]
    ours = sum(seconds(partial(Auto().fit, votes)) for votes in panels)
    theirs = sum(seconds(partial(peers.fit_autogluon, "log_loss", votes)) for votes in panels)
    read = sum(seconds(votes.probabilities().max) for votes in panels)
    print(
        f"{len(panels)} tabular fits: Auto {ours:.1f} s, AutoGluon for log loss {theirs:.1f} s: "
        f"{ours / theirs:.2f} of its time; read pass {read * 1e3:.1f} ms"
    )


def time_votes(data: Path, sets: str) -> None:
    """Auto's slowest fit on each set, beside crowd-kit's without truth."""
    ours, theirs = {}, {}
    for task in vote_tasks(data, sets):
        ours[task.name] = max(ours.get(task.name, 0), seconds(partial(Auto().fit, task.seen)))
        if task.setting == "none":
            theirs[task.name] = seconds(partial(peers.fit_crowdkit, *peers.as_crowdkit(task.seen)))
    for name, slowest in ours.items():
        print(f"{name}: Auto {slowest:.2f} s, crowd-kit {theirs[name]:.2f} s")


def main() -> None:
    parts = ["dawid-skene", "tabular", "votes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sets", default="*")
    options = parser.parse_args()
    # Imports are not timed.
    small = simulate(100).with_truth(np.arange(100) % 10)
    Auto().fit(small), peers.fit_crowdkit(*peers.as_crowdkit(small), n_iter=1)
    peers.fit_autogluon("log_loss", small)
    if "dawid-skene" in options.parts:
        time_dawid_skene()
    if options.data and "tabular" in options.parts:
        time_tabular(options.data, options.sets)
    if options.data and "votes" in options.parts:
        time_votes(options.data, options.sets)


if __name__ == "__main__":
    main()
