"""The image of a domain under a user's map, as an atlas of polynomial cells.

`function` holds the map, `start` makes a first mesh of the domain, `seams` glues the ends that meet, `following`
refines until polynomials follow the map, and `overlaps` makes sure that it is one-to-one.
"""
