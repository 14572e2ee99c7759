"""The search's model: scikit-learn's Gaussian process, fitted to the ranks of the costs."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NOISE = 0.01
_PRIOR_WIDTH = 0.5  # of the logarithm of a length scale
_FIT_STEPS = 8
_MOST_FOR_SCALES = 200
_MOST_FITTED = 600
_SHORTLIST = 500

Floats = NDArray[np.floating[Any]]


class Surrogate:
    """A failure has an infinite cost, and so the last rank. Ranks also keep a few very slow points from ruling."""

    def __init__(self, features: Floats, costs: Floats, random: np.random.Generator) -> None:
        # These take a second to import, which a study without a search must not pay.
        from scipy.special import ndtri
        from scipy.stats import rankdata
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import Matern
        from threadpoolctl import threadpool_limits

        scores = ndtri(rankdata(costs) / (len(costs) + 1))
        scores = (scores - scores.mean()) / scores.std()
        # The roughest kernel, as one more register or one idle warp makes a cliff.
        kernel = Matern(np.ones(features.shape[1]), nu=0.5)
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            for most, optimizer in ((_MOST_FOR_SCALES, _most_probable), (_MOST_FITTED, None)):
                kept = _best_and_others(scores, most, random)
                self._process = GaussianProcessRegressor(kernel, alpha=_NOISE, optimizer=optimizer)
                kernel = self._process.fit(features[kept].astype(float), scores[kept]).kernel_

    def most_promising(self, candidates: Floats, size: int) -> list[int]:
        """By expected improvement. Each pick counts as measured for the next, so that a batch is not one point over."""
        from scipy.linalg import solve_triangular
        from threadpoolctl import threadpool_limits

        process = self._process
        with threadpool_limits(1):
            between = process.kernel_(candidates, process.X_train_)
            mean = between @ process.alpha_
            explained = solve_triangular(process.L_, between.T, lower=True, check_finite=False, overwrite_b=True)
            variance = 1 - np.einsum("ij,ij->j", explained, explained)
            listed = np.argsort(-self._gain(mean, variance), kind="stable")[: max(_SHORTLIST, size)]
            mean, explained = mean[listed], explained[:, listed]
            covariance = process.kernel_(candidates[listed]) - explained.T @ explained
            picks: list[int] = []
            for _ in range(size):
                gain = self._gain(mean, covariance.diagonal())
                gain[picks] = -np.inf
                picks.append(pick := int(gain.argmax()))
                covariance -= np.outer(covariance[pick], covariance[pick] / (covariance[pick, pick] + _NOISE))
        return [int(listed[pick]) for pick in picks]

    def _gain(self, mean: Floats, variance: Floats) -> Floats:
        from scipy.special import ndtr

        scores = self._process.y_train_
        spread = np.sqrt(np.maximum(variance, 1e-9) * (scores @ self._process.alpha_) / len(scores))
        lead = (scores.min() - mean) / spread
        gain: Floats = spread * (lead * ndtr(lead) + np.exp(-(lead**2) / 2) / np.sqrt(2 * np.pi))
        return gain


def _best_and_others(scores: Floats, most: int, random: np.random.Generator) -> NDArray[np.intp]:
    """A fit takes the cube of its points in time."""
    order = np.argsort(scores, kind="stable")
    return np.concatenate([order[: most // 2], random.permutation(order[most // 2 :])[: most // 2]])


def _most_probable(unlikeliness: Callable[..., Any], start: Floats, bounds: Any) -> tuple[Floats, float]:
    """Length scales under a prior. Without one, a few results would rule out parameters that matter elsewhere."""
    from scipy.optimize import minimize

    def penalised(scales: Floats) -> tuple[float, Floats]:
        value, gradient = unlikeliness(scales)
        return value + (scales @ scales) / 2 / _PRIOR_WIDTH**2, gradient + scales / _PRIOR_WIDTH**2

    found = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _FIT_STEPS})
    return found.x, float(found.fun)
