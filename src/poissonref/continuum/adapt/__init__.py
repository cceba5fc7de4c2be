"""The estimate of the error, and the refinement that brings it below the tolerance. Start with `refine.py`."""
