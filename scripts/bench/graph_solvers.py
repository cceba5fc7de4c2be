"""Build an ε-graph and solve one Poisson equation to a relative residual of 1e-8: this package and its peers.

Each solver returns the solution in the caller's order, up to its scale and a constant.
"""

import functools

import numpy as np

TOL = 1e-8


def ours(points, eps, dim, nodes, kernel):
    import poissonref as pr

    return pr.Graph(points, eps, kernel, dim).poisson(pr.Sources(points[nodes], [1, -1]), tol=TOL)


def sorted_laplacian(points, eps, kernel):
    """The Laplacian in k-d tree order, with 32-bit indices, and that order."""
    from scipy import sparse
    from scipy.spatial import KDTree

    order = KDTree(points, balanced_tree=False).indices
    points, n = points[order], len(points)
    rows, columns = KDTree(points, balanced_tree=False).query_pairs(eps, output_type="ndarray").T.astype(np.int32)
    weights = np.ones(len(rows))
    if kernel != "uniform":
        squares = sum((axis[rows] - axis[columns]) ** 2 for axis in points.T.copy()) / eps**2
        weights = 1 - squares if kernel == "epanechnikov" else np.exp(-4 * squares)
    upper = sparse.csr_matrix((weights, (rows, columns)), shape=(n, n))
    del rows, columns, weights
    matrix = upper + upper.T
    return sparse.diags(matrix @ np.ones(n), format="csr") - matrix, order


def jacobi(laplacian):
    from scipy import sparse

    return sparse.diags(1 / laplacian.diagonal())


def multigrid(laplacian, **options):
    import pyamg
    from scipy.sparse.linalg import LinearOperator

    sweeps = {"presmoother": ("gauss_seidel", {"sweep": "forward"})}
    sweeps["postsmoother"] = ("gauss_seidel", {"sweep": "backward"})
    levels = pyamg.smoothed_aggregation_solver(laplacian, strength=None, improve_candidates=None, **sweeps, **options)
    cycle = levels.aspreconditioner()

    def apply(residual):
        correction = cycle(residual - residual.mean())
        return correction - correction.mean()

    return LinearOperator(laplacian.shape, apply, dtype=float)


PRECONDITIONERS = {
    "SciPy CG": jacobi,
    "pyamg, smoothed": lambda laplacian: multigrid(laplacian, smooth=("jacobi", {"weighting": "local"})),
    "pyamg, plain": lambda laplacian: multigrid(laplacian, smooth=None),
}


def scipy_cg(preconditioner, laplacian, load, watch):
    from scipy.sparse.linalg import cg

    solution, failed = cg(laplacian, load, rtol=TOL, M=preconditioner(laplacian), callback=watch)
    return None if failed else solution


def amgcl(coarsening, laplacian, load, watch):
    """SPAI-0 is its quickest smoother here, and every edge counts as strong. Its own loop cannot be watched."""
    import pyamgcl

    first = laplacian[0, 0]
    laplacian[0, 0] = 2 * first  # Grounding one node leaves the solution for a balanced load as it is.
    settings = {"coarsening.type": coarsening, "coarsening.aggr.eps_strong": 0, "relax.type": "spai0"}
    hierarchy = pyamgcl.amg(laplacian, settings)
    laplacian[0, 0] = first
    solver = pyamgcl.solver(hierarchy, {"type": "cg", "tol": TOL, "maxiter": 300})
    solution = solver(load)
    return solution if solver.error <= TOL else None


PEERS = {
    **{name: functools.partial(scipy_cg, preconditioner) for name, preconditioner in PRECONDITIONERS.items()},
    "AMGCL, smoothed": functools.partial(amgcl, "smoothed_aggregation"),
    "AMGCL, plain": functools.partial(amgcl, "aggregation"),
}


def peers(points, eps, nodes, kernel, names, report, clock):
    """Call `report(name, seconds, solution)` for each peer. They share one build, whose time counts for each.

    A peer that has taken as long as an earlier one is stopped.
    """
    start = clock()
    laplacian, order = sorted_laplacian(points, eps, kernel)
    load = (order == nodes[0]) * 1.0 - (order == nodes[1])
    build, best = clock() - start, np.inf

    def watch(_):
        if clock() - start > best:
            raise TimeoutError

    for name in names:
        start = clock()
        try:
            solution = PEERS[name](laplacian, load, watch)
        except TimeoutError:
            continue
        if solution is not None:
            seconds = clock() - start
            best = min(best, seconds)
            report(name, build + seconds, solution[np.argsort(order)])


def graphlearning(points, eps, dim, nodes, kernel):
    import graphlearning as gl

    weights = gl.weightmatrix.epsilon_ball(points, eps, kernel=kernel)
    return gl.ssl.poisson(weights, tol=TOL).fit(nodes, np.arange(2))[:, 0]
