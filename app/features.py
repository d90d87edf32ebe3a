"""Every feature package names its files alike, so each kind is gathered in one place."""

import importlib
import importlib.util
import pkgutil
from types import ModuleType
from typing import Literal

import app


def modules(kind: Literal["models", "views", "tools", "chores"]) -> list[ModuleType]:
    packages = [found.name for found in pkgutil.iter_modules(app.__path__) if found.ispkg]
    names = [f"app.{package}.{kind}" for package in packages if package != "client"]
    return [importlib.import_module(name) for name in names if importlib.util.find_spec(name)]
