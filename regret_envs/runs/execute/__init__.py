"""Spreading the play over threads, processes or Ray, and storing it whatever interrupts."""
