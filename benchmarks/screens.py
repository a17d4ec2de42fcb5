"""The default estimator on CRISPR screens: a real one, simulated ones, and a genome-wide one."""

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import causalprism as cp
from benchmarks.harness import PUBLIC_DATA, has_public_data, print_table, run_parts, scaled
from benchmarks.real_world import means, runs, timed
from causalprism.teaching.screen import simulate_screen

LABELS = ["guide", "gene", "rep"]
HIDDEN = ["STAT1", "IFNGR2", "IRF1"]


def real_screen() -> pd.DataFrame:
    return pd.read_csv(PUBLIC_DATA / "screen" / "cells.csv.gz")


def hidden(cells: pd.DataFrame, gene: str, rng) -> tuple[pd.DataFrame, pd.DataFrame]:
    """400 cells of one guide among 900 controls; and 1,400 other controls."""
    controls = cells[cells.gene == "NT"].sample(frac=1, random_state=rng)
    mixed = pd.concat([cells[cells.gene == gene].sample(400, random_state=rng), controls[:900]])
    return mixed, controls[900:2300]


def _aucs(title: str, hits_of: Callable, options: argparse.Namespace) -> None:
    """``hits_of`` gives each mixed cell's probability of a hit, and the CPU seconds."""
    from sklearn.metrics import roc_auc_score

    cells, lines = real_screen(), []
    for gene in HIDDEN:
        outcomes = []
        for rng in runs(gene, 30, options):
            mixed, baseline = hidden(cells, gene, rng)
            hits, seconds = hits_of(mixed, baseline)
            outcomes.append((roc_auc_score(mixed.gene == gene, hits[: len(mixed)]), seconds))
        lines.append(means(gene, outcomes, "AUC", "CPU s") | {"spread": np.std(outcomes, 0)[0]})
    print_table(title, lines)


def hidden_cells(options: argparse.Namespace) -> None:
    def hits(mixed, baseline):
        tables = [one.drop(columns=LABELS) for one in (mixed, baseline)]
        result, seconds = timed(None, tables[0], baseline=tables[1])
        is_hit = [bool(target) for target in result.mixture.targets]
        return result.row_probabilities().to_numpy()[:, is_hit].sum(axis=1), seconds

    if has_public_data("the screen"):
        _aucs("400 cells of one guide among 900 controls, against 1,400 others", hits, options)


def labelled(_: argparse.Namespace) -> None:
    """How well the cells can be told apart at all, as some escape their knock-out."""
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.preprocessing import scale

    if not has_public_data("the screen"):
        return
    screen, lines = real_screen(), []
    classifier = LogisticRegressionCV(Cs=[0.001, 0.003, 0.01, 0.03], scoring="roc_auc")
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    for gene in HIDDEN:
        cells = screen[screen.gene.isin([gene, "NT"])]
        shares = cells.drop(columns=[*LABELS, "umis"]).div(cells.umis, axis=0)
        logs, is_hit = scale(np.log1p(shares * cells.umis.median())), cells.gene == gene
        scores = cross_val_predict(classifier, logs, is_hit, cv=folds, method="decision_function")
        lines.append({"case": gene, "cells": is_hit.sum(), "AUC": roc_auc_score(is_hit, scores)})
    print_table("A classifier that is given the labels of all cells, cross-validated", lines)


def controls(options: argparse.Namespace) -> None:
    if not has_public_data("the screen"):
        return
    cells = real_screen().query("gene == 'NT'")
    splits = {
        "at random": [rng.random(len(cells)) < 0.4 for rng in runs("split", 40, options)],
        "by depth": [cells.umis > cells.umis.median(), cells.umis <= cells.umis.median()],
        "one batch against the others": [
            cells.rep == batch for batch in ("rep_1", "rep_2", "rep_3")
        ],
    }
    pairs = {how: [(cells[one], cells[~one]) for one in parts] for how, parts in splits.items()}
    pairs["rep_3 against rep_2"] = [(cells[cells.rep == "rep_3"], cells[cells.rep == "rep_2"])]
    pairs["each batch against each other, in four fifths of the cells"] = [
        tuple(some[some.rep == batch] for batch in pair)
        for some in (cells.sample(frac=0.8, random_state=rng) for rng in runs("pairs", 8, options))
        for pair in itertools.permutations(sorted(set(cells.rep)), 2)
    ]
    lines = []
    for how, samples in pairs.items():
        results = (
            cp.disentangle(None, a.drop(columns=LABELS), baseline=b.drop(columns=LABELS))
            for a, b in samples
        )
        lines.append(
            means(how, [(any(result.mixture.targets),) for result in results], "report one")
        )
    print_table("Controls against controls, with no options", lines)


def whole_screen(options: argparse.Namespace) -> None:
    if not has_public_data("the screen"):
        return
    cells = real_screen().drop(columns="guide")
    start = time.process_time()
    results = cp.disentangle_conditions(None, cells, condition="gene", covariates="rep")
    seconds = (time.process_time() - start) / len(results)
    print_table(
        f"The real screen, in {seconds:.3f} CPU seconds a guide",
        results.summary().to_dict("records"),
    )


def mixscape_hits(cells: pd.DataFrame, labels) -> tuple[np.ndarray, float]:
    """Each cell's probability of a knock-out by pertpy's mixscape, and the CPU seconds."""
    import anndata
    import pertpy

    start, counts = time.process_time(), cells.drop(columns=[*LABELS, "umis"])
    logs = np.log1p(counts.to_numpy("float32") / cells[["umis"]].to_numpy("float32") * 1e4)
    obs = pd.DataFrame({"label": list(labels), "rep": list(cells.rep)}).rename(index=str)
    data, tool = anndata.AnnData(logs, obs), pertpy.tl.Mixscape()
    tool.perturbation_signature(data, "label", "NT", split_by="rep")
    tool.mixscape(data, "label", "NT", layer="X_pert")
    return np.nan_to_num(data.obs.mixscape_class_p_ko.to_numpy(float)), time.process_time() - start


def mixscape(options: argparse.Namespace) -> None:
    """The peer on the very same cells as ``hidden_cells``, and its time beside ours."""
    if not find_spec("pertpy"):
        print("Install pertpy to compare with mixscape.")
        return
    if not has_public_data("the screen"):
        return

    def hits(mixed, baseline):
        labels = ["mixed"] * len(mixed) + ["NT"] * len(baseline)
        return mixscape_hits(pd.concat([mixed, baseline]), labels)

    _aucs("mixscape on the hidden cells", hits, options)
    cells = real_screen()
    # mixscape refuses a guide that has only one cell.
    cells, lines = cells[cells.duplicated("guide", keep=False)], []
    for column in ("gene", "guide"):
        labels = cells[column].where(cells.gene != "NT", "NT")
        table, start = (
            cells.drop(columns=["gene", "guide"]).assign(label=labels),
            time.process_time(),
        )
        count = len(cp.disentangle_conditions(None, table, condition="label", covariates="rep"))
        ours, theirs = time.process_time() - start, mixscape_hits(cells, labels)[1]
        lines.append(
            {"by": column, "conditions": count, "CPU s": ours, "÷ mixscape": ours / theirs}
        )
    print_table("The whole screen", lines)


def simulated(options: argparse.Namespace) -> None:
    covered, named, found, led, false = [], [], [], [], []
    for rng in runs("simulated", 50, options):
        screen = simulate_screen(guides=4, seed=rng)
        results = cp.disentangle_conditions(
            None, screen.cells, condition="guide", covariates="batch"
        )
        for guide, line in zip(screen.guides, results.summary().itertuples(), strict=True):
            if guide.gene is None:
                false.append(line.hit > 0)
                continue
            covered.append(line.low <= guide.hit <= line.high)
            led.append(bool(line.own_gene_leads))
            if guide.off_target:
                named.append(guide.off_target in set(results[guide.name].changes().node))
                found.append(guide.off_target in line.second)
            else:
                false.append(bool(line.second))
    shares = {
        "share hit is covered": covered,
        "own gene leads": led,
        "off-target gene is named": named,
        "off-target is a second target": found,
        "a target that is not there": false,
    }
    lines = (
        {"of": what, "guides": len(one), "share": np.mean(one)} for what, one in shares.items()
    )
    print_table("Simulated screens: 300 cells a guide, a fourfold change", lines)


def write_genome_wide(path: Path, guides: int, seed: int) -> None:
    """400 cells for each guide, a twentieth of them controls. Every other guide lowers its gene."""
    import anndata
    from scipy import sparse

    rng, genes, controls, each = np.random.default_rng(seed), 20_000, 20 * guides, 380
    rates = np.sort(rng.lognormal(-4.6, 2, genes))[::-1].clip(max=60)
    names = ["NT"] * controls + [f"G{guide}g1" for guide in range(guides) for _ in range(each)]
    pool, parts = rng.choice(genes, 2**22, p=rates / rates.sum()).astype(np.int32), []
    for block in np.array_split(np.arange(len(names)), len(names) // 500):
        # Each molecule is drawn with its gene, and a hit cell loses three in four of one gene's.
        cell = np.repeat(
            np.arange(len(block)), rng.poisson(rates.sum() * rng.lognormal(0, 0.3, len(block)))
        )
        gene, guide = pool[rng.integers(len(pool), size=len(cell))], (block - controls) // each
        lost = np.where((guide % 2 == 0) & (rng.random(len(block)) < 0.75), guide, -1)
        kept = (gene != lost[cell]) | (rng.random(len(cell)) < 0.25)
        ones = np.ones(kept.sum(), dtype=np.float32)
        parts.append(sparse.csr_matrix((ones, (cell[kept], gene[kept])), (len(block), genes)))
    obs = pd.DataFrame(
        {"guide": pd.Categorical(names)}, index=pd.Index(map(str, range(len(names))), dtype=object)
    )
    var = pd.DataFrame(index=pd.Index([f"G{gene}" for gene in range(genes)], dtype=object))
    anndata.AnnData(sparse.vstack(parts), obs, var).write_h5ad(path)


def genome_wide(options: argparse.Namespace) -> None:
    guides = scaled(500, options)
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as elsewhere:
        cells, summary = Path(folder, "screen.h5ad"), Path(folder, "summary.csv")
        elsewhere.submit(write_genome_wide, cells, guides, options.seed).result()
        command = [
            "causalprism",
            "disentangle",
            cells,
            "--condition",
            "guide",
            "--summary",
            summary,
        ]
        start, process = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        table = pd.read_csv(summary)
    line = {
        "guides": guides,
        "seconds": round(time.perf_counter() - start),
        "peak MB": usage.ru_maxrss // 1000,
        "active guides found": table.own_gene_leads[::2].eq(True).mean(),
        "inert guides called": (table.hit[1::2] > 0).mean(),
    }
    print_table(f"{400 * guides:,} cells × 20,000 sparse genes, from .h5ad by the command", [line])


def main() -> None:
    run_parts(
        argparse.ArgumentParser(description=__doc__),
        hidden_cells,
        labelled,
        controls,
        whole_screen,
        mixscape,
        simulated,
        genome_wide,
    )


if __name__ == "__main__":
    main()
