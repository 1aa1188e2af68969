"""What a Φ study computes in shards: the models' states, and then the samples."""
