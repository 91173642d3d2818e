"""HisDoc Task 2: the baseline measure of the Transkribus evaluation scheme (arXiv 1705.03311)."""
