"""The sections of speed.py, and what it makes of their results."""
