import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from classifier import metrics


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


def test_figures_from_the_confusion_matrix_agree_with_scikit_learn(random):
    truth = random.integers(0, 4, 200)
    predicted = np.where(random.random(200) < 0.6, truth, random.integers(0, 4, 200))
    confusion = metrics.confusion_matrix(truth, predicted, 4)
    np.testing.assert_array_equal(confusion, oracle.confusion_matrix(truth, predicted))
    assert metrics.accuracy(confusion).value == oracle.accuracy_score(truth, predicted)
    assert metrics.kappa(confusion) == pytest.approx(oracle.cohen_kappa_score(truth, predicted))
    assert metrics.no_information_rate(confusion) == np.bincount(truth).max() / 200
    for label in range(4):
        rates, has, given = (
            metrics.label_rates(confusion, label),
            truth == label,
            predicted == label,
        )
        assert rates.sensitivity.value == oracle.recall_score(has, given)
        assert rates.specificity.value == oracle.recall_score(~has, ~given)
        assert rates.positive_predictive_value.value == oracle.precision_score(has, given)
        assert rates.negative_predictive_value.value == oracle.precision_score(~has, ~given)


def test_auc_with_ties_agrees_with_scikit_learn(random):
    positive = random.random(200) < 0.3
    scores = random.integers(0, 6, 200) + positive
    assert metrics.auc(positive, scores) == pytest.approx(oracle.roc_auc_score(positive, scores))


def test_calibration_bins_agree_with_scikit_learn(random):
    confidence = random.random(300).round(2)
    came_true = random.random(300) < confidence**2
    observed, expected = calibration_curve(came_true, confidence, n_bins=10)
    bins = metrics.calibration_bins(came_true, confidence)
    assert [one.observed.value for one in bins] == pytest.approx(observed)
    assert [one.confidence for one in bins] == pytest.approx(expected)


def test_calibration_error_weighs_each_bin_by_its_size():
    error = metrics.calibration_error([True, True, False, True], [1.0, 1.0, 1.0, 0.6])
    assert error == pytest.approx(3 / 4 * (1 / 3) + 1 / 4 * 0.4)


@pytest.mark.parametrize(("hits", "total"), [(0, 1), (0, 10), (3, 10), (10, 10), (854, 1_000)])
def test_intervals_agree_with_scipy(hits, total):
    expected = binomtest(hits, total).proportion_ci(method="wilson")
    assert metrics.Proportion(hits, total).interval == pytest.approx(tuple(expected))


def test_nothing_to_measure_gives_none():
    nothing = metrics.confusion_matrix([], [], 2)
    assert metrics.accuracy(nothing).value is None
    assert metrics.accuracy(nothing).interval == (0, 1)
    assert metrics.kappa(nothing) is None
    assert metrics.auc([True], [0.5]) is None
    assert metrics.calibration_error([], []) is None
