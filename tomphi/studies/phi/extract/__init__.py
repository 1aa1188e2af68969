"""The extraction stage."""
