"""A file that is read part by part gives the same samples as its votes in memory."""

import numpy as np
import pandas as pd
import pytest

from votary import read_votes
from votary.files.reader import open_votes
from votary.files.storage import file_votes

N_ITEMS = 120
ANSWERS = {
    "classes": ["cat", "dog", "eel"],
    "probabilities": [0.125, 0.5, 0.875],
    "grades": [1, 2, 3],
    "numbers": [0.5, 2.25, -7.5],
    "open": ["Paris", "paris.", "Rome"],
    "tags": ["a|b", "b", "c|a"],
    "spans": ['[[0, 2, "PER"]]', '[[1, 2, "PER"], [3, 4, "LOC"]]', "[]"],
}


def write(folder, kind, layout):
    """Votes with gaps, and truth for every fifth item, or a cell that only seems to be truth."""
    random, answers = np.random.default_rng(0), np.array(ANSWERS[kind], dtype=object)
    ids = pd.Index([f"q{number}" for number in range(N_ITEMS)], name="id")
    votes = pd.DataFrame(random.choice(answers, (N_ITEMS, 3)), ids, ["ann", "bob", "cyd"])
    votes = votes.mask(random.random(votes.shape) < 0.1)
    truth = pd.Series(random.choice([0, 1] if kind == "probabilities" else answers, N_ITEMS), ids)
    truth = truth.astype(object)[::5].rename("truth")
    truth.iloc[3] = "n/a" if kind == "open" else None
    options = {"kind": kind.replace("probabilities", "classes"), "trust_truth": True}
    if layout == "long":
        votes = votes.melt(var_name="voter", value_name="label", ignore_index=False)
    if layout == "truth beside the votes":
        votes, options["truth_column"] = votes.join(truth), "truth"
    else:
        truth.to_csv(options.setdefault("truth", folder / "truth.csv"))
    votes.to_csv(folder / "votes.csv")
    return folder / "votes.csv", options


def content(votes):
    return votes.items.tolist(), votes.truth.tolist(), votes.to_frame().to_csv()


@pytest.mark.parametrize("layout", ["wide", "long", "truth beside the votes"])
@pytest.mark.parametrize("kind", ANSWERS)
def test_samples_and_labelled_items(tmp_path, monkeypatch, kind, layout):
    path, options = write(tmp_path, kind, layout)
    whole = read_votes(path, **options)
    monkeypatch.setattr(file_votes, "PART_CELLS", 600)
    with open_votes(path, **options) as source:
        assert len(list(source.parts())) > 2
        assert source.n_labelled == whole.n_labelled == N_ITEMS // 5 - 1
        assert content(source.labelled()) == content(whole.labelled())
        for size in (1, 30):  # the first leaves most parts with no item
            assert content(source.sample(size, seed=4)) == content(whole.sample(size, seed=4))


def test_only_the_votes_on_the_labelled_items_are_parsed(tmp_path, monkeypatch):
    rows = "".join(f"q{n},answer {n},reply {n},text {n}\n" for n in range(N_ITEMS))
    (tmp_path / "votes.csv").write_text("id,ann,bob,cyd\n" + rows)
    (tmp_path / "truth.csv").write_text("id,truth\nq7,answer 7\n")
    monkeypatch.setattr(file_votes, "PART_CELLS", 600)
    parsed = set()
    options = {"kind": "open", "normalize": lambda text: parsed.add(text) or text}
    with open_votes(tmp_path / "votes.csv", truth=tmp_path / "truth.csv", **options) as source:
        assert source.labelled().items.tolist() == ["q7"]
    assert parsed == {"answer 7", "reply 7", "text 7"}
