"""Reading the text files that people write, however their editor saved them."""

import codecs
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from edgebench.errors import InputError, suggestion

MAX_TEXT_BYTES = 16 << 20
Schema = TypeVar("Schema", bound=BaseModel)


def decode(data: bytes, name: str) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16 with a byte order mark, or Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"{name} is not a text file.", "Check the path, or save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{path} is over {MAX_TEXT_BYTES >> 20} MB, too large for a text file.")
    return data


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def validate(schema: type[Schema], data: object, where: str) -> Schema:
    """`data` as a `schema`, or an error that names each key at fault."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        problems = []
        for item in error.errors():
            key = ".".join(str(part) for part in item["loc"])
            if item["type"] == "extra_forbidden":
                hint = suggestion(str(item["loc"][-1]), schema.model_fields)
                problems.append(f"unknown key {key}. {hint}".strip())
            else:
                message = item["msg"].removeprefix("Value error, ")
                problems.append(f"{key}: {message}." if key else f"{message}.")
        raise InputError(f"{where}: {' '.join(problems)}") from error
