"""The scikit-learn API contract of the NumPy estimators and the selectors."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, make_friedman1
from sklearn.feature_selection import (
    RFE,
    RFECV,
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
)
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    cross_val_score,
    permutation_test_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from sklearn_mi import EDGE, KSG, GaussianCopula
from sklearn_mi.datasets import make_gaussian
from sklearn_mi.feature_selection import FeaturewiseMI, MIScorer, MISelector

ESTIMATORS = [EDGE(), KSG(), GaussianCopula()]
CHECKED_ESTIMATORS = [
    *ESTIMATORS,
    EDGE(method="paper"),
    FeaturewiseMI(),
    MISelector(),
    MISelector(1, criterion="jmi"),
]
parametrize_estimators = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


@pytest.mark.filterwarnings("ignore::UserWarning")  # ten rows saturate
@estimator_checks.parametrize_with_checks(CHECKED_ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:No features")
@pytest.mark.parametrize("estimator", CHECKED_ESTIMATORS, ids=repr)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency("MI", estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_selector_output(check):
    check("MISelector", MISelector(2))


@parametrize_estimators
@pytest.mark.parametrize("routing", [False, True])
def test_pipeline_scores_training_rows_without_inflation(estimator, routing):
    X, Y, truth = make_gaussian(2000, random_state=0)
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(StandardScaler(), clone(estimator)).fit(X, Y)
        assert pipeline.score(X, Y) == pytest.approx(truth, abs=0.05)
        assert pipeline.score(X[:1500], Y[:1500]) == pytest.approx(truth, abs=0.05)


@parametrize_estimators
def test_pickle_preserves_the_estimate_and_held_out_score(estimator):
    X, Y, _ = make_gaussian(1200, n_features=2, random_state=0)
    fitted = clone(estimator).fit(X[:1000], Y=Y[:1000])
    restored = pickle.loads(pickle.dumps(fitted))
    assert restored.score() == fitted.mi_
    assert restored.score(X[1000:], Y[1000:]) == fitted.score(X[1000:], Y[1000:])


@pytest.mark.parametrize("correlation", [0.0, 0.8])
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (EDGE(), {"min_cell_size": [4, 16, 64, 256, 1024]}),
        (EDGE(method="paper"), {"bandwidths": [[w] for w in (0.003, 0.03, 0.12, 0.5)]}),
        (KSG(), {"n_neighbors": [1, 3, 30]}),
    ],
    ids=["nested", "paper", "KSG"],
)
@pytest.mark.filterwarnings("ignore::sklearn_mi.SaturationWarning")
def test_grid_search_over_resolution_finds_the_true_mi(estimator, grid, correlation):
    X, Y, truth = make_gaussian(4000, correlation=correlation, random_state=0)
    search = GridSearchCV(estimator, grid, cv=3).fit(X, Y)
    assert search.best_score_ == pytest.approx(truth, abs=0.07)
    assert search.best_estimator_.mi_ == pytest.approx(truth, abs=0.07)


def test_unshuffled_folds_of_sorted_labels_warn():
    with pytest.warns(UserWarning, match="shuffle"):
        assert not cross_val_score(EDGE(), *load_iris(return_X_y=True), cv=3).any()


@parametrize_estimators
def test_score_reuses_the_fitted_encodings(estimator):
    codes = np.random.default_rng(0).integers(4, size=(2000, 1)) * 2.5
    y = codes[:, 0] == 5
    model = clone(estimator).set_params(discrete_features=True)
    model.fit(sparse.csr_array(codes[:1000]), y[:1000])
    for X_test in (codes[1000:], sparse.csr_array(codes[1000:])):
        assert model.score(X_test, y[1000:]) == pytest.approx(0.562, abs=0.05)
    with pytest.raises(ValueError, match="X holds labels, but did not in fit"):
        clone(estimator).fit(codes, y).score(codes.astype(str), y)


@parametrize_estimators
def test_sequential_selection(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 4))
    y = X[:, 1] + X[:, 3] + 0.3 * rng.normal(size=900)
    selector = SequentialFeatureSelector(estimator, n_features_to_select=2, cv=2)
    assert selector.fit(X, y).get_support(indices=True).tolist() == [1, 3]


@parametrize_estimators
def test_permutation_test_score(estimator):
    X, Y, truth = make_gaussian(600, random_state=0)
    score, null_scores, pvalue = permutation_test_score(
        estimator, X, Y, cv=2, n_permutations=9
    )
    assert score == pytest.approx(truth, abs=0.1)
    assert null_scores.mean() == pytest.approx(0, abs=0.05)
    assert pvalue == 0.1


def test_grid_search_sets_scorer_parameters():
    X, y = make_friedman1(600, n_features=20, random_state=0)
    pipeline = make_pipeline(SelectKBest(MIScorer(EDGE()), k=5), Ridge())
    name = "selectkbest__score_func__estimator__min_cell_size"
    # Cells larger than the sample are never split, so every column scores 0.
    search = GridSearchCV(pipeline, {name: [4096, 4]}, cv=3).fit(X, y)
    assert search.best_params_ == {name: 4}
    assert search.best_estimator_[0].get_support()[[0, 1, 3]].all()


@pytest.mark.parametrize("estimator", [None, KSG(n_neighbors=10)], ids=repr)
@pytest.mark.parametrize(
    "make_selector",
    [
        lambda model: SelectFromModel(model, threshold=0.03),
        lambda model: RFE(model, n_features_to_select=5),
    ],
    ids=["SelectFromModel", "RFE"],
)
def test_feature_importances(make_selector, estimator):
    X, y = make_friedman1(3000, n_features=8, random_state=0)
    support = (
        make_selector(FeaturewiseMI(estimator)).fit(X, y).get_support(indices=True)
    )
    assert support.tolist() == [0, 1, 2, 3, 4]


def test_rfecv_keeps_the_informative_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    y = X[:, 0] + X[:, 2] + 0.3 * rng.normal(size=1500)
    selector = RFECV(FeaturewiseMI(), cv=KFold(2), scoring=FeaturewiseMI.score).fit(
        X, y
    )
    assert selector.support_[[0, 2]].all()
    scores = selector.cv_results_["mean_test_score"]
    assert scores[1] > scores[0] + 0.5


def test_routed_sample_weight_reaches_the_selector():
    rng = np.random.default_rng(0)
    X, is_first_group = rng.normal(size=(1000, 2)), np.arange(1000) < 300
    y = np.where(is_first_group, X[:, 0], X[:, 1])
    with sklearn.config_context(enable_metadata_routing=True):
        selector = MISelector(1).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(selector, Ridge().set_fit_request(sample_weight=True))
        assert pipeline.fit(X, y)[0].order_ == [1]
        assert pipeline.fit(X, y, sample_weight=is_first_group)[0].order_ == [0]


@parametrize_estimators
def test_global_generator_is_not_advanced(estimator):
    X, Y, _ = make_gaussian(300, n_features=3, random_state=0)
    generator = sklearn.utils.check_random_state(None)
    initial_state = pickle.dumps(generator)
    assert clone(estimator).fit(X, Y).mi_ == clone(estimator).fit(X, Y).mi_
    assert pickle.dumps(generator) == initial_state


def test_import_loads_no_torch_matplotlib_or_dask():
    code = (
        "import sys, sklearn_mi, sklearn_mi.feature_selection, sklearn_mi.datasets;"
        "sklearn_mi.mutual_info([0, 1] * 50, ['a', 'b'] * 50);"
        "print(sorted({'torch', 'matplotlib', 'dask'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"[]"
