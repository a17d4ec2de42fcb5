"""Reading and writing networks and graphs, whatever their format."""

from causalprism.files.formats.bif import network_from_bif
from causalprism.files.sources import Source, decoded, load, naming
from causalprism.network.model import Network


def read_network(source: Source) -> Network:
    """The network in a file."""
    file = load(source)
    with naming(file.name):
        return network_from_bif(decoded(file.data))
