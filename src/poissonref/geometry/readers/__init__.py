"""Mesh files: one reader a format, each of which returns every cell of a file or says what it cannot read.

No library serves. meshio 5.3 and meshio++ 17 return part of many valid files without a word, as after a comment among
Abaqus elements, and meshio prints, exits or hangs on others. trimesh fans concave faces and accepts files that are cut
short. VTK weighs hundreds of megabytes, and Gmsh and plyfile are under the GPL.
"""
