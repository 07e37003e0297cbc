"""Place a small network's nodes for a picture."""

import networkx as nx
import numpy as np

from spark_hashtags.report.values import Record

_EDGES_A_NODE = 4


def picture(nodes: list[Record], edges: list[tuple[str, str, float]]) -> Record:
    """Give each node (id, cluster, ...) an x and a y from 0 to 1, and keep each one's strongest edges, by position."""
    place, graph = {node["id"]: number for number, node in enumerate(nodes)}, nx.Graph()
    graph.add_nodes_from(range(len(nodes)))
    for one, other, _ in sorted(edges, key=lambda edge: (-edge[2], *edge[:2])):
        if min(graph.degree[place[one]], graph.degree[place[other]]) < _EDGES_A_NODE:
            graph.add_edge(place[one], place[other])
    shown = list(graph.edges)
    # An unseen hub for each cluster, and one for the hubs, keep parts that no edge joins from flying apart.
    for number, node in enumerate(nodes):
        graph.add_edge(number, ("hub", node["cluster"]), weight=0.5)
        graph.add_edge(("hub", node["cluster"]), "centre", weight=1.5)
    found = nx.spring_layout(graph, k=2 / np.sqrt(len(graph) + 1), iterations=100, seed=0)
    points = np.array([found[number] for number in range(len(nodes))] or [[0, 0]])
    points = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    placed = [node | {"x": x, "y": y} for node, (x, y) in zip(nodes, points.round(3).tolist(), strict=False)]
    return {"nodes": placed, "edges": shown}
