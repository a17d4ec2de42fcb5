"""A simulated CRISPR screen, whose true hits are known.

Cells differ in depth, batch and a few shared programmes such as the cell cycle. Each guide lowers
its own gene in the cells that do not escape, and one guide also strikes a second gene.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalprism.arrays import Floats, Seed
from causalprism.model.sampling import generator

CONTROL = "NT"
_PROGRAMMES = 3
_DOWNSTREAM = 12


@dataclass(frozen=True)
class Guide:
    name: str
    gene: str | None
    """None for a guide that does nothing."""
    hit: float = 0.0
    """The share of its cells that do not escape."""
    downstream: tuple[str, ...] = ()
    """The genes that respond to the loss of its own."""
    off_target: str | None = None
    off_share: float = 0.0
    """The share of its cells in which the off-target gene is lowered too."""


@dataclass(frozen=True)
class Screen:
    cells: pd.DataFrame
    """``guide``, ``batch``, ``umis``, and a column of counts for each gene."""
    guides: tuple[Guide, ...]


def simulate_screen(
    *,
    guides: int = 8,
    genes: int = 150,
    cells: int = 300,
    controls: int = 1500,
    fold: float = 4.0,
    seed: Seed = 0,
) -> Screen:
    """``cells`` for each guide. The first has an off-target, and every fourth does nothing."""
    rng = generator(seed)
    names = [f"G{number:0{len(str(genes))}}" for number in range(1, genes + 1)]
    # A knock-out shows only in a gene with counts to lose, so the guides aim at the upper third.
    means = np.sort(rng.lognormal(0.8, 1.4, genes))[::-1]
    aimed = rng.permutation(max(genes // 3, guides + 1))[: guides + 1].tolist()
    loadings = rng.normal(0, 0.35, (_PROGRAMMES, genes)) * (rng.random((_PROGRAMMES, genes)) < 0.2)
    by_batch, dispersions = rng.normal(0, 0.05, (2, genes)), rng.uniform(0.03, 0.15, genes)

    def draw(name: str, effects: Floats) -> pd.DataFrame:
        batch = rng.integers(2, size=len(effects))
        logs = rng.normal(size=(len(effects), _PROGRAMMES)) @ loadings + by_batch[batch] + effects
        rates = means * np.exp(logs) * rng.lognormal(0, 0.4, (len(effects), 1))
        counts = rng.poisson(rates * rng.gamma(1 / dispersions, dispersions, rates.shape))
        labels = {"guide": name, "batch": np.array(["A", "B"])[batch], "umis": counts.sum(axis=1)}
        return pd.concat([pd.DataFrame(labels), pd.DataFrame(counts, columns=names)], axis=1)

    tables, truths = [draw(CONTROL, np.zeros((controls, genes)))], []
    for place, gene in enumerate(aimed[:-1]):
        guide, effects = Guide(f"{names[gene]}g1", None), np.zeros((cells, genes))
        if place % 4 != 3:
            hit, luck = rng.uniform(0.6, 0.9), rng.random(cells)
            others = np.setdiff1d(np.arange(genes), aimed)
            downstream = rng.choice(others, _DOWNSTREAM * (place % 4 == 1), replace=False)
            effects[luck < hit, gene] = -np.log(fold)
            effects[np.ix_(luck < hit, downstream)] = rng.normal(0, 0.4, len(downstream))
            off_share = 0.2 if place == 0 else 0.0
            effects[luck < off_share, aimed[-1]] = -np.log(fold)
            off_target = names[aimed[-1]] if off_share else None
            responding = tuple(names[one] for one in downstream)
            guide = Guide(guide.name, names[gene], hit, responding, off_target, off_share)
        tables.append(draw(guide.name, effects))
        truths.append(guide)
    return Screen(pd.concat(tables, ignore_index=True), tuple(truths))
