"""The messages of the Open Inference Protocol over HTTP, with its extension for binary tensors.

The protocol has only tensors. So texts are a tensor of BYTES, and each text's entities are a JSON string.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, suggestion
from ..operations.predict import ModelVersion
from .answering import Query
from .batching import Reply
from .invocations import parse_json

# The length of the JSON at the start of a body in which binary tensors follow.
JSON_LENGTH = "Inference-Header-Content-Length"
_INPUTS = ("text", "entities", "pairs", "group")
_JSON_INPUTS = ("entities", "pairs")
_OUTPUTS = ("entities", "relations")
# Clients add these to a request's parameters for the server, and not for the model.
_FOR_THE_SERVER = ("binary_data_output", "content_type", "headers", "priority", "timeout")


@dataclass(frozen=True, kw_only=True)
class InferenceRequest:
    id: Any
    query: Query
    # The outputs to give, each with whether it is binary.
    outputs: dict[str, bool]


def model_metadata(version: ModelVersion) -> dict[str, Any]:
    def tensors(names: tuple[str, ...]) -> list[dict[str, Any]]:
        return [{"name": name, "datatype": "BYTES", "shape": [-1]} for name in names]

    return {
        "name": version.name,
        "versions": [str(version.number)] if version.number else [],
        "platform": "spansweep",
        "inputs": tensors(_INPUTS),
        "outputs": tensors(_OUTPUTS),
    }


def parse_request(body: bytes, json_length: str | None) -> InferenceRequest:
    if json_length is not None and not (json_length.isdecimal() and len(json_length) < 20):
        raise InputError(f"the header {JSON_LENGTH} must be a number")
    end = len(body) if json_length is None else int(json_length)
    content = parse_json(body[:end])
    try:
        return _request(content, body[end:])
    except KeyError, TypeError, AttributeError:
        raise InputError(
            'the body must be like {"inputs": [{"name": "text", "datatype": "BYTES", "shape": [1], '
            '"data": ["TEXT"]}]}'
        ) from None


def response(request: InferenceRequest, reply: Reply) -> tuple[dict[str, Any], bytes | None]:
    """The JSON, and the binary tensors that follow it, if any were asked for."""
    outputs, binary = [], []
    for name, is_binary in request.outputs.items():
        values = [json.dumps(answer[name]) for answer in reply.answers]
        output: dict[str, Any] = {"name": name, "datatype": "BYTES", "shape": [len(values)]}
        if is_binary:
            binary.append(b"".join(len(each).to_bytes(4, "little") + each.encode() for each in values))
            outputs.append(output | {"parameters": {"binary_data_size": len(binary[-1])}})
        else:
            outputs.append(output | {"data": values})
    content: dict[str, Any] = {"model_name": reply.version.name, "outputs": outputs}
    if reply.version.number:
        content["model_version"] = str(reply.version.number)
    if request.id is not None:
        content["id"] = request.id
    if warning := next((answer["warning"] for answer in reply.answers if "warning" in answer), None):
        content["parameters"] = {"warning": warning}
    return content, b"".join(binary) if binary else None


def _request(content: Any, binary: bytes) -> InferenceRequest:
    columns, start = {}, 0
    for tensor in content["inputs"]:
        name = _known("input", tensor["name"], _INPUTS)
        if tensor["datatype"] != "BYTES" or name in columns:
            raise InputError(f"the input {name} must be given once, with the datatype BYTES")
        size = (tensor.get("parameters") or {}).get("binary_data_size")
        if size is None:
            # The protocol allows nested lists, as for the shape [2, 1].
            values = [each for row in tensor["data"] for each in (row if isinstance(row, list) else [row])]
        else:
            values = list(_strings(binary[start : (start := start + size)], name))
        if tensor["shape"] not in ([len(values)], [len(values), 1], [1, len(values)]):
            raise InputError(f"the input {name} has {len(values)} values, so its shape is [{len(values)}]")
        columns[name] = [_decoded(each, name) for each in values] if name in _JSON_INPUTS else values
    if "text" not in columns:
        raise InputError("the request needs an input named text")
    parameters = content.get("parameters") or {}
    all_binary = parameters.get("binary_data_output", False)
    outputs = {
        _known("output", each["name"], _OUTPUTS): (each.get("parameters") or {}).get(
            "binary_data", all_binary
        )
        for each in content.get("outputs") or [{"name": name} for name in _OUTPUTS]
    }
    params = {name: value for name, value in parameters.items() if name not in _FOR_THE_SERVER}
    return InferenceRequest(id=content.get("id"), query=Query(columns, params or None), outputs=outputs)


def _known(kind: str, name: Any, names: tuple[str, ...]) -> str:
    if name not in names:
        raise InputError(f"the model has no {kind} {name!r}; {suggestion(str(name), names)}")
    return str(name)


def _strings(data: bytes, name: str) -> Iterator[str]:
    """Each value follows its length, which takes four bytes."""
    start = 0
    while start < len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4], "little")
        if end > len(data):
            raise InputError(f"the binary data of the input {name} is cut short")
        try:
            yield data[start + 4 : end].decode()
        except UnicodeError:
            raise InputError(f"the input {name} is not UTF-8 text") from None
        start = end


def _decoded(value: Any, name: str) -> Any:
    try:
        return json.loads(value)
    except TypeError, ValueError, RecursionError:
        raise InputError(f"each value of the input {name} must be a list, written as a JSON string") from None
