"""Long-term memory: lessons are derived from feedback, and found again by the vote of their wordings."""
