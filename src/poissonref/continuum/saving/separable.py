"""What a saved reference holds on a box, a ball or a sphere without a mesh. Positions are the user's.

domain        shape: "box" with lower, upper, periodic; or "ball" or "sphere" with center, radius
density       null, a formula, or for a callable product: a PRODUCT
separable     in place of the finite elements: density: a PRODUCT or null; table: the mollifier's, or null;
              shifts: the mean of each distinct source's Green's function, in the ascending order of the sources

PRODUCT       log_mass, and factors: for each axis breaks, series (pieces, N, 1): the Chebyshev coefficients of the
              logarithm of a factor of mass 1, and misfits (pieces,)
"""

from ...base.errors import InputError
from ...base.piecewise import Piecewise
from ...problem.fields.field import Field
from ...problem.problem import Problem
from ...problem.products.factor import Factor
from ...problem.products.product import Product
from ..separable.solution import SeparableSolution
from .archive import Record


def separable_record(solution: SeparableSolution) -> Record:
    """The value of the key `separable`."""
    density = solution.density and _product_record(solution.density)
    return {"density": density, "table": solution.table, "shifts": solution.shifts}


def separable_solution(problem: Problem, record: Record, radius: float) -> SeparableSolution:
    """The inverse of `separable_record`."""
    density = record["density"] and stored_product(record["density"])
    return SeparableSolution(problem, density, radius, record["table"], record["shifts"])


def callable_record(field: Field) -> Record:
    """A callable, for which no mesh can hold a fit."""
    if not (field.positive and field.product):
        raise InputError(
            f"{field.name} is a callable that is no product, and with {field.domain.ambient} coordinates that cannot "
            "be saved. Give it as a formula, or use pickle."
        )
    return {"product": _product_record(field.product)}


def _product_record(product: Product) -> Record:
    factors = [
        {"breaks": factor.logarithm.breaks, "series": factor.logarithm.series, "misfits": factor.misfits}
        for factor in product.factors
    ]
    return {"factors": factors, "log_mass": product.log_mass}


def stored_product(record: Record) -> Product:
    """That of a PRODUCT."""
    factors = [Factor(Piecewise(each["breaks"], each["series"]), each["misfits"]) for each in record["factors"]]
    return Product(factors, record["log_mass"])
