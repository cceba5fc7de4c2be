"""The parts of the p-Laplacian in two dimensions: its energy, its labelled points, and Newton's method."""
