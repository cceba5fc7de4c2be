"""meshio's HMF, which is XDMF's model within one HDF5 file."""

from pathlib import Path

from .contents import RawMesh, joined
from .hdf5 import opened, values_of
from .xdmf import cells_of


def read(file: Path) -> RawMesh:
    parts = []
    with opened(file) as store:
        for grid in store["domain"].values():
            topologies = [item for name, item in grid.items() if name.startswith("Topology")]
            cells = [block for item in topologies for block in cells_of(item.attrs["TopologyType"], values_of(item))]
            parts.append(RawMesh(values_of(grid["Geometry"]), cells))
    return joined(parts)
