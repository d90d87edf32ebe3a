"""Seeded, odd and damaged input: socket frames, paths and archives."""
