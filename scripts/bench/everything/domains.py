"""Membership, distances and Gauss rules of a domain."""

import inputs
import mesh_inputs
import numpy as np
import skfem
from floors import skfem_mesh, tree_search
from row import Row

import poissonref as pr


def on_mesh(shape, method, lift=0.0):
    def make(n):
        points, cells = shape(n // 10)
        domain = pr.Mesh(points, cells)
        queries = mesh_inputs.posed_on(points, cells).sample(n) + lift
        return lambda: getattr(domain, method)(queries), tree_search(points[cells].mean(axis=1), queries)

    return make


def on_shape(shape, method, spread):
    """The points lie about this far from the domain."""

    def make(n):
        domain = shape()
        problem = inputs.labelled(domain, 2)
        queries = problem.sample(n) + spread * np.random.default_rng(n).normal(size=(n, domain.ambient))
        return lambda: getattr(domain, method)(queries), tree_search(problem.sample(1000, seed=1), queries)

    return make


def refined(n):
    def ours():
        return [(shape.triangulation(n), shape.quadrature(n)) for shape in (pr.Ball([0, 0], 1), pr.Sphere([0] * 3, 1))]

    return ours, lambda: skfem.Basis(skfem_mesh(*mesh_inputs.graded(2 * n)), skfem.ElementTriP1(), intorder=5)


def rows():
    tree = "k-d tree of the cells"
    yield Row("`contains`, graded", 30_000, "points", tree, on_mesh(mesh_inputs.graded, "contains"))
    yield Row("`contains`, long and thin", 30_000, "points", tree, on_mesh(mesh_inputs.thin, "contains"))
    yield Row("`nearest`, off a surface", 10_000, "points", tree, on_mesh(mesh_inputs.surface, "nearest", 0.02))
    yield Row("`boundary_distance`, graded", 10_000, "points", tree, on_mesh(mesh_inputs.graded, "boundary_distance"))

    def perforated():
        return inputs.perforated(4)

    for name, make in {
        "`contains`, implicit": on_shape(perforated, "contains", 0.1),
        "`boundary_distance`, implicit": on_shape(perforated, "boundary_distance", 0),
        "`nearest`, off a swiss roll": on_shape(inputs.swiss_roll, "nearest", 0.3),
        "`boundary_distance`, swiss roll": on_shape(inputs.swiss_roll, "boundary_distance", 0),
    }.items():
        yield Row(name, 5000, "points", "k-d tree search", make)
    yield Row("`triangulation`, `quadrature`: `Ball`, `Sphere`", 5000, "cells", "scikit-fem's basis", refined)
