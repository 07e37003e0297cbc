"""Write nodes and edges as GEXF or GraphML."""

import io
import re
from typing import Any

import networkx as nx
import pyarrow as pa

MARK = "spark-hashtags export"
# XML cannot hold these, and its readers turn a carriage return into a line feed.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_RESERVED = {"id", "label", "pid", "start", "end", "viz", "parents", "spells", "slices", "weight"}  # by GEXF


def _text(value: Any) -> Any:
    return _NOT_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", value) if isinstance(value, str) else value


def _attributes(row: dict[str, Any]) -> dict[str, Any]:
    """A column of the --users file gets the prefix listed_ where its name is taken."""
    for name, value in row.pop("attributes", None) or ():
        while name in row or name in _RESERVED:
            name = f"listed_{name}"
        row[name] = value
    return {_text(name): _text(value) for name, value in row.items() if value not in (None, "")}


def graph_file(nodes: pa.Table, edges: pa.Table, kind: str, *, directed: bool) -> bytes:
    """`kind` is gexf or graphml. An end of an edge that is not among the nodes gets its id as its label."""
    graph = nx.DiGraph(name=MARK) if directed else nx.Graph(name=MARK)
    graph.add_nodes_from((_text(row.pop("id")), _attributes(row)) for row in nodes.to_pylist())
    graph.add_edges_from(
        (_text(row.pop("source")), _text(row.pop("target")), _attributes(row)) for row in edges.to_pylist()
    )
    for name, attributes in graph.nodes.items():
        attributes.setdefault("label", name)
    content = io.BytesIO()
    (nx.write_gexf if kind == "gexf" else nx.write_graphml_xml)(graph, content)
    return content.getvalue() + f"<!-- {MARK} -->\n".encode()
