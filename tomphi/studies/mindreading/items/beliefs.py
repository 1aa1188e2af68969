"""Nested beliefs about where a thing is, after one move that some people watch in secret."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True)
class Move:
    """All see `thing` put in `before`. Later the first of the `witnesses` moves it to `after`.

    Each witness sees the move and all earlier witnesses, and none of the later ones. Whoever
    does not see a person there takes that person to know nothing of the move.
    """

    thing: str
    before: str
    after: str
    witnesses: tuple[str, ...]
    absent: str

    def sees(self, watcher: str, watched: str) -> bool:
        order = self.witnesses
        return {watcher, watched} <= set(order) and order.index(watcher) >= order.index(watched)

    def belief(self, chain: Sequence[str]) -> tuple[str, str]:
        """Where chain[0] thinks that chain[1] thinks ... the thing is, and the proof.

        A witness's picture of the scene holds just the witnesses up to themselves, so the move
        reaches the end of the chain if and only if each person in it saw the next.
        """
        if chain[0] not in self.witnesses:
            return self.before, f"{chain[0]} did not see the move"
        steps = [f"{chain[0]} saw the move"]
        for watcher, watched in pairwise(chain):
            if not self.sees(watcher, watched):
                return self.before, "; ".join([*steps, f"{watcher} did not see {watched} there"])
            steps.append(f"{watcher} saw {watched} there")
        return self.after, "; ".join(steps)


@dataclass(frozen=True)
class Directory:
    """The control: facts that nest as deeply as the beliefs do, with no mind in them."""

    homes: dict[str, str]
    links: dict[str, dict[str, str]]  # links["doctor"]["Ann"] is Ann's doctor

    def home(self, person: str, path: Sequence[str]) -> tuple[str, str]:
        """Where person's path[0]'s path[1] ... lives, and the proof."""
        steps = []
        for role in path:
            steps.append(f"{person}'s {role} is {self.links[role][person]}")
            person = self.links[role][person]
        return self.homes[person], "; ".join([*steps, f"{person} lives in {self.homes[person]}"])
