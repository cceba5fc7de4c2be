"""Arithmetic given as text: its syntax, its bounds on boxes, and where its narrow features are."""
