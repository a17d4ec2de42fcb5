"""The mathematics of the lessons' explorables, and of the mystery mixture."""
