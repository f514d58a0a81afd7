"""A name proposes a column's role, and its cells confirm it. Doubt is refused, with options."""

from contextlib import suppress
from io import StringIO
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from votary import InputError, Plurality
from votary.files.reader import open_votes
from votary.files.storage.side_columns import side_columns


def panel(n_items=100, names=("ann", "bob", "cyd"), skill=0.75, classes=(0, 1), seed=0):
    """A frame of independent voters, and the truth."""
    random = np.random.default_rng(seed)
    truth = random.integers(len(classes), size=n_items)
    slips = random.integers(1, len(classes), (n_items, len(names)))
    codes = (truth[:, None] + slips * (random.random(slips.shape) > skill)) % len(classes)
    ids = pd.Index([f"i{n}" for n in range(n_items)], name="id")
    labels = np.array(classes)
    return pd.DataFrame(labels[codes], ids, list(names)), pd.Series(
        labels[truth], ids, name="label"
    )


def as_long(frame):
    return (
        frame.rename_axis(index="item_id", columns="worker_id")
        .stack()
        .rename("label")
        .reset_index()
    )


def notes(*paths, **options):
    with open_votes(*paths, **options) as source:
        source.gather()
        return " ".join(source.notes)


@pytest.mark.parametrize("n_items", [100, 1200])
@pytest.mark.parametrize("order", ["item_id", "worker_id"])
def test_a_row_id_is_not_the_item(read, n_items, order):
    frame, _ = panel(n_items)
    long = as_long(frame).sort_values(order, ignore_index=True)
    votes = read(long.to_csv(index_label="id"))
    assert votes.codes().tolist() == frame.loc[votes.items, votes.voters].to_numpy().tolist()
    assert len(votes) == n_items


def test_an_item_that_only_text_names_beside_a_row_id(read):
    text = as_long(panel(20)[0]).rename(columns={"item_id": "text"}).to_csv(index_label="id")
    assert len(read(text)) == 20


def test_numbered_voters_beside_numbered_items_under_other_names(read):
    frame = panel(20, names=(1, 2, 3))[0].set_axis(range(20))
    votes = read(as_long(frame).to_csv(index=False, header=["subject", "rater", "score"]))
    assert votes.codes().tolist() == frame.to_numpy().tolist()


def test_weak_voters_of_many_classes_with_no_header_are_no_ids(read):
    frame = panel(60, skill=0.5, classes=range(50), seed=1)[0]
    votes = read(frame.to_csv(index=False, header=False))
    assert votes.classes[votes.codes()].tolist() == frame.to_numpy().tolist()


def test_a_voter_named_like_a_measure_may_give_labels_of_its_own(read):
    frame = panel(20, names=("big", "low_cost", "ms"), classes=range(100))[0]
    assert read(frame.to_csv()).voters.tolist() == ["big", "low_cost", "ms"]


@pytest.mark.parametrize("kind", ["numbers", "open"])
def test_a_first_column_that_counts_a_few_rows_is_their_id(read, kind):
    votes = read("year,ann,bob\n2021,25,25\n2022,31,30\n2023,15,15\n", kind=kind)
    assert (votes.items.tolist(), votes.voters.tolist()) == ([2021, 2022, 2023], ["ann", "bob"])


@pytest.mark.parametrize(
    ("kind", "ids"),
    [("numbers", [170, 4, 99, 23]), ("open", [7, 2, 9, 6]), ("grades", [1, 2, 3, 4])],
)
def test_a_first_column_of_numbers_that_follows_no_voter_is_in_doubt(read, offers, kind, ids):
    text = "essay,ann,bob\n{},3,4\n{},5,5\n{},1,1\n{},2,2\n"
    with pytest.raises(InputError, match="--id essay") as refusal:
        read(text.format(*ids), kind=kind)
    readings = [read(text.format(*ids), kind=kind, **it) for it in offers(refusal.value)]
    assert readings[0].items.tolist() == ids
    assert [len(votes.voters) for votes in readings] == [2, 2, 3]
    assert len(read(text.format(3, 5, 1, 2), kind=kind).voters) == 3


@pytest.mark.parametrize(
    ("kind", "topics"), [("open", "xy"), ("open", "12"), ("grades", "xy"), ("tags", "xy")]
)
def test_a_topic_beside_votes_of_any_kind_does_not_vote_unseen(read, offers, kind, topics):
    text = panel(40, classes=range(12))[0].assign(topic=list(topics) * 20).to_csv()
    with pytest.raises(InputError, match="'topic'") as refusal:
        read(text, kind=kind)
    assert len(read(text, kind=kind, **next(offers(refusal.value))).voters) == 3


def test_each_column_offered_as_the_vote_of_a_row_can_be_read(read, offers):
    long = as_long(panel(20, classes=(10, 20))[0]).rename(columns={"label": "estimate"})
    text = long.assign(latency=np.arange(60) / 8, run=np.arange(60) % 7).to_csv(index=False)
    with pytest.raises(InputError, match="--label-column estimate") as refusal:
        read(text, kind="numbers")
    sizes = [len(read(text, **{"kind": "numbers"} | it)) for it in offers(refusal.value)]
    as_the_vote, with_the_voter_as_id, as_questions = sizes[:3], sizes[3:-1], sizes[-1]
    assert (as_the_vote, set(with_the_voter_as_id), as_questions) == ([20, 20, 20], {60}, 20)


@pytest.mark.parametrize("rows", ["p1,8,2 p2,3,7 p3,4,6", "p1,2,0 p2,1,1 p3,0,2 p4,2,0"])
def test_counts_in_a_few_rows(read, rows):
    with pytest.raises(InputError, match="counts of votes"):
        read("\n".join(["image,cat,dog", *rows.split(), ""]))


def test_a_few_people_in_rows_and_a_dozen_items_in_columns(read):
    frame = panel(12)[0].rename(index=lambda name: f"{name}.png").T.rename_axis("name")
    with pytest.raises(InputError, match="--transpose"):
        read(frame.to_csv())
    assert len(read(frame.to_csv(), transpose=True)) == 12


def test_a_side_column_must_exist_and_may_go_by_number(read):
    text = panel()[0].to_csv()
    assert read(text, side="3").voters.tolist() == ["ann", "cyd"]
    with pytest.raises(InputError, match="No file has a column 'bbo'"):
        read(text, side="bbo")


def test_numbered_samples_are_no_items(read):
    assert len(read("id,sample_1,sample_2\n1,4,4\n2,7,8\n3,5,5\n", kind="open")) == 3


def test_a_lenient_grader_is_no_second_coding(read):
    text = "id,ann,bob\na,1,2\nb,2,3\nc,3,4\n"
    assert read(text, kind="grades").classes.tolist() == [1, 2, 3, 4]
    with pytest.raises(InputError, match="two codings"):
        read(text.replace("3,4", "0,1"), kind="grades")


@pytest.mark.parametrize("answers", [["Paris", 8, 5, 7], ["x", "x", "x", "x", "x", 7]])
@pytest.mark.parametrize("has_ids", [True, False])
def test_open_answers_of_another_type_are_no_units_or_totals(read, answers, has_ids):
    ids = pd.Index([f"why {letter}" for letter in "abcdef"[: len(answers)]], name="question")
    frame = pd.DataFrame({"ann": answers, "bob": answers}, ids)
    assert len(read(frame.to_csv(index=has_ids), kind="open")) == len(answers)


def test_a_voter_that_is_alone_with_its_sentences_votes(read):
    text = "id,a,b,c\n1,it is Rome,in old Oslo,in old Oslo\n2,he did not,she is off,she is off\n"
    assert read(text, kind="open").voters.tolist() == ["a", "b", "c"]


def test_a_column_of_nothing_but_lists_may_be_samples_of_open_answers(read, offers):
    text = '{"id": 1, "tries": [42, 42, 17]}\n{"id": 2, "tries": [1, 2, 2]}\n'
    with pytest.raises(InputError, match="several values") as refusal:
        read(text, kind="open")
    samples, _, whole = offers(refusal.value)
    assert Plurality().decide(read(text, kind="open", **samples)).winners.tolist() == ["42", "2"]
    assert read(text, kind="open", **whole).answers().tolist() == ["[42,42,17]", "[1,2,2]"]
    assert len(read('id,a\n1,"[0, 1]"\n2,5\n', kind="open")) == 2


def test_a_row_id_beside_one_column_of_votes_on_repeated_items(read):
    text = as_long(panel(20)[0]).drop(columns="worker_id").to_csv(index_label="id")
    with pytest.raises(InputError, match="--id item_id --repeats all"):
        read(text)


def test_numbered_models_are_not_classes(read):
    text = "id,pred_0,pred_1\n1,0.9,0.8\n2,0.2,0.1\n3,0.7,0.9\n"
    for truth in (None, "id,label\n1,1\n2,0\n"):
        votes = read(text, truth)
        assert_allclose(votes.probabilities()[:, :, 1], [[0.9, 0.8], [0.2, 0.1], [0.7, 0.9]])
    with pytest.raises(InputError, match="--positive"):
        read({"a.csv": "id,pred_0\n1,0.9\n2,0.2\n", "b.csv": "id,pred_1\n1,0.8\n2,0.1\n"})


@pytest.mark.parametrize("is_long", [False, True])
def test_a_voter_that_is_the_truth(read, is_long):
    frame, truth = panel(300, skill=0.7)
    frame["m4"] = truth
    text = as_long(frame).to_csv(index=False) if is_long else frame.to_csv()
    with pytest.raises(InputError, match=r"(?s)'m4' equals the truth.*--truth-column m4.*--voters"):
        read(text, truth.to_csv())
    for known in (None, truth.to_csv()):
        votes = read(text, known, truth_column="m4")
        assert (votes.voters.tolist(), votes.truth.tolist()) == (["ann", "bob", "cyd"], [*truth])
    assert len(read(text, truth.to_csv(), voters=list(frame)).voters) == 4


def test_a_second_copy_of_the_truth_is_set_aside(read):
    frame, truth = panel(300, skill=0.7)
    text = frame.assign(m4=truth, m5=truth).to_csv()
    with pytest.raises(InputError, match=r"'m5' is a copy of the truth:\n.*m4 --side m5"):
        read(text, truth.to_csv())
    assert len(read(text, truth.to_csv(), truth_column="m4", side="m5").voters) == 3


def test_a_prompt_and_a_system_may_name_an_item_together(read):
    rows = [f"p{p},{s},{j},pass\n" for p in range(20) for s in "AB" for j in ("j1", "j2", "j3")]
    text = "prompt,system,judge,label\n" + "".join(rows)
    with pytest.raises(InputError, match="--id prompt,system"):
        read(text)
    assert read(text, id=["prompt", "system"]).count().tolist() == [3] * 40


def test_a_strong_voter_may_be_right_on_all_of_50_labels(read):
    frame, truth = panel(300, skill=0.8)
    frame["best"] = np.where(np.arange(300) % 25 == 24, 1 - truth, truth)
    assert len(read(frame.to_csv(), truth[frame["best"] == truth][:50].to_csv()).voters) == 4


def test_the_truth_among_scores(read):
    frame, truth = panel(300, skill=0.7)
    with pytest.raises(InputError, match="'m4' equals the truth"):
        read((frame * 0.6 + 0.2).assign(m4=truth * 1.0).to_csv(), truth.to_csv())


def test_a_status_is_of_a_vote_or_of_its_item(read):
    text = "item,worker,label,status\n1,a,x,approved\n1,b,y,rejected\n2,a,y,rejected\n"
    assert read(text).count().tolist() == [1, 0]
    assert read(text.replace("y,rejected\n2", "y,approved\n2")).count().tolist() == [2, 1]


def test_a_detector_of_one_class_may_never_be_wrong(read):
    frame, truth = panel(600, skill=0.7)
    assert (
        len(read(frame.assign(spam=truth.where(truth == 1)).to_csv(), truth.to_csv()).voters) == 4
    )


def test_a_label_that_differs_between_voters_is_not_the_truth(read):
    text = "item,voter,label,score\n1,a,x,0.9\n1,b,y,0.6\n2,a,y,0.7\n"
    assert read(text).codes().tolist() == [[0, 1], [1, -1]]
    with pytest.raises(InputError, match="--truth-column label"):
        read(text.replace("b,y", "b,x"))


def test_a_label_beside_a_voter_called_x(read):
    with pytest.raises(InputError, match="--truth-column label"):
        read("id,x,m2,label\n1,a,a,b\n2,b,b,a\n")


@pytest.mark.parametrize(
    ("what", "derive"),
    [
        ("majority", lambda frame: frame.sum(axis=1) // 2),
        ("agreement", lambda frame: (frame.nunique(axis=1) == 1) * 1),
        ("sum", lambda frame: frame.sum(axis=1)),
        ("count", lambda frame: np.maximum(frame.sum(axis=1), 3 - frame.sum(axis=1))),
    ],
)
def test_a_column_that_follows_from_the_others(read, offers, what, derive):
    frame, _ = panel()
    text = frame.assign(dan=derive(frame)).to_csv()
    with pytest.raises(InputError, match=f"'dan' is the {what}|'dan'.*has") as refusal:
        read(text)
    assert read(text, voters="ann,bob,cyd").codes().tolist() == frame.to_numpy().tolist()
    assert next(offers(refusal.value)) == {"side": "dan"}


def test_the_mean_of_the_other_scores(read):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 3)), columns=["a", "b", "c"])
    with pytest.raises(InputError, match="'d' is the mean"):
        read(frame.assign(d=frame.mean(axis=1)).round(3).to_csv(index_label="id"))


def test_real_voters_are_not_taken_for_the_majority(read):
    frame, truth = panel(200, [f"m{n}" for n in range(15)], skill=0.9)
    assert len(read(frame.assign(best=truth).to_csv()).voters) == 16
    frame, _ = panel(200)
    assert len(read(frame.assign(copy=frame["ann"], again=frame["ann"]).to_csv()).voters) == 5


def test_counts_per_class_are_no_voters(read):
    with pytest.raises(InputError, match="same sum in every row"):
        read("id,cat,dog,fox\np1,5,0,0\np2,0,4,1\n")


def test_voters_that_count_classes_from_0_and_from_1(read):
    frame, _ = panel(12)
    text = frame.assign(cyd=frame["cyd"] + 1).to_csv()
    with pytest.raises(InputError, match=r"(?s)two codings.*--classes 0,1,2"):
        read(text)
    assert read(text, classes="0,1,2").classes.tolist() == [0, 1, 2]


@pytest.mark.parametrize("names", [["low_cost", "gpt_8k_tokens", "ms"], ["ann", "bob", "ms"]])
def test_voters_named_like_measures_and_an_item_named_like_a_total(read, names):
    frame, _ = panel(8, names)
    votes = read(frame.rename(index={"i7": "all"}).to_csv())
    assert (votes.voters.tolist(), votes.items[-1]) == (names, "all")


def test_a_fold_that_looks_like_votes(read, offers):
    frame, _ = panel(classes=range(5))
    with pytest.raises(InputError, match="'fold'") as refusal:
        read(frame.assign(fold=np.arange(100) % 5).to_csv())
    assert next(offers(refusal.value)) == {"side": "fold"}
    assert read(frame.rename(columns={"cyd": "fold"}).to_csv()).voters[-1] == "fold"


def test_a_voter_that_starts_far_down_is_kept_whatever_its_name(read):
    frame, _ = panel(1300, ["ann", "bob", "text"], classes=["cat", "dog"])
    frame.iloc[:1200, 2] = None
    assert read(frame.to_csv()).present().sum(axis=0).tolist() == [1300, 1300, 100]


def test_a_label_that_is_a_word_for_a_column(read):
    votes = read("ann,bob,cyd\nrant,rant,praise\nquestion,rant,rant\npraise,praise,rant\n")
    assert (votes.voters.tolist(), len(votes)) == (["ann", "bob", "cyd"], 3)
    assert "question" in votes.classes
    assert len(read("rant\npraise\nquestion\nrant\npraise\n")) == 5


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "w1,t1,cat\nw1,t2,dog\nw2,t1,cat\nw2,t2,cat\nw3,t1,dog\n",
            {"id": "2", "voter_column": "1"},
            {"t1": {"w1": "cat", "w2": "cat", "w3": "dog"}, "t2": {"w1": "dog", "w2": "cat"}},
        ),
        ("1,1,1\n1,2,1\n2,1,2\n", {"id": "1", "voter_column": "2"}, {1: {1: 1, 2: 1}, 2: {1: 2}}),
    ],
)
def test_three_columns_with_no_header_in_doubt(read, cast, offers, text, options, expected):
    with pytest.raises(InputError, match="no header") as refusal:
        read(text)
    assert options in list(offers(refusal.value))
    assert cast(read(text, **options)) == expected


def test_one_column_whose_first_label_is_unique(read):
    files = {"a.txt": "fox\ncat\ndog\ncat\n", "b.txt": "fox\ncat\ncat\ndog\n"}
    with pytest.raises(InputError, match=r"(?s)--header.*--no-header"):
        read(files)
    assert len(read(files, header=False)) == 4
    assert len(read({"xgb.txt": "xgb\ncat\ndog\n", "b.txt": "b_pred\ncat\ncat\n"})) == 2


def test_row_numbers_from_0_and_from_1(read):
    with pytest.raises(InputError, match=r"(?s)from 0.*from 1"):
        read(",ann,bob\n0,a,a\n1,b,b\n2,a,b\n", '"","x"\n"1","a"\n"2","b"\n"3","a"\n')


def test_spellings_that_a_voter_tells_apart(read):
    votes = read("id,a,b\nq1,01,01\nq2,001,001\nq3,1,1\n")
    assert votes.classes.tolist() == ["001", "01", "1"]
    assert read("id,a,b\nq1,01,1\nq2,02,2\n").codes().tolist() == [[0, 0], [1, 1]]
    assert "Merged spellings: read '01' as '1'" in notes("votes.csv")
    with pytest.raises(InputError, match=r"(?s)'a' in votes.csv uses several.*--classes US,us"):
        read("id,a,b,c\n1,us,us,us\n2,US,us,us\n3,us,us,us\n4,US,us,us\n")


def test_a_repeated_vote_counts_once_unless_it_is_a_sample(read):
    text = "item,voter,label\n" + "q1,gpt,42\n" * 3 + "q1,ann,17\nq1,bob,17\n"
    assert Plurality().decide(read(text)).winners.tolist() == [17]
    assert "Left out 2 repeated votes" in notes("votes.csv")
    assert "--repeats all" in notes("votes.csv")
    assert Plurality().decide(read(text, repeats="all")).winners.tolist() == [42]


def test_batches_are_stacked(read, cast):
    frame, _ = panel(10, classes=["cat", "dog"])
    files = {"week1.csv": frame[:6].to_csv(), "week2.csv": frame.iloc[6:, ::-1].to_csv()}
    assert cast(read(files)) == frame.to_dict("index")
    with pytest.raises(InputError, match="two voters 'cyd'"):
        read(files | {"week2.csv": frame.iloc[4:, ::-1].to_csv()})
    annotators = {"ann.csv": "id,label\n1,a\n", "bob.csv": "id,label\n2,b\n"}
    assert cast(read(annotators, allow_missing=True)) == {1: {"ann": "a"}, 2: {"bob": "b"}}


@pytest.mark.parametrize("corner", ["coder", "", "name"])
def test_a_row_per_coder(read, cast, corner):
    frame, _ = panel(60, ["ann", "bob", "cyd", "dan"], classes=["cat", "dog"])
    frame.index = [f"photo{n}" for n in range(60)]
    text = frame.T.to_csv(index_label=corner)
    with pytest.raises(InputError, match="--transpose"):
        read(text)
    assert cast(read(text, transpose=True)) == frame.to_dict("index")
    assert len(read(text, transpose=False).voters) == 60


def test_an_answer_that_the_harness_could_not_parse(read, cast):
    text = "id,a,b,c\n1,[invalid],[invalid],B\n2,A,A,B\n"
    with pytest.raises(InputError, match=r"--missing '\[invalid\]'"):
        read(text)
    assert cast(read(text, missing="[invalid]"))[1] == {"c": "B"}
    assert cast(read(text.replace("A", "7").replace("B", "9")))[1] == {"c": 9}


def test_side_columns_by_item(read):
    read(
        "item,voter,label,topic,seconds\nb,ann,x,art,3\na,ann,y,law,4\nb,bob,x,art,7\na,bob,y,,9\n"
    )
    with open_votes("votes.csv") as source:
        assert {k: v.tolist() for k, v in side_columns(source).items()} == {"topic": ["art", "law"]}
        with pytest.raises(InputError, match="differs between"):
            side_columns(source, "seconds")


def test_qrels_without_options_are_refused_with_the_one_that_reads_them(read, offers):
    files = dict.fromkeys(["a.txt", "b.txt"], "q1 0 d1 2\nq1 0 d2 0\nq2 0 d1 1\nq2 0 d4 0\n")
    with pytest.raises(InputError, match="qrels") as refusal:
        read(files)
    (options,) = offers(refusal.value)
    assert read(files, **options).items.tolist()[1:3] == [("q1", "d2"), ("q2", "d1")]


def estimates(**others):
    random = np.random.default_rng(0)
    prices = random.uniform(100, 900, 40)
    columns = {name: prices + random.normal(0, 30, 40) for name in ("ann", "bob", "cyd")}
    columns |= {name: make(prices, random) for name, make in others.items()}
    return pd.DataFrame(columns).round(1).rename_axis("id").to_csv()


@pytest.mark.parametrize(("low", "high"), [(1990, 2020), (1, 6), (2024, 2025)])
def test_a_column_of_other_numbers_does_not_vote_beside_estimates(read, offers, low, high):
    text = estimates(x=lambda _, random: random.integers(low, high, 40))
    with pytest.raises(InputError, match="'x', which may or may not hold votes") as refusal:
        read(text, kind="numbers")
    without, _ = offers(refusal.value)
    assert read(text, kind="numbers", **without).voters.tolist() == ["ann", "bob", "cyd"]


def test_poor_estimators_still_vote(read):
    text = estimates(
        constant=lambda prices, _: np.full(40, prices.mean()),
        guesser=lambda prices, random: random.permutation(prices),
        biased=lambda prices, _: prices + 300,
    )
    assert len(read(text, kind="numbers").voters) == 6


def readings(read, offers, files, **options):
    """The votes under each set of options that a refusal offers and that reads the files."""
    with pytest.raises(InputError) as refusal:
        read(files, **options)
    found = []
    for offer in offers(refusal.value):
        with suppress(InputError):
            found.append(read(files, **options | offer))
    return found


@pytest.mark.parametrize(
    ("names", "is_split"),
    [
        *product([("question_id", "turn"), ("store", "week"), None], [False, True]),
        (("prompt_id", "model"), False),
    ],
)
@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_an_id_of_two_columns_is_offered(read, offers, names, kind, is_split):
    frame = panel(60, classes=["x", "y"] if kind == "classes" else [1.5, 7.5])[0]
    if names is None:
        ids = [(f"q{n // 20}", f"d{n}") for n in range(60)]
    else:
        ids = [(f"q{n // 2}", "AB"[n % 2]) for n in range(60)]
    frame.index = pd.MultiIndex.from_tuples(ids, names=names)
    parts = {n: frame[n].rename("pred") for n in frame} if is_split else {"votes": frame}
    files = {f"{name}.csv": part.to_csv(header=bool(names)) for name, part in parts.items()}
    found = readings(read, offers, files, kind=kind)
    assert (ids, 3) in [(votes.items.tolist(), len(votes.voters)) for votes in found]


@pytest.mark.parametrize("end", ["", ","])
def test_qrels_whose_topics_look_like_grades(read, offers, end):
    text = "".join(f"{n // 20 + 1},0,{n % 20 + 1},{n % 4}{end}\n" for n in range(60))
    (votes,) = readings(read, offers, {"a.txt": text, "b.txt": text})
    assert (votes.items[-1], votes.classes.tolist()) == ((3, 20), [0, 1, 2, 3])


@pytest.mark.parametrize("last", [None, "2024-05-01 10:00", 0.75])
def test_a_row_per_vote_with_no_header_and_a_fourth_column(read, offers, cast, last):
    frame = panel(30, classes=["x", "y"])[0]
    text = as_long(frame).assign(last=last).to_csv(index=False, header=False)
    found = readings(read, offers, text) if last == 0.75 else [read(text)]
    assert frame.to_dict("index") in map(cast, found)


def test_a_label_before_its_confidence_is_no_voter(read, offers, cast):
    files = {"a.txt": "i1,cat,0.9\ni2,dog,0.6\n", "b.txt": "i1,dog,0.7\ni2,cat,0.8\n"}
    expected = {"i1": {"a": "cat", "b": "dog"}, "i2": {"a": "dog", "b": "cat"}}
    assert expected in map(cast, readings(read, offers, files))


def test_a_word_among_numbers_does_not_make_an_item_the_header(read):
    votes = read("r0,skip,1,2\nr1,1,1,2\nr2,2,2,1\nr3,1,2,2\n", missing="skip")
    assert votes.items.tolist() == ["r0", "r1", "r2", "r3"]


def test_other_numbers_may_outnumber_the_estimates(read, offers):
    ranges = {"lat": (50, 53), "lon": (7, 9), "rooms": (1, 6), "floor": (0, 4)}
    text = estimates(**{n: lambda _, r, it=it: r.integers(*it, 40) for n, it in ranges.items()})
    assert readings(read, offers, text, kind="numbers")[0].voters.tolist() == ["ann", "bob", "cyd"]


@pytest.mark.parametrize(
    "summaries", [["median"], ["max"], ["mean"], ["mean", "median"], ["min", "max", "mean"]]
)
@pytest.mark.parametrize("kind", ["numbers", "grades"])
def test_rounded_summaries_beside_the_votes(read, offers, kind, summaries):
    frame = panel(120, skill=0.5, classes=range(1, 6))[0]
    if kind == "numbers":
        frame = pd.read_csv(StringIO(estimates()), index_col="id")
    text = frame.join(frame.agg(summaries, axis=1).round(1)).to_csv()
    assert readings(read, offers, text, kind=kind)[0].voters.tolist() == ["ann", "bob", "cyd"]


@pytest.mark.parametrize("name", ["actual_price", "PriceTrue", "gold sale price"])
def test_the_truth_under_a_name_of_several_words(read, offers, name):
    votes, *_ = readings(read, offers, estimates(**{name: lambda it, _: it}), kind="numbers")
    assert (votes.voters.tolist(), votes.n_labelled) == (["ann", "bob", "cyd"], 40)


def test_voters_may_share_a_word_for_the_truth(read):
    assert len(read(panel(names=["gpt_correct", "llama_correct"])[0].to_csv()).voters) == 2


def test_a_mark_of_right_and_wrong_beside_a_prediction_is_no_truth(read, cast):
    frame, truth = panel(30, classes=["x", "y"])
    files = {
        f"{name}.csv": pd.DataFrame({"prediction": own, "correct": own == truth}).to_csv()
        for name, own in frame.items()
    }
    assert cast(read(files)) == frame.to_dict("index")


def test_whole_estimates_are_no_classes(read, offers):
    frame = pd.read_csv(StringIO(estimates()), index_col="id").round()
    files = {f"{name}.csv": own.rename("price").to_csv() for name, own in frame.items()}
    for given in (files, frame.to_csv()):
        assert [votes.kind for votes in readings(read, offers, given)] == ["numbers", "open"]


def test_objects_from_id_to_label(read, offers, cast):
    frame, truth = panel(30, classes=["x", "y"])
    files = {f"{name}.json": own.to_json() for name, own in frame.items()}
    with pytest.raises(InputError) as refusal:
        read(files)
    votes = read(files, truth=truth[::-1].to_json(), **next(offers(refusal.value)))
    assert (cast(votes), votes.truth.tolist()) == (frame.to_dict("index"), truth.tolist())


def test_a_year_beside_a_few_estimates(read, offers):
    text = "id,ann,bob,year\na,300,310,1999\nb,120,135,2015\nc,210,190,2004\n"
    assert readings(read, offers, text, kind="numbers")[0].voters.tolist() == ["ann", "bob"]


@pytest.mark.parametrize("text", ["r0,65,53\nr1,35,\nr2,78,74\n", "r0,3,3,\nr1,,2,2\nr2,3,3,2\n"])
def test_a_few_estimates_with_gaps_and_no_header(read, text):
    votes = read(text, kind="numbers")
    assert (votes.items.tolist(), len(votes.voters)) == (["r0", "r1", "r2"], text.count(",") // 3)


def test_a_voter_who_agrees_with_nobody_on_a_few_open_questions_is_no_id(read):
    rows = ["Paris,paris,Lyon", "4,4,four", "Na,Na,S", "Pacific,Pacific,Red", "Austen,Austen,Eliot"]
    assert len(read("\n".join(["gpt,claude,llama", *rows, ""]), kind="open").voters) == 3


def diagnoses(n_cases, n_doctors):
    frame = panel(n_cases, [f"dr {name}" for name in "abcdefghij"[:n_doctors]], 0.9, ["flu", "ok"])[
        0
    ]
    return frame, as_long(frame).set_axis(["case", "doctor", "diagnosis"], axis=1)


@pytest.mark.parametrize("shape", [(3, 2), (3, 3), (50, 3), (4, 10)])
def test_a_sole_reading_of_a_row_per_vote_is_taken(read, cast, shape):
    frame, long = diagnoses(*shape)
    for table in long, long.assign(notes=""):
        assert cast(read(table.to_csv(index=False))) == frame.to_dict("index")


def test_the_voter_may_come_first_in_a_row_per_vote(read, cast):
    frame, long = diagnoses(50, 3)
    assert cast(read(long.iloc[:, [1, 0, 2]].to_csv(index=False))) == frame.to_dict("index")


def test_a_few_rows_that_fit_either_way_round_are_refused(read, offers):
    with pytest.raises(InputError, match="names no voter") as refusal:
        read(diagnoses(2, 3)[1].to_csv(index=False))
    assert [it["id"] for it in offers(refusal.value)] == ["case", "doctor"]


def test_a_column_that_describes_the_item_is_not_a_rows_vote(read, cast):
    frame, long = diagnoses(50, 3)
    long = long.rename(columns={"doctor": "rater"}).assign(ward=np.arange(150) // 3 % 2 + 7)
    assert cast(read(long.to_csv(index=False))) == frame.to_dict("index")


def test_row_numbers_give_way_to_ids_unless_the_truth_goes_by_them(read):
    frame = panel(20)[0].rename_axis("ticket").reset_index()
    assert read(frame.to_csv()).items[0] == "i0"
    assert read(frame.to_csv(), ",label\n0,1\n1,0\n").truth[:2].tolist() == [1, 0]
