import pytest

import poissonref as pr
from poissonref.study.report.tables import write_csv


@pytest.fixture(scope="session")
def square():
    return pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources.from_labels([[0.3, 0.5], [0.7, 0.5]], [1, -1]))


@pytest.fixture
def no_report(monkeypatch):
    """Skip the figures, which take longer than the trials of these tests."""
    monkeypatch.setattr("poissonref.study.report.files.pictures", lambda curves, guides: [])


@pytest.fixture
def trials_only(monkeypatch):
    """Skip the summary and all of the report but trials.csv."""
    monkeypatch.setattr("poissonref.study.result.summarise", lambda trials: trials)
    monkeypatch.setattr(
        "poissonref.study.report.files.write_report",
        lambda study, folder: write_csv(study.trials, folder / "trials.csv"),
    )
