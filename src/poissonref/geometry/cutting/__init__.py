"""Curves, surfaces and solids, cut so that their cells follow the jumps and kinks of formulas."""
