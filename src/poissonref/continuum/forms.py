"""The weak forms, as scikit-fem states them.

With a = ρ^α and b = ρ^β, the solution of −div(a∇u) = f with no flux through the boundary and ∫ b u = 0 is written as
u = χS + R. The singular part χS is known, and the remainder R satisfies

    ∫ a ∇R·∇v = ∫ f v − ∫ a ∇(χS)·∇v    for all v,        ∫ b R = −∫ b χS.

That holds for any S, so curved domains, creases and sources on the boundary need no terms of their own.

Each form assembles with stock scikit-fem on any `Space`. That would cost 2 to 12 whole solves, because a form is called
once for each pair of basis functions, so `solve` assembles them with the kernels of `assembly/`. The tests hold the two
ways equal on every geometry.
"""

from skfem import BilinearForm, DiscreteField, LinearForm
from skfem.assembly.form.form import FormExtraParams
from skfem.helpers import dot, grad

from ..base.arrays import Array


@BilinearForm
def stiffness(u: DiscreteField, v: DiscreteField, w: FormExtraParams) -> Array:
    """∫ a ∇u·∇v"""
    return w.a * dot(grad(u), grad(v))


@BilinearForm
def mass(u: DiscreteField, v: DiscreteField, w: FormExtraParams) -> Array:
    """∫ c u v"""
    return w.c * u * v


@LinearForm
def source(v: DiscreteField, w: FormExtraParams) -> Array:
    """∫ f v, for the part of the source that has a density f. An atom at z adds its weight times v(z)."""
    return w.f * v


@LinearForm
def singular_flux(v: DiscreteField, w: FormExtraParams) -> Array:
    """∫ a ∇(χS)·∇v"""
    return w.a * dot(w.grad_singular, grad(v))


@LinearForm
def centring(v: DiscreteField, w: FormExtraParams) -> Array:
    """∫ b v"""
    return w.b * v


@LinearForm
def p_flux(v: DiscreteField, w: FormExtraParams) -> Array:
    """∫ a |∇u|^(p−2) ∇u·∇v, which is zero for the solution u of the p-Laplacian. `nonlinear/` assembles it."""
    size = dot(grad(w.u), grad(w.u)) ** 0.5
    return w.a * size ** (w.p - 2) * dot(grad(w.u), grad(v))


@BilinearForm
def p_tangent(step: DiscreteField, v: DiscreteField, w: FormExtraParams) -> Array:
    """∫ a |∇u|^(p−2) (∇δ·∇v + (p − 2)(n·∇δ)(n·∇v)) with n = ∇u/|∇u|, the derivative of `p_flux` along the step δ."""
    size = dot(grad(w.u), grad(w.u)) ** 0.5
    n = grad(w.u) / size
    return w.a * size ** (w.p - 2) * (dot(grad(step), grad(v)) + (w.p - 2) * dot(n, grad(step)) * dot(n, grad(v)))
