"""The search's two models, from scikit-learn. Each gives the places of its picks among the candidates.

Both learn the ranks of the costs, so that a failure, whose cost is infinite, is simply last, and a few very slow points
do not rule. Their libraries take a second to import, which a study without a search must not pay.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

_NOISE = 0.01
_LENGTH_A_FEATURE = 0.26  # the length scale is this times the root of the number of features
_MOST_FITTED = 600
_SHORTLIST = 500
_TREES = 40

Floats = NDArray[np.floating[Any]]


def explore(tried: Floats, costs: Floats, candidates: Floats, size: int, random: np.random.Generator) -> list[int]:
    """Picks by a Gaussian process's expected improvement, which favours the unknown as well as the good.

    Its length scale is fixed: one fitted to a few results rules out parameters that matter only in the best region.
    """
    from scipy.linalg import solve_triangular
    from scipy.special import ndtri
    from scipy.stats import rankdata
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern

    scores = ndtri(rankdata(costs) / (len(costs) + 1))
    kept = _best_and_others(scores, random)
    tried, scores = tried[kept].astype(float), (scores[kept] - scores.mean()) / scores.std()
    kernel = Matern(_LENGTH_A_FEATURE * np.sqrt(tried.shape[1]), nu=1.5)
    # A login node's cores are shared, and sums by several threads could change a pick.
    with threadpool_limits(1):
        process = GaussianProcessRegressor(kernel, alpha=_NOISE, optimizer=None).fit(tried, scores)
        scale = scores @ process.alpha_ / len(scores)
        between = kernel(candidates, tried)
        lead = scores.min() - between @ process.alpha_
        explained = solve_triangular(process.L_, between.T, lower=True, check_finite=False, overwrite_b=True)
        gain = _improvement(lead, scale * (1 + _NOISE - np.einsum("ij,ij->j", explained, explained)))
        listed = np.argsort(-gain, kind="stable")[: max(_SHORTLIST, size)]
        covariance = kernel(candidates[listed]) - explained[:, listed].T @ explained[:, listed]
    picks: list[int] = []
    for _ in range(size):
        gain = _improvement(lead[listed], scale * (covariance.diagonal() + _NOISE))
        gain[picks] = -np.inf
        picks.append(pick := int(gain.argmax()))
        # It counts as measured for the next pick, or the batch would be one point and its twins.
        covariance -= np.outer(covariance[pick], covariance[pick] / (covariance[pick, pick] + _NOISE))
    return [int(listed[pick]) for pick in picks]


def exploit(tried: Floats, costs: Floats, candidates: Floats, size: int, random: np.random.Generator) -> list[int]:
    """Picks by what extremely randomised trees predict. They learn cliffs, and search the best region closely."""
    from scipy.stats import rankdata
    from sklearn.ensemble import ExtraTreesRegressor

    trees = ExtraTreesRegressor(_TREES, random_state=int(random.integers(2**32)))
    predicted = trees.fit(tried, np.log(rankdata(costs))).predict(candidates)
    return [int(place) for place in np.argsort(predicted, kind="stable")[:size]]


def _improvement(lead: Floats, variance: Floats) -> Floats:
    from scipy.special import ndtr

    spread = np.sqrt(variance)
    gain: Floats = lead * ndtr(lead / spread) + spread * np.exp(-((lead / spread) ** 2) / 2) / np.sqrt(2 * np.pi)
    return gain


def _best_and_others(scores: Floats, random: np.random.Generator) -> NDArray[np.intp]:
    """The best points and a random sample of the rest, since fitting a Gaussian process takes cubic time."""
    order, half = np.argsort(scores, kind="stable"), _MOST_FITTED // 2
    return np.concatenate([order[:half], random.permutation(order[half:])[:half]])
