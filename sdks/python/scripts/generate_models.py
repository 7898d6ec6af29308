"""Writes src/sayso/models.py from docs/openapi.json. With --check, fails if it is stale."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]
DOCUMENT = PACKAGE.parents[1] / "docs/openapi.json"
MODELS = PACKAGE / "src/sayso/models.py"

REQUESTS = [
    "Check",
    "CheckBatchRequest",
    "CheckDelegationRequest",
    "ListResourcesRequest",
    "ListPrincipalsRequest",
    "ListGroupsRequest",
    "ListVerbsRequest",
    "ListFilterRequest",
    "ListGrantsRequest",
    "ListRolesRequest",
    "Precondition",
    "TaskLimit",
    "ApproveRequest",
    "SettleApprovalRequest",
]
ANSWERS = [
    "CheckAnswer",
    "CheckBatchAnswer",
    "Page",
    "ListPrincipalsAnswer",
    "Filter",
    "ListGrantsAnswer",
    "ListRolesAnswer",
    "Receipt",
    "ApproveAnswer",
    "CallApproval",
    "ListAwaitingApprovalAnswer",
    "Problem",
]
# The server enforces its limits, and a later one may raise them.
LIMITS = {"minLength", "maxLength", "pattern", "minimum", "maximum", "minItems", "maxItems", "propertyNames"}
# A later server may add values to an answer's enums.
CLOSED = {"enum", "const"}


def simplified(node: Any, schemas: dict[str, Any], kept: dict[str, Any], is_answer: bool) -> Any:
    """The schema with its scalars inlined. Each object that it refers to is put in `kept`."""
    if isinstance(node, list):
        return [simplified(item, schemas, kept, is_answer) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        target = simplified(schemas[name], schemas, kept, is_answer)
        if not any(each.get("type") == "object" for each in target.get("oneOf", target.get("anyOf", [target]))):
            return target
        # Or the generator would number them.
        for variant in target.get("oneOf", target.get("anyOf", [])):
            variant["title"] = "Sent" + variant["properties"]["type"]["const"].title().replace(".", "")
        kept.setdefault(name, target)
        return {"$ref": node["$ref"]}
    dropped = LIMITS | {"description", "examples", "readOnly"} | (CLOSED if is_answer else set())
    result: dict[str, Any] = {}
    for key, value in node.items():
        if key == "properties":
            result[key] = {name: simplified(field, schemas, kept, is_answer) for name, field in value.items()}
        elif key not in dropped:
            result[key] = simplified(value, schemas, kept, is_answer)
    if result.get("properties"):
        result["additionalProperties"] = is_answer
    return result


def generated() -> str:
    schemas = json.loads(DOCUMENT.read_text())["components"]["schemas"]
    kept: dict[str, Any] = {}
    for name in REQUESTS + ANSWERS:
        simplified({"$ref": f"#/components/schemas/{name}"}, schemas, kept, name in ANSWERS)
    document = {"openapi": "3.1.0", "paths": {}, "components": {"schemas": kept}}
    command = [
        *(sys.executable, "-m", "datamodel_code_generator", "--input-file-type", "openapi"),
        *("--output-model-type", "pydantic_v2.BaseModel", "--target-python-version", "3.11"),
        *("--base-class", "sayso._model.Model", "--snake-case-field", "--no-alias", "--use-annotated"),
        *("--enum-field-as-literal", "all", "--use-double-quotes", "--formatters", "builtin"),
        *("--naming-strategy", "full-path", "--collapse-root-models", "--use-title-as-name"),
        *("--custom-file-header", "# Generated from docs/openapi.json by `npm run generate:python`. Do not edit."),
    ]
    # The generator takes its line length from the pyproject.toml where it runs.
    done = subprocess.run(
        command, cwd=PACKAGE, input=json.dumps(document), stdout=subprocess.PIPE, text=True, check=True
    )
    return done.stdout.rstrip() + "\n"


if __name__ == "__main__":
    if sys.argv[1:] == []:
        MODELS.write_text(generated())
    elif sys.argv[1:] != ["--check"]:
        sys.exit("usage: generate_models.py [--check]")
    elif MODELS.read_text() != generated():
        sys.exit("models.py is stale: run `npm run generate:python`")
    else:
        print("models.py is up to date")
