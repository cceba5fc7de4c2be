"""Problem files: what they may hold, and how it becomes a problem."""
