"""Every entry works under the caller's floating-point settings, and refuses when memory runs out."""

import inspect
import subprocess
import sys
import weakref

import environment_tour
import numpy as np
import pytest
from exports import exports, function_in

import poissonref as pr
from poissonref.base.public import public


def functions_of(entry):
    """The functions of this package that a caller reaches through an export."""
    members = [entry]
    if inspect.isclass(entry) and not issubclass(entry, Exception):
        names = [
            name for name in dir(entry) if not name.startswith("_") or name in ("__init__", "__call__", "__repr__")
        ]
        members = [inspect.getattr_static(entry, name) for name in names]
    for member in members:
        function = function_in(member)
        if inspect.isfunction(function):
            yield function


def test_every_export_is_guarded():
    functions = [function for entry in exports() for function in functions_of(entry)]
    assert {pr.solve, pr.Graph.laplacian, pr.Domain.measure.func, pr.testing.assert_converges} <= set(functions)
    assert not [function.__qualname__ for function in functions if not hasattr(function, "is_guarded")]


@pytest.mark.slow
def test_a_fresh_process_that_raises_on_every_event_gets_through():
    script = "import numpy, runpy, sys; numpy.seterr(all='raise'); runpy.run_path(sys.argv[1], run_name='__main__')"
    script += "; import poissonref; [getattr(poissonref, name) for name in poissonref.__all__]"
    subprocess.run([sys.executable, "-c", script, environment_tour.__file__], check=True, stdout=subprocess.DEVNULL)


def test_the_callers_settings_change_nothing_and_come_back():
    points = np.random.default_rng(0).random((200, 2))
    tiny = np.r_[1.0, np.full(199, 1e-200)]
    graph = pr.Graph(points, 0.3)
    with np.errstate(all="raise"):
        with pytest.raises(FloatingPointError):
            pr.Graph.norm.__wrapped__(graph, tiny)
        assert graph.norm(tiny) == pytest.approx(200**-0.5)
        with pytest.raises(pr.InputError):
            graph.norm(tiny[1:])
        assert set(np.geterr().values()) == {"raise"}


def test_a_lack_of_memory_is_a_refusal_that_frees_the_arrays():
    held = []

    @public
    def greedy():
        earlier = np.zeros(10)
        held.append(weakref.ref(earlier))
        return np.empty(2**59)

    with pytest.raises(pr.InputError, match="not enough memory for .*greedy.*EiB") as raised:
        greedy()
    assert raised.value.__context__ is None and held[0]() is None


def test_memory_may_run_out_in_a_thread_or_in_the_callers_own_function():
    problem = pr.Problem(
        pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]), lambda x: np.ones(2**59 if x.max() == 0.123 else len(x))
    )
    with pytest.raises(pr.InputError, match="not enough memory"):
        problem.density(np.full(50_000, 0.123))
