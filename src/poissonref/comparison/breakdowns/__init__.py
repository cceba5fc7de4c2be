"""An error in parts: by groups of nodes, or by the steps of the proof. Start with `breakdown.py`."""
