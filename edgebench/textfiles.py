"""This module reads the text files that people write, however their editor saved them."""

import logging
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from edgebench.errors import InputError, suggestion

MAX_TEXT_BYTES = 16 << 20
Schema = TypeVar("Schema", bound=BaseModel)
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It would warn about every empty file.


def decode(data: bytes, name: str) -> str:
    """Return text with `\\n` line ends, from UTF-8, Windows-1252, or any Unicode with a BOM."""
    from bs4.dammit import UnicodeDammit  # It is slow to import, and many commands read no file.

    # Latin-1 accepts every byte, so the library never goes on to guess from statistics.
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{name} is not a text file.", "Check the path, or save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(data) > MAX_TEXT_BYTES:
        limit_mb = MAX_TEXT_BYTES >> 20
        raise InputError(f"{path} is over {limit_mb} MB, too large for text.", "Check the path.")
    return data


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), str(path))


def parse_toml(text: str, name: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=parse_float)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}.", "Correct the file.") from error


def validate(schema: type[Schema], data: object, where: str) -> Schema:
    """Return `data` as a `schema`, or raise an error that names each wrong key."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        messages = []
        for item in error.errors():
            key = ".".join(str(part) for part in item["loc"])
            if item["type"] == "extra_forbidden":
                hint = suggestion(str(item["loc"][-1]), schema.model_fields)
                messages.append(f"unknown key {key}. {hint}".strip())
            else:
                message = item["msg"].removeprefix("Value error, ")
                messages.append(f"{key}: {message}." if key else f"{message}.")
        raise InputError(f"{where}: {' '.join(messages)}") from error
