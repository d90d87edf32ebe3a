from tests.agents.fixtures import model, stack  # noqa: F401
