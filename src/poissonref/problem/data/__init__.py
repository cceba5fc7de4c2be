"""Densities that are given as data: on a grid, in an image, or on a mesh."""
