"""Impacts in time series: honesty of the intervals, real data, VAR and PCMCI, and speed.

    python -m benchmarks.impacts [coverage] [awkward] [diabetes] [factors] [finance] [pcmci] [speed]

With no part named, all but ``pcmci`` run; that one takes minutes. Each run draws new diaries.
"""

import secrets
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

import causalprism as cp
from benchmarks import diaries
from benchmarks.harness import PUBLIC_DATA, has_public_data, print_table

LAGS = [1, 2, 3]


def fresh_seeds(runs):
    first = secrets.randbelow(10**9)
    return range(first, first + runs)


def coverage(runs=200):
    rows = []
    for name, simulate in diaries.USUAL.items():
        seeds = fresh_seeds(runs)
        ours = diaries.score(simulate, seeds)
        table, arguments, _ = simulate(np.random.default_rng(0))
        asked = cp.impacts(table, arguments.get("windows", diaries.WINDOWS))
        same = {
            "windows": asked.design.windows,
            "causes": [variable.name for variable in asked.design.variables],
            "effects": asked.effects,
        }
        paper = diaries.score(simulate, seeds[: runs // 2], method="paper", **same)
        papers = {"paper's coverage": paper["coverage"], "paper's width": paper["width"]}
        rows.append({"diary": name, **ours, **papers})
    print_table(f"Simulated diaries, {runs} runs each, and half as many by the paper", rows)


def awkward(runs=100):
    rows = [
        {"diary": name, **diaries.score(simulate, fresh_seeds(runs))}
        for name, simulate in diaries.AWKWARD.items()
    ]
    print_table(f"Diaries that break the assumptions, {runs} runs each", rows)


def diabetes():
    if not has_public_data("the diabetes files"):
        return
    rows, windows = [], ["15min:1h", "75min:2h"]
    for path in sorted((PUBLIC_DATA / "diabetes").glob("*-glucose.csv.gz")):
        meals, doses = (str(path).replace("glucose.csv", f"{k}.csv") for k in ("meals", "boluses"))
        found = cp.impacts(path, windows, events=[meals, doses])
        late = found.to_frame().iloc[1::2].set_index("cause")
        log, moved = pd.read_csv(meals), []
        times = pd.to_datetime(log.pop("meal_ts"), dayfirst=True, format="mixed")
        for weeks in (-3, -2, -1, 1, 2, 3):
            shifted = log.assign(when=times + pd.Timedelta(weeks=weeks))
            links = cp.impacts(path, windows, events=[shifted, doses]).links()
            moved.append((links["cause"] != "bolus_dose").any())
        intervals = {
            cause: "{alpha:.3f} ({low:.3f} to {high:.3f})".format(**late.loc[cause])
            for cause in ("bolus_dose", "carbs_g")
        }
        rows.append(
            {
                "person": path.name[:4],
                **intervals,
                "placebo passed": found.placebo.passed,
                "moved meals significant": f"{sum(moved)} of {len(moved)}",
            }
        )
    print_table("T1D-UOM: mmol/L for each unit or gram, at 75 min to 2 h", rows)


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
    "causalprism, the paper's method": lambda series: our_links(series, method="paper"),
    "statsmodels VAR(3)": var_links,
}


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def factor_run(random, count, persistence, strength, hub):
    """Series that share a hidden AR(1) factor, and some links. A hub moves every other series."""
    times = 3000
    factor = diaries.noise(random, times, persistence)[:, None]
    values = strength * factor * random.uniform(0.5, 1.5, count) + random.normal(
        size=(times, count)
    )
    pairs = [sorted(random.choice(count, 2, replace=False).tolist()) for _ in range(count // 2)]
    truth = {(cause, effect, int(random.choice(LAGS))) for cause, effect in pairs}
    truth |= {(0, effect, 1) for effect in range(1, count) if hub}
    for cause, effect, lag in sorted(truth):
        values[lag:, effect] += 0.4 * values[:-lag, cause]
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
        random = np.random.default_rng()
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


def pcmci():
    finance({"causalprism": our_links, "tigramite PCMCI, ParCorr": pcmci_links})


def least_cpu(*works, rounds=3):
    """The least processor time of each work. They take turns, so that all meet the same load."""
    times = np.empty((rounds, len(works)))
    for turn, place in np.ndindex(times.shape):
        start = time.process_time()
        works[place]()
        times[turn, place] = time.process_time() - start
    return times.min(axis=0)


def speed():
    from statsmodels.tsa.api import VAR

    random, rows = np.random.default_rng(), []
    for days in (90, 900):
        diary = cp.Story(days=days, seed=secrets.randbelow(10**6)).simulate()
        [seconds] = least_cpu(lambda diary=diary: cp.impacts(diary).to_frame(), rounds=5)
        rows.append({"work": f"The story, {days} days", "seconds": seconds})
    z, w = random.random((2, 100_000, 300))
    series = pd.DataFrame(random.normal(size=(100_000, 100)))
    seconds, product, var = least_cpu(
        lambda: cp.impacts(series, LAGS).to_frame(),
        lambda: z.T @ w,
        lambda: VAR(series.to_numpy()).fit(len(LAGS)).pvalues,
    )
    ratios = {"÷ one product": seconds / product, "÷ VAR": seconds / var}
    rows.append({"work": "100 measurements × 100,000 times", "seconds": seconds, **ratios})
    z = w = None
    series = pd.DataFrame(random.normal(size=(100, 500_000)).T, copy=False)
    tracemalloc.start()
    [seconds] = least_cpu(lambda: cp.impacts(series, LAGS).to_frame(), rounds=1)
    peak = (tracemalloc.get_traced_memory()[1] + series.memory_usage().sum()) / 1e9
    tracemalloc.stop()
    ratios = {"÷ one product": seconds / product / 5, "peak GB, with the table": peak}
    rows.append({"work": "100 measurements × 500,000 times", "seconds": seconds, **ratios})
    print_table("Speed. The product is of two matrices of 300 columns and as many times", rows)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (coverage, awkward, diabetes, factors, finance, pcmci, speed)
    }
    for name in sys.argv[1:] or [name for name in parts if name != "pcmci"]:
        parts[name]()
