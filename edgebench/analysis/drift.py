"""Whether a series of timings has drifted, when that began, and by how much.

Correlation cannot be estimated first and a change tested second: a change looks like correlation,
and correlation like a change. So two sets of accounts of the series compete, each with noise of
every kind, and it has drifted when those with a change are far likelier than those without.
The odds that this takes are calibrated by benchmarks/drift_simulation.py.

All of it works on logs, as noise in timings is a factor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Shape = Literal["step", "trend"]

FEWEST = 10
MOST_BLOCKS = 48
RESOLUTION = 1e-4  # no timing is steadier than this, and a perfect fit would divide by zero
SPIKE_SIGMAS = 3.5
# The most that a steady series wanders slowly, as a standard deviation. With no such bound, a
# short series could pass off any change as wander.
WANDER = 0.3
CHANGE_SIGMAS = 6.0
JOLT_SIGMAS = 5.0
JOLT_CHANCE = 0.5
# Windows, and the log of the odds that show a drift in that many.
LOG_ODDS = {10: 1.5, 720: 1.5}


@dataclass(frozen=True)
class Drift:
    shape: Shape
    onset: int  # the window at which it began; 0 for a trend from the very start
    ratio: float  # the fitted level at the end over that at the start


@dataclass(frozen=True)
class _Noise:
    """AR(1) plus white noise, with its weight in the accounts without a change and with one."""

    correlation: float  # of one window with the next
    share: float  # of the variance that is AR(1)
    if_steady: float
    if_drifting: float


# Each side leans to the noise that is hardest for it, which is what gives the test its power.
_NOISES = (
    _Noise(0.0, 0.0, 0.05, 0.6),
    _Noise(0.5, 0.9, 0.05, 0.25),
    _Noise(0.8, 0.5, 0.05, 0.05),
    _Noise(0.8, 1.0, 0.05, 0.05),
    _Noise(0.95, 0.5, 0.2, 0.02),
    _Noise(0.95, 0.8, 0.25, 0.01),
    _Noise(0.95, 1.0, 0.25, 0.01),
    _Noise(0.99, 0.8, 0.05, 0.005),
    _Noise(0.99, 1.0, 0.05, 0.005),
)


@dataclass(frozen=True)
class _Family:
    """Curves of one kind, one to a row, each from 0 at the start to 1 at the end."""

    shape: Shape
    weight: float
    onsets: NDArray[np.int_]
    curves: Floats


@dataclass(frozen=True)
class _Accounts:
    """For each noise and curve, what of the likelihood does not depend on the values."""

    filters: Floats  # noise, curve, block; the square of one's output is what its curve explains
    log_weights: Floats  # noise, curve


def find(values: Sequence[float], margin: float = 0.05) -> Drift | None:
    """The drift in evenly spaced timings, if one is shown and its size is beyond the margin."""
    series = np.asarray(values, dtype=float)
    if not np.all(np.isfinite(series) & (series > 0)):
        raise ValueError("drift can be judged only in values that are finite and above zero")
    if len(series) < FEWEST:
        return None
    logs = _without_spikes(np.log(series))
    if _log_odds(logs) < np.interp(len(logs), list(LOG_ODDS), list(LOG_ODDS.values())):
        return None
    drift = _describe(logs)
    return drift if max(drift.ratio, 1 / drift.ratio) > 1 + margin else None


def _hold(count: int) -> int:
    """How many windows a level must last to be more than a burst."""
    return min(max(3, count // 6), 6)


def _without_spikes(logs: Floats) -> Floats:
    """Hampel's filter. A running median keeps steps and ramps as they are."""
    reach = _hold(len(logs)) - 1
    spans = np.lib.stride_tricks.sliding_window_view(logs, 2 * reach + 1)
    medians = np.sort(spans)[:, reach]
    medians = medians[np.clip(np.arange(len(logs)) - reach, 0, len(medians) - 1)]
    # Neighbours' differences are blind to a change of level. Their median is 0.954 sigma.
    sigma = max(np.sort(np.abs(np.diff(logs)))[len(logs) // 2] / 0.954, RESOLUTION)
    return np.where(np.abs(logs - medians) > SPIKE_SIGMAS * sigma, medians, logs)


@lru_cache(maxsize=4)
def _families(count: int, hold: int) -> tuple[_Family, ...]:
    time = np.arange(count)
    steps = np.arange(hold, count - hold + 1)
    late = np.arange(hold - 1, count - hold, math.ceil(count / 120))
    start = np.array([0])

    def ramps(weight: float, onsets: NDArray[np.int_], spans: Sequence[float]) -> _Family:
        """A span is the share of the remaining time that the rise takes; it then levels off."""
        rows = [(at, max(span * (count - 1 - at), hold)) for at in onsets for span in spans]
        begins, lengths = np.array(rows).T
        progress = np.maximum(time - begins[:, None], 0) / lengths[:, None]
        curves = np.minimum(progress, 1)
        if len(spans) > 1:
            curves = np.vstack([curves, -np.expm1(-2 * progress)])
        return _Family(
            "trend", weight, np.resize(begins, len(curves)).astype(int), curves / curves[:, -1:]
        )

    return (
        _Family("step", 0.3, steps, (time >= steps[:, None]).astype(float)),
        ramps(0.35, start, [1]),
        ramps(0.15, late, [1]),
        ramps(0.15, start, [0.04, 0.08, 0.15, 0.25, 0.35, 0.5, 0.7, 0.9]),
        ramps(0.05, late[:: math.ceil(len(late) / 30)], [0.1, 0.3, 0.6]),
    )


@lru_cache(maxsize=4)
def _accounts(count: int) -> tuple[NDArray[np.int_], Floats, _Accounts, _Accounts]:
    """The edges of the blocks, each noise's whitening matrix, and the steady and drifting sides."""
    blocks = count // math.ceil(count / MOST_BLOCKS)
    edges = np.linspace(0, count, blocks + 1).round().astype(int)
    families = _families(blocks, max(2, round(_hold(count) * blocks / count)))
    changes = CHANGE_SIGMAS * np.vstack([family.curves for family in families])
    change_weights = np.concatenate(
        [np.full(len(each.curves), each.weight / len(each.curves)) for each in families]
    )
    jolt_weights = np.array([1 - JOLT_CHANCE, *[JOLT_CHANCE / (blocks - 1)] * (blocks - 1)])
    lags = np.arange(blocks) - np.arange(blocks)[:, None]
    differences = np.diff(np.eye(blocks), axis=0)  # which leave out the unknown level
    whiteners, steady, drifting = [], [], []
    for noise in _NOISES:
        correlation = noise.correlation ** (count / blocks)
        decay = correlation ** np.abs(lags)
        covariance = noise.share * decay + (1 - noise.share) * np.eye(blocks)
        root = np.linalg.cholesky(differences @ covariance @ differences.T)
        whitener = np.linalg.solve(root, differences)
        density = 1 / np.prod(np.diag(root))
        # Under heavy tails one large jolt, dying away slowly, mimics a step. The first row is none.
        jolts = JOLT_SIGMAS * math.sqrt(noise.share * (1 - correlation**2)) * np.triu(decay)
        jolts[0] = 0
        whiteners.append(whitener)
        steady.append(_weigh(jolts @ whitener.T, density * noise.if_steady * jolt_weights))
        drifting.append(_weigh(changes @ whitener.T, density * noise.if_drifting * change_weights))
    without, with_change = (
        _Accounts(*map(np.array, zip(*side, strict=True))) for side in (steady, drifting)
    )
    return edges, np.array(whiteners), without, with_change


def _weigh(curves: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Integrates out each whitened curve's size, taken as standard normal."""
    spread = np.sqrt(1 + (curves**2).sum(axis=1))
    return curves / spread[:, None], np.log(weights / spread)


def _log_odds(logs: Floats) -> float:
    """The Bayes factor of a change against none."""
    edges, whiteners, steady, drifting = _accounts(len(logs))
    white = whiteners @ (np.add.reduceat(logs, edges[:-1]) / np.diff(edges))
    freedom = white.shape[1]
    totals = (white**2).sum(axis=1, keepdims=True) + freedom * RESOLUTION**2
    ceilings = np.array([[WANDER**2 / n.share if n.correlation > 0.9 else np.inf] for n in _NOISES])

    def evidence(accounts: _Accounts) -> float:
        squares = totals - (accounts.filters @ white[..., None])[..., 0] ** 2
        variances = np.minimum(squares / freedom, ceilings)
        return _log_sum(
            accounts.log_weights - (freedom * np.log(variances) + squares / variances) / 2
        )

    return evidence(drifting) - evidence(steady)


def _log_sum(terms: Floats) -> float:
    """scipy's logsumexp would be most of the cost of a verdict."""
    return float(terms.max() + np.log(np.exp(terms - terms.max()).sum()))


def _describe(logs: Floats) -> Drift:
    """The best curve of the likeliest family, by least squares on single windows."""
    count = len(logs)
    centred = logs - logs.mean()
    fits = []
    for family in _families(count, _hold(count)):
        curves = family.curves - family.curves.mean(axis=1, keepdims=True)
        products = curves @ centred
        sizes = products / np.einsum("ij,ij->i", curves, curves)
        squares = centred @ centred - sizes * products + count * RESOLUTION**2
        best = squares.argmin()
        drift = Drift(family.shape, int(family.onsets[best]), math.exp(sizes[best]))
        fits.append((family, squares, centred - sizes[best] * curves[best], drift))

    # Correlated windows are worth fewer, or an elaborate curve would win by following the noise.
    _, squares, residuals, _ = min(fits, key=lambda fit: fit[1].min())
    correlation = max(residuals[1:] @ residuals[:-1] / squares.min(), 0)
    worth = max((count - 2) * (1 - correlation) / (1 + correlation), FEWEST - 2)
    support = [
        _log_sum(math.log(family.weight / len(squares)) - worth / 2 * np.log(squares))
        for family, squares, _, _ in fits
    ]
    return fits[int(np.argmax(support))][-1]
