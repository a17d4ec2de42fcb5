"""Whatever is done to a file, a reader gives a valid result or an InputError."""

import random
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalprism as cp
from causalprism.arrays import MISSING
from causalprism.formats.tables.writing import table_to_xlsx

CASES = Path(__file__).parent / "cases"
ROUNDS = 200
PIECES = [bytes([byte]) for byte in b'{}()[]<>|,;"\\/*%#=-.e09 \t\r\n\0\xff'] + [b"1e999", b"NA"]
ROWS = pd.DataFrame({"A": ["a0", "a1"] * 5, "B": np.arange(10) / 4, "C": "no", "n": 2})

MODELS = {
    name: (CASES / "networks" / name).read_bytes()
    for name in (
        "plain.bif",
        "quoted-intervals.bif",
        "default-row.bif",
        "hugin-comments.net",
        "samiam.bifxml",
        "genie-deterministic.xdsl",
    )
} | {
    "g.dagitty": b'dag {\nbb="0,0,1,1"\nA [pos="1,2"]\n"a b" -> {B C}\nA <- B\n}',
    "arrows.txt": b'A -> B -> C\n"D" <- A; E\n',
    "g.dot": b'digraph { edge [dir=back]; 0 [label="A"]; subgraph s { 0 -> {B C} } }',
    "g.gml": (CASES / "graphs" / "dowhy.gml").read_bytes(),
    "g.graphml": (CASES / "graphs" / "networkx.graphml").read_bytes(),
    "tetrad.txt": (CASES / "graphs" / "tetrad.txt").read_bytes(),
    "matrix.csv": (CASES / "graphs" / "adjacency.csv").read_bytes(),
    "edges.csv": b"from,to,weight\nA,B,1\nB,C,2\n",
}
TABLES = {
    "export.csv": (CASES / "tables" / "export.csv").read_bytes(),
    "rows.csv": ROWS.to_csv(index=False, quoting=2).encode(),
    "rows.txt": ROWS.to_csv(sep=" ", decimal=",").encode(),
    "rows.xlsx": table_to_xlsx(ROWS),
    "rows.parquet": ROWS.to_parquet(),
}


def damaged(name, data):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        copy = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            start, other = rng.randrange(len(copy) + 1), rng.randrange(len(data))
            piece = rng.choice([b"", rng.choice(PIECES), data[other : other + rng.randrange(30)]])
            copy[start : start + rng.choice([0, 1, len(piece), 12])] = piece
        yield cp.Upload(name, bytes(copy))


@pytest.mark.parametrize("name", MODELS)
def test_damaged_networks(name):
    for upload in damaged(name, MODELS[name]):
        try:
            model = cp.read_model(upload)
        except cp.InputError:
            continue
        assert len(model)
        if isinstance(model, cp.Network):
            assert all(np.allclose(node.cpd.sum(axis=1), 1) for node in model)
        else:
            assert nx.is_directed_acyclic_graph(model)


@pytest.mark.parametrize("name", TABLES)
def test_damaged_tables(name):
    graph = nx.DiGraph([("A", "B"), ("B", "C")])
    for upload in damaged(name, TABLES[name]):
        try:
            table = cp.read_table(upload)
            counts = "n" if "n" in table.columns else None
            baseline = table.take(np.arange(len(table))[::-1])
            seen = cp.match_tables(graph, table, baseline, levels=2, counts=counts).observations()
        except cp.InputError:
            continue
        assert len(seen.mixed) + seen.mixed.left_out <= len(table)
        for node in seen.variables:
            assert {*seen.mixed.codes[node.name]} <= {*range(len(node.states)), MISSING}
