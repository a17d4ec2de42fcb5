"""The method of Huang and Kleinberg: the system A·α = B, Algorithm 2, and their steps."""
