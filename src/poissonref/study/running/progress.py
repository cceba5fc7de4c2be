"""A progress bar on standard error, with the time left."""

import sys
import time

from tqdm import tqdm


class Progress:
    """Trials count by their forecast work. The pace is taken after the first, which also pays for starting up."""

    def __init__(self, work: list[float], shown: bool) -> None:
        self.count, self.done = len(work), 0
        self.start, self.timed = 0.0, 0.0
        self.bar = tqdm(
            desc=f"0 of {self.count} trials",
            total=sum(map(round, work)),
            bar_format="{percentage:3.0f}% |{bar:20}| {elapsed}, {desc}",
            miniters=1,
            mininterval=0.1 if sys.stderr.isatty() else 2,
            disable=not shown,
        )

    def advance(self, work: float) -> None:
        self.done += 1
        text = f"{self.done} of {self.count} trials"
        if self.done == 1:
            self.start = time.perf_counter()
        else:
            self.timed += work
            left = (time.perf_counter() - self.start) / self.timed * (self.bar.total - self.bar.n - round(work))
            text += f", {tqdm.format_interval(left)} left"
        self.bar.set_description_str(text, refresh=False)
        self.bar.update(round(work))

    def close(self) -> None:
        self.bar.close()
