"""Densities on a box that are products, with one factor for each axis."""
