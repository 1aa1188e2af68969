"""One folder a study. Each knows the packages below it, and they know no study."""
