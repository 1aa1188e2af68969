"""What a Φ study's tables say, in sentences that the terminal and the report share."""
