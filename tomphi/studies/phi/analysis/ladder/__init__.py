"""The ladder: at which steps from a response to Φ can its score still be read?"""

NAMES = {
    "length": "length",
    "hidden": "the hidden states",
    "attended": "the attended states",
    "components": "the nodes",
    "states": "the binary states",
    "transitions": "the transitions",
    "vector": "Φ's vector",
    "phi": "Φ",
}
FOUND, NOT_STORED = "found", "not stored"


def rung(step: str) -> str:
    """A step's name without its version of IIT."""
    return step.removesuffix("_2026").rstrip("34")
