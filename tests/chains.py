"""A chain of three measurements, whose right answers can be worked out by hand."""

import networkx as nx
import numpy as np
import pandas as pd

import causalprism as cp

CHAIN = nx.DiGraph([("Raf", "Mek"), ("Mek", "Erk")])


def chain(rows, seed, *, share=0.0, shift=-3.0, off_target=0.0, level=None):
    """Raf → Mek → Erk, with noise of 1. A ``share`` of the rows have Mek shifted or set."""
    rng, place = np.random.default_rng(seed), np.arange(rows) / rows
    raf, *noise = rng.normal(size=(3, rows))
    mek = raf + noise[0] + shift * (place < share)
    mek = mek if level is None else np.where(place < share, level + 0.2 * noise[0], mek)
    return pd.DataFrame({"Raf": raf, "Mek": mek, "Erk": mek + noise[1] + 3 * (place < off_target)})


def solved(graph=CHAIN, *, through=lambda table: table, options=None, rows=2000, **hit):
    mixed, baseline = through(chain(rows, 1, **hit)), through(chain(rows, 2))
    return cp.disentangle(graph, mixed, baseline=baseline, **options or {})


def nodes(result):
    return sorted(tuple(target) for target in result.mixture.targets)


def check(result, name):
    return next(one for one in result.checks if one.name == name)
