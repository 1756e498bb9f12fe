"""The pages of trajectories. They make candidates and approve nominations, so they live above the store."""
