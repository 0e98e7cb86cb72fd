"""The `distro` source: the distribution's darknet source package, got with the controller's apt.

apt runs on private lists, so this needs no root and no deb-src line in /etc.
"""

import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from edgebench.darknet import patches
from edgebench.darknet.tree import Tree, archive_files, from_archive
from edgebench.errors import InputError

_OTHER_SOURCE = "Name a darknet tree with --source: a folder, an archive or a git URL."
_ROLLING_SUITES = {"stable", "oldstable", "testing", "unstable", "sid"}
_APT_CONF = """\
Dir::Etc::SourceList "/dev/null";
Dir::Etc::SourceParts "{folder}/sources";
Dir::State::Lists "{folder}/lists";
Dir::Cache "{folder}/cache";
Acquire::Retries "2";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


def fetch() -> tuple[str, Tree]:
    """The package's version and its tree."""
    if not shutil.which("apt-get"):
        raise InputError(
            "The default source, `distro`, needs apt, which is not here.", _OTHER_SOURCE
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("sources", "lists/partial", "cache"):
            (folder / part).mkdir(parents=True)
        for file_name, text in source_lists(Path("/etc/apt"), _codenames()).items():
            (folder / "sources" / file_name).write_text(text, encoding="utf-8")
        (folder / "apt.conf").write_text(_APT_CONF.format(folder=folder), encoding="utf-8")
        # One dead repository fails `update`, and need not matter.
        said = _apt(folder, "update") + _apt(folder, "source", "--download-only", "darknet")
        description = next(folder.glob("darknet_*.dsc"), None)
        original = next(folder.glob("darknet_*.orig.tar.*[!c]"), None)
        if not description or not original:
            reasons = " ".join(re.findall(r"^(?:E|Err|W): ?(.*)", said, re.MULTILINE)[-2:])
            raise InputError(
                f"apt could not get the darknet source package. {reasons}", _OTHER_SOURCE
            )
        tree = from_archive(original)
        for packaging in folder.glob("darknet_*.debian.tar.*"):
            tree = _with_packaging_patches(tree, packaging)
        return description.stem.removeprefix("darknet_"), tree


def source_lists(etc: Path, codenames: set[str]) -> dict[str, str]:
    """The machine's apt sources for its own release, turned into deb-src ones."""
    suites = codenames | _ROLLING_SUITES
    lists = {}
    for path in [etc / "sources.list", *sorted(etc.glob("sources.list.d/*"))]:
        try:
            text = re.sub(r"(?m)^\s*?#.*\n?", "", path.read_text(errors="replace"))
        except OSError:
            continue
        if path.suffix == ".list":
            entries = re.finditer(r"(?m)^\s*deb(\s+(?:\[.*?\]\s+)?\S+\s+(\S+).*)", text)
            lists[path.name] = "".join(f"deb-src{e[1]}\n" for e in entries if e[2] in suites)
        elif path.suffix == ".sources":
            stanzas = [_source_stanza(stanza, suites) for stanza in re.split(r"\n\s*\n", text)]
            lists[path.name] = "\n\n".join(filter(None, stanzas))
    return {name: text for name, text in lists.items() if text}


def _source_stanza(stanza: str, suites: set[str]) -> str:
    found = re.search(r"(?mi)^Suites:(.*)", stanza)
    ours = [suite for suite in found[1].split() if suite in suites] if found else []
    if not ours:
        return ""
    stanza = re.sub(r"(?mi)^Suites:.*", f"Suites: {' '.join(ours)}", stanza)
    return re.sub(r"(?mi)^Types:.*", "Types: deb-src", stanza).strip() + "\n"


def _codenames() -> set[str]:
    """With those of the parent distribution, for one such as Mint."""
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return set()
    return {value for key, value in release.items() if key.endswith("_CODENAME")}


def _apt(folder: Path, *args: str) -> str:
    argv = ["apt-get", "--quiet", "-c", str(folder / "apt.conf"), *args]
    done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    return done.stderr.decode(errors="replace")


def _with_packaging_patches(tree: Tree, packaging: Path) -> Tree:
    files = archive_files(packaging, lambda name: name.startswith("debian/patches/"))
    for name in re.findall(r"(?m)^[^#\s]\S*", files.get("debian/patches/series", b"").decode()):
        data = files[f"debian/patches/{name}"]
        if b"/usr/share/darknet" not in data:  # that one needs the binary package installed
            tree = patches.apply(tree, patches.parse(data, name), name).tree
    return tree
