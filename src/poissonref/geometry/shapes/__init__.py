"""The domains that a user can name: boxes, balls, spheres, polygons and meshes."""
