"""How another solver's output is scaled and centred. Pass one of these to `compare`."""

from .comparison.conventions.convention import Convention
from .comparison.conventions.named import NAMES, graphlearning, named, paper, poissonref, unscaled

__all__ = ["NAMES", "Convention", "graphlearning", "named", "paper", "poissonref", "unscaled"]
