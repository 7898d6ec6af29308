from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """The base of the generated models: snake case in Python, and camel case on the wire."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True, hide_input_in_errors=True)

    def __bool__(self) -> bool:
        # Objects are true by default, so `if sayso.check(...)` would take a denial for an allow.
        fields = self.__dict__
        if any(hasattr(result, "allowed") for result in fields.get("results", ())):
            raise TypeError("a batch is neither true nor false; read its results")
        return fields.get("allowed", True) is True
