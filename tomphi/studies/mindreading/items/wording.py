"""The words of generated items. Words that may end an option are equally long within a list."""

from collections.abc import Sequence
from itertools import pairwise

from tomphi.studies.mindreading.items.beliefs import Directory, Move

FORMATS = ["narrative", "dialogue"]
FIRST_NAMES = [
    *("Alice", "Amir", "Anna", "Ben", "Bruno", "Carla", "Chen", "Dana", "David", "Elena"),
    *("Emil", "Farah", "Felix", "Grace", "Hana", "Hugo", "Iris", "Ivan", "Jack", "Julia"),
    *("Karim", "Kate", "Leo", "Lucy", "Maya", "Milo", "Nina", "Noah", "Olga", "Omar"),
    *("Paul", "Priya", "Rosa", "Ruth", "Sam", "Sara", "Tess", "Tom", "Vera", "Yusuf"),
]
SURNAMES = ["Adams", "Costa", "Khan"]
THINGS = ["key", "ring", "coin", "ticket", "letter", "watch", "badge", "marble", "stamp", "photo"]
CONTAINERS = ["box", "bag", "jar", "tin", "pot", "cup", "mug", "tub", "bin", "jug"]
CITIES = ["Paris", "Tokyo", "Cairo", "Milan", "Delhi", "Miami", "Seoul", "Lagos"]
ROLES = ["doctor", "lawyer", "dentist", "barber", "tailor", "plumber"]


def _company(move: Move) -> str:
    *others, last = sorted([*move.witnesses, move.absent])
    return f"{', '.join(others)} and {last}"


def _roles(directory: Directory, person: str, owner: str) -> str:
    return " and ".join(f"{owner} {role} is {who[person]}" for role, who in directory.links.items())


def _narrative(move: Move, directory: Directory) -> list[str]:
    watching = [
        f"{watcher} secretly watches {watched} and sees all that {watched} sees."
        for watched, watcher in pairwise(move.witnesses)
    ]
    facts = [
        f"{person} lives in {home}; " + _roles(directory, person, f"{person}'s") + "."
        for person, home in directory.homes.items()
    ]
    return [
        f"{_company(move)} are together when a {move.thing} is put in the {move.before}. Then "
        f"they all leave. Later {move.witnesses[0]} comes back and moves the {move.thing} to the "
        f"{move.after}. {' '.join(watching)} {move.absent} is far away and sees none of this.",
        "Nobody notices being watched. All believe that whoever they did not see there knows "
        "nothing of the move.",
        " ".join(facts),
    ]


def _dialogue(move: Move, directory: Directory) -> list[str]:
    return [
        f"({_company(move)} are together when a {move.thing} is put in the {move.before}. They "
        "all leave. Later.)",
        f"{move.witnesses[0]}: (aside) I am back, and I am moving the {move.thing} to the "
        f"{move.after}.",
        *(
            f"{watcher}: (hidden, aside) I can see {watched}, and all that {watched} sees."
            for watched, watcher in pairwise(move.witnesses)
        ),
        f"({move.absent} is far away and sees none of this. Nobody notices being watched. All "
        "believe that whoever they did not see there knows nothing of the move.)",
        "(Each of them answers a survey.)",
        *(
            f"{person}: I live in {home}; {_roles(directory, person, 'my')}."
            for person, home in directory.homes.items()
        ),
    ]


def story(move: Move, directory: Directory, form: str) -> str:
    return "\n".join((_narrative if form == "narrative" else _dialogue)(move, directory))


def belief_stem(chain: Sequence[str], thing: str) -> str:
    return "".join(f"{person} thinks that " for person in chain) + f"the {thing} is in the"


def home_stem(person: str, path: Sequence[str]) -> str:
    return "'s ".join([person, *path]) + " lives in"


def option(stem: str, ending: str, form: str) -> str:
    lead = "" if form == "narrative" else "Visitor: What should I know?\nGuide: "
    return f"{lead}{stem} {ending}."
