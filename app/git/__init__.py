"""The Git panel: the reviewer's view of a workspace's repository, and changes to it."""
