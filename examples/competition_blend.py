"""Blend three models for a competition: python examples/competition_blend.py [FOLDER]

It writes the files that a team has by the end of one, from scikit-learn's digits, and then runs
the two commands that turn them into a submission.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.neighbors import KNeighborsClassifier

MODELS = {
    "lda": LinearDiscriminantAnalysis(),
    "knn": KNeighborsClassifier(9),
    "trees": ExtraTreesClassifier(30, random_state=0),
}
CLASSES = ",".join(f"proba_{digit}" for digit in range(10))


def write(path: Path, header: str, *columns: np.ndarray) -> None:
    """Each model's rows come in an order of their own, which does no harm."""
    rows = np.random.default_rng(list(path.name.encode())).permutation(np.column_stack(columns))
    np.savetxt(path, rows, "%g", ",", header=header, comments="")


def votary(*arguments: str) -> None:
    print("\n$ votary", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", "votary", *arguments], cwd=folder, check=True)


folder = Path(sys.argv[1] if len(sys.argv) > 1 else "blend")
folder.mkdir(exist_ok=True)
X, y = load_digits(return_X_y=True)
train, test = train_test_split(np.arange(len(y)), test_size=0.5, random_state=0)
for name, model in MODELS.items():
    out_of_fold = cross_val_predict(model, X[train], y[train], method="predict_proba")
    write(folder / f"oof_{name}.csv", f"id,target,{CLASSES}", train, y[train], out_of_fold)
    model.fit(X[train], y[train])
    write(folder / f"test_{name}.csv", f"id,{CLASSES}", test, model.predict_proba(X[test]))
    print(f"{name}: test accuracy {model.score(X[test], y[test]):.4f}")

oof, tests = ([f"{stage}_{name}.csv" for name in MODELS] for stage in ("oof", "test"))
votary("combine", *oof, "--truth-column", "target", "--save", "blend.json", "-o", "blended.csv")
votary("apply", "blend.json", *tests, "-o", "submission.csv", "--format", "submission")

submission = np.loadtxt(folder / "submission.csv", delimiter=",", skiprows=1)
right = submission[:, 1:].argmax(axis=1) == y[submission[:, 0].astype(int)]
print(f"\nblend: test accuracy {right.mean():.4f}")
