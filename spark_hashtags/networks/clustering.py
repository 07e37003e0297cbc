"""Cluster a graph of bounded size on the driver."""

import graspologic_native
import numpy as np
import scipy.sparse as sp

_TRIALS, _ITERATIONS = 3, 2


def leiden(graph: sp.csr_array, sizes: np.ndarray, resolution: float, seed: int) -> np.ndarray:
    """Number each node's cluster from 1, by falling sum of `sizes`; 0 for a node without edges. Shape (nodes,).

    `graph` holds each undirected edge once.
    """
    edges, cluster = graph.tocoo(), np.zeros(len(sizes), np.int32)
    if not edges.nnz:
        return cluster
    listed = list(zip(map(str, edges.row.tolist()), map(str, edges.col.tolist()), edges.data.tolist(), strict=True))
    _, found = graspologic_native.leiden(
        listed, resolution=resolution, iterations=_ITERATIONS, trials=_TRIALS, seed=seed
    )
    nodes = np.sort(np.array(list(found), int))
    cluster[nodes] = by_size(np.array([found[str(node)] for node in nodes.tolist()]), sizes[nodes])
    return cluster


def by_size(labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Renumber the labels from 1, largest first. Of equal ones, that which appears first leads."""
    _, first, label = np.unique(labels, return_index=True, return_inverse=True)
    return (np.argsort(np.lexsort((first, -np.bincount(label, sizes)))) + 1)[label].astype(np.int32)
