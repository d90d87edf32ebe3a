"""The egress proxy. Only `handover` and `operation` run inside sandboxd."""
