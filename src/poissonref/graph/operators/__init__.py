"""Functions on the nodes: their calculus, and the sources of a Poisson equation."""
