"""The parts of reuse_quality.py."""
