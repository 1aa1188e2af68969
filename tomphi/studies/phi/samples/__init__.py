"""The Φ stage."""
