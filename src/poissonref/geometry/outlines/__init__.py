"""Planar meshes that follow curves: the boundary of an implicit domain, or the jumps of a density.

`tracing` turns the zero set of a function into polynomial `arcs`, `network` cuts those where they meet, `spacing`
chooses their lengths and the points between them, and `triangles` makes the curved cells. All is in unit coordinates
with two entries.
"""
