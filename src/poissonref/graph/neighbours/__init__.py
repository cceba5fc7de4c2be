"""Finding the points within a distance, or the k nearest: a tree for up to three coordinates, a cloud for more."""
