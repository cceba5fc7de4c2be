"""The peers of `solve`: NGSolve with Dirac loads on meshes graded by hand, and scikit-fem as it comes.

Each returns a function from points to values.
"""

import ast
import functools
import operator

import numpy as np

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def _coefficient(node):
    """A formula's syntax tree as an NGSolve expression."""
    import ngsolve

    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return getattr(ngsolve, name)
        case ast.UnaryOp(ast.USub(), operand):
            return -_coefficient(operand)
        case ast.BinOp(left, ast.Pow(), ast.Constant(power)):
            return functools.reduce(operator.mul, [_coefficient(left)] * power)
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](_coefficient(left), _coefficient(right))
        case ast.Call(function, [argument]):
            return _coefficient(function)(_coefficient(argument))


def _shape(domain):
    from netgen import occ

    def face(vertices):
        ring = [occ.Pnt(x, y, 0) for x, y in vertices]
        return occ.Face(occ.Wire([occ.Segment(a, b) for a, b in zip(ring, ring[1:] + ring[:1], strict=True)]))

    match domain:
        case {"shape": "ball", "center": [x, y], "radius": radius}:
            return occ.WorkPlane().Circle(x, y, radius).Face()
        case {"shape": "ball", "center": center, "radius": radius}:
            return occ.Sphere(occ.Pnt(*center), radius)
        case {"shape": "box", "lower": [a, b], "upper": [c, d]}:
            return face([(a, b), (c, b), (c, d), (a, d)])
        case {"shape": "box", "lower": lower, "upper": upper}:
            return occ.Box(occ.Pnt(*lower), occ.Pnt(*upper))
    return functools.reduce(operator.sub, map(face, domain.get("holes", [])), face(domain["vertices"]))


def _corners(domain):
    """The re-entrant corners of a polygon whose rings run anticlockwise."""
    corners = []
    for number, ring in enumerate(map(np.array, [domain.get("vertices", np.zeros((0, 2))), *domain.get("holes", [])])):
        before, after = ring - np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0) - ring
        turns = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
        corners += ring[(turns < 0) != (number > 0)].tolist()
    return corners


def _moons():
    from netgen import occ

    def moon(x, y, side):
        ring = occ.WorkPlane().Circle(x, y, 1.2).Face() - occ.WorkPlane().Circle(x, y, 0.8).Face()
        return ring * occ.WorkPlane().MoveTo(x - 2, y - (side < 0) * 2).Rectangle(4, 2).Face()

    corners = [[x + r, y] for x, y in [(0, 0), (1, 0.5)] for r in (-1.2, -0.8, 0.8, 1.2)]
    return [moon(0, 0, 1), moon(1, 0.5, -1)], 5, corners


def _inclusion():
    from netgen import occ

    return [occ.WorkPlane().Circle(0.4, 0.55, 0.25).Face()], 4, []


# The dense parts of a density that jumps, drawn by hand, with their density and their corners.
DRAWN = {"two_moons": _moons, "square_inclusion": _inclusion}


def with_ngsolve(table, degree, levels, width, finest, grading, drawn=None):
    """The mesher grades from `width` down to `finest` at sources and corners, and `levels` geometric layers follow."""
    import ngsolve as ng
    from netgen import meshing, occ

    points, values = np.array(table["labels"]["points"], float), np.array(table["labels"]["values"], float)
    dim = points.shape[1]
    with ng.TaskManager():
        whole = _shape(table["domain"])
        parts, dense, corners = drawn() if drawn else ([], 1, [])
        for part in parts:
            part.faces.name = "dense"
            whole -= part
        shape = occ.Glue([whole, *parts, *(occ.Vertex(occ.Pnt(*[*point, 0][:3])) for point in points)])
        graded = np.array([*points, *corners, *_corners(table["domain"])])
        for vertex in shape.vertices:
            vertex.hpref = float(np.linalg.norm(graded - tuple(vertex.p)[:dim], axis=1).min() < 1e-9)
        sizes = meshing.MeshingParameters(maxh=width, grading=grading)
        for point in graded:
            sizes.RestrictH(*[*point, 0][:3], finest)
        mesh = ng.Mesh(occ.OCCGeometry(shape, dim=dim).GenerateMesh(mp=sizes))
        if levels:
            mesh.RefineHP(levels, 0.35)
        is_curved = bool(drawn) or table["domain"]["shape"] == "ball"
        if is_curved:
            mesh.Curve(degree)
        if drawn:
            rho = mesh.MaterialCF({"dense": dense}, default=1)
        else:
            rho = ng.CF(_coefficient(ast.parse(table.get("density", "1"), mode="eval").body)).Compile()
        space = ng.H1(mesh, order=degree)
        u, v = space.TnT()
        extra = 2 if "density" in table or is_curved else 0
        form = ng.BilinearForm(
            rho**2 * ng.grad(u) * ng.grad(v) * ng.dx(bonus_intorder=extra), condense=True, symmetric=True
        )
        space.FreeDofs()[0] = space.FreeDofs(True)[0] = False
        preconditioner = ng.Preconditioner(form, "bddc", inverse="sparsecholesky") if dim == 3 else None
        form.Assemble()
        load = ng.LinearForm(space)
        for point, weight in zip(points, values - values.mean(), strict=True):
            load += (weight * v)(*point)
        load.Assemble()
        load.vec.data += form.harmonic_extension_trans * load.vec
        solution = ng.GridFunction(space)
        if preconditioner:
            solution.vec.data = ng.solvers.CGSolver(form.mat, preconditioner, tol=1e-9, maxiter=500) * load.vec
        else:
            solution.vec.data = form.mat.Inverse(space.FreeDofs(True), inverse="sparsecholesky") * load.vec
        solution.vec.data += form.harmonic_extension * solution.vec
        solution.vec.data += form.inner_solve * load.vec
        mass, weight, mean = ng.Integrate(ng.CF((rho, rho**2, rho**2 * solution)), mesh, order=degree + 6)

    def evaluate(at):
        with ng.TaskManager():
            found = mesh(*at.T)
            inside = found["nr"] >= 0  # A curved mesh leaves out a sliver of the ball.
            values = np.full(len(at), np.nan)
            values[inside] = mass**2 * (solution(found[inside])[:, 0] - mean / weight)
        return values

    return evaluate


def with_skfem(problem, cells):
    """Degree 4 on an even mesh with Dirac loads, for planar domains."""
    import skfem
    from skfem.helpers import dot, grad

    points, triangles = problem.domain.triangulation(cells)
    basis = skfem.Basis(skfem.MeshTri(points.T.copy(), triangles.T.copy()), skfem.ElementTriP4())
    x = basis.global_coordinates().value
    square = problem.density(x.reshape(2, -1).T).reshape(x.shape[1:]) ** 2
    matrix = skfem.BilinearForm(lambda u, v, w: w.a * dot(grad(u), grad(v))).assemble(basis, a=square)
    weight = skfem.LinearForm(lambda v, w: w.a * v).assemble(basis, a=square)
    load = basis.probes(problem.sources.points.T).T @ problem.sources.weights
    solution = skfem.solve(*skfem.condense(matrix, load, D=np.array([0])))
    solution -= weight @ solution / weight.sum()
    return lambda at: np.concatenate(
        [basis.probes(part.T) @ solution for part in np.array_split(at, len(at) // 1000 + 1)]
    )
