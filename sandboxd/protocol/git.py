"""The Git panel's requests: intents, never a command line."""

from sandboxd.protocol.commands import Policy
from sandboxd.protocol.frames import Message


class Git(Message):
    policy: Policy
