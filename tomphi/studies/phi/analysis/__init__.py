"""From the shards' samples to the tables: Li's criteria, and the permutation test."""
