"""The lowest eigenpairs of a graph Laplacian. `lowest.py` is the entry."""
