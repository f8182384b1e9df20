"""The speed benchmark: ours and a peer in turn, in one run, on one thread but for the storing of rows."""
