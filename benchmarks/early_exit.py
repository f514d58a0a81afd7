"""Time predict with early exit beside scikit-learn's, and count the calls it saves on real votes.

    python benchmarks/early_exit.py [FOLDER ...]

Each FOLDER holds votes.csv.gz (item, voter, label) and truth.csv.gz (item, label).
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import ensemble
from sklearn.datasets import make_classification
from speed import N_VOTERS, best_times
from threadpoolctl import threadpool_limits

from votary import Majority, Plurality, VotingClassifier, Weighted, poll, read_votes


def time_predict() -> None:
    X, y = make_classification(24_000, 20, n_informative=10, n_classes=3, random_state=0)
    forest = partial(ensemble.RandomForestClassifier, 20)
    voters = [(f"forest{seed}", forest(random_state=seed)) for seed in range(N_VOTERS)]
    ours, theirs = (
        kind(voters).fit(X[:4000], y[:4000])
        for kind in (VotingClassifier, ensemble.VotingClassifier)
    )
    new = X[4000:]
    with threadpool_limits(1):
        runs = partial(ours.predict, new), partial(theirs.predict, new), new.max
        our_time, their_time, read = best_times(*runs, rounds=5)
    unanimous = (ours.decide(new).confidence == 1).mean()
    same = np.array_equal(ours.predict(new), theirs.predict(new))
    print(f"{N_VOTERS} forests on {len(new):,} rows, unanimous on {unanimous:.0%}, on one core")
    print(f"votary {our_time:.3f} s, scikit-learn {their_time:.3f} s, read pass {read:.5f} s")
    print(f"{their_time / our_time:.2f} times as fast; same predictions: {same}")


def count_calls(folder: Path) -> None:
    """Replay stored votes as calls. The weights are learned on half of the items."""
    votes = read_votes(folder / "votes.csv.gz", truth=folder / "truth.csv.gz")
    learning, new = votes[::2], votes[1::2]
    answers = np.where(new.present(), new.classes.astype(object)[new.codes()], None)
    voters = {name: column.__getitem__ for name, column in zip(new.voters, answers.T, strict=True)}
    for rule in Plurality(), Majority(), Weighted():
        result = poll(voters, range(len(new)), rule=rule.fit(learning))
        whole = rule.decide(new)
        same = np.array_equal(
            result.labels, np.where(whole.accepted, whole.winners.astype(object), None)
        )
        print(f"{folder.name}, {rule!r}: {result.calls_saved:.1%} of calls saved; same: {same}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    for folder in parser.parse_args().folders:
        count_calls(folder)
    time_predict()
