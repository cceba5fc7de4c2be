"""Why values are far from their limit. Start with `findings.py`."""
