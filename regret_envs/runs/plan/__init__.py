"""From an experiment to the cells of its grid."""
