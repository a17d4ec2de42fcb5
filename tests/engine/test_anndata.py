"""An AnnData gives the same numbers as its dense matrix, however it is stored."""

import tracemalloc

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import causalprism as cp
from causalprism import limits
from causalprism.formats.tables import screens

GENES = [f"G{number}" for number in range(28)] + ["STAT1", "HLA-A"]
COUNTS = np.random.default_rng(0).poisson(np.linspace(300, 0.2, 30), (90, 30)).astype(np.float32)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(screens, "_PIECE_CELLS", 700)


def screen(matrix=COUNTS, **layers):
    """Labels are Python strings, which every version of anndata can write."""
    names = pd.Index([f"cell{number}" for number in range(90)], dtype=object)
    guides = pd.Index(["NT", "STAT1g2", "HLA-A_1"], dtype=object)
    columns = {"guide": pd.Categorical.from_codes([0, 1, 2] * 30, guides), "batch": [1, 2] * 45}
    obs, var = pd.DataFrame(columns, names), pd.DataFrame(index=pd.Index(GENES, dtype=object))
    return anndata.AnnData(matrix, obs, var, layers=layers)


def stored(cells, way, path):
    if way == "memory":
        return cells
    cells.write_h5ad(path)
    if way == "backed":
        return anndata.read_h5ad(path, backed="r")
    return path if way == "file" else cp.Upload("cells", path.read_bytes())


@pytest.mark.parametrize("way", ["memory", "file", "upload", "backed"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_named_and_most_expressed_genes_are_kept(layout, way, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "NODES", 5)
    source = stored(screen(layout(COUNTS)), way, tmp_path / "cells.h5ad")
    experiment = cp.match_tables(None, source, condition="guide", covariates="batch")
    seen = experiment.observations("STAT1g2")
    kept = ["G0", "G1", "G2", "STAT1", "HLA-A"]
    assert [(v.name, v.kind) for v in seen.variables[:-1]] == [(gene, "count") for gene in kept]
    for gene in kept:
        assert np.array_equal(seen.mixed.numbers[gene], COUNTS[1::3, GENES.index(gene)])
    assert np.array_equal(seen.baseline.depth, COUNTS[::3].sum(axis=1))
    assert list(seen.mixed.labels[:2]) == ["cell1", "cell4"]
    assert "kept 5 of its 30 genes: the 2 that" in seen.notes[0]


def test_a_few_logged_genes_are_measurements_unless_a_layer_holds_the_counts():
    graph, logged = nx.DiGraph([("stat1", "G3")]), np.log1p(COUNTS)
    for cells, values in ((screen(logged), logged), (screen(logged, counts=COUNTS), COUNTS)):
        seen = cp.match_tables(graph, cells[:40], cells[40:]).observations()
        assert {v.kind for v in seen.variables} == {"count" if values is COUNTS else "measurement"}
        assert np.array_equal(seen.mixed.numbers["stat1"], values[:40, 28])
        assert (seen.mixed.depth is None) == (values is logged)


@pytest.mark.parametrize("way", ["memory", "file"])
@pytest.mark.parametrize("place", ["raw", "raw_counts"])
def test_the_counts_are_found_beside_scaled_values(place, way, tmp_path):
    cells = screen(
        COUNTS - 0.5, spliced=COUNTS // 2, **{"raw_counts": COUNTS} if place != "raw" else {}
    )
    if place == "raw":
        cells.raw = screen(sparse.csr_matrix(COUNTS))
    table = cp.read_table(stored(cells[:, 20:].copy(), way, tmp_path / "cells.h5ad"))
    assert list(table.genes) == GENES[20:]
    assert np.array_equal(table.frame[GENES[20:]], COUNTS[:, 20:])


def test_genes_go_by_their_symbols_unless_the_graph_has_ensembls_numbers():
    cells = screen()
    cells.var["feature_name"] = pd.Categorical([None, *GENES[1:]])
    cells.var_names = [f"ENSG{number:011}" for number in range(30)]
    assert list(cp.read_table(cells).genes) == ["ENSG00000000000", *GENES[1:]]
    assert cp.read_table(cells, expect=["ENSG00000000003"]).genes == ("ENSG00000000003",)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_matrix])
def test_the_counts_of_the_guides_themselves_are_no_genes(layout):
    cells = screen(layout(COUNTS))
    cells.var["feature_types"] = ["CRISPR Guide Capture"] * 2 + ["Gene Expression"] * 28
    table = cp.read_table(cells)
    assert list(table.genes) == GENES[2:]
    assert np.array_equal(table.frame[[*table.genes]], COUNTS[:, 2:])
    assert np.array_equal(table.numbers(table.depth), COUNTS[:, 2:].sum(axis=1))


def test_a_baseline_keeps_the_genes_of_the_mixed_cells(monkeypatch):
    monkeypatch.setattr(limits, "NODES", 4)
    seen = cp.match_tables(None, screen(), screen(COUNTS[:, ::-1].copy())).observations()
    assert list(seen.baseline.numbers) == ["G0", "G1", "STAT1", "HLA-A"]


def test_the_whole_matrix_is_never_dense(monkeypatch):
    monkeypatch.setattr(screens, "_PIECE_CELLS", 10**6)
    monkeypatch.setattr(limits, "GENE_CELLS", 10**5)
    matrix = sparse.random(5000, 20_000, 1e-3, "csr", np.float32, np.random.default_rng(0)).ceil()
    cells = anndata.AnnData(matrix)
    tracemalloc.start()
    table = cp.read_table(cells)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table.genes) == 20
    assert peak < 20e6  # dense, it would take 400 MB


@pytest.mark.parametrize(
    ("label", "genes"),
    [
        ("sgSTAT1_2", ["STAT1"]),
        ("Atg5g1", ["ATG5"]),
        ("NKX2-1-3+STAT1", ["NKX2-1", "STAT1"]),
        ("STAT10", []),
    ],
)
def test_the_genes_in_a_guides_name(label, genes):
    known = {name: name for name in ["STAT1", "AT", "ATG5", "NKX2", "NKX2-1"]}
    assert screens.genes_named(label, known) == genes


def test_a_damaged_file_is_refused(tmp_path):
    data = stored(screen(), "upload", tmp_path / "cells.h5ad").data
    with pytest.raises(cp.InputError, match="damaged or cut short"):
        cp.read_table(cp.Upload("cells.h5ad", data[:-999]))


def test_each_cells_target_is_written_to_obs_on_request():
    counts = COUNTS.copy()
    counts[1::3, 0] = 0
    cells, graph = screen(counts), nx.DiGraph({"G0": []})
    results = cp.disentangle_conditions(graph, cells, condition="guide", levels=3)
    assert list(cells.obs) == ["guide", "batch"]
    cp.annotate(cells, results)
    assert cells.obs["causalprism_target"][1::3].str.contains("G0").all()
    assert cells.obs["causalprism_probability"][1::3].min() > 0.9
    assert cells.obs["causalprism_target"][::3].isna().all()
    with pytest.raises(cp.InputError, match="other cells"):
        cp.annotate(cells[:9].copy(), results)
