"""Whether a series of timings has drifted, when that began, and by how much.

Correlation cannot be estimated first and a change tested second: a change looks like correlation,
and correlation like a change. So two sets of accounts of the series compete, each with noise of
every kind, and it has drifted when those with a change are far likelier than those without.
Three plainer tests catch changes that fit no account. benchmarks/drift_simulation.py measures the
false alarms of all four together.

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

FEWEST = 12
BURST = 5  # windows: a level that lasts no longer may be interference
MOST_BLOCKS = 48  # a longer series is judged by the means of blocks of windows
MANY = 400  # windows
RESOLUTION = 1e-4  # no timing is steadier than this, and a perfect fit would divide by zero
# The most noise, as a standard deviation, that a slowly wandering but steady series has. With no
# such bound, a short series could pass off any change as wander.
WANDER = 0.3
SPIKE_SIGMAS = 3.5
CHANGE_SIGMAS = 6.0
JOLT_SIGMAS = 5.0
# What shows a drift, by the number of windows. Any one is enough.
LOG_ODDS = {FEWEST: 3.25, 20: 2.7, 40: 3.0, 50: 3.25, 240: 2.7}
ORDER = {14: 100.0, 40: 40.0, 60: 25.0, 120: 12.0}
QUARTERS_RATIO = {30: 2.8, 100: 2.25, 240: 2.0}


@dataclass(frozen=True)
class Drift:
    shape: Shape
    onset: int  # the window at which it began; 0 for a trend from the very start
    ratio: float  # the fitted level at the end over that at the start


@dataclass(frozen=True)
class _Noise:
    """AR(1) plus white noise, and the weight of each account that has it."""

    correlation: float  # of one window with the next
    share: float  # of the variance that is AR(1)
    alone: int
    with_jolt: int
    with_burst: int
    with_change: int


# The weights are no beliefs about boards. They were fitted in simulation, for the most power within
# the bound on false alarms, so the steady side leans to the noise that looks most like a change.
_NOISES = (
    _Noise(0.00, 0.0, 4, 4, 70, 520),
    _Noise(0.50, 0.9, 4, 4, 15, 130),
    _Noise(0.80, 0.5, 4, 4, 7, 50),
    _Noise(0.80, 1.0, 20, 30, 30, 10),
    _Noise(0.95, 0.3, 30, 20, 15, 30),
    _Noise(0.95, 0.5, 4, 8, 15, 50),
    _Noise(0.95, 0.8, 15, 50, 20, 35),
    _Noise(0.95, 1.0, 130, 30, 130, 10),
    _Noise(0.99, 0.8, 15, 50, 95, 10),
    _Noise(0.99, 1.0, 8, 7, 170, 285),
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
    return _change(_without_spikes(np.log(series)), margin) or _early_step(series, margin)


def _change(logs: Floats, margin: float) -> Drift | None:
    tests = ((_log_odds, LOG_ODDS), (_order, ORDER), (_quarters_ratio, QUARTERS_RATIO))
    if not any(
        measure(logs) > np.interp(len(logs), list(bars), list(bars.values()))
        for measure, bars in tests
        if len(logs) >= min(bars)
    ):
        return None
    drift = _describe(logs)
    return drift if max(drift.ratio, 1 / drift.ratio) > 1 + margin else None


def _early_step(series: Floats, margin: float) -> Drift | None:
    """In a soak of hours, a board heats up within the first windows, which pass for a spike.

    In a steady series, the first window is rarely the fastest of several hundred by the margin.
    """
    later, bar = series[len(series) // 20 :], series[0] * (1 + margin)
    if len(series) < MANY or later.min() <= bar:
        return None
    return Drift("step", int(np.argmax(series > bar)), float(np.median(later) / series[0]))


def _without_spikes(logs: Floats) -> Floats:
    """Hampel's filter. A running median keeps steps and ramps as they are."""
    reach = BURST if len(logs) >= 5 * BURST else 2
    spans = np.lib.stride_tricks.sliding_window_view(logs, 2 * reach + 1)
    medians = np.sort(spans)[:, reach]
    # Neighbours' differences are blind to a change of level. Their median is 0.954 sigma.
    limit = SPIKE_SIGMAS * np.sort(np.abs(np.diff(logs)))[len(logs) // 2] / 0.954
    usual = np.sort(logs)[len(logs) // 2]
    expected = np.concatenate([logs[:reach], medians, logs[-reach:]])
    # Near an end there is no median: allow whatever lies between levelling off and steepening.
    # The usual level is allowed too, or a burst close to an end would be drawn out into a step.
    for end, inward in ((expected[:reach], medians), (expected[::-1][:reach], medians[::-1])):
        onward = 2 * (inward[0] - inward[reach]) / reach * np.arange(reach, 0, -1)
        low, high = inward[0] + np.minimum(onward, 0), inward[0] + np.maximum(onward, 0)
        end[:] = np.where(np.abs(end - usual) <= limit, end, np.clip(end, low, high))
    return np.where(np.abs(logs - expected) > limit, expected, logs)


def _order(logs: Floats) -> float:
    """How nearly sorted the series is. A staircase is, and no one curve accounts for it."""
    rising = np.sort(logs)
    disorder = min(np.mean((logs - order) ** 2) for order in (rising, rising[::-1]))
    return float(logs[BURST:-BURST].var() / (disorder + RESOLUTION**2))


def _quarters_ratio(logs: Floats) -> float:
    """A change too large to be wander is a drift, however ragged the way there."""
    quarter = len(logs) // 4
    first, last = np.median([logs[:quarter], logs[-quarter:]], axis=1)
    return math.exp(abs(last - first))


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
    families = _families(blocks, max(2, round(BURST * blocks / count)))
    changes = CHANGE_SIGMAS * np.vstack([family.curves for family in families])
    change_weights = np.concatenate(
        [np.full(len(each.curves), each.weight / len(each.curves)) for each in families]
    )
    lags = np.arange(blocks) - np.arange(blocks)[:, None]
    longest = math.ceil(BURST * blocks / count)
    bursts = np.vstack([(lags >= 0) & (lags <= extra) for extra in range(longest)])
    counts = np.array([1, blocks - 1, len(bursts)])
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
        upsets = np.vstack([jolts, CHANGE_SIGMAS * bursts])
        weights = np.repeat([noise.alone, noise.with_jolt, noise.with_burst] / counts, counts)
        whiteners.append(whitener)
        steady.append(_weigh(upsets @ whitener.T, density * weights))
        drifting.append(_weigh(changes @ whitener.T, density * noise.with_change * change_weights))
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
    ceilings = np.array([[WANDER**2 if n.correlation > 0.9 else np.inf] for n in _NOISES])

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
    for family in _families(count, BURST):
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
