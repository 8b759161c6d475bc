"""Networks as GML, GraphML and SIF.

The first two are the bytes that networkx writes, without the seconds that it takes for a genome.
"""

import re
from collections.abc import Iterator
from typing import IO, Any
from xml.sax.saxutils import escape

from regweave.contract.data import Network

_NOT_PLAIN_GML = re.compile('[^ -~]|[&"]')
_IN_ATTRIBUTES = {'"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#09;"}
_XMLNS = "http://graphml.graphdrawing.org/xmlns"


def write_graph(network: Network, file: IO[bytes], form: str) -> None:
    """Write a network as "gml", "graphml" or "sif". Nodes without edges are kept."""
    lines = {"gml": _gml, "graphml": _graphml, "sif": _sif}[form]
    file.writelines(map(str.encode, lines(network, "pd" if network.directed else "co")))


def _edges(network: Network) -> Iterator[tuple[Any, ...]]:
    """The positions of each edge's ends, its weight and its sign, in order of the first end."""
    edges, index = network.edges, network.nodes.index
    ends = [index.get_indexer(edges[end]) for end in ("regulator", "target")]  # type: ignore[arg-type]
    order = ends[0].argsort(kind="stable")
    columns = [*ends, edges["weight"].to_numpy(), edges["sign"].to_numpy()]
    return zip(*(column[order].tolist() for column in columns), strict=True)


def _gml(network: Network, interaction: str) -> Iterator[str]:
    def quoted(text: str) -> str:
        return '"{}"'.format(_NOT_PLAIN_GML.sub(lambda found: f"&#{ord(found[0])};", text))

    yield "graph [\n" + "  directed 1\n" * network.directed
    for k, (name, symbol) in enumerate(network.nodes["symbol"].items()):
        more = f"    symbol {quoted(symbol)}\n" if symbol else ""
        yield f"  node [\n    id {k}\n    label {quoted(str(name))}\n{more}  ]\n"
    for source, target, weight, sign in _edges(network):
        number = repr(weight).upper()
        if "." not in number:  # Readers take 1E-05 for the whole number 1.
            number = number.replace("E", ".E")
        more = f"    sign {sign}\n" if sign else ""
        yield (
            f"  edge [\n    source {source}\n    target {target}\n    weight {number}\n"
            f'    interaction "{interaction}"\n{more}  ]\n'
        )
    yield "]\n"


def _graphml(network: Network, interaction: str) -> Iterator[str]:
    declared = [
        ("node", "symbol", "string", (network.nodes["symbol"] != "").any()),
        ("edge", "weight", "double", len(network.edges)),
        ("edge", "interaction", "string", len(network.edges)),
        ("edge", "sign", "long", network.edges["sign"].any()),
    ]
    used = [each for *each, is_used in declared if is_used]
    data = {
        name: f'      <data key="d{k}">{{}}</data>\n'.format for k, (_, name, _) in enumerate(used)
    }
    yield (
        f"<?xml version='1.0' encoding='utf-8'?>\n<graphml xmlns=\"{_XMLNS}\" "
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
        f'xsi:schemaLocation="{_XMLNS} {_XMLNS}/1.0/graphml.xsd">\n'
    )
    for k, (owner, name, kind) in reversed(list(enumerate(used))):
        yield f'  <key id="d{k}" for="{owner}" attr.name="{name}" attr.type="{kind}" />\n'
    yield f'  <graph edgedefault="{"directed" if network.directed else "undirected"}">\n'
    ids = [escape(name, _IN_ATTRIBUTES) for name in network.nodes.index]
    for name, symbol in zip(ids, network.nodes["symbol"], strict=True):
        rest = f">\n{data['symbol'](escape(symbol))}    </node>" if symbol else " />"
        yield f'    <node id="{name}"{rest}\n'
    for source, target, weight, sign in _edges(network):
        yield (
            f'    <edge source="{ids[source]}" target="{ids[target]}">\n{data["weight"](weight)}'
            f"{data['interaction'](interaction)}{data['sign'](sign) if sign else ''}    </edge>\n"
        )
    yield "  </graph>\n</graphml>\n"


def _sif_name(name: str) -> str:
    """A name on one line, quoted only where its own first character would open a quote."""
    name = re.sub(r"[\t\r\n]+", " ", name)
    return '"{}"'.format(name.replace('"', '""')) if name.startswith('"') else name


def _sif(network: Network, interaction: str) -> Iterator[str]:
    names = {name: _sif_name(name) for name in network.nodes.index}
    pairs = list(zip(network.edges["regulator"], network.edges["target"], strict=True))
    linked = {name for pair in pairs for name in pair}
    yield from (f"{names[source]}\t{interaction}\t{names[target]}\n" for source, target in pairs)
    yield from (f"{shown}\n" for name, shown in names.items() if name not in linked)
