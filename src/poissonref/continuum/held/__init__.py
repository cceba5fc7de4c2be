"""Labels that hold the solution fixed: on regions, on the boundary, and at points of a curve."""
