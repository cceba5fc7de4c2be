"""Where a move of a source changes the solution most, roughly: a search of the whole domain.

By reciprocity, ‖G(·, z) − G(·, z′)‖_L¹ is the largest w(z) − w(z′) among the potentials w of sources with |f| ≤ 1. So
the best constant is the largest Lipschitz constant of such a potential. The search alternates between the best f for
a move, which is the sign of the change, and the best move for that f. Neither step lowers the ratio.
"""

import numpy as np
from scipy.spatial import KDTree

from ..base.arrays import Array
from ..base.periodic import periodic_tree
from ..problem.problem import Problem
from .features import Place, fitted_mesh, thin_places
from .jumps import at_small_inclusions
from .linear_elements import LinearElements

STARTS = 32
FIRST_ROUNDS = 5  # Of the alternation from a random dipole,
LATER_ROUNDS = 2  # and from one near the best.
FIRST_REACH = 1 / 8  # Of the domain's size: how far from the best the next starts lie at first.
FAR_VERTICES = 300  # All pairs of these are tried as moves across gaps,
NEAR_VERTICES = 12  # and each vertex with this many of its neighbours.
CANDIDATES = 3
RIVAL = 0.9  # How near the steepest dipole a longer move must come to be measured properly.
FEATURE_RIVAL = 0.7  # The same for a move at a narrow feature, which the linear elements know less well.
PREFER_LARGE = 1e-3  # Slopes count with this power of the cell's size, so that a tiny cell wins no tie beside a jump.


class Sketch:
    """The steepest `potentials` that the search finds, from dipoles all over the domain and then around the best."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.fitted = fitted_mesh(problem)
        self._features = self.fitted.features
        mesh = self.fitted.mesh
        self.elements = elements = LinearElements(problem, mesh)
        points = elements.points
        self._pairs = _pairs_across_gaps(elements)
        self._lengths = np.linalg.norm(points[self._pairs[:, 0]] - points[self._pairs[:, 1]], axis=1)
        self._preference = (elements.sizes / elements.sizes.max()) ** PREFER_LARGE
        self._preference[at_small_inclusions(problem, mesh, self.fitted.jumps, self.fitted.jump_extents)] = 0
        rng = np.random.default_rng(0)
        chances = np.where(self._features < 0, 1.0, mesh.volumes / mesh.volumes.max())
        cells = np.append(elements.conductivity.argmin(), rng.choice(len(mesh), STARTS - 1, p=chances / chances.sum()))
        dipoles = elements.dipoles(cells, rng.normal(size=(STARTS, points.shape[1])))
        spread = self._ascend(dipoles, FIRST_ROUNDS)
        self.potentials = np.hstack([spread, self._search_nearby(spread, rng)])
        # All of those may have run to one place, and be flat at a feature elsewhere.
        if (self._features >= 0).any():
            self.potentials = np.hstack([self.potentials, self._potentials(dipoles)])
            for _ in range(LATER_ROUNDS):
                dipoles = elements.dipoles(*self._steepest_in_features())
                self.potentials = np.hstack([self.potentials, self._potentials(dipoles)])

    def places(self) -> list[Place]:
        """The steepest few dipoles, and the steepest at each narrow feature that rivals them."""
        cells, slopes = self._steepest_cells(self.potentials)
        best = best_distinct(cells, np.linalg.norm(slopes, axis=1))
        places = [self._place(cells[row], slopes[row]) for row in best]
        narrow = [self._place(*each) for each in zip(*self._steepest_in_features(), strict=True)]
        thin = thin_places(self.problem, self.elements, self.potentials, self._features)
        for group in narrow, thin:
            rivals = [place for place in group if place.steepness > FEATURE_RIVAL * places[0].steepness]
            places += sorted(rivals, key=lambda place: -place.steepness)[:CANDIDATES]
        # A wall that the mesh does not show may outdo them all, and each place at a jump is dear to measure.
        least = FEATURE_RIVAL * max((place.steepness for place in thin), default=0)
        places = [place for place in places if place.steepness > least or not place.jump_extent]
        return list({place.centre.tobytes(): place for place in places}.values())

    def long_moves(self) -> list[tuple[Array, float]]:
        """The two ends and the cell size of the steepest few moves that may leave the domain on their way.

        A move that stays inside is a sum of dipoles, so only those that rival the steepest dipole are of interest.
        """
        elements = self.elements
        pairs, slopes = self._steepest_pairs(self.potentials)
        rival = slopes > RIVAL * np.linalg.norm(self._steepest_cells(self.potentials)[1], axis=1).max()
        ends = self._pairs[pairs[rival][best_distinct(pairs[rival], slopes[rival])]]
        return [
            (elements.points[pair], elements.sizes[(elements.cells == pair[0]).any(axis=1)].mean()) for pair in ends
        ]

    def _place(self, cell: int, slope: Array) -> Place:
        elements = self.elements
        steepness = float(np.linalg.norm(slope))
        centre = self.problem.domain.from_unit(elements.mesh.centres[[cell]])[0]
        at_feature = self._features[cell] >= 0
        extent = self.fitted.jump_extents[cell]
        return Place(centre, slope / steepness, elements.sizes[cell], steepness, at_feature, extent)

    def _search_nearby(self, best: Array, rng: np.random.Generator) -> Array:
        """The alternation settles the direction quickly but hardly shifts the place, so try places nearby."""
        elements = self.elements
        tree = periodic_tree(elements.centres, self.problem.domain.period)
        reach = FIRST_REACH * np.ptp(elements.points, axis=0).max()
        while reach > np.average(elements.sizes, weights=elements.mesh.volumes) / 2:
            cells, slopes = self._steepest_cells(best)
            kept = best_distinct(cells, np.linalg.norm(slopes, axis=1))
            parents = np.resize(kept, STARTS // 2)
            places = elements.centres[cells[parents]] + reach * rng.normal(size=slopes[parents].shape)
            dipoles = elements.dipoles(tree.query(places)[1], slopes[parents])
            best = np.hstack([best[:, kept], self._ascend(dipoles, LATER_ROUNDS)])
            reach /= 2
        return best

    def _potentials(self, loads: Array) -> Array:
        """The potential of the sign of each load's solution."""
        elements = self.elements
        return elements.solve(elements.masses[:, None] * np.sign(elements.solve(loads)))

    def _ascend(self, loads: Array, rounds: int) -> Array:
        for _ in range(rounds):
            potentials = self._potentials(loads)
            cells, slopes = self._steepest_cells(potentials)
            pairs, steepness = self._steepest_pairs(potentials)
            loads = self.elements.dipoles(cells, slopes)
            for start in np.flatnonzero(steepness > np.linalg.norm(slopes, axis=1)):
                loads[:, start] = 0
                loads[self._pairs[pairs[start]], start] = 1, -1
        return potentials

    def _squares(self, slopes: Array) -> Array:
        return np.einsum("cxk,cxk->ck", slopes, slopes) * self._preference[:, None] ** 2

    def _steepest_cells(self, potentials: Array) -> tuple[Array, Array]:
        """For each potential, its steepest cell and its gradient there."""
        slopes = self.elements.slopes(potentials)
        cells = self._squares(slopes).argmax(axis=0)
        return cells, slopes[cells, :, np.arange(len(cells))]

    def _steepest_in_features(self) -> tuple[Array, Array]:
        """For each of the steepest features, the cell and the gradient where some potential is steepest."""
        slopes = self.elements.slopes(self.potentials)
        squares = self._squares(slopes)
        order = np.argsort(-squares.max(axis=1))
        order = order[self._features[order] >= 0]
        cells = order[np.sort(np.unique(self._features[order], return_index=True)[1])[:STARTS]]
        return cells, slopes[cells, :, squares[cells].argmax(axis=1)]

    def _steepest_pairs(self, potentials: Array) -> tuple[Array, Array]:
        first, second = self._pairs.T
        slopes = (abs(potential[first] - potential[second]) / self._lengths for potential in potentials.T.copy())
        pairs, steepness = zip(*((slope.argmax(), slope.max()) for slope in slopes), strict=True)
        return np.array(pairs), np.array(steepness)


def best_distinct(names: Array, scores: Array) -> Array:
    """The positions of the highest few scores, one for each name. Those below half of the best are left out."""
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] >= scores.max(initial=0) / 2]
    return order[np.sort(np.unique(names[order], return_index=True)[1])[:CANDIDATES]]


def _pairs_across_gaps(elements: LinearElements) -> Array:
    """Pairs of vertices from which a straight path can leave the domain: near neighbours, and a sample of all."""
    points = elements.points
    exposed = np.unique(elements.boundary if elements.dim == points.shape[1] else elements.cells)
    near = KDTree(points[exposed]).query(points[exposed], min(NEAR_VERTICES, len(exposed)))[1]
    close = np.stack(np.broadcast_arrays(exposed[:, None], exposed[near]), axis=-1).reshape(-1, 2)
    sample = np.random.default_rng(0).permutation(exposed)[:FAR_VERTICES]
    pairs = np.concatenate([close, sample[np.stack(np.triu_indices(len(sample), 1), axis=1)]])
    return pairs[(points[pairs[:, 0]] != points[pairs[:, 1]]).any(axis=1)]
