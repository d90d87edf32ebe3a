"""The messages between the API and sandboxd. docs/protocol.md describes them."""
