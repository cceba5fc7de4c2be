"""Where the nodes are, and whether labels are in the same units as they."""
