"""Groups of trajectories put forward for distilling, and the jobs that distil and find them."""
