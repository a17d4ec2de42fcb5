"""Impacts in time series: honesty of the intervals, accuracy beside VAR and PCMCI, and speed.

    python -m benchmarks.impacts [coverage] [factors] [finance] [pcmci] [speed]

With no part named, all but ``pcmci`` run; that one takes minutes.
"""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import causalprism as cp
from benchmarks.harness import PUBLIC_DATA, best_seconds, has_public_data, print_table

LAGS = [1, 2, 3]


def persistent_noise(random, shape, persistence):
    """AR(1) noise with variance 1, along the first axis."""
    shocks = random.normal(size=shape) * np.sqrt(1 - persistence**2)
    return lfilter([1], [1, -persistence], shocks, axis=0)


def planted_run(random, times, rate, windows, share):
    """Five events and three effects, with AR(0.8) noise and 20% of each effect missing."""
    events = random.random((times, 5)) < rate
    events[1:, 1] |= events[:-1, 0] & (random.random(times - 1) < 0.5)
    counts = np.column_stack(
        [
            np.convolve(event.astype(float), np.arange(end + 1) >= start)[:times]
            for event in events.T
            for start, end in windows
        ]
    )
    truth = random.normal(size=(counts.shape[1], 3)) * (random.random((counts.shape[1], 3)) < share)
    effects = counts @ truth + persistent_noise(random, (times, 3), 0.8)
    effects[random.random(effects.shape) < 0.2] = np.nan
    series = pd.DataFrame(events, columns=list("abcde")).join(pd.DataFrame(effects))
    return cp.impacts(series, windows, list("abcde")).to_frame().assign(truth=truth.T.ravel())


def coverage(runs=200):
    rows = []
    for times, rate, windows, share in [
        (2000, 0.1, [(1, 1), (2, 5)], 0.3),
        (2000, 0.1, [(1, 1), (2, 5)], 0.0),
        (300, 0.1, [(1, 1), (2, 5)], 0.3),
        (2000, 0.005, [(1, 1), (2, 5)], 0.3),
        (2000, 0.03, [(1, 4), (5, 24)], 0.3),
        (20_000, 0.1, [(1, 1), (2, 5)], 0.3),
    ]:
        random = np.random.default_rng(times)
        frames = [planted_run(random, times, rate, windows, share) for _ in range(runs)]
        false = [
            (f.significant & (f.truth == 0)).sum() / max(f.significant.sum(), 1) for f in frames
        ]
        whole = pd.concat(frames).dropna()
        rows.append(
            {
                "times": times,
                "event rate": rate,
                "windows": windows,
                "true links": share,
                "coverage": whole.truth.between(whole.low, whole.high).mean(),
                "false discoveries": np.mean(false),
                "recall": whole.significant[whole.truth != 0].mean(),
            }
        )
    print_table(f"AR(0.8) noise, 20% missing, {runs} runs each", rows)


def our_links(series, **options):
    frame = cp.impacts(series, LAGS, **options).to_frame()
    links = frame[frame.significant]
    return set(zip(links.cause.astype(int), links.effect.astype(int), links.start, strict=True))


def links_of(p_values):
    """Links by Benjamini–Hochberg from p-values indexed by cause, effect and lag − 1."""
    from statsmodels.stats.multitest import fdrcorrection

    found = fdrcorrection(p_values.ravel())[0].reshape(p_values.shape)
    return {(cause, effect, lag + 1) for cause, effect, lag in np.argwhere(found).tolist()}


def var_links(series):
    from statsmodels.tsa.api import VAR

    p_values = VAR(series.to_numpy()).fit(len(LAGS)).pvalues[1:]
    return links_of(p_values.reshape(len(LAGS), series.shape[1], -1).transpose(1, 2, 0))


def pcmci_links(series):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    search = PCMCI(DataFrame(series.to_numpy()), ParCorr())
    return links_of(search.run_pcmci(tau_min=1, tau_max=len(LAGS))["p_matrix"][:, :, 1:])


METHODS = {
    "causalprism": our_links,
    "causalprism, common_factors=False": lambda series: our_links(series, common_factors=False),
    "statsmodels VAR(3)": var_links,
}


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def factor_run(random, count, persistence, strength, hub):
    """Series that share a hidden AR(1) factor, and some links. A hub moves every other series."""
    times = 3000
    factor = persistent_noise(random, (times, 1), persistence)
    values = strength * factor * random.uniform(0.5, 1.5, count) + random.normal(
        size=(times, count)
    )
    pairs = [sorted(random.choice(count, 2, replace=False).tolist()) for _ in range(count // 2)]
    truth = {(cause, effect, int(random.choice(LAGS))) for cause, effect in pairs}
    truth |= {(0, effect, 1) for effect in range(1, count) if hub}
    for cause, effect, lag in sorted(truth):
        values[lag:, effect] += values[:-lag, cause] > np.median(values[:, cause])
    return pd.DataFrame(values), truth


def factors(runs=10):
    rows = []
    for name, setting in {
        "no factor": (20, 0.0, 0.0, False),
        "no factor, a hub": (20, 0.0, 0.0, True),
        "a factor with no memory": (20, 0.0, 1.5, False),
        "a factor, AR(0.3)": (20, 0.3, 1.5, False),
        "a factor, AR(0.8)": (20, 0.8, 1.5, False),
        "a factor, AR(0.8), 8 series": (8, 0.8, 1.5, False),
        "a factor, AR(0.8), a hub": (20, 0.8, 1.5, True),
    }.items():
        random = np.random.default_rng(7)
        cases = [factor_run(random, *setting) for _ in range(runs)]
        scores = {
            method: np.mean([f1(find(series), truth) for series, truth in cases])
            for method, find in METHODS.items()
        }
        rows.append({"simulation": name, **scores})
    print_table(f"Mean F1 with hidden common factors, {runs} runs each", rows)


def finance(methods=METHODS):
    if not has_public_data("the finance files"):
        return
    files = {}
    for path in sorted((PUBLIC_DATA / "finance" / "returns").iterdir()):
        name = path.name.removesuffix(".csv.gz")
        lines = (PUBLIC_DATA / "finance" / "truth" / f"{name}.csv").read_text().split()
        truth = {tuple(map(int, line.split(","))) for line in lines}
        files[name] = pd.read_csv(path, header=None), truth
    rows = []
    for method, find in methods.items():
        found, seconds = {}, []
        for name, (series, _) in files.items():
            start = time.process_time()
            found[name] = find(series)
            seconds.append(time.process_time() - start)
        linked = [(found[name], truth) for name, (_, truth) in files.items() if truth]
        rows.append(
            {
                "method": method,
                "mean F1": np.mean([f1(links, truth) for links, truth in linked]),
                "recall": np.mean([len(links & truth) / len(truth) for links, truth in linked]),
                "links in nocause": len(found["nocause"]),
                "CPU s a file": np.median(seconds),
            }
        )
    print_table("FinanceCPT (Kleinberg 2013), lags 1 to 3", rows)
    seconds = best_seconds(lambda: cp.impacts(path, LAGS).to_frame())
    print(f"From the gzipped file to the table of impacts: {seconds:.3f} s\n")


def pcmci():
    finance({"causalprism": our_links, "tigramite PCMCI, ParCorr": pcmci_links})


def speed():
    windows = [(1, 1), (2, 3), (4, 6)]
    random = np.random.default_rng(0)
    z, w = random.random((2, 100_000, 300))
    product = best_seconds(lambda: z.T @ w)
    z = w = None
    rows = []
    for times in (100_000, 1_000_000):
        series = pd.DataFrame(random.normal(size=(100, times)).T, copy=False)
        seconds = best_seconds(lambda s=series: cp.impacts(s, windows).to_frame(), repeats=2)
        tracemalloc.start()
        cp.impacts(series, windows)
        peak = tracemalloc.get_traced_memory()[1] + series.memory_usage().sum()
        tracemalloc.stop()
        rows.append(
            {
                "times": times,
                "seconds": seconds,
                "÷ ZᵀW": seconds / (product * times / 100_000),
                "peak GB, with the table": peak / 1e9,
            }
        )
    print_table(f"100 variables, 3 windows; ZᵀW for 100,000 times takes {product:.2f} s", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, factors, finance, pcmci, speed)}
    for name in sys.argv[1:] or [name for name in parts if name != "pcmci"]:
        parts[name]()
