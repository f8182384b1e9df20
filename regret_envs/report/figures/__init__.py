"""The figures that are saved as files."""
