"""The memory that IIT 3.0's kernels work in. Where an array ends in LANES, a lane is a cut."""

from tomphi.iit.compiled import record
from tomphi.iit.lanes import LANES

NODES = 6
SETS = 2**NODES
SLOTS = 3**NODES

CONCEPT = record(
    [
        ("phi", "f8"),  # 0 where the mechanism is no concept
        ("tied", "?"),
        ("purview", "u1", (2,)),
        ("phis", "f8", (2,)),
        # Expanded over the whole network: each node's probability of being on, by direction, and
        # the cause repertoire. The effect repertoire is the product of its marginals.
        ("on", "f8", (2, LANES)),
        ("cause", "f8", (SETS,)),
    ]
)

# The transport between the whole constellation and a cut's. Sets of sources are bit masks.
PROBLEM = record(
    [
        ("sources", "i8"),
        ("targets", "i8"),
        ("source", "u2", (SETS,)),  # a mechanism slot; 0 is the null concept
        ("target", "u2", (SETS,)),
        ("supply", "f8", (SETS,)),
        ("demand", "f8", (SETS,)),
        ("source_price", "f8", (SETS,)),
        ("target_price", "f8", (SETS,)),
        ("cost", "f8", (SETS, SETS)),
    ]
)

WORKSPACE = record(
    [
        ("nodes", "i8"),
        ("spent", "i8"),
        ("preference", "u1", (2, SETS, SETS)),
        ("probability", "f8", (2 * NODES, SLOTS)),
        ("needed", "u1", (SLOTS,)),
        # The network under the cuts in hand. Cause repertoires are by mechanism and purview slot.
        ("first_cut", "i8"),
        ("cut_probability", "f8", (2 * NODES, SLOTS, LANES)),
        ("repertoire", "f8", (SLOTS, SLOTS, LANES)),
        # The mechanism in hand.
        ("shift", "f8", (SETS, SETS, LANES)),
        ("distance", "f8", (SETS * SETS // 2, LANES)),
        ("purview_phi", "f8", (2, SETS, LANES)),
        ("best_phi", "f8", (2, LANES)),
        ("unit_chance", "f8", (2, 2 * NODES)),
        ("columns", "f8", (8,)),
        # The earth mover's distance on a hypercube.
        ("surplus", "f8", (SETS, LANES)),
        ("limit", "f8", (LANES,)),
        ("emd", "f8", (LANES,)),
        ("earth", "f8", (SETS,)),
        ("edge_flow", "f8", (SETS, NODES)),
        ("downhill", "i8", (SETS,)),
        ("carrying", "i8", (SETS,)),
        ("layer", "i8", (SETS + 1,)),
        # The state in hand. Here a lane is a target concept.
        ("cut", "i8"),
        ("cut_bound", "f8", (SETS,)),
        ("cut_phi", "f8", (SETS,)),
        ("target_cause", "f8", (SETS, LANES)),
        ("target_effect", "f8", (NODES, LANES)),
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
