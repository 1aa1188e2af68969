"""From hidden states to small binary networks. Plain functions on arrays."""
