"""Keeping secrets, addresses, user names and home paths out of what an import stores.

A sweep knows its board's user and address. A log can be anyone's, so this goes by their shapes.
"""

import ipaddress
import re

_OCTETS = r"(?:\d{1,3}\.){3}\d{1,3}"
_SECRET_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|api[_-]?key|access[_-]?key)"
_KEY_BLOCK = re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)(?:(?!-----)[\s\S]){0,20000}")
_USERS = re.compile(
    r"(?:/home/|/Users/|\\Users\\{1,2})([\w.-]{1,40})|(?<![\w.-])([\w.-]{1,40})@[\w.-]{1,64}:[~/]"
)
_RULES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # A camera's or a server's URL, with its login, and the query that may sign it.
        (r"(?<=\w://)(?!/)[^\s/'\"]{1,500}", "[address]"),
        (r"(://\[address\][^\s?]{0,500}\?)\S+", r"\1[secret]"),
        (
            rf"(?i)({_SECRET_NAME}\w{{0,20}}[\"']?[ \t]?[=:][ \t]?)(\"[^\"\n]*\"|'[^'\n]*'|\S+)",
            r"\1[secret]",
        ),
        (
            rf"(?i)(--{_SECRET_NAME} |\bBearer |\bAuthorization: Basic |sshpass -p ?)\S+",
            r"\1[secret]",
        ),
        (r"\b(?:gh[pousr]_|github_pat_|glpat-|hf_|xox[abp]-|sk-|AKIA)[\w-]{16,}", "[secret]"),
        (r"\becho \S{1,200}( ?\| ?sudo -S)", r"echo [secret]\1"),
        (r"(password for )[\w.-]+", r"\1$USER"),
        (r"(?i)\b[A-Z]:[\\/]{1,2}Users[\\/]{1,2}(?:[^\\/\n:\"']{1,60}(?=[\\/>])|[^\s\\/>]+)", "~"),
        (
            r"(?:/mnt/[a-z]|/var|/export)?/(?:home|Users)/[^\s/:'\"$#]+|(?<![\w.~])/root(?![\w.-])",
            "~",
        ),
        (r"(/media/)[^\s/:'\"]+(?=/)", r"\1$USER"),
        # A prompt, an ssh login or a mail address; but not a symbol's version or mAP@0.50.
        (
            rf"(?<![\w.+-])[\w.+-]{{1,64}}@(?!lib|GLIBC|CXXABI)(?:{_OCTETS}|[A-Za-z][\w.-]{{0,100}})",
            "$USER@[address]",
        ),
        (r"(\bLinux )[\w.-]+( \d+\.\d+\.\d)", r"\1[address]\2"),
        (r"\b(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}\b(?!:)", "[address]"),
        (r"(?<![\w./-])[\w-]{1,63}\.(?:local|lan)\b(?![./])", "[address]"),
    )
)
_SYSLOG_HOST = re.compile(r"(\d\d:\d\d:\d\d\S{0,16} )[A-Za-z][\w.-]{0,64}( [\w.-]{1,40}\[\d+\]: )")
_IP = re.compile(
    rf"(?<![\w.-]){_OCTETS}(?![\w-]|\.\d)|(?<![\w:])(?:[0-9a-fA-F]{{0,4}}:){{2,7}}[0-9a-fA-F]{{1,4}}(?![\w:])"
)
_VERSION_WORDS = re.compile(r"(?i)(?:version|cudnn\w*|tensorrt|cuda)\W{0,20}$")
# Boards' stock users, whose names are also those of system folders.
_NOT_PERSONAL = frozenset({"darknet", "nvidia", "root", "cuda", "data", "src", "user"})


class Redactor:
    def __init__(self, text: str) -> None:
        """`text` is where the names of users are learnt, to be hidden in other paths too."""
        names = {name for found in _USERS.findall(text) for name in found if name} - _NOT_PERSONAL
        either = "|".join(map(re.escape, sorted(names)[:100]))
        self._users = re.compile(rf"(?<=[/\\=])(?:{either})(?![\w.-])") if names else None

    def __call__(self, text: str) -> str:
        text = _KEY_BLOCK.sub("\\1\n[secret]\n", text)
        for pattern, replacement in _RULES:
            text = pattern.sub(replacement, text)
        text = _IP.sub(_hidden_if_address, _SYSLOG_HOST.sub(r"\1[address]\2", text))
        return self._users.sub("$USER", text) if self._users else text


def _hidden_if_address(found: re.Match[str]) -> str:
    """cuDNN 8.0.0.180 and the time 10:15:30 only look like addresses."""
    try:
        ipaddress.ip_address(found[0])
    except ValueError:
        return found[0]
    before = found.string[max(0, found.start() - 40) : found.start()]
    return found[0] if _VERSION_WORDS.search(before) else "[address]"
