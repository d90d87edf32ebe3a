"""A folder into or out of a workspace, as tar, tar.gz or zip."""
