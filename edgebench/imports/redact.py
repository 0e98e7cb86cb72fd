"""Keeping secrets, addresses, user names and home paths out of what an import stores.

A sweep knows its board's user and address. A log can be anyone's, so this goes by their shapes.
"""

import ipaddress
import re
from typing import NamedTuple

_OCTETS = r"(?:\d{1,3}\.){3}\d{1,3}"
_SECRET_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|api[_-]?key|access[_-]?key)"
_KEY_BLOCK = re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)(?:(?!-----)[\s\S]){0,20000}")
_HOME = re.compile(r"[/\\](?:home|Users)[/\\]{1,2}([\w.-]{1,40})")
_PROMPT = re.compile(r"(?<![\w.-])([\w.-]{1,40})@[\w.-]{1,64}:[~/]")
_SECRET_CLUES = ("passw", "passphrase", "secret", "token", "key")
_TOKEN_STARTS = ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "hf_", "xoxb-", "sk-", "akia")
_UNITS = r"[\w.-]{1,40}\[\d+\]|darknet|kernel|sudo"


class _Rule(NamedTuple):
    clues: tuple[str, ...]  # in lower case; the pattern is tried only on a line that has one
    pattern: str
    replacement: str


_RULES = (
    # A camera's or a server's URL, with its login, and the query that may sign it.
    _Rule(("://",), r"(?<=\w://)(?!/)[^\s/'\"]{1,500}", "[address]"),
    _Rule(("://",), r"(://\[address\][^\s?]{0,500}\?)\S+", r"\1[secret]"),
    _Rule(
        _SECRET_CLUES,
        rf"(?i)({_SECRET_NAME}\w{{0,20}}[\"']? ?[=:] ?)(\"[^\"]{{0,500}}\"|'[^']{{0,500}}'|\S+)",
        r"\1[secret]",
    ),
    _Rule(
        (*_SECRET_CLUES, "bearer", "basic", "sshpass"),
        rf"(?i)(--{_SECRET_NAME} |\bBearer |\bAuthorization: Basic |sshpass -p ?)\S+",
        r"\1[secret]",
    ),
    _Rule(_TOKEN_STARTS, rf"(?i)\b(?:{'|'.join(_TOKEN_STARTS)})[\w-]{{16,}}", "[secret]"),
    _Rule(("sudo -s",), r"\becho \S{1,200}( ?\| ?sudo -S)", r"echo [secret]\1"),
    _Rule(("password for",), r"(password for )[\w.-]+", r"\1$USER"),
    _Rule(
        ("users",),
        r"(?i)\b[A-Z]:[\\/]{1,2}Users[\\/]{1,2}(?:[^\\/:\"']{1,60}(?=[\\/>])|[^\s\\/>]+)",
        "~",
    ),
    _Rule(("/home/", "/users/"), r"(?:/mnt/[a-z]|/var)?/(?:home|Users)/[^\s/:'\"$#]+", "~"),
    _Rule(("/root",), r"(?<![\w.~])/root(?![\w.-])", "~"),
    _Rule(("/media/",), r"(/media/)[^\s/:'\"]{1,60}(?=/)", r"\1$USER"),
    # A prompt, an ssh login or a mail address; but not a symbol's version or mAP@0.50.
    _Rule(
        ("@",),
        rf"(?<![\w.+-])[\w.+-]{{1,64}}@(?!lib|GLIBC|CXXABI)(?:{_OCTETS}|[A-Za-z][\w.-]{{0,100}})",
        "$USER@[address]",
    ),
    _Rule(
        ("]: ", "darknet: ", "kernel: ", "sudo: "),
        rf"(:\d\d:\d\d\S{{0,16}} )[A-Za-z][\w.-]{{0,64}}( (?:{_UNITS}): )",
        r"\1[address]\2",
    ),
    _Rule(("linux ",), r"(\bLinux )[\w.-]+( \d+\.\d+\.\d)", r"\1[address]\2"),
    _Rule((".local", ".lan"), r"(?<![\w./-])[\w-]{1,63}\.(?:local|lan)\b(?![./])", "[address]"),
)
_CLUES = re.compile("|".join({re.escape(clue): None for rule in _RULES for clue in rule.clues}))
_ADDRESS_CLUE = re.compile(r"\.\d{1,3}\.\d{1,3}\.\d|::|:\w{1,4}:\w{1,4}:\w{1,4}:")
_MAC = re.compile(r"(?<![\w:])(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}(?![\w:])")
_IP = re.compile(
    rf"(?<![\w.-]){_OCTETS}(?![\w-]|\.\d)"
    r"|(?<![\w:])(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}(?![\w:])"
)
_VERSION_WORDS = re.compile(r"(?i)(?:version|cudnn\w*|tensorrt|cuda)\W{0,20}$")
# Stock users, whose names are also those of system folders.
_NOT_PERSONAL = frozenset({"darknet", "nvidia", "root", "cuda", "data", "src", "user"})


class Redactor:
    def __init__(self, text: str) -> None:
        """`text` is where the names of users are learnt, to be hidden in other paths too."""
        names = {*_HOME.findall(text), *(_PROMPT.findall(text) if "@" in text else ())}
        names -= _NOT_PERSONAL
        either = "|".join(map(re.escape, sorted(names)[:100]))
        self._users = re.compile(rf"(?<=[/\\=])(?:{either})(?![\w.-])") if names else None

    def __call__(self, text: str) -> str:
        text = _KEY_BLOCK.sub("\\1\n[secret]\n", text)
        text = "\n".join(map(_redacted_line, text.split("\n")))
        return self._users.sub("$USER", text) if self._users else text


def _redacted_line(line: str) -> str:
    if _CLUES.search(lower := line.lower()):
        for clues, pattern, replacement in _RULES:
            if any(clue in lower for clue in clues):
                line = re.sub(pattern, replacement, line)
    if _ADDRESS_CLUE.search(line):
        line = _IP.sub(_hidden_if_address, _MAC.sub("[address]", line))
    return line


def _hidden_if_address(found: re.Match[str]) -> str:
    """cuDNN 8.0.0.180 and the time 10:15:30 only look like addresses."""
    try:
        ipaddress.ip_address(found[0])
    except ValueError:
        return found[0]
    before = found.string[max(0, found.start() - 40) : found.start()]
    return found[0] if _VERSION_WORDS.search(before) else "[address]"
