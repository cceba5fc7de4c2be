"""The memory limits of containers and batch jobs, on mock folders."""

import numpy as np
import pytest

import poissonref as pr
from poissonref.base import memory

MB = 10**6
UNLIMITED = 9223372036854771712


def version_1(limit, usage, cache=0):
    statistics = f"cache {usage}\nactive_file 2\n"
    statistics += f"total_active_file {cache // 4}\ntotal_inactive_file {3 * cache // 4}\n"
    return {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": usage, "memory.stat": statistics}


def version_2(limit, usage, cache=0, high="max"):
    statistics = f"anon 1\nfile {usage}\nactive_file {cache // 4}\ninactive_file {3 * cache // 4}\n"
    return {"memory.max": limit, "memory.high": high, "memory.current": usage, "memory.stat": statistics}


@pytest.fixture
def groups(tmp_path, monkeypatch):
    def mock(membership, folders):
        (tmp_path / "proc/self").mkdir(parents=True, exist_ok=True)
        (tmp_path / "proc/self/cgroup").write_text(membership)
        for name, files in folders.items():
            folder = tmp_path / "sys/fs/cgroup" / name
            folder.mkdir(parents=True, exist_ok=True)
            for file, content in files.items():
                (folder / file).write_text(f"{content}\n")

    monkeypatch.setattr(memory, "ROOT", tmp_path)
    return mock


LAYOUTS = {
    "a container": ("0::/\n", {"": version_2(100 * MB, 30 * MB)}),
    "full of cache": ("0::/\n", {"": version_2(100 * MB, 98 * MB, 68 * MB)}),
    "throttled": ("0::/a\n", {"a": version_2("max", 30 * MB, high=100 * MB)}),
    "Slurm": (
        "0::/slurm/job_7/step_0/task_0\n",
        {
            "slurm/job_7": version_2(100 * MB, 30 * MB),
            "slurm/job_7/step_0": version_2(90 * MB, 5 * MB),
            "slurm/job_7/step_0/task_0": version_2("max", 5 * MB),
            "slurm/job_8": version_2(MB, 0),
        },
    ),
    "Slurm, version 1": (
        "5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0\n0::/\n",
        {
            "memory": version_1(UNLIMITED, 900 * MB),
            "memory/slurm/job_7": version_1(100 * MB, 70 * MB, 40 * MB),
            "memory/slurm/job_7/step_0": version_1(UNLIMITED, 5 * MB),
        },
    ),
    "a container, version 1": ("4:memory:/docker/abc\n", {"memory": version_1(100 * MB, 30 * MB)}),
    "a job in a container": (
        "4:hugetlb,memory:/docker/abc/job\n",
        {"memory": version_1(500 * MB, 30 * MB), "memory/job": version_1(100 * MB, 30 * MB)},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_group_decides(groups, layout):
    groups(*layout)
    assert memory.available_memory() == 70 * MB


def test_without_a_limit_the_machine_decides(groups):
    assert 100 * MB < memory.available_memory() < np.inf  # No /proc at all.
    groups("0::/a\n", {"a": version_2("max", 30 * MB)})
    assert 100 * MB < memory.available_memory() < np.inf


def test_the_continuum_solver_keeps_within_its_container(groups):
    square, pair = pr.Box([0, 0], [1, 1]), pr.Sources([[0.2, 0.3], [0.7, 0.6]], [1, -1])
    groups("0::/\n", {"": version_2(20 * MB, 0)})
    assert pr.solve(pr.Problem(square, pair), 1e-3).error_estimate < 1e-3
    groups("0::/\n", {"": version_2(MB // 4, 0)})
    with pytest.raises(pr.ConvergenceError, match="memory|too slowly"):
        pr.solve(pr.Problem(square, pair, "2 + sin(30*x*y)"))
    grid = pr.Mesh(*square.triangulation(5000))
    with pytest.raises(pr.InputError, match="0.00025 GB of memory"):
        pr.solve(pr.Problem(grid, pair))


def test_a_graph_that_does_not_fit_in_its_container_is_refused(groups):
    groups(*LAYOUTS["a container"])
    with pytest.raises(pr.InputError, match="0.1 GB is available"):
        pr.Graph(np.zeros((10**6, 2)), 0.1)
