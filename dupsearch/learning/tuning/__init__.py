"""Fine-tunes the networks. The recipes in `training/` use the same code."""
