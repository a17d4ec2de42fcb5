"""The paper's finite-sample algorithm, against the recalls that it is known to reach."""

import numpy as np

import causalprism as cp
from benchmarks.harness import print_table

# Nodes, log₂ rows, problems to average here, and the recall of an independent implementation.
# That one was averaged over 20 problems (10 at 2²⁰ rows, 6 at 24 nodes).
SETTINGS = [
    (4, 10, 300, 0.83),
    (4, 14, 300, 0.96),
    (8, 14, 300, 0.60),
    (12, 10, 300, 0.07),
    (12, 14, 300, 0.27),
    (12, 20, 60, 0.53),
    (24, 14, 100, 0.06),
]


def scores(nodes: int, rows: int, seed: int) -> cp.Scores:
    rng = np.random.default_rng([nodes, rows, seed])
    network, mixture = cp.random_problem(nodes, seed=rng)
    mixed = cp.sample(network, mixture, rows=rows, seed=rng)
    baseline = cp.sample(network, rows=rows, seed=rng)
    found = cp.disentangle(network.graph, mixed, baseline=baseline, method="lifting")
    return cp.score(mixture, found.mixture)


def main() -> None:
    lines = []
    for nodes, power, problems, reference in SETTINGS:
        runs = [scores(nodes, 2**power, seed) for seed in range(problems)]
        recalls = [run.recall for run in runs]
        lines.append(
            {
                "nodes": nodes,
                "rows": f"2^{power}",
                "problems": problems,
                "recall": np.mean(recalls),
                "reference": reference,
                "spread between problems": np.std(recalls),
                "precision": np.mean([run.precision for run in runs]),
                "misplaced": np.mean([run.misplaced_weight for run in runs]),
            }
        )
    print_table('method="lifting" on scale-free problems, CPDs estimated', lines)


if __name__ == "__main__":
    main()
