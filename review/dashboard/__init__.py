"""The dashboard: what became of observations, and how well the gate agrees with reviewers."""
