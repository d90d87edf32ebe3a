"""The few statements that every request runs.

SQLAlchemy compiles them and converts their values as always. Its Connection, which costs more than
SQLite takes to answer, is left out.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Dialect, Insert, Select

from app import db

Converter = Callable[[Any], Any]
Query = Select[*tuple[Any, ...]]


class _Plan(NamedTuple):
    sql: str
    order: Sequence[str] | None  # of the values, where the driver takes them by position
    into: list[tuple[str, Converter]]
    out_of: list[tuple[int, Converter]]


def rows(tenant: str | None, query: Query, /, **values: Any) -> list[list[Any]]:
    try:
        return _run(tenant, query, values)
    except db.ConnectionLost:
        return _run(tenant, query, values)


def insert(tenant: str, statement: Insert, /, **values: Any) -> None:
    with db.writing():
        _run(tenant, statement, values)


@cache
def _plan(statement: Query | Insert, dialect: Dialect) -> _Plan:
    compiled = statement.compile(dialect=dialect)
    columns = statement.selected_columns if isinstance(statement, Select) else ()
    into = [
        (n, b.type.dialect_impl(dialect).bind_processor(dialect))
        for b, n in compiled.bind_names.items()
    ]
    out_of = [c.type.dialect_impl(dialect).result_processor(dialect, None) for c in columns]
    return _Plan(
        compiled.string,
        compiled.positiontup,
        [(name, convert) for name, convert in into if convert],
        [(index, convert) for index, convert in enumerate(out_of) if convert],
    )


def _run(tenant: str | None, statement: Query | Insert, values: dict[str, Any]) -> list[list[Any]]:
    plan = _plan(statement, db.engine().dialect)
    values = values | {name: convert(values[name]) for name, convert in plan.into}
    found = db.on_driver(
        tenant, plan.sql, [values[name] for name in plan.order] if plan.order else values
    )
    for row in found:
        for index, convert in plan.out_of:
            row[index] = convert(row[index])
    return found
