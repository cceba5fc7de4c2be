"""The Wasserstein-1 distance between signed measures."""
