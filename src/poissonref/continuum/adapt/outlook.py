"""When to give up, and what to tell the user.

The first rounds say little about the rate of convergence, so a refusal needs a known obstacle or a large mesh.
"""

import math
from typing import NamedTuple

from ...base.arrays import Array, format_point
from ...base.errors import ConvergenceError
from ...geometry.charts.subdivision import SMALLEST
from ..setting import Setting
from .attempt import Attempt
from .forecast import EXTENDS, Forecast, forecast
from .goals import WORST_LEAD
from .level import ROUNDING
from .start import OVERDRAFT, most_cells
from .thin import HARMLESS, ThinFeature

_TRUSTED = 0.01  # Below this estimate the sizes of u and of its parts are known.
_NOISY = 10.0  # An estimate within this factor of the rounding may be all noise.
_PATIENCE = 4  # It is taken for noise if it does not fall in this many rounds.
_FALLING = 0.7  # An estimate that drops below this share of the one before is falling.
_LARGE = 0.2  # From this share of the memory limit on, rounds are dear, and their rate is trusted,
_OPTIMISM = 10.0  # if it misses tol even with this many times the limit.
_ADVICE = 3.0  # A tolerance is advised only with this much room,
_USELESS = 0.5  # and only below this.
_WIDE_RANGE = 6  # Fewer powers of ten in the coefficient cannot be what breaks the linear solver.
_NEARLY_SMALLEST = 8 * SMALLEST  # The cells that touch one of the smallest size are up to this large.
_JUNCTION_DOUBT = 2.0  # The forecast of the error at a junction is good to this factor.

_FIT_THE_MESH = "give a Mesh with edges along it"


class _Round(NamedTuple):
    unknowns: int  # Up to a factor.
    estimate: float
    cancellation: float


class Outlook:
    """The rounds so far. Each check raises ConvergenceError if it shows that `tol` is out of reach."""

    def __init__(self, setting: Setting, tol: float) -> None:
        self._setting = setting
        self._tol = tol
        self._rounds: list[_Round] = []

    @property
    def rounds(self) -> int:
        return len(self._rounds)

    @property
    def falling(self) -> bool:
        """Whether the last round made progress, or was the first."""
        return self.rounds < 2 or self._rounds[-1].estimate < _FALLING * self._rounds[-2].estimate

    @property
    def late(self) -> bool:
        """Whether two rounds that could be trusted have missed, so that u is less smooth than the degree supposes."""
        return sum(each.estimate < _TRUSTED for each in self._rounds) > 2

    def record(self, attempt: Attempt) -> None:
        unknowns = len(attempt.mesh) * attempt.degree**attempt.mesh.dim
        self._rounds.append(_Round(unknowns, attempt.estimate, attempt.cancellation))

    def check_geometry(self) -> None:
        misfit = self._setting.domain.misfit
        if misfit > HARMLESS * self._tol:
            raise self.refusal(f"the cells follow the domain only to {misfit:.1g}", reachable=misfit / HARMLESS)

    def check_unfollowed(self, feature: ThinFeature | None) -> None:
        if feature and feature.error > HARMLESS * self._tol:
            raise self.refusal(
                f"{feature.name} has a layer about {self._length(feature.width)} thick at {self._point(feature.place)}"
                ", which is too thin to follow through the domain",
                f"widen the layer, or {_FIT_THE_MESH}",
                reachable=feature.error / HARMLESS,
            )

    def check_classes(self, attempt: Attempt) -> None:
        """Doubles have to hold the lead of a class beside the size of its column."""
        goals = attempt.goals
        if not len(goals.pairs) or goals.noise.max() < max(WORST_LEAD, self._tol):
            return
        if attempt.column_estimate < max(_TRUSTED, self._tol):
            names = self._setting.problem.sources.classes or range(attempt.setting.columns)
            first, second = (names[column] for column in goals.pairs[goals.noise.argmax()])
            raise ConvergenceError(
                f"The reference cannot tell the classes {first!r} and {second!r} apart: where they compete, their "
                "difference is lost in the rounding of their columns, which a deep valley of the density makes far "
                "larger. Raise the density in the valley, or solve for the difference alone, with the difference of "
                "the two columns of weights as the sources."
            )

    def check(self, attempt: Attempt) -> None:
        """Look for an obstacle after a round that missed."""
        if not math.isfinite(attempt.estimate):
            raise self.breakdown()
        self._check_rounding(attempt)
        self._check_junctions(attempt)
        self._check_layers(attempt)
        self._check_rate(attempt)

    def breakdown(self) -> ConvergenceError:
        """The refusal when the linear system has no solution in floating point."""
        spread = self._setting.decades * abs(self._setting.limit.coefficient)
        if spread > _WIDE_RANGE:
            cause = f"the coefficient ranges over {spread:.0f} powers of ten, and rounding breaks the linear solver"
            return self.refusal(cause, "raise the density where it is least, or leave those parts out of the domain")
        return self.refusal("the mesh has cells so flat that rounding breaks the linear solver", "mend the mesh")

    def stuck(self, attempt: Attempt) -> ConvergenceError:
        """The refusal when the mesh cannot be refined."""
        worst = attempt.blame.shares.argmax()
        if attempt.mesh.sizes[worst] > _NEARLY_SMALLEST:
            return self._too_many_cells(attempt)
        return self.refusal(
            f"the solution is so singular at {self._point(attempt.mesh.centres[worst])} that the smallest cells which "
            "floating point allows do not resolve it",
            "lower the density's contrast there, or smooth it",
        )

    def refusal(self, cause: str, remedy: str = "", reachable: float = math.inf) -> ConvergenceError:
        """The error to raise. It advises a tolerance if one was reached, or is forecast to be `reachable`."""
        best = min((each.estimate for each in self._rounds if math.isfinite(each.estimate)), default=math.inf)
        reached = f"The best estimate was {best:.2g}" if math.isfinite(best) else "No accuracy was reached"
        advised = _ADVICE * max(min(best, reachable), self._tol)
        remedies = [f"ask for tol = {advised:.1g}"] * bool(advised < _USELESS) + [remedy] * bool(remedy)
        advice = ", or ".join(remedies) or "simplify the problem"
        return ConvergenceError(
            f"The reference did not reach tol = {self._tol:g}: {cause}. {reached}. {advice[0].upper()}{advice[1:]}."
        )

    def _check_rounding(self, attempt: Attempt) -> None:
        """Rounding is an obstacle once the size of u is known, and the parts of u have stopped cancelling less."""
        plain = attempt.parts["rounding"].max()
        magnified = attempt.parts["valleys"].max()
        rounding = plain + magnified
        known = attempt.estimate < max(_TRUSTED, _NOISY * rounding)
        settled = self.rounds > 1 and attempt.cancellation > _FALLING * self._rounds[-2].cancellation
        settled |= self._tol < ROUNDING
        recent = [each.estimate for each in self._rounds[-_PATIENCE:]]
        stalled = len(recent) == _PATIENCE and _FALLING * recent[0] < min(recent) and max(recent) < _NOISY * rounding
        if not (known and settled and (rounding > self._tol or stalled)):
            return
        if plain > magnified:
            raise self.refusal("rounding errors are larger than that", reachable=_NOISY * rounding)
        cause = "a deep valley of the density magnifies the rounding of the flux that crosses it"
        raise self.refusal(cause, "raise the density in the valley", reachable=_NOISY * rounding)

    def _check_junctions(self, attempt: Attempt) -> None:
        """The error at a junction falls like size^2λ, and the size cannot fall below SMALLEST."""
        junctions = attempt.junctions
        if not junctions.exact.any():
            return
        mesh = attempt.mesh
        shares = attempt.blame.shares[junctions.cells] / max(attempt.estimate, 1)
        left = junctions.exact * shares * (_NEARLY_SMALLEST / mesh.sizes[junctions.cells]) ** (2 * junctions.powers)
        if left.sum() > _JUNCTION_DOUBT * self._tol:
            worst = left.argmax()
            place = self._point(mesh.points[junctions.ends[worst]].mean(axis=0))
            raise self.refusal(
                f"jumps of the density meet at {place}, where the solution varies like r^{junctions.powers[worst]:.2g}"
                ", and no cells that floating point allows resolve that",
                "lower the contrast, or smooth the jumps",
                reachable=_JUNCTION_DOUBT * left.sum(),
            )

    def _check_layers(self, attempt: Attempt) -> None:
        dim = attempt.mesh.dim
        if dim == 1:
            return
        most = most_cells(self._setting, attempt.degree)
        for name, ahead in self._forecasts(attempt):
            if min(ahead.cost / self._tol ** (dim - 1), ahead.resolving) > OVERDRAFT * most:
                raise self._unresolved_layer(name, ahead, reachable=(ahead.cost / most) ** (1 / (dim - 1)))

    def _check_rate(self, attempt: Attempt) -> None:
        most = most_cells(self._setting, attempt.degree)
        now = self._rounds[-1]
        before = [each for each in self._rounds if each.unknowns <= now.unknowns / 2]
        if len(attempt.mesh) < _LARGE * most or len(before) < 2:
            return
        if len(attempt.mesh) < 2 * len(self._setting.domain.mesh):  # Its size is the user's, and not yet our doing.
            return
        rate = math.log(before[-1].estimate / now.estimate) / math.log(now.unknowns / before[-1].unknowns)
        if math.log(now.estimate / self._tol) > rate * math.log(_OPTIMISM * most / len(attempt.mesh)):
            raise self._too_many_cells(attempt)

    def _forecasts(self, attempt: Attempt) -> list[tuple[str, Forecast]]:
        """For the density and the source density, if their abrupt features extend and alone miss tol."""
        shares = attempt.blame.rough / max(attempt.estimate, 1)
        falling = self.falling and shares.sum() < _USELESS
        return [
            (survey.field.name.lower(), forecast(survey, shares * survey.rough, falling))
            for survey in attempt.surveys
            if survey.rough.sum() > EXTENDS and shares[survey.rough].sum() > self._tol
        ]

    def _unresolved_layer(self, name: str, ahead: Forecast, reachable: float = math.inf) -> ConvergenceError:
        place = self._point(ahead.place)
        if ahead.width is not None:
            cause = f"{name} has a layer about {self._length(ahead.width)} thick through {place}"
            remedy = "widen the layer"
            reachable = math.inf
        else:
            cause = f"{name} {'jumps' if math.isinf(ahead.resolving) else 'changes abruptly'} at {place}"
            remedy = "smooth the change"
            domain = self._setting.domain
            if domain.ambient == 3:
                remedy += ", or make it flat in a formula on a box or on flat cells"
        cause += ", and cells that are small enough all along it would not fit in memory"
        return self.refusal(cause, f"{remedy}, or {_FIT_THE_MESH}", reachable)

    def _too_many_cells(self, attempt: Attempt) -> ConvergenceError:
        for name, ahead in self._forecasts(attempt):
            return self._unresolved_layer(name, ahead)
        place = self._point(attempt.mesh.centres[attempt.blame.shares.argmax()])
        cause = f"a mesh that is fine enough would not fit in memory, with the largest error near {place}"
        return self.refusal(cause, "solve for fewer columns at a time" * (self._setting.columns > 10))

    def _point(self, x: Array) -> str:
        domain = self._setting.domain
        digits = 3 - math.floor(math.log10(domain.scale))
        return format_point(domain.from_unit(x.reshape(1, 3))[0].round(digits) + 0.0)

    def _length(self, length: float) -> str:
        return f"{length * self._setting.domain.scale:.1g}"
