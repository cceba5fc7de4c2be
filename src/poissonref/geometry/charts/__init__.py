"""The exact map from each simplex of a domain into space, its refinement, and its inverse."""
