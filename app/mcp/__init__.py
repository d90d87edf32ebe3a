"""The tools over the Model Context Protocol's streamable HTTP."""
