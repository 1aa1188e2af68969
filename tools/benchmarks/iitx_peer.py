"""Time iitx on the TPMs given as JSON on standard input. Runs in a Python that has no tomphi."""

import json
import os
import sys
import time


def main() -> None:
    if hasattr(os, "sched_setaffinity"):  # XLA starts a thread for each core that it sees
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    import jax
    import jax.numpy as jnp
    from iitx.measures import iit4
    from iitx.system import System

    jax.config.update("jax_enable_x64", True)
    tpms = jnp.asarray(json.load(sys.stdin))
    size, nodes = tpms.shape[1:]
    states = jnp.arange(size)[:, None] >> jnp.arange(nodes) & 1
    systems = [System.from_state_by_node(tpm) for tpm in tpms]
    every_state = jax.vmap(lambda *given: iit4.phi_structure(*given).big_phi, in_axes=(None, 0))
    compiled = jax.jit(every_state).lower(systems[0], states).compile()
    compiled(systems[0], states).block_until_ready()

    start = time.process_time()
    phi = [compiled(system, states).tolist() for system in systems]
    json.dump({"seconds": (time.process_time() - start) / len(systems), "phi": phi}, sys.stdout)


if __name__ == "__main__":
    main()
