"""The default estimator on CRISPR screens: a real one, simulated ones, and a genome-wide one."""

import argparse
import resource
import time

import numpy as np
import pandas as pd

import causalprism as cp
from benchmarks.harness import PUBLIC_DATA, has_public_data, print_table, run_parts
from benchmarks.real_world import means, runs, timed
from causalprism.teaching.screen import simulate_screen

LABELS = ["guide", "gene", "rep"]


def real_screen() -> pd.DataFrame:
    return pd.read_csv(PUBLIC_DATA / "screen" / "cells.csv.gz")


def hidden_cells(options: argparse.Namespace) -> None:
    if not has_public_data("the screen"):
        return
    from sklearn.metrics import roc_auc_score

    cells, lines = real_screen(), []
    for gene in ("STAT1", "IFNGR2", "IRF1"):
        for covariates in ([], ["rep"]):
            outcomes = []
            for rng in runs(gene, 10, options):
                controls = cells[cells.gene == "NT"].sample(frac=1, random_state=rng)
                mixed = pd.concat(
                    [cells[cells.gene == gene].sample(400, random_state=rng), controls[:900]]
                )
                tables = [
                    one.drop(columns=list({*LABELS} - {*covariates}))
                    for one in (mixed, controls[900:2300])
                ]
                result, seconds = timed(
                    None, tables[0], baseline=tables[1], depth="umis", covariates=covariates
                )
                is_hit = [bool(target) for target in result.mixture.targets]
                hit = result.row_probabilities().loc[:, is_hit].sum(axis=1)
                outcomes.append((roc_auc_score(mixed.gene == gene, hit), sum(is_hit), seconds))
            lines.append(
                means(
                    f"{gene}{', by batch' * len(covariates)}", outcomes, "AUC", "targets", "CPU s"
                )
            )
    print_table("400 cells of one guide among 900 controls, against 1,400 other controls", lines)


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


def simulated(options: argparse.Namespace) -> None:
    covered, found, led, false = [], [], [], []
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
                found.append(guide.off_target in set(results[guide.name].changes().node))
            else:
                false.append(bool(line.second))
    shares = {
        "share hit is covered": covered,
        "own gene leads": led,
        "off-target is found": found,
        "a target that is not there": false,
    }
    lines = (
        {"of": what, "guides": len(one), "share": np.mean(one)} for what, one in shares.items()
    )
    print_table("Simulated screens: 300 cells a guide, a fourfold change", lines)


def genome_wide(options: argparse.Namespace) -> None:
    import anndata
    from scipy import sparse

    rng, genes, guides, each = (
        np.random.default_rng(options.seed),
        20_000,
        round(500 * options.scale),
        380,
    )
    rates = np.sort(rng.lognormal(-4.6, 2, genes))[::-1].clip(max=60)
    names = ["NT"] * (guides * 20) + [
        f"G{20 + guide}g1" for guide in range(guides) for _ in range(each)
    ]
    parts = []
    for block in np.array_split(np.arange(len(names)), len(names) // 500):
        means_ = np.outer(rng.lognormal(0, 0.3, len(block)), rates)
        guide = (block - guides * 20) // each
        hit = (guide >= 0) & (guide % 2 == 0) & (rng.random(len(block)) < 0.75)
        means_[hit, 20 + guide[hit]] /= 4
        parts.append(sparse.csr_matrix(rng.poisson(means_).astype(np.float32)))
    obs = pd.DataFrame({"guide": names}, index=[f"cell{row}" for row in range(len(names))])
    cells = anndata.AnnData(
        sparse.vstack(parts), obs, pd.DataFrame(index=[f"G{gene}" for gene in range(genes)])
    )
    del parts
    start = time.process_time()
    table = cp.disentangle_conditions(None, cells, condition="guide").summary()
    line = {
        "cells": len(names),
        "guides": guides,
        "CPU s": round(time.process_time() - start),
        "peak MB, with the data": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
        "active guides found": table.own_gene_leads[::2].eq(True).mean(),
        "inert guides called": (table.hit[1::2] > 0).mean(),
    }
    print_table("20,000 sparse genes", [line])


def main() -> None:
    run_parts(
        argparse.ArgumentParser(description=__doc__),
        hidden_cells,
        controls,
        whole_screen,
        simulated,
        genome_wide,
    )


if __name__ == "__main__":
    main()
