"""Adaptive finite elements for any method that can state its solution on one `Space`."""
