"""Cells made of namespaces, Landlock, seccomp and a cgroup."""
