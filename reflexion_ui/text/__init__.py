"""What code can do with text alone, with no model: tokens, numbers, dates and a search by words."""
