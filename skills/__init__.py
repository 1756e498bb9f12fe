"""Skills: revisions, distillation, triggers and delivery."""
