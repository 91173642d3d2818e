"""Ground truth for organizers who only have polygons: pixel labels, baselines and region files."""
