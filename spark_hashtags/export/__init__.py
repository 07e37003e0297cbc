"""Networks as files for Gephi, Cytoscape, networkx and the like."""
