"""Git for the reviewer, in a cell that has git and no shell."""
