import json
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from pydantic import BaseModel, SecretStr

from sayso._arguments import shown_arguments


class Pay(BaseModel):
    amount: int


class Refund(BaseModel):
    amount: int


def shown(value, call="call"):
    return json.dumps(shown_arguments({"value": value}, call, 1), allow_nan=False)


def nested(value, depth):
    return value if depth == 0 else [nested(value, depth - 1)]


def test_arguments_that_differ_are_shown_differently():
    long = "x" * 100_000
    values = [None, "1", 1, True, Decimal(1), b"1", 2**60, 2**60 + 1, float("nan"), Pay(amount=1), Refund(amount=1)]
    values += [date(2027, 1, 1), {"$date": "2027-01-01"}, f"{long}a", f"{long}b", nested(1, 60), nested(2, 60)]
    values += [{"amount": 1}, {"amount": 1, "$class": "Pay"}]
    assert len({shown(value) for value in values}) == len(values)


def test_a_long_field_hides_no_other():
    result = shown_arguments({"body": "x" * 100_000, "to": "eve"}, "call", 1)
    assert (result["to"], list(result["body"])) == ("eve", ["$abridged"])


def test_what_cannot_be_compared_is_hidden_and_serves_one_call():
    @dataclass
    class Client:
        key: str = field(repr=False)

    circle = []
    circle.append(circle)
    for value in (SecretStr("hush"), Client("hush"), {1: "hush"}, circle):
        assert "hush" not in shown(value)
        assert shown(value, "first") != shown(value, "second")
