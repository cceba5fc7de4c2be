"""From cells as they really come to one sound simplicial mesh."""
