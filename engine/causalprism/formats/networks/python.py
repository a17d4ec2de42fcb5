"""Python code that rebuilds a problem."""

from causalprism.model.mixture import Mixture
from causalprism.model.network import Network


def network_to_python(network: Network, mixture: Mixture | None = None) -> str:
    """A script that defines ``network``, and ``mixture`` if one is given."""
    lines = ["import causalprism as cp", "", "network = cp.Network(["]
    for node in network:
        parents = f", parents={list(node.parents)!r}" if node.parents else ""
        lines.append(f"    cp.Node({node.name!r}, {list(node.states)!r}{parents}, cpd=[")
        for setting, row in zip(network.parent_settings(node.name), node.cpd.tolist(), strict=True):
            # As a repr, a name cannot end the comment and become code.
            comment = f"  # {', '.join(map(repr, setting))}" if setting else ""
            lines.append(f"        {row!r},{comment}")
        lines.append("    ]),")
    lines.append("])")
    if mixture is not None:
        components = [f"    ({dict(target)!r}, {weight!r})," for target, weight in mixture]
        lines += ["", "mixture = cp.Mixture([", *components, "])"]
    return "\n".join([*lines, ""])
