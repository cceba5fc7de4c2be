"""The exact geometry and the fast kernels against stock scikit-fem, on every kind of geometry."""

import math

import meshio
import numpy as np
import pytest
import skfem
from skfem.helpers import dot, grad

import poissonref as pr
from poissonref.continuum import forms
from poissonref.continuum.assembly.discrete import weak_form
from poissonref.continuum.assembly.kernels import cell_flux
from poissonref.continuum.driver.discretisation import Discretisation
from poissonref.continuum.elements.mapping import Geometry
from poissonref.continuum.elements.mesh import exact_mesh
from poissonref.continuum.elements.space import Space, quadrature
from poissonref.continuum.equation import Equation
from poissonref.continuum.setting import Setting
from poissonref.continuum.singular.potential import make_patches
from poissonref.geometry.charts.simplex import gauss_rule

TILTED = [[0, 0, 0], [2, 0, 1], [2, 1, 1], [0, 1, 0]]
# The domain, its measure, and that of its boundary. None is not known in closed form.
GEOMETRIES = {
    "interval": (lambda: pr.Box([1], [4]), 3, 2),
    "circle": (lambda: pr.Sphere([1, 2], 2), 4 * math.pi, 0),
    "bent wire": (lambda: pr.Mesh([[0, 0, 0], [3, 0, 0], [3, 3, 4]], [[0, 1], [1, 2]]), 8, 2),
    "L": (lambda: pr.Polygon([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]), 3, 8),
    "disk": (lambda: pr.Ball([1, 2], 2), 4 * math.pi, 4 * math.pi),
    "quadratic triangles": (lambda: pr.Mesh.from_skfem(skfem.MeshTri2.init_circle(1)), None, None),
    "tilted plate": (lambda: pr.Mesh(TILTED, [[0, 1, 2], [0, 2, 3]]), 5**0.5, 2 + 2 * 5**0.5),
    "sphere": (lambda: pr.Sphere([1, 2, 3], 2), 16 * math.pi, 0),
    "box": (lambda: pr.Box([0, 0, 0], [1, 2, 3]), 6, 22),
    "ball": (lambda: pr.Ball([1, 2, 3], 2), 32 * math.pi / 3, 16 * math.pi),
    "quadratic tetrahedra": (lambda: pr.Mesh.from_skfem(skfem.MeshTet2.init_ball(0)), None, None),
}
on_every_geometry = pytest.mark.parametrize("name", GEOMETRIES)


def mesh_of(name, in_unit_coordinates=False):
    domain = GEOMETRIES[name][0]()
    return exact_mesh(Geometry(domain, domain.mesh.even(12), in_unit_coordinates))


def fine_space(name):
    """Linear elements with a rule that resolves the geometry."""
    mesh = mesh_of(name)
    return Space(mesh, mesh.elem(), quadrature=quadrature(mesh.dim(), 10))


@on_every_geometry
def test_a_method_gets_the_same_from_fast_kernels_as_from_its_own_forms(name):
    mesh = mesh_of(name, in_unit_coordinates=True)
    space = Space.of_degree(mesh, (5, 3, 2)[mesh.dim() - 1])
    problem = pr.Problem(mesh.geometry.domain, density="5 + x", method="spectrum")
    on = Discretisation(Setting(problem, columns=1), space, tol=1e-6, accuracy=1e-8)
    v = np.random.default_rng(0).normal(size=(space.N, 2))
    for form, fields in [(forms.stiffness, {"a": on.a}), (forms.mass, {"c": on.rho})]:
        stock = form.assemble(space, **fields) @ v
        assert on.matrix(form, **fields) @ v == pytest.approx(stock, abs=1e-12 * abs(stock).max())
        assert on.matrix(skfem.BilinearForm(form.form), **fields) @ v == pytest.approx(
            stock, abs=1e-12 * abs(stock).max()
        )
    assert on.vector(forms.source, f=on.a) == pytest.approx(on.vector(skfem.LinearForm(forms.source.form), f=on.a))


@on_every_geometry
def test_the_fast_kernels_assemble_the_stated_forms(name):
    mesh = mesh_of(name, in_unit_coordinates=True)
    domain, cells, _ = mesh.geometry
    space = Space.of_degree(mesh, (7, 5, 3)[domain.dim - 1])
    stock = skfem.Basis(mesh, space.elem, quadrature=space.quadrature)
    points, weights = domain.quadrature(order=8)
    source = pr.Measure(density="x", rho=-weights @ points[:, 0])
    problem = pr.Problem(domain, source, "5 + x", pr.Limit(2, 1))
    equation = Equation(problem, 0, "biweight")
    fast = weak_form(equation, space, make_patches(cells, equation.terms.centres, equation.reaches), 1e-8)

    x = stock.global_coordinates().reshape(3, -1).T.copy()
    rho = equation.density(x).reshape(stock.dx.shape)
    f = problem.source_field(x).reshape(stock.dx.shape) * domain.scale**domain.dim
    f += problem.sources.rho * rho / (rho * stock.dx).sum()
    random = np.random.default_rng(0)
    v = random.normal(size=(space.N, 1))
    product = space.add_up(fast.stiffness @ v[space.cell_dofs])
    assert product == pytest.approx(forms.stiffness.assemble(stock, a=rho**2) @ v, abs=1e-12 * abs(product).max())
    assert fast.load[:, 0] == pytest.approx(forms.source.assemble(stock, f=f), abs=1e-12)
    assert fast.centring == pytest.approx(forms.centring.assemble(stock, b=rho), abs=1e-14)

    jets = random.normal(size=(len(x), 4, 1))
    duals = cells.frames_on(np.arange(len(cells)), gauss_rule(domain.dim, space.order)[0]).duals
    flux = space.add_up(cell_flux(space, duals, (rho * stock.dx).ravel(), jets))[:, 0]
    slopes = jets[:, 1:, 0].T.reshape(3, *rho.shape)
    assert flux == pytest.approx(forms.singular_flux.assemble(stock, a=rho, grad_singular=slopes), abs=1e-13)


@on_every_geometry
def test_cells_and_facets_have_the_measure_of_the_exact_geometry(name):
    space = fine_space(name)
    _, measure, boundary = GEOMETRIES[name]
    assert space.dx.sum() == pytest.approx(measure or space.mesh.geometry.domain.measure, rel=1e-7)
    if boundary:
        assert space.boundary(intorder=20).dx.sum() == pytest.approx(boundary, rel=1e-7)
    if boundary == 0:
        assert not len(space.mesh.boundary_facets())


@pytest.mark.parametrize("name", [name for name in GEOMETRIES if name not in ("circle", "sphere", "bent wire")])
def test_the_divergence_theorem_holds_with_the_facets_normals(name):
    space = fine_space(name)
    outflow = skfem.Functional(lambda w: dot(w.x, w.n)).assemble(space.boundary(intorder=20))
    assert outflow == pytest.approx(space.dim * space.dx.sum(), rel=1e-7)


@on_every_geometry
def test_the_mapping_has_its_inverse_and_its_derivative(name):
    mesh = mesh_of(name)
    mapping = mesh.mapping()
    dim = mesh.dim()
    X = np.random.default_rng(0).dirichlet(np.ones(dim + 1), 5).T[1:]
    X = np.hstack([X, np.eye(dim)])
    assert abs(mapping.invF(mapping.F(X)) - X[:, None]).max() < 1e-13

    steps = 1e-6 * np.eye(dim)[:, :, None]
    differences = np.stack([mapping.F(X + step) - mapping.F(X - step) for step in steps], axis=1) / 2e-6
    assert mapping.DF(X) == pytest.approx(differences, abs=1e-8)
    matrices = differences.transpose(2, 3, 0, 1)
    square = matrices.shape[-2] == dim
    determinants = np.linalg.det(matrices) if square else np.sqrt(np.linalg.det(matrices.mT @ matrices))
    assert mapping.detDF(X) == pytest.approx(determinants, rel=1e-7)


def test_stock_elements_converge_at_their_rate_on_refinements_of_the_sphere():
    from scipy.sparse.linalg import eigsh
    from skfem.models import laplace, mass

    errors = []
    for times in 1, 2:
        basis = skfem.Basis(mesh_of("sphere").refined(times), skfem.ElementTriP2(), intorder=8)
        values = eigsh(laplace.assemble(basis), 2, mass.assemble(basis), sigma=-0.1, v0=np.arange(basis.N) + 1.0)[0]
        errors.append(abs(values.max() - 2 / 2**2))
    assert 10 < errors[0] / errors[1] < 25  # h⁴. A flat mesh would give 4.


def test_marked_cells_are_refined_on_the_geometry():
    mesh = mesh_of("circle")
    finer = mesh.refined(np.array([0, 3]))
    assert finer.nelements == mesh.nelements + 2
    assert np.hypot(finer.p[0] - 1, finer.p[1] - 2) == pytest.approx(2)


@on_every_geometry
def test_the_remainder_and_the_singular_part_add_up_to_the_reference(name):
    domain = GEOMETRIES[name][0]()
    places = pr.Problem(domain, pr.Measure(density="0")).sample(53, seed=1)
    sources = pr.Sources(places[:3], [[1, 0], [-1, 1], [0, -1]])
    reference = pr.solve(pr.Problem(domain, sources, "5 + x"), 0.05)
    basis, remainder, singular = reference.to_skfem()
    x = places[3:]
    assert isinstance(basis, skfem.Basis)
    assert basis.probes(x.T) @ remainder + singular(x) == pytest.approx(reference(x), rel=1e-10, abs=1e-10)

    some = basis.with_elements(np.arange(3))
    x = some.global_coordinates().reshape(domain.ambient, -1).T
    slopes = some.interpolate(remainder[:, 1]).grad.reshape(domain.ambient, -1).T
    assert slopes + singular.gradient(x)[..., 1] == pytest.approx(reference.gradient(x)[..., 1], rel=1e-8, abs=1e-8)


def test_stock_scikit_fem_finds_the_same_remainder():
    """Without sources of its own, R is harmonic and undoes the flux of S through the boundary."""
    reference = pr.solve(pr.Problem(pr.Ball([3, 1], 2), pr.Sources([[3.5, 1.2], [2, 0.4]], [1, -1])), 1e-8)
    basis, remainder, singular = reference.to_skfem()

    @skfem.LinearForm
    def outflow(v, w):
        return dot(singular.gradient(w.x.reshape(2, -1).T).T.reshape(w.x.shape), w.n) * v

    matrix = skfem.BilinearForm(lambda u, v, w: dot(grad(u), grad(v))).assemble(basis)
    again = skfem.solve(*skfem.condense(matrix, -outflow.assemble(basis.boundary()), x=remainder, D=np.array([0])))
    assert abs(basis.interpolate(again - remainder)).max() < 1e-8
    assert np.hypot(*(basis.doflocs[:, basis.get_dofs()] - [[3], [1]])) == pytest.approx(2)


def test_an_exact_reference_has_nothing_to_hand_over():
    problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]))
    with pytest.raises(pr.InputError, match="exact"):
        pr.Reference.exact(problem, "1/2 - x").to_skfem()


@pytest.mark.parametrize("name", ["circle", "disk", "sphere", "ball"])
def test_naming_parts_keeps_the_geometry_and_moving_them_is_refused(name, tmp_path):
    mesh = mesh_of(name)
    named = mesh.with_boundaries({"right": lambda x: x[0] > 1}).with_subdomains({"all": lambda x: x[0] > -9})
    basis = skfem.Basis(named.refined(), mesh.elem(), quadrature=quadrature(mesh.dim(), 8))
    assert basis.dx.sum() == pytest.approx(GEOMETRIES[name][1])
    named.save(tmp_path / "mesh.vtu")
    assert len(meshio.read(tmp_path / "mesh.vtu").points) == mesh.nvertices
    with pytest.raises(pr.InputError, match="exact geometry"):
        skfem.Basis(mesh.scaled([2.0] * len(mesh.p)), mesh.elem())


def test_a_flat_mesh_may_be_moved():
    mesh = mesh_of("L").scaled([2, 2])
    assert skfem.Basis(mesh, mesh.elem()).dx.sum() == pytest.approx(12)
