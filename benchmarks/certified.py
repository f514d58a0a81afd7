"""Certified rejection beside MAPIE's risk control, on five simulated judges that err together.

python benchmarks/certified.py [--runs 500] [--labels 1000]

The true error and coverage of each run are exact sums over all 2 x 3^5 truths and votes.
MAPIE gets the same fitted rule and the same calibration items. It is left out if not installed.
"""

import argparse
import warnings
from collections import defaultdict
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import norm

from votary import Auto, Certified, Votes
from votary.arrays import Array
from votary.rules.certified import NothingCertified

ACCURACIES = 0.90, 0.87, 0.85, 0.80, 0.72
MISSING = 0.1
CORRELATIONS = 0, 0.3, 0.6
MAX_ERRORS = 0.02, 0.05
MAPIE_METHODS = "bonferroni_holm", "split_fixed_sequence"


def population(correlation: float) -> tuple[Array, Array, Array]:
    """Every row of votes with its truth, and its chance under a Gaussian copula of errors."""
    states = np.array(list(product(range(3), repeat=len(ACCURACIES))))  # right, wrong, missing
    shared, mass = np.polynomial.hermite_e.hermegauss(80)
    limits = norm.ppf(ACCURACIES) - np.sqrt(correlation) * shared[:, None]
    right = norm.cdf(limits / np.sqrt(1 - correlation))
    by_state = np.stack([right * (1 - MISSING), (1 - right) * (1 - MISSING), 0 * right + MISSING])
    chance = by_state[states, :, np.arange(len(ACCURACIES))].prod(axis=1) @ mass
    table = np.concatenate([np.where(states == 2, -1, states ^ truth) for truth in (0, 1)])
    return table, np.repeat([0, 1], len(states)), np.tile(chance, 2) / (2 * chance.sum())


def mapie_threshold(rule: Certified, votes: Votes, truth: Array, method: str) -> float:
    """Error among the accepted is 1 - precision, where a positive is a right answer."""
    from mapie.risk_control import BinaryClassificationController

    rows = rule._shuffled_labelled(votes.with_truth(truth))
    decision = rule.rule_.decide(votes[rows])
    confidence = np.where(decision.accepted, decision.confidence, 0)[:, None]
    right = (decision.winners == truth[rows]).astype(int)
    controller = BinaryClassificationController(
        lambda sure: np.hstack([1 - sure, sure]),
        risk="precision",
        target_level=1 - rule.max_error,
        confidence_level=rule.confidence,
        best_predict_param_choice="recall",
        list_predict_params=np.linspace(0.5, 0.995, 100),
        fwer_method=method,
    )
    split = len(rows) - rule.n_calibration_
    with warnings.catch_warnings(action="ignore"):  # it warns when it finds no threshold
        if method == "split_fixed_sequence":
            controller.learn_fixed_sequence_order(confidence[:split], right[:split])
        controller.calibrate(confidence[split:], right[split:])
    best = controller.best_predict_param
    return np.inf if best is None else float(best)


def simulate(
    correlation: float, max_error: float, labels: int, seeds: range
) -> dict[str, list[Any]]:
    """For each method, whether each run's true error was too high, and its true coverage."""
    table, truth, chance = population(correlation)
    everything = Votes.from_labels(table, missing=-1)
    results = defaultdict(list)
    for seed in seeds:
        rows = np.random.default_rng(seed).choice(len(truth), labels, p=chance)
        votes = Votes.from_labels(table[rows], missing=-1)
        rule = Certified(Auto(), max_error).fit(votes, truth[rows])
        inner = rule.rule_.decide(everything)
        wrong = inner.winners != truth
        accepted = {"Certified": rule.decide(everything).accepted}
        for method in MAPIE_METHODS if find_spec("mapie") else ():
            threshold = mapie_threshold(rule, votes, truth[rows], method)
            accepted[f"MAPIE {method}"] = inner.accepted & (inner.confidence >= threshold)
        levels = (inner.accepted & (inner.confidence >= it) for it in np.unique(inner.confidence))
        safe = (kept for kept in levels if chance @ (kept & wrong) <= max_error * (chance @ kept))
        accepted["Ceiling"] = next(safe, np.zeros(len(truth), dtype=bool))
        for name, kept in accepted.items():
            coverage = chance @ kept
            results[name].append((chance @ (kept & wrong) > max_error * coverage, coverage))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--correlation", type=float, nargs="*", default=CORRELATIONS)
    options = parser.parse_args()
    warnings.simplefilter("ignore", NothingCertified)
    print("Mean coverage (share of runs in which the true error exceeds max_error)")
    for number, setting in enumerate(product(options.correlation, MAX_ERRORS)):
        results = simulate(*setting, options.labels, range(options.runs))
        if number == 0:
            print("|", " | ".join(["Correlation", "max_error", *results]), "|")
            print("|---" * (2 + len(results)) + "|")
        means = (np.mean(runs, axis=0) for runs in results.values())
        cells = (f"{coverage:.3f} ({exceeded:.1%})" for exceeded, coverage in means)
        print("|", " | ".join([*map(str, setting), *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
