"""The memory that IIT 3.0's kernels work in. Where an array ends in LANES, a lane is a cut."""

from tomphi.iit.lanes import LANES
from tomphi.iit.memory import record

NODES = 6
SETS = 2**NODES
SLOTS = 3**NODES
PARTITIONS = SETS * SETS // 2
BATCHES = SETS // LANES
"""Cut c is in lane c % LANES of batch c // LANES."""

# A concept's coordinates, expanded over the whole network: each node's probability of being on, as
# an effect and as a cause; and the cause repertoire. The effect repertoire is a product.
EFFECT_ON, CAUSE_ON, CAUSE_STATE = 0, NODES, 2 * NODES
COORDINATES = CAUSE_STATE + SETS + 1

# The transport from a cut's concepts to the whole network's. A target is numbered by its mechanism,
# with 0 for the null concept. Sets of sources or targets are bit masks.
PROBLEM = record(
    [
        ("sources", "i8"),
        ("targets", "i8"),
        ("source", "u2", (SETS,)),  # a mechanism slot
        ("supply", "f8", (SETS,)),
        ("demand", "f8", (SETS,)),
        ("source_price", "f8", (SETS,)),
        ("target_price", "f8", (SETS,)),
        ("cost", "f8", (SETS, SETS)),
        ("bounded", "i8", (SETS,)),  # the targets whose cost is only a lower bound so far
    ]
)

# A length with "+ 1" keeps rows from falling on the same lines of the cache.
WORKSPACE = record(
    [
        ("nodes", "i8"),
        ("spent", "i8"),
        ("preference", "u1", (2, SETS, SETS)),
        ("probability", "f8", (2 * NODES, SLOTS)),
        ("needed", "u1", (SLOTS,)),
        # The network under the cuts in hand. By mechanism slot: the cause repertoire over each
        # purview, and the probability in it that each of the purview's nodes is on.
        ("first_cut", "i8"),
        ("touching", "u1", (SETS,)),  # the lanes whose cut holds some of these nodes
        ("holding", "u1", (SETS,)),  # and all of them
        ("cut_probability", "f8", (2 * NODES, SLOTS, LANES)),
        ("repertoire", "f8", (SLOTS, SLOTS, LANES)),
        ("marginal", "f8", (SLOTS, NODES * SETS // 2 + 1, LANES)),
        # The mechanism in hand, with the slots of its subsets.
        ("part", "i8", (SETS,)),
        ("rest", "i8", (SETS,)),
        ("move", "f8", (SETS, NODES, LANES)),
        ("least_moves", "f8", (SETS, LANES)),
        ("effect_distance", "f8", (SETS, LANES)),
        ("doubtful", "i8", (SETS,)),
        ("purview_phi", "f8", (SETS, LANES)),
        # The purview in hand: the partitions that may be the minimum, and their distances.
        ("partition", "i8", (PARTITIONS,)),
        ("bound", "f8", (PARTITIONS, LANES)),
        ("distance", "f8", (PARTITIONS, LANES)),
        ("unit_chance", "f8", (2, 2 * NODES)),
        ("columns", "f8", (8,)),
        # The concepts, by batch and mechanism slot. `phi` is 0 where the mechanism is none.
        ("phi", "f8", (BATCHES, SLOTS, LANES)),
        ("tied", "u1", (BATCHES, SLOTS)),
        ("purview", "f8", (BATCHES, SLOTS, 2, LANES)),
        ("phis", "f8", (BATCHES, SLOTS, 2, LANES)),
        ("concept", "f8", (BATCHES, SLOTS, COORDINATES, LANES)),
        # The earth mover's distance on a hypercube.
        ("surplus", "f8", (PARTITIONS, SETS, LANES)),
        ("earth", "f8", (SETS,)),
        ("edge_flow", "f8", (SETS, NODES)),
        ("downhill", "i8", (SETS,)),
        ("carrying", "i8", (SETS,)),
        ("layer", "i8", (SETS + 1,)),
        # The state in hand, with the whole network's concepts by mechanism.
        ("cut", "i8"),
        ("cut_bound", "f8", (SETS,)),
        ("cut_phi", "f8", (SETS,)),
        ("whole", "f8", (COORDINATES, SETS + LANES)),
        ("whole_moments", "f8", (COORDINATES, 2)),
        ("problem", PROBLEM, (SETS,)),
        # The transport in hand.
        ("lacking", "i8"),
        ("unsent", "f8", (SETS,)),
        ("unmet", "f8", (SETS,)),
        ("senders", "i8", (SETS,)),
        ("source_reach", "f8", (SETS,)),
        ("source_via", "i8", (SETS,)),
        ("target_reach", "f8", (SETS,)),
        ("target_via", "f8", (SETS,)),
        ("plan", "f8", (SETS, SETS)),
    ]
)
