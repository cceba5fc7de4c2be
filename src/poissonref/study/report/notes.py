"""What a reader must know before quoting a study's numbers."""

from collections import Counter
from collections.abc import Iterator

from ..folder.journal import Row
from ..running.ledger import REFERENCE_SHARE, reference_too_coarse
from .curves import SYMBOLS, size_name
from .tables import trial_identity

FEW_TRIALS = 3


def notes_on(rows: list[Row], repeats: int) -> Iterator[str]:
    """Sentences on the trials without a full result, on the reference and on the intervals."""
    graphs = list({trial_identity(row): row for row in rows}.values())
    total = len(graphs)
    count = Counter(row["status"] for row in graphs)
    if count["split"]:
        sizes = sorted({SYMBOLS[size_name(row["graph"])] for row in graphs if row["status"] == "split"})
        yield (
            f"{count['split']} of {total} graphs were split and have no result. Means cover the connected graphs only. "
            f"Use a larger {' or '.join(sizes)}, or largest_component = true."
        )
    if count["trimmed"]:
        least = min(row["nodes"] / row["n"] for row in graphs)
        yield (
            f"{count['trimmed']} of {total} graphs were split and were solved on their largest component, which kept "
            f"at least {int(1e4 * least) / 100:g}% of the nodes."
        )
    if count["unconverged"]:
        yield f"On {count['unconverged']} of {total} graphs the solver did not converge. They have no result."
    if too_coarse := sum(map(reference_too_coarse, rows)):
        yield (
            f"In {too_coarse} of {len(rows)} rows the reference's own error is more than {REFERENCE_SHARE:.0%} of "
            "the error measured, and no tighter reference could be had. See the column reference_error."
        )
    if undiagnosed := sum("diagnosis" not in row for row in graphs):
        yield (
            f"{undiagnosed} of {total} trials were stored by release 0.1.0, which recorded no findings or predicted "
            "classes. The columns for those cover only the other trials."
        )
    if repeats < FEW_TRIALS:
        yield "One trial gives no intervals." if repeats == 1 else "Two trials give very rough intervals."
