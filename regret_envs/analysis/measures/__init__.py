"""What is measured in each round, and its sums for each episode and cell."""
