"""From the best fit to what the user is told: targets, sizes, intervals, checks and doubts."""
