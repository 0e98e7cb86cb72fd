"""What edgebench knows about darknet: trees, forks, flags, models and output."""
