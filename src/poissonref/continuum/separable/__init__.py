"""Green's functions that need no mesh, since the variables separate: on boxes, tori, balls and spheres."""
