"""Count the correct solutions that the diagnosis misjudges. It should be none, and under 5% should have a large error.

python scripts/check_diagnosis.py [RUNS]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from comparison_cases import correct_runs, is_large, is_misjudged

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    misjudged = large = 0
    for number, (with_graph, on_points) in enumerate(correct_runs(count)):
        large += is_large(with_graph)
        for comparison in filter(is_misjudged, (with_graph, on_points)):
            misjudged += 1
            print(f"run {number}: {comparison!r} {comparison.findings}")
    print(f"{misjudged} misjudged in {count} runs, of which {large} have a large error")
    sys.exit(misjudged > 0 or large >= 0.05 * count)
