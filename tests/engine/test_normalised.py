"""Normalised counts are read as the counts that they were made from, and nothing else is."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import causalprism as cp


def counts(seed=0, cells=400):
    rng = np.random.default_rng(seed)
    means = np.geomspace(0.002, 60, 120) * rng.lognormal(0, 0.4, (cells, 1))
    return pd.DataFrame(rng.poisson(means)).add_prefix("G")


def normalised(raw, total=1e4):
    return raw.div(raw.sum(axis=1), axis=0) * total


def mixed_rows(table, **options):
    return cp.match_tables(None, table[:350], table[350:], **options).observations().mixed


def assert_counts(rows, raw):
    assert list(rows.numbers) == list(raw)
    assert np.array_equal(pd.DataFrame(rows.numbers), raw[:350])
    np.testing.assert_allclose(rows.depth, raw[:350].sum(axis=1), rtol=1e-4)


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([1, 1e4, 1e6]), st.sampled_from([0, np.e, 2, 10]))
def test_the_counts_come_back_exactly(seed, total, base):
    raw = counts(seed).assign(G0=1)
    values = normalised(raw, total)
    values = np.log1p(values) / np.log(base) if base else values
    assert_counts(mixed_rows(values.astype(np.float32)), raw)


def test_from_an_anndata():
    raw = counts().rename(index=str)
    matrix = sparse.csr_matrix(np.log1p(normalised(raw)))
    assert_counts(mixed_rows(anndata.AnnData(matrix, raw[[]], raw.T[[]])), raw)


def test_the_depth_still_follows_the_genes_that_were_left_out():
    raw = counts()
    depth = mixed_rows(np.log1p(normalised(raw)).iloc[:, :85]).depth
    assert np.ptp(depth / raw[:350].sum(axis=1)) < 1e-6


def test_rounded_values_beside_other_columns():
    raw = counts().iloc[:, 30:]
    table = np.log1p(normalised(raw)).round(4)
    table["mitochondrial"] = np.random.default_rng(1).uniform(0.1, 3, 400)
    table["treated"] = (np.arange(400) >= 320).astype(int)
    source = cp.Upload("cells.csv", table.to_csv(index=False).encode())
    seen = cp.match_tables(None, source, condition="treated", control="1").observations("0")
    assert np.array_equal(pd.DataFrame(seen.mixed.numbers), raw[:320])
    assert any("turned back into raw counts" in note for note in seen.notes)


@pytest.mark.parametrize("decimals", [1, 6])
def test_measurements_that_are_often_0_stay_measurements(decimals):
    values = np.random.default_rng(0).normal(1, 2, (400, 15)).clip(0).round(decimals)
    assert mixed_rows(pd.DataFrame(values)).depth is None


def test_scaled_genes_are_refused_unless_the_user_insists():
    logs = np.log1p(normalised(counts().iloc[:, 25:65]))
    scaled = pd.concat([(logs - n).add_suffix(f"_{n}") for n in (1, 2, 3, 4)], axis=1)
    with pytest.raises(cp.InputError, match=r"scaled or corrected.*depth=False"):
        mixed_rows(scaled)
    assert mixed_rows(scaled, depth=False).depth is None
