"""Several questions, and spans, from file to file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from votary import Auto, Certified, Votes, load_rule, read_votes

KIND = {"tone": "classes", "stars": "grades", "price": "numbers"}
KINDS = "--kind tone=classes,stars=grades,price=numbers"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rubric():
    """Writes v.csv and t.csv, and gives the same votes."""
    random, n_items = np.random.default_rng(0), 240
    true = random.integers(1, 6, (n_items, 3))

    def frame(codes):
        tone = np.where(codes[:, 0] > 2, "warm", "cold")
        return pd.DataFrame({"tone": tone, "stars": codes[:, 1], "price": codes[:, 2] * 10.5})

    item, voter = np.divmod(np.arange(n_items * 4), 4)
    noise = random.normal(size=(len(item), 3)) * (0.2 + 0.1 * voter[:, None])
    answers, truth = frame((true[item] + noise.round()).clip(1, 5).astype(int)), frame(true)[:180]
    voter = [f"m{at}" for at in voter]
    answers.assign(item=item, voter=voter).to_csv("v.csv", index=False)
    truth.to_csv("t.csv", index_label="item")
    return Votes.from_long(item, voter, answers, kind=KIND).with_truth(truth.to_dict("index"))


@pytest.mark.parametrize(
    ("options", "rule", "has_truth"),
    [
        ("", Auto(), False),
        ("--truth t.csv", Auto(), True),
        (
            "--truth t.csv --max-error 0.2 --tolerance price=6",
            Certified(Auto(), 0.2, tolerance={"price": 6}),
            True,
        ),
    ],
)
def test_questions_whole_in_parts_and_saved(
    votary, rubric, read_in_parts, options, rule, has_truth
):
    votes = rubric if has_truth else rubric.without_truth()
    expected = rule.fit(votes).decide(votes).to_frame()
    run = votary(f"combine v.csv {KINDS} {options} --save rule.json -o whole.parquet")
    whole = pd.read_parquet("whole.parquet")
    assert whole["accepted"].any()
    pd.testing.assert_frame_equal(whole[list(expected)], expected, check_dtype=False, atol=1e-6)
    assert ("stars: In-sample mae" in run.err) == has_truth
    read_in_parts()
    truth = "--truth t.csv" * has_truth
    for again in f"combine v.csv {KINDS} {options}", f"apply rule.json v.csv {truth}":
        votary(f"{again} -o parts.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet("parts.parquet"), whole, atol=1e-6)


def test_a_saved_rule_leaves_out_the_columns_that_were_its_truth(votary, rubric):
    votes = pd.read_csv("v.csv").pivot(index="item", columns="voter")
    votes.columns = votes.columns.map("_".join)
    votes.to_csv("wide.csv")
    votes.join(pd.read_csv("t.csv", index_col="item")).to_csv("both.csv")
    votary(f"combine both.csv {KINDS} --truth-column tone,stars,price --save rule.json -o out.csv")
    assert votary("apply rule.json both.csv").out == votary("apply rule.json wide.csv").out


def test_decisions_on_questions_read_back_as_votes_and_not_as_truth(votary, rubric):
    votary(f"combine v.csv {KINDS} -o out.csv")
    again, winners = read_votes("out.csv", kind=KIND), pd.read_csv("out.csv")
    assert again["stars"].answers().tolist() == winners["stars"].tolist()
    assert "not truth" in votary(f"combine v.csv {KINDS} --truth out.csv", code=2).err


def test_a_review_of_questions(votary, rubric):
    votary(f"combine v.csv {KINDS} --review r.csv --review-size 3 -o out.csv")
    sheet = pd.read_csv("r.csv", dtype=object)
    assert {"m0.tone", "suggestion.stars", "truth.price"} < set(sheet)
    filled = {"truth.tone": sheet["suggestion.tone"][:1], "truth.price": [99.5, 7, None]}
    sheet.assign(**filled).to_csv("r.csv", index=False)
    votary(f"combine v.csv {KINDS} --truth r.csv -o out.csv")
    assert pd.read_csv("out.csv", index_col="item")["price"][
        map(int, sheet["item"][:2])
    ].tolist() == [99.5, 7]


def test_a_metric_for_each_question(votary, rubric):
    aims = "--metric tone=f1,stars=qwk --positive tone=cold"
    for command in f"combine v.csv {KINDS} {aims} --save rule.json", "apply rule.json v.csv":
        found = json.loads(votary(f"{command} --truth t.csv --json -o out.csv").out)["questions"]
        assert [own["metric"] for own in found.values()] == ["f1", "qwk", "mae"]
        assert found["tone"]["positive"] == "cold"
    assert "Question 'tone'" in votary(f"combine v.csv {KINDS} --metric tone=f0", code=2).err


def test_a_rule_and_costs_for_each_question(votary, rubric):
    assert "own rule" in votary(f"combine v.csv {KINDS} --rule median", code=2).err
    aims = "--rule median,tone=auto --error-costs tone=cold=50"
    votary(f"combine v.csv {KINDS} {aims} --truth t.csv --save rule.json -o out.csv")
    tone, *others = map(repr, load_rule("rule.json").questions_.values())
    assert (tone, others) == ("Auto(error_costs={'cold': 50.0})", ["Median()", "Median()"])


def test_a_submission_with_several_targets(votary):
    Path("a.csv").write_text("id,toxic,severe_toxic\n1,0.8,0.2\n2,0.1,0.0\n")
    Path("b.csv").write_text("id,toxic,severe_toxic\n2,0.3,0.1\n1,0.6,0.4\n")
    Path("sample.csv").write_text("severe_toxic,id,toxic\n0.5,2,0.5\n0.5,1,0.5\n")
    command = "combine a.csv b.csv --kind toxic=classes,severe_toxic=classes --rule soft"
    like = votary(f"{command} --like sample.csv").out
    assert like == "severe_toxic,id,toxic\n0.05,2,0.2\n0.3,1,0.7\n"
    plain = votary(f"{command} --format submission").out
    assert plain == "id,toxic,severe_toxic\n1,0.7,0.3\n2,0.2,0.05\n"
    assert "toxic_p_0,toxic_p_1," in votary(f"{command} --probabilities").out
    Path("sample.csv").write_text("id,toxic,threat\n1,0.5,0.5\n")
    assert "'threat'" in votary(f"{command} --like sample.csv", code=2).err


@pytest.mark.parametrize("options", ["", "--truth t.csv", "--truth t.csv --max-error 0.2"])
def test_spans_whole_in_parts_and_saved(votary, read_in_parts, options):
    random = np.random.default_rng(0)
    true = [
        [(start, start + 2, "AB"[random.integers(2)]) for start in (0, 5) if random.random() < 0.6]
        for _ in range(200)
    ]
    rows = [
        (item, f"m{voter}", [(a, z + (random.random() < 0.15), label) for a, z, label in spans])
        for item, spans in enumerate(true)
        for voter in range(4)
    ]
    no_span = None, None, None
    flat = [(item, voter, *span) for item, voter, spans in rows for span in spans or [no_span]]
    pd.DataFrame(flat, columns=["item", "voter", "start", "end", "label"]).to_csv(
        "v.csv", index=False
    )
    pd.Series(map(json.dumps, true[:150]), name="truth").to_csv("t.csv", index_label="item")
    votes = Votes.from_long(*zip(*rows, strict=True), kind="spans")
    votes = votes.with_truth(dict(enumerate(true[:150]))) if options else votes
    rule = Certified(Auto(), 0.2) if "max" in options else Auto()
    decision = rule.fit(votes).decide(votes)

    votary(f"combine v.csv --kind spans {options} --save rule.json -o whole.jsonl")
    written = [json.loads(line)["label"] for line in Path("whole.jsonl").read_text().splitlines()]
    assert list in set(map(type, written)) <= {list, type(None)}
    again = read_votes("whole.jsonl", kind="spans", label_column="label")
    assert again.answers().tolist() == decision.winners[decision.accepted].tolist() != []
    read_in_parts()
    truth = "--truth t.csv" * bool(options)
    for command in f"combine v.csv --kind spans {options}", f"apply rule.json v.csv {truth}":
        votary(f"{command} -o parts.jsonl")
        pd.testing.assert_frame_equal(
            *(pd.read_json(f"{it}.jsonl", lines=True) for it in ("parts", "whole"))
        )
