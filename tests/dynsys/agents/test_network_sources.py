"""Tests of networks built from graphs, matrices, tables, files and block models."""

import gzip
import math

import networkx
import numpy as np
import pandas
import pytest
from scipy import sparse

import dynsys
from dynsys import InputError, read_network

NODES_CSV = "id,camp\nann,x\nbob,x\ncy,y\ndi,y\n"


@pytest.fixture
def network_reader(tmp_path):
    """Return a function that writes `edges` and `nodes` to files and calls `read_network` on them."""

    def write_and_read_network(edges, nodes=NODES_CSV, **options):
        (tmp_path / "edges.txt").write_text(edges)
        (tmp_path / "nodes.csv").write_text(nodes)
        return read_network(tmp_path / "edges.txt", tmp_path / "nodes.csv", **options)

    return write_and_read_network


def test_all_source_formats_give_identical_runs(tmp_path):
    graph = networkx.karate_club_graph()
    clubs = dict(graph.nodes(data="club"))
    networkx.write_graphml(graph, tmp_path / "k.graphml")
    networkx.write_gml(graph, tmp_path / "k.gml")
    networkx.write_weighted_edgelist(graph, tmp_path / "k.txt")
    networkx.write_edgelist(graph, tmp_path / "k.edgelist")
    (tmp_path / "k.gml.gz").write_bytes(gzip.compress((tmp_path / "k.gml").read_bytes()))
    sources = [
        (graph, "club"),
        (graph, clubs),
        (networkx.to_scipy_sparse_array(graph), list(clubs.values())),
        (sparse.triu(networkx.to_scipy_sparse_array(graph)), pandas.Series(clubs)),
        (networkx.to_pandas_edgelist(graph).iloc[::-1], clubs),
        *((tmp_path / name, "Club") for name in ("k.graphml", "k.gml", "k.gml.gz")),
        (tmp_path / "k.graphml", clubs),
        (tmp_path / "k.txt", clubs),
        (tmp_path / "k.edgelist", clubs),
    ]
    runs = [dynsys.simulate_agents(*source, rounds=20) for source in sources]
    assert all(run.values.tolist() == runs[0].values.tolist() for run in runs)
    assert all(run.notes == () for run in runs)
    assert (runs[0].network.ties.toarray() == networkx.to_numpy_array(graph)).all()


def test_assortativity_matches_networkx():
    graph = networkx.Graph(networkx.karate_club_graph().edges)
    networkx.set_node_attributes(graph, {node: node % 3 for node in graph}, "kind")
    actual = dynsys.simulate_agents(graph, "kind", rounds=1).assortativity.ties
    assert actual == pytest.approx(networkx.attribute_assortativity_coefficient(graph, "kind"))


def test_mixing_averages_weight_fractions_and_edge_targets_respond(network_reader):
    edges = "source,target,weight\nann,bob,3\nann,cy,1\nbob,di,10\ncy,di,2\n"
    network = network_reader(edges, directed=True)
    assert network.mixing.tolist() == [[(3 / 4 + 0) / 2, (1 / 4 + 1) / 2], [0, 1]]
    assert network.strengths.tolist() == [3 / 5, math.inf]
    run = dynsys.simulate_agents(network, rounds=50, first_value=0.25)
    assert run.values[3] == 0.25 and "1 agent without a neighbor" in run.summary()
    assert run.groups[1].value == pytest.approx(run.values[2])
    assert run.to_dict()["groups"][1]["strength"] is None


def test_self_loops_duplicates_and_ungrouped_nodes_are_handled(network_reader):
    edges = ["ann bob", "bob ann", "ann ann", "ann cy", "cy di", "cy eve", "di fay"]
    network = network_reader("\n".join(edges), NODES_CSV + "eve,\n")
    assert network.ids.tolist() == ["ann", "bob", "cy", "di"]
    assert network.ties.toarray()[0].tolist() == [0, 1, 1, 0]
    assert network.notes == (
        "Left out 2 nodes without a group, such as 'eve', and 2 edges with them.",
        "Left out 1 self-loop.",
        "Merged 1 repeated edge: each edge counts once.",
    )
    weighted_network = network_reader("\n".join(f"{edge} 1.5" for edge in edges) + "\nann di 0")
    assert weighted_network.ties.toarray()[0].tolist() == [0, 3, 1.5, 0]


def test_irregular_formatting_gives_same_network(network_reader):
    expected = network_reader("source,target,weight\nann,bob,0.5\nbob,cy,2\n")
    actual = network_reader(
        "Our ties\n\nFrom;To;Weight\nann ;bob;0,5\n;;\nBob;CY;2\n",
        "Members\nParty\tName\nx\tann\n\nX\tbob\ny\tcy\ny\tdi\ny\tdi\n",
    )
    assert (actual.ties != expected.ties).nnz == 0 and actual.groups.tolist() == [0, 0, 1, 1]


def test_numeric_ids_match_in_table_with_text_ids(network_reader):
    assert network_reader("01 02\n", "id,group\n01,a\n02,b\nzed,b\n").tie_count == 1


@pytest.mark.parametrize("max_id", [3, 10**15])
def test_numeric_ids_missing_from_node_table_are_dropped(network_reader, max_id):
    network = network_reader(f"0 {max_id}\n0 -1\n0 2\n0 4\n0 {10**16}", f"id,group\n{max_id},a\n1,a\n0,b\n")
    assert network.ties.toarray()[2].tolist() == [1, 0, 0] and "4 nodes" in network.notes[0]


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("ann bob 1\n\nbob cy -2\n", NODES_CSV, r"edges\.txt, line 3: the weight -2.0 is negative"),
        ("source,target\nann,bob\ncy\n", NODES_CSV, r"edges\.txt, line 3: 'target' is empty"),
        ("ann bob\n", NODES_CSV + "ann,y\n", r"nodes\.csv, line 6: the node 'ann' is listed again"),
        ("1 2\n", NODES_CSV, "No edge joins two nodes that have a group"),
        ("from,to\n1,2\n2,#N/A\n", "1 a\n2 b\n", r"line 3: target '#N/A' is not an integer"),
        ("Our ties\n1 2\n2x 1\n1 2\n", "1 a\n2 b\n", r"line 3: source '2x' is not an integer"),
        ("source,target\n", NODES_CSV, "no edge between"),
    ],
)
def test_invalid_network_files_raise_descriptive_errors(network_reader, edges, nodes, message):
    with pytest.raises(InputError, match=message):
        network_reader(edges, nodes)


def test_graph_files_cannot_load_entities_or_execute_code(tmp_path):
    (tmp_path / "secret").write_text("x")
    entity = f'<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">'
    (tmp_path / "g.graphml").write_text(f"<!DOCTYPE g [{entity}]><graphml>&e;</graphml>")
    with pytest.raises(InputError, match=r"g\.graphml: not a valid graph file"):
        read_network(tmp_path / "g.graphml", "camp")
    edge = "edge [ source 0 target 1 ] "
    nodes = 'node [ id 0 camp "1+1" ] node [ id 1 camp "exit()" ] '
    (tmp_path / "g.gml").write_text(f"graph [ {nodes}{edge}{edge}]")
    assert read_network(tmp_path / "g.gml", "camp").group_names == ("1+1", "exit()")


@pytest.mark.parametrize("reverse_probability", [0.02, 0.1])
def test_block_model_edge_counts_match_link_probabilities(reverse_probability):
    sizes, link_probabilities = np.array([300, 500]), np.array([[0.3, 0.02], [reverse_probability, 1e-3]])
    network = dynsys.block_model(sizes, link_probabilities, seed=1)
    expected = (np.outer(sizes, sizes) - np.diag(sizes)) * link_probabilities
    assert (np.abs(network.tie_weights - expected) < 4 * np.sqrt(2 * expected)).all()
    assert network.directed == (reverse_probability != 0.02) == ((network.ties != network.ties.T).nnz > 0)
    assert not network.ties.diagonal().any()


def test_block_model_supports_complete_and_large_sparse_blocks():
    complete_network = dynsys.block_model([4, 6], np.ones((2, 2)))
    assert complete_network.strengths == pytest.approx([3 / 6, 5 / 4])  # equation 4 of the paper
    sparse_network = dynsys.block_model([10**6], [[2e-8]])  # 5e11 pairs, too many to enumerate
    assert abs(sparse_network.tie_count - 10**4) < 4 * 100


@pytest.mark.parametrize("edges", ["Our ties\n1 2\n2 3\n", "1 2 {}\n2 3 {}\n", "1.0 2\n2.0 3\n"])
def test_numeric_edge_list_variants_give_same_network(network_reader, edges):
    network = network_reader(edges, "1 a\n2 a\n3 b\n")
    assert network.ties.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert not network.notes


def test_attributes_are_required_only_for_grouped_nodes(network_reader):
    nodes = "id,camp,price\nann,x,1\nbob,y,2\ncy,,\n"
    assert network_reader("ann bob", nodes, attributes=["price"]).attributes["price"].tolist() == [1, 2]
    with pytest.raises(InputError, match="line 5: 'price' is empty"):
        network_reader("ann bob", nodes + "di,y,\n", attributes=["price"])


def test_duplicate_directed_edge_is_reported_in_notes(network_reader):
    assert "Merged 1 repeated edge" in network_reader("ann bob\nann bob\n", directed=True).notes[0]


def test_node_names_are_matched_across_chunks(network_reader, monkeypatch):
    monkeypatch.setattr("dynsys.tabular.reader._CHUNK_SIZE", 2)
    edges = "from,to\nann,bob\nBOB ,cy\n,\neve,di\ncy,di\nbob ,eve\n"
    network = network_reader(edges, directed=True)
    assert np.argwhere(network.ties.toarray()).tolist() == [[0, 1], [1, 2], [2, 3]]
    assert network.notes == ("Left out 1 node without a group, such as 'eve', and 2 edges with them.",)
    with pytest.raises(InputError, match="line 8: 'target' is empty"):
        network_reader(edges + "ann,\n")


@pytest.mark.parametrize("byte_count", [7, 8, 247, 248, 300])
def test_names_differing_only_in_last_character_are_distinct(network_reader, byte_count):
    name_a, name_b, name_c = ("é" + "x" * (byte_count - 3) + suffix for suffix in "abc")
    edges = f"from,to\n{name_a},{name_b}\n{name_c},{name_a}\n{name_b}{'y' * 20},{name_c}\n"
    network = network_reader(edges, f"id,group\n{name_a},1\n{name_b},1\n{name_c},2\n", directed=True)
    assert np.argwhere(network.ties.toarray()).tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize(
    ("edges", "nodes", "row_label"),
    [
        ("ann bob\nbob cy\ncy di", NODES_CSV + "Total,4\n", "Total"),
        ("ann bob\nbob cy\ncy di", NODES_CSV + "Gesamt,4\n", "Gesamt"),
        ("ann bob\nbob cy\ncy di", NODES_CSV.replace("cy,", "x subtotal,two\ncy,"), "x subtotal"),
        ("1 2\n2 3", "id,group\n1,0\n2,0\n3,1\nSumme,1\n", "Summe"),
        ("a b\nb c", "id,group\na,0\nb,0\nc,1\nTOTAL,1\n", "TOTAL"),
    ],
)
def test_summary_row_in_node_table_is_rejected(network_reader, edges, nodes, row_label):
    with pytest.raises(InputError, match=f"nodes.csv: the row '{row_label}'.* looks like a total"):
        network_reader(edges, nodes)


def test_agent_named_total_and_isolated_agent_are_accepted(network_reader):
    assert len(network_reader("ann bob\ncy Total", NODES_CSV + "Total,z\n", directed=True)) == 5
    assert network_reader("ann bob\nbob cy", NODES_CSV + "eve,z\n").sizes.tolist() == [2, 2, 1]
