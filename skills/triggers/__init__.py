"""Which skill a task calls for, and whether a trigger boundary holds. No Django."""
