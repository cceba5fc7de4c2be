"""The linear solver for graph Laplacians. Start with `system.py`."""
