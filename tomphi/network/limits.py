"""What planning needs to know of the search, kept apart so that it loads no kernel."""

TRANSITIONS_A_STATE = 3  # fewer on average, and most rows of a TPM are guesses
SHARED_TOKENS = 4096  # of one Gram matrix for all shuffles, which then takes 128 MiB
# Why a sample can be invalid. Files store the position in this table, so it only grows.
REASONS = {
    "": "valid",
    "too_few_tokens": "the responses hold too few tokens",
    "collapsed": "the series has a lower rank than the network has nodes",
    "assumptions": "no length of series passed the test of the Markov property",
    "unvisited_states": "a state is never left, and the study excludes such networks",
    "no_common_length": "no one length passed for every score of the stimulus",
    "not_computed": "the shard is not finished",
}
