"""Turns a filter into a condition for SQLAlchemy. It needs the extra `sqlalchemy`."""

from collections.abc import Callable, Mapping
from operator import ge, gt, le, lt
from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression, and_, false, or_, true

from sayso._columns import Column, Field
from sayso._model import Model
from sayso._options import invalid
from sayso.errors import RefusedError
from sayso.models import Filter, FilterClause, FilterClauseWhenItem, RowTest

__all__ = ["Column", "where_of"]

_Given = Column | SQLColumnExpression[Any]
_Where = ColumnElement[bool]
_ORDERS: dict[str, Callable[[Any, Any], _Where]] = {"<": lt, "<=": le, ">": gt, ">=": ge}


def where_of(filter: Filter, *, id: _Given, parent: _Given, properties: Mapping[str, _Given] | None = None) -> _Where:
    """Selects the rows that a check would allow. What it cannot express is a `RefusedError`.

    `properties` has a column for each name that conditions read. A null is a property that the row lacks.
    """
    given = {"id": id, "parent": parent, **{f"properties.{name}": each for name, each in (properties or {}).items()}}
    # Each is judged now, rather than on the day that a filter first reads it.
    fields = {name: Field(name, column) for name, column in given.items()}
    return or_(false(), *(_of_clause(clause, fields) for clause in filter.clauses))


def _of_clause(clause: FilterClause, fields: Mapping[str, Field]) -> _Where:
    def among(field: str, operator: str, ids: list[str]) -> _Where:
        return _of_test(RowTest(field=field, operator=operator, type="string", values=list(ids)), fields)

    _refuse_unknown_parts(clause)
    parts = []
    if clause.ids is not None:
        parts.append(among("id", "in", clause.ids))
    if clause.parents is not None:
        parts.append(among("parent", "in", clause.parents))
    if clause.except_ids is not None:
        parts.append(among("id", "notIn", clause.except_ids))
    if clause.except_parents is not None:
        parts.append(or_(among("parent", "notIn", clause.except_parents), among("parent", "isNull", [])))
    if clause.when is not None:
        parts.append(or_(false(), *(_of_alternative(each, fields) for each in clause.when)))
    return and_(true(), *parts)


def _of_alternative(alternative: FilterClauseWhenItem, fields: Mapping[str, Field]) -> _Where:
    _refuse_unknown_parts(alternative)
    return and_(true(), *(_of_test(test, fields) for test in alternative.tests))


def _of_test(test: RowTest, fields: Mapping[str, Field]) -> _Where:
    _refuse_unknown_parts(test)
    if test.field not in fields:
        raise invalid(test.field, "the filter reads it, so name its column")
    column, values = fields[test.field].column, fields[test.field].values_of(test)
    match test.operator:
        case "isNull":
            return column.is_(None)
        case "isNotNull":
            return column.is_not(None)
        case "in":
            return column.in_(values) if values else false()
        case "notIn":
            # SQLAlchemy's empty `not in` would let nulls pass.
            return column.not_in(values) if values else column.is_not(None)
        case order if order in _ORDERS:
            if len(values) != 1:
                raise invalid(test.field, "its bound has no value in the column")
            return _ORDERS[order](column, values[0])
    raise _not_understood(test.operator)


def _refuse_unknown_parts(part: Model) -> None:
    """An answer's model keeps the fields that it does not know, and to pass over one would widen the filter."""
    if part.model_extra:
        raise _not_understood(next(iter(part.model_extra)))


def _not_understood(part: str) -> RefusedError:
    return RefusedError("unsupported", f"the filter has {part!r}, which this client does not know")
