"""A search over orders of the nodes, in which each node takes its best parents among the earlier.

It follows Andrews et al., *Fast Scalable and Accurate Discovery of DAGs Using the Best Order Score
Search and Grow-Shrink Trees* (NeurIPS 2023), but keeps every edge that was given.
"""

from collections.abc import Iterator, Sequence

import networkx as nx

from causalprism.mixtures.likelihood.structure.scores import Scores

Parents = tuple[tuple[int, ...], ...]
"""For each node, its parents among the nodes."""
Edge = tuple[int, int]

_MOST_PASSES = 10
_MOST_RESTARTS = 2
_TIE = 8.0
"""In nats. The baseline does not choose between graphs whose scores are this close."""
_MOST_TURNS = 30


class Structure:
    """Making one runs the search, if the ``given`` edges leave anything unexplained."""

    def __init__(self, given: Parents, scores: Scores, is_linked: Sequence[bool]) -> None:
        self.given, self._scores = given, scores
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(len(given)))
        graph.add_edges_from((parent, node) for node, own in enumerate(given) for parent in own)
        self._graph = graph
        self._candidates = scores.candidates(
            [set(nx.all_neighbors(graph, n)) for n in range(len(given))]
        )
        self._candidates = [
            {other for other in own if is_linked[node] and is_linked[other]}
            for node, own in enumerate(self._candidates)
        ]
        self._known: dict[tuple[int, frozenset[int]], tuple[list[int], float]] = {}
        order = list(nx.lexicographical_topological_sort(graph))
        if self._parents(order) != given:
            order = self._improved(order)
            # A search can stall with most edges backwards, so it also starts from the other end.
            for _ in range(_MOST_RESTARTS):
                backwards = {node: -at for at, node in enumerate(order)}
                other = self._improved(
                    list(nx.lexicographical_topological_sort(graph, backwards.get))
                )
                if self._score(other) < self._score(order) + _TIE:
                    break
                order = other
        self.parents = self._parents(order)

    def turned(self, parents: Parents, edge: Edge) -> Parents | None:
        """A graph that suits the baseline as well with ``edge`` the other way, if there is one.

        Given edges turn only along with a given ``edge``.
        """
        kept = tuple(() for _ in parents) if edge[0] in self.given[edge[1]] else self.given
        sets, budget = [set(own) for own in parents], iter(range(_MOST_TURNS))

        def turn(cause: int, effect: int) -> bool:
            # An edge can turn once its ends have the same other parents.
            while next(budget, None) is not None and cause not in kept[effect]:
                if others := sets[cause] - sets[effect]:
                    first = max(others, key=lambda other: len(sets[other] & others))
                    if not turn(first, cause):
                        return False
                elif others := sets[effect] - sets[cause] - {cause}:
                    first = min(others, key=lambda other: len(sets[other] & others))
                    if cause not in sets[first] or not turn(first, effect):
                        return False
                else:
                    sets[effect].remove(cause)
                    sets[cause].add(effect)
                    return True
            return False

        if not turn(*edge):
            return None
        if kept is not self.given:
            return tuple(tuple(sorted(own)) for own in sets)
        loss = sum(
            self._best(n, frozenset(own).difference(self.given[n]))[1]
            - self._best(n, frozenset(sets[n]).difference(self.given[n]))[1]
            for n, own in enumerate(parents)
            if set(own) != sets[n]
        )
        turned = (self._with(n, own.difference(self.given[n])) for n, own in enumerate(sets))
        return tuple(turned) if loss < _TIE else None

    def added(self, parents: Parents) -> list[Edge]:
        return [
            (p, node) for node, own in enumerate(parents) for p in own if p not in self.given[node]
        ]

    def _with(self, node: int, added: Sequence[int] | set[int]) -> tuple[int, ...]:
        return (*self.given[node], *sorted(added))

    def _best(self, node: int, allowed: frozenset[int]) -> tuple[list[int], float]:
        if (node, allowed) not in self._known:
            self._known[node, allowed] = self._scores.best(node, self.given[node], allowed)
        return self._known[node, allowed]

    def _under(self, node: int, place: dict[int, float]) -> tuple[list[int], float]:
        return self._best(
            node, frozenset(n for n in self._candidates[node] if place[n] < place[node])
        )

    def _parents(self, order: list[int]) -> Parents:
        place: dict[int, float] = {node: at for at, node in enumerate(order)}
        return tuple(self._with(node, self._under(node, place)[0]) for node in range(len(order)))

    def _improved(self, order: list[int]) -> list[int]:
        for _ in range(_MOST_PASSES):
            before = order
            for node in before:
                order = self._with_best_place(order, node)
            if order == before:
                break
        return order

    def _score(self, order: list[int]) -> float:
        place: dict[int, float] = {node: at for at, node in enumerate(order)}
        return sum(self._under(node, place)[1] for node in order)

    def _with_best_place(self, order: list[int], node: int) -> list[int]:
        place: dict[int, float] = {one: at for at, one in enumerate(order)}
        best, best_gain = {}, 0.01
        for other in sorted(self._candidates[node]):
            is_earlier = place[other] < place[node]
            for party in self._parties(node, other, place):
                moved = {
                    n: place[other] - is_earlier + (1 + place[n]) / (1 + len(order)) for n in party
                }
                touched = party.union(*(self._candidates[n] for n in party))
                gain = -sum(self._under(n, place)[1] for n in touched)
                kept = {n: place[n] for n in party}
                place |= moved
                gain += sum(self._under(n, place)[1] for n in touched)
                place |= kept
                if gain > best_gain:
                    best, best_gain = moved, gain
        return sorted(order, key=(place | best).__getitem__) if best else order

    def _parties(self, node: int, other: int, place: dict[int, float]) -> Iterator[set[int]]:
        """The node, with what it must take along to pass the other; then with its parents too."""
        low, high = sorted([place[other], place[node]])
        is_earlier = place[other] < place[node]
        bound = self._graph.pred if is_earlier else self._graph.succ
        for is_tucked in (
            (False, True) if is_earlier and other in self._under(node, place)[0] else (False,)
        ):
            party, waiting = {node}, [node]
            while waiting:
                member = waiting.pop()
                chosen = set(self._under(member, place)[0]) - {other} if is_tucked else set()
                new = {n for n in chosen.union(bound[member]) if low <= place[n] <= high} - party
                party |= new
                waiting += new
            if other not in party:
                yield party
