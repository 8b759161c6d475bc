"""Graph files against networkx's own."""

import io

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from regweave.contract.data import Network, edge_table, node_table
from regweave.formats import write

NAMES = st.text("ab &<>\"'\t\né中{}", min_size=1, max_size=4)


@given(
    symbols=st.dictionaries(NAMES, NAMES | st.just(""), min_size=3, max_size=3),
    edges=st.dictionaries(
        st.tuples(st.integers(0, 2), st.integers(0, 2)),
        st.tuples(st.floats(-1e30, 1e30) | st.just(1e-5), st.integers(-1, 1)),
    ),
)
def test_gml_and_graphml_are_the_bytes_of_networkx(symbols, edges):
    names, graph = list(symbols), nx.DiGraph()
    rows = [(names[a], names[b], *rest) for (a, b), rest in edges.items()]
    for name, symbol in symbols.items():
        graph.add_node(name, **({"symbol": symbol} if symbol else {}))
    for a, b, weight, sign in rows:
        graph.add_edge(a, b, weight=weight, interaction="pd", **({"sign": sign} if sign else {}))
    columns = list(zip(*rows, strict=True)) or [()] * 4
    network = Network(node_table(names, list(symbols.values())), edge_table(*columns))
    for form, theirs in (("gml", nx.write_gml), ("graphml", nx.write_graphml_xml)):
        write(network, ours := io.BytesIO(), form)
        theirs(graph, expected := io.BytesIO())
        assert ours.getvalue() == expected.getvalue()
