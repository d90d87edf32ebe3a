"""An installation that has a model."""

from functools import cache

import pytest

from scripts.lab.model import ScriptedModel

CONTEXT_CHARS = 20_000
SECRET = "AKIA" + "Q7RZ2M4XW6TB5KD3"


@cache
def _model_of(lab):
    return lab.enter_context(ScriptedModel())


@pytest.fixture
def model(lab):
    return _model_of(lab)


@pytest.fixture
def stack(lab, model, database):
    return lab.stack(database, **model.settings, PADDOCK_MODEL_CONTEXT_CHARS=str(CONTEXT_CHARS))
