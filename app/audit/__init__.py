"""Who did, or was refused, what."""
