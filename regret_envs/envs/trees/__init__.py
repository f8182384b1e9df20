"""Playing games of turns, such as poker."""
