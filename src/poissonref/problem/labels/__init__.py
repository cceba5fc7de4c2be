"""What is known at the start: labelled points, their classes, and sources that are spread out."""
