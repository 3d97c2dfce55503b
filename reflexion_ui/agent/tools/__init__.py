"""Sources of evidence from outside the model."""
