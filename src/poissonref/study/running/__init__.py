"""Running the trials of a plan, here or on a cluster."""
