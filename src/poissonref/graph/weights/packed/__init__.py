"""Weights of 1 between the points of a tree, stored as bits so that the 16 nodes of a leaf are treated at once."""
