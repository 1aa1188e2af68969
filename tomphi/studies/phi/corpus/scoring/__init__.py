"""From scores as they were written to a scale: numbers, named levels, or bins."""
