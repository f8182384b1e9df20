"""Games in which two players take turns, and may hold hidden information: poker and its kin."""
