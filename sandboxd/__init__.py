"""The daemon that confines commands. It holds no database and no keys."""
