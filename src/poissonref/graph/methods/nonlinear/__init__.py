"""The algorithms of the nonlinear methods. Nothing here is imported or compiled for a linear one."""
