"""Voters of every kind are read through their own classes."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from votary import InputError, Majority, Plurality, Soft, VotingClassifier, Weighted

TINY = [[0], [1], [2]]
X, y = make_classification(600, 6, n_informative=4, n_classes=3, random_state=0)


def frozen_tree(labels):
    return FrozenEstimator(DecisionTreeClassifier().fit(TINY, labels))


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("labels", [[1, 2, 3], ["a", "b", "c"], [-1, 1, 1]])
def test_frozen_voters_give_their_own_labels(voting, labels):
    voters = [
        ("frozen", frozen_tree(labels)),
        ("piped", make_pipeline("passthrough", frozen_tree(labels))),
        ("fresh", DecisionTreeClassifier()),
    ]
    model = VotingClassifier(voters, voting=voting).fit(TINY, labels)
    assert model.predict(TINY).tolist() == labels
    assert model.decide(TINY).confidence.tolist() == [1, 1, 1]


def test_a_frozen_voter_may_know_more_classes_than_y_but_not_others():
    model = VotingClassifier([("old", frozen_tree(["a", "b", "c"]))])
    assert model.fit(TINY[:2], ["a", "b"]).predict(TINY).tolist() == ["a", "b", "c"]
    for labels in ["a", "b", "c"], [1, 2, 3]:
        with pytest.raises(InputError, match="'old' was trained on the classes 0, 1, 2"):
            VotingClassifier([("old", frozen_tree([0, 1, 2]))]).fit(TINY, labels)


def test_a_rule_learns_from_frozen_voters_only_on_rows_said_to_be_new():
    old = LogisticRegression().fit(X[:300], y[:300] + 1)
    for voter in FrozenEstimator(old), CalibratedClassifierCV(FrozenEstimator(old)):
        with pytest.raises(InputError, match=r"'old'.*cv='prefit'"):
            VotingClassifier([("old", voter)], voting=Weighted()).fit(X, y + 1)
    right = (old.predict(X[300:]) == y[300:] + 1).mean()
    for voters in [("old", old)], [("old", FrozenEstimator(old)), ("new", LinearSVC())]:
        model = VotingClassifier(voters, voting=Weighted("accuracy"), cv="prefit")
        assert model.fit(X[300:], y[300:] + 1).rule_.coefficients_[0] == pytest.approx(right)
    with pytest.raises(InputError, match="already fitted"):
        VotingClassifier([("new", LinearSVC())], cv="prefit").fit(X, y)


@pytest.mark.parametrize("labels", [[1, 2, 3], ["a", "b", "c"], [-1, 0, 1]])
@pytest.mark.parametrize("favourite", [0, 2])
def test_class_weights_name_the_users_labels(labels, favourite):
    weights = {labels[favourite]: 100}
    voters = [
        ("plain", LogisticRegression(class_weight=weights)),
        ("piped", make_pipeline(StandardScaler(), LogisticRegression(class_weight=weights))),
        ("tuned", GridSearchCV(LogisticRegression(), {"class_weight": [weights]}, cv=2)),
    ]
    model = VotingClassifier(voters).fit([[0]] * 6, labels * 2)
    assert model.transform([[0]]).tolist() == [[favourite] * 3]
    assert voters[0][1].class_weight == {labels[favourite]: 100}


def test_class_weights_written_for_scikit_learn_still_work_and_typos_do_not():
    def fit(weights):
        voters = [("lr", LogisticRegression(class_weight=weights))]
        return VotingClassifier(voters).fit([[0]] * 3, ["a", "b", "c"])

    assert fit({1: 100}).predict([[0]]).tolist() == ["b"]
    with pytest.raises(InputError, match="'lr' names 'B'"):
        fit({"B": 100})


@pytest.mark.parametrize("voting", ["hard", Weighted(), Soft("log_odds")])
def test_xgboost_with_text_labels_and_a_class_that_a_fold_lacks(voting):
    labels = np.array(["a", "c", "d"])[y]
    labels[0] = "b"
    voters = [
        ("xgb", XGBClassifier(n_estimators=10, n_jobs=1)),
        ("lr", LogisticRegression(class_weight={"b": 2, "d": 1.5})),
    ]
    model = VotingClassifier(voters, voting=voting).fit(X, labels)
    assert model.classes_.tolist() == ["a", "b", "c", "d"]
    assert model.score(X, labels) > 0.7
    assert (model.rule_.voters_ == ["xgb", "lr"]).all()
    assert voting == "hard" or model.rule_.weights_.min() > 0.3  # a shifted column would get none


class ColumnOfFloats(DecisionTreeClassifier):
    def predict(self, X):
        return super().predict(X).astype(float)[:, None]


class Fractions(DecisionTreeClassifier):
    def predict(self, X):
        return super().predict(X) + 0.5


def test_a_column_of_floats_is_read_and_fractions_are_not():
    model = VotingClassifier([("a", ColumnOfFloats()), ("b", ColumnOfFloats())])
    assert model.fit(TINY, ["x", "y", "z"]).predict(TINY).tolist() == ["x", "y", "z"]
    with pytest.raises(InputError, match="'odd' predicted something other"):
        VotingClassifier([("odd", Fractions())]).fit(TINY, [0, 1, 2]).predict(TINY)


def test_a_soft_vote_refuses_margins_by_name():
    with pytest.raises(InputError, match=r"'svm'.*voting='auto'"):
        VotingClassifier([("svm", LinearSVC())], voting="soft").fit(X, y)


@pytest.mark.parametrize("labels", [y, y == 0], ids=["three classes", "two"])
@pytest.mark.parametrize("voter", [LinearSVC(), SGDClassifier(alpha=0.01, random_state=0)])
def test_auto_calibrates_margins(labels, voter):
    def loss(model):
        return log_loss(labels[400:], model.fit(X[:400], labels[:400]).predict_proba(X[400:]))

    ours = loss(VotingClassifier([("margins", voter)], voting="auto"))
    assert ours < 1.1 * loss(CalibratedClassifierCV(voter))


def test_auto_takes_labels_where_margins_are_for_pairs_of_classes():
    voters = [("ovo", SVC(decision_function_shape="ovo")), ("lr", LogisticRegression())]
    model = VotingClassifier(voters, voting="auto").fit(X, y)
    assert model.votes(X).codes()[:, 0].tolist() == model.estimators_[0].predict(X).tolist()


@pytest.mark.parametrize("wrap", [lambda voter: voter, make_pipeline])
def test_sample_weights_reach_a_pipeline_and_are_refused_by_name(wrap):
    model = VotingClassifier([("lr", wrap(LogisticRegression()))])
    assert model.fit([[0]] * 3, [1, 2, 3], sample_weight=[1, 9, 1]).predict([[0]]) == [2]
    with pytest.raises(InputError, match=r"'knn'.*sample weights"):
        model.set_params(estimators=[("knn", wrap(KNeighborsClassifier(1)))]).fit(
            TINY, [1, 2, 3], sample_weight=[1, 1, 1]
        )


def test_a_voters_own_error_names_it():
    with pytest.raises(ValueError, match="Raised by voter 'lr'"):
        VotingClassifier([("lr", LogisticRegression())]).fit([[np.nan], [1]], [0, 1])


def panel_of(*columns, **params):
    voters = [(f"v{number}", frozen_tree(labels)) for number, labels in enumerate(columns)]
    return VotingClassifier(voters, **params).fit(TINY, columns[0])


def test_rejection_is_never_hidden():
    columns = [1, 2, 3], [1, 3, 2], [1, 1, 2]
    model = panel_of(*columns, voting=Majority())
    with pytest.raises(InputError, match=r"reject_label.*decide"):
        model.predict(TINY[:1])
    assert model.decide(TINY).accepted.tolist() == [True, False, True]
    assert model.set_params(reject_label=-1).predict(TINY).tolist() == [1, -1, 2]
    assert model.set_params(reject_label="unsure").predict(TINY).tolist() == [1, "unsure", 2]
    assert model.score(TINY, [1, 2, 2]) == pytest.approx(2 / 3)
    cannot_reject = panel_of([0, 1, 1], [0, 1, 0], [1, 1, 0], voting=Majority())
    assert cannot_reject.predict(TINY).tolist() == [0, 1, 0]


def test_the_decision_function_is_the_signed_vote():
    columns = [-1, 1, 1], [-1, 1, -1], [1, 1, -1]
    assert panel_of(*columns, voting=Plurality()).decision_function(TINY).tolist() == [-1, 3, -1]
    weighted = panel_of(*columns, voting=Weighted([0.1, 0.2, 0.3]))
    assert weighted.decision_function(TINY).tolist() == [0, pytest.approx(0.6), pytest.approx(-0.4)]
    assert weighted.predict(TINY).tolist() == [-1, 1, -1]
    three = panel_of([0, 1, 2], [0, 2, 1], voting=Plurality()).decision_function(TINY)
    assert three.tolist() == [[2, 0, 0], [0, 1, 1], [0, 1, 1]]
