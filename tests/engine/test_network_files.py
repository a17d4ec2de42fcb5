"""Expected values are those of cases/networks/expected.json, of pgmpy, or written out here."""

import gzip
import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalprism as cp
from causalprism import limits
from causalprism.formats.networks.python import network_to_python
from causalprism.problems.network_files import network_text

CASES = Path(__file__).parent / "cases" / "networks"
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))
PLAIN = (CASES / "plain.bif").read_text()


def read(name, text, reader=cp.read_model):
    return reader(cp.Upload(name, text.encode()))


def assert_same_as_pgmpy(network, model):
    assert set(network.names) == set(model.nodes)
    for node in network:
        cpd = model.get_cpds(node.name)
        assert node.parents == tuple(cpd.variables[1:])
        assert node.states == tuple(cpd.state_names[node.name])
        # Rows are normalised, and the public files round to seven decimals.
        np.testing.assert_allclose(node.cpd, cpd.get_values().T, atol=1e-6)


@pytest.mark.parametrize("name", EXPECTED)
def test_case(name):
    expected = EXPECTED[name]
    if "error_names" in expected:
        with pytest.raises(cp.InputError) as refusal:
            cp.read_network(CASES / name)
        assert all(word in str(refusal.value) for word in expected["error_names"])
        return
    network = cp.read_network(CASES / name)
    assert network.names == tuple(expected["nodes"])
    for node, right in zip(network, expected["nodes"].values(), strict=True):
        assert (list(node.states), list(node.parents)) == (right["states"], right["parents"])
        np.testing.assert_allclose(node.cpd, right["rows"], atol=1e-12)


@pytest.mark.parametrize("name", ["asia", "sachs", "child", "insurance", "alarm"])
def test_public_networks_read_as_in_pgmpy(public_data, name):
    from pgmpy.readwrite import BIFReader

    path = public_data / "networks" / f"{name}.bif"
    assert_same_as_pgmpy(cp.read_network(path), BIFReader(str(path)).get_model())


@pytest.mark.parametrize("writer", ["BIFWriter", "XMLBIFWriter", "NETWriter", "XDSLWriter"])
def test_reads_what_pgmpy_writes(writer, tmp_path):
    from pgmpy import readwrite

    model = read("plain.bif", PLAIN).to_pgmpy()
    getattr(readwrite, writer)(model).write(str(tmp_path / "model"))
    assert_same_as_pgmpy(cp.read_network(tmp_path / "model"), model)


@pytest.mark.parametrize(("suffix", "reader"), [(".bif", "BIFReader"), (".xml", "XMLBIFReader")])
def test_pgmpy_reads_what_is_written(suffix, reader, tmp_path):
    from pgmpy import readwrite

    network, path = read("plain.bif", PLAIN), tmp_path / f"model{suffix}"
    cp.write_network(network, path)
    assert_same_as_pgmpy(network, getattr(readwrite, reader)(str(path)).get_model())


def test_javabayes_dialect():
    network = read(
        "old.bif",
        """/* no commas, and no bar */ network "n" { property "credal; none" ; }
        variable "A" { type discrete[2] { "lo" "hi" }; property "position = (1, 2)" ; }
        variable B { type discrete[2] { no yes }; } // bare
        probability ( "A" ) { table 3e-1 /* lo */ .7 ; }
        probability ( "B" "A" ) { table 0.9 0.2 0.1 0.8 ; }""",
    )
    assert network == cp.read_network(CASES / "default-row.bif")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_gzip(encoding):
    data = (CASES / "accents.bif").read_text("utf-8").replace("\n", "\r\n").encode(encoding)
    network = cp.read_network(cp.Upload("a.bif.gz", gzip.compress(data)))
    assert network == cp.read_network(CASES / "accents.bif")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(b1, a0)", "(b0, a0)", "Line 21: .* already given"),
        ("(b1, a0)", "(b7, a0)", "Line 21: .*'b7' of B"),
        ("0.3, 0.7;", "0.3;", "Line 13: .* 1 number, not 2"),
        ("[ 3 ]", "[ 4 ]", "Line 6: .* 4 states but lists 3"),
        ("C | B, A", "C | B, Q", "Line 18: .* Q, which is not a declared"),
        ("variable C", "varable C", "Line 9 is not BIF"),
    ],
)
def test_errors_give_the_line(old, new, message):
    with pytest.raises(cp.InputError, match=f"^bad.bif: {message}"):
        read("bad.bif", PLAIN.replace(old, new, 1))


@pytest.mark.parametrize("name", ["plain.bif", "hugin-comments.net", "genie.xdsl", "samiam.bifxml"])
def test_every_truncation_is_refused(name):
    text = (CASES / name).read_text().rstrip()
    for end in range(0, len(text), 3):
        with pytest.raises(cp.InputError):
            read(name, text[:end])


GRAPHS = json.loads((CASES.parent / "graphs" / "expected.json").read_text())
TETRAD = """Graph Nodes:\nA;B;C;Z\n\nGraph Edges:\n1. A --> B dd nl\n2. C <-- B\n3. A --> C

Graph Attributes:\nScore: -5.1\n\nGraph Node Attributes:\nScore: [A: 1.0;B: 2.0]\n"""
DOT = """strict digraph { n1 [label="A"]; gap [style=invis]; gap -> Z; n1 -> Z [style=invis]
    subgraph cluster_x { label="X"; edge [dir=back]; C:w -> "B"; C -> n1 }
    n1 -> B [arrowhead=tee]; Z [label=<<b>Z</b>>]; C -> Z [color=transparent] }"""
GML = """Creator "igraph"\nVersion 1\ngraph\n[ directed 1 node [ id 0 name "A" ] node [ id "B" ]
    node [ id 2 label "C" ] node [ id 3 label "Z" ]
    edge [ source 0 target "B" ] edge [ source "B" target 2 ] edge [ source 0 target 2 ] ]"""


@pytest.mark.parametrize("name", GRAPHS)
def test_shared_graphs(name):
    expected, path = GRAPHS[name], CASES.parent / "graphs" / name
    if "refused" in expected or "or_refused" in expected:
        with pytest.raises(cp.InputError, match=r"one direction|could be a header"):
            cp.read_graph(path)
        return
    graph = cp.read_graph(path)
    assert (sorted(graph), sorted(map(list, graph.edges))) == (expected["nodes"], expected["edges"])


def test_a_table_of_edges_keeps_marks_and_lone_nodes(tmp_path):
    graph = nx.DiGraph([("A, a", "B", {"added": True}), ("B", "C", {"added": False})])
    graph.add_node("Z")
    cp.write_network(graph, tmp_path / "g.csv")
    assert list(cp.read_table(tmp_path / "g.csv").cells("added")) == ["True", "False", ""]
    again = cp.read_graph(tmp_path / "g.csv")
    assert (list(again), list(again.edges)) == (list(graph), list(graph.edges))


def test_the_row_names_of_r_are_no_nodes():
    graph = read("g.txt", '"from" "to"\n"1" "A" "B"\n"2" "B" "C"\n')
    assert list(graph.edges) == [("A", "B"), ("B", "C")]


def test_hugin_with_bare_states_and_percent():
    network = read(
        "n.net",
        """net { name = bn; software = "aGrUM"; node_size = (50 50); }
        node A { states = (lo hi ); label = "A"; } node B { states = (no yes ); }
        potential ( A ) { data = ( 30 70); }
        potential ( B | A ) { data = (( 0.9 0.1) % A=lo
        ( 20 80)); }""",
    )
    for node, right in zip(network, cp.read_network(CASES / "default-row.bif"), strict=True):
        assert node.states == right.states
        np.testing.assert_allclose(node.cpd, right.cpd)


def test_hugin_with_bare_intervals():
    text = "node D { states = ([-1;1.5[ [1.5;3] ); } potential ( D ) { data = ( 0.5 0.5); }"
    assert read("n.net", text)["D"].states == ("[-1;1.5[", "[1.5;3]")


def test_a_name_that_pgmpy_cannot_read_from_bif_is_told_of(tmp_path):
    from pgmpy.readwrite import XMLBIFReader

    network = cp.Network([cp.Node("blood pressure", ["lo", "hi"], cpd=[0.5, 0.5])])
    with pytest.warns(UserWarning, match="'blood pressure'.*XMLBIF"):
        cp.write_network(network, tmp_path / "n.bif")
    cp.write_network(network, tmp_path / "n.xml")
    assert_same_as_pgmpy(network, XMLBIFReader(str(tmp_path / "n.xml")).get_model())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.txt", 'dag {\nbb="0,0,1,1"\nA [exposure,pos="-1,2"]\nZ\nA -> B -> C\nA -> C\n}'),
        ("g.dagitty", "dag{ Z; C <- {A -> B} }"),
        ("g.dot", "digraph G { node [shape=box]; rankdir=LR; Z; A -> {B C}; B -> C [w=1] }"),
        ("g.txt", "# mine\nA -> B -> C\nC <- A\nZ\n"),
        ("g.txt", "A B {}\nB C {}\nA C {}\nZ\n"),
        ("g.txt", "1. A -> B, B -> C\n- A --> C; Z"),
        ("g.txt", '[1] "[Z][A][B|A][C|A:B]"'),
        ("g.txt", TETRAD),
        ("g.csv", "Node 1,Edge,Node 2\nA,-->,B\nC,<--,B\nA,-->,C\nZ,,\n"),
        ("g.csv", "A,B,C,Z\n0,1,-0.5,0\n0,0,1,0\n0,0,0,0\n0,0,0,0\n"),
        ("g.tsv", "Z\tA\tB\tC\nC\t0\t0\t0\t0\nB\t0\t0\t0\t1\nA\t0\t0\t1\t1\nZ\t0\t0\t0\t0\n"),
        ("g.dot", DOT),
        ("g.gml", GML),
        ("g.csv", "A,B\nB,C\nA,C\nZ\n"),
        ("g.csv", "Edges;;\nTo;weight;From\nB;1,5;A\nC;2;B\nC;2;A\n;;Z\n"),
        ("g.csv", '"","from","to"\n"1","A","B"\n"2","B","C"\n"3","A","C"\n"4","Z",""\n'),
    ],
)
def test_graphs(name, text):
    graph = read(name, text, cp.read_graph)
    assert set(graph) == {"A", "B", "C", "Z"}
    assert set(graph.edges) == {("A", "B"), ("B", "C"), ("A", "C")}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "dag {\nA <-> B }", "Line 2: A <-> B .* confounder"),
        ("g.txt", "A -- B", "no direction"),
        ("g.txt", "A -> B\nB -> A", "cycle"),
        ("rows.csv", "A,B,C\nx,y,z\n", "no edge list"),
        ("g.csv", "from,to\n", "no edges"),
        ("g.txt", "rain -> wet\nWET -> slip", "'wet' and 'WET' may be one node"),
        ("g.txt", "A -> B\nA, B -> C", "Line 2: .* not a node, nor edges"),
        ("g.txt", "My graph of the garden\nA -> B", "Line 1: .* not a node"),
        ("g.txt", "A -> B [weight=2]", "not a node"),
        ("g.txt", "A o->B", "leaves the cause open"),
        ("g.txt", "A->B\nB--C", "no direction"),
        ("g.txt", TETRAD.replace("Z", "(Z)"), "Z is marked as latent"),
        ("g.txt", TETRAD.replace("3. A", "3. Q"), "no edge between"),
        ("g.dot", "digraph" + "{" * 30 + "A" + "}" * 30, "30 levels of braces"),
        ("g.csv", "Source,Target,Type\nA,B,Undirected", "no direction"),
        ("rows.csv", "id,group\n1,a\n2,a\n3,b\n", "id, group, could be a header"),
        ("rows.csv", "1.5,2\n2,3.5\n", "looks like data"),
        ("g.txt", 'dag { U [pos="1,2",latent]; U -> A; U -> B }', "U is marked as latent"),
        ("g.dot", "digraph { A -> B [dir=both] }", "hidden confounder"),
        ("g.dot", "digraph { A -> B [dir=both, arrowtail=odot] }", "leaves the cause open"),
        ("g.dot", "digraph { A -> B [arrowhead=none] }", "no direction"),
        ("g.dot", "graph { A -- B }", "no direction"),
        ("g.dot", "digraph { A -> ", "not DOT"),
        ("g.gml", GML.replace("directed 1", ""), "no direction"),
        ("rows.csv", "A,B\n" + "x,y\n" * 9, "looks like data"),
        ("n.net", "net {}\ndecision D { }", "D is of type 'decision'"),
        ("n.xdsl", '<smile><nodes><noisymax id="N"/></nodes></smile>', "N is of type 'noisymax'"),
        ("n.bif", "<html></html>", "neither XMLBIF nor XDSL"),
        ("n.bif", "\x89PNG\0\0", "not a text file"),
        ("g.txt", "A -> B", "graph without CPDs"),
    ],
)
def test_refusals(name, text, message):
    with pytest.raises(cp.InputError, match=message):
        read(name, text, cp.read_network)


def test_size_limits(monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 400)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 450)
    assert len(cp.read_network(CASES / "plain.bif")) == 3
    with pytest.raises(cp.InputError, match="the limit is 400"):
        read("plain.bif", PLAIN * 2)
    with pytest.raises(cp.InputError, match="unpacks to more"):
        cp.read_network(cp.Upload("a.gz", gzip.compress(PLAIN.encode() * 2)))


ODD = ["=1+1", "<script>", "table", "property", "a//b", "/*", '"', "\\u0041", " a", "a b", "\r\n."]
NAMES = st.one_of(st.sampled_from(ODD), st.text(min_size=1, max_size=5)).filter(str.strip)


@st.composite
def networks(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    nodes = []
    for name in draw(st.lists(NAMES, min_size=1, max_size=4, unique=True)):
        states = draw(st.lists(NAMES, min_size=1, max_size=3, unique=True))
        parents = draw(st.permutations(nodes))[: draw(st.integers(0, 2))]
        rows = int(np.prod([len(parent.states) for parent in parents]))
        cpd = rng.dirichlet([0.2] * len(states), rows)
        nodes.append(cp.Node(name, states, [parent.name for parent in parents], cpd=cpd))
    return cp.Network(draw(st.permutations(nodes)))


@pytest.mark.parametrize("suffix", [".bif", ".xmlbif", ".json"])
@given(network=networks())
def test_round_trip(suffix, network):
    names = "".join(name for node in network for name in (node.name, *node.states))
    if suffix == ".xmlbif" and any(c < " " and c not in "\t\r\n" for c in names):
        with pytest.raises(cp.InputError, match="XML cannot hold"):
            network_text(network, suffix)
        return
    again = read(f"n{suffix}", network_text(network, suffix))
    assert (again, again.names) == (network, network.names)


@given(networks())
def test_dagitty_round_trip(network):
    graph = read("g.dagitty", network_text(network, ".dagitty"))
    assert list(graph) == list(network.names)
    assert nx.utils.graphs_equal(graph, network.graph)


@given(networks())
def test_python_round_trip(network):
    node = next(iter(network))
    mixture = cp.Mixture([({}, 1 / 3), ({node.name: node.states[0]}, 2 / 3)])
    rebuilt = {}
    exec(network_to_python(network, mixture), rebuilt)
    assert (rebuilt["network"], rebuilt["mixture"]) == (network, mixture)


@pytest.mark.parametrize(
    "text",
    [
        "a -> b # known\nb -> c // likely\n",
        "from,to,weight\na,b,1\nb,c,0.5\na,c,0\n",
        "from,to,present\na,b,TRUE\nb,c,TRUE\na,c,FALSE\n",
        "from,to,strength,lag\na,b,1,0\nb,c,0.9,0\na,c,0,1\n",
        ",a,b,c\na,-,x,\nb,,-,x\nc,,,-\n",
        "from,to\na,b\nb,c\nc,NA\n",
        "child/parent,a,b,c\na,0,0,0\nb,1,0,0\nc,0,1,0\n",
        "digraph { 1 [label=<a>]; 2 [label=<<b>b</b>>]; 1 -> 2 -> c }",
    ],
)
def test_what_is_written_beside_an_edge_counts(text):
    graph = read("g.txt", text, cp.read_graph)
    assert (set(graph), set(graph.edges)) == ({*"abc"}, {("a", "b"), ("b", "c")})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + d -> b", "quotation marks"),
        ("a -> b (0.5)", "quotation marks"),
        ("from,to,directed\na,b,TRUE\nb,c,FALSE\n", "b -- c has no direction"),
        ("from,to,is_directed\na,b,no\n", "a -- b has no direction"),
        ("a -> b 0.5\nb -> c 0.7", "'b 0.5' seems to be the node 'b'"),
        ("child,parent\nb,a\nc,a;b\n", "'a;b' seems to be the node"),
        ("digraph { a -> b } digraph { b -> c }", "2 graphs"),
        ("[('a', 'b'), ('b', 'c')]", "no edge list"),
        ('*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n1 2\n', "no format"),
    ],
)
def test_more_than_a_name_is_no_node(text, message):
    with pytest.raises(cp.InputError, match=message):
        read("g.txt", text, cp.read_graph)
