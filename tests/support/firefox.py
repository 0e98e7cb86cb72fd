"""Headless Firefox, which Playwright drives over WebDriver BiDi. It connects only to loopback."""

import os
import shutil

import pytest

from tests.support import tools

UNPACKED = tools.PROJECT / ".tools" / "firefox"
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.region.network.url": "",
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
    "browser.sessionhistory.max_total_viewers": 0,  # Back reloads a page, as Playwright needs.
    "dom.push.connection.enabled": False,
}


def launch(playwright, home, dark):
    """Start Firefox. Its colour scheme is set here, because it ignores `emulate_media`."""
    unpacked = UNPACKED / "usr/lib/firefox-esr/firefox-esr"
    program = unpacked if unpacked.exists() else shutil.which("firefox-esr")
    if not (program := program or shutil.which("firefox")):
        pytest.skip("needs Firefox, which `make test-slow` gets on Debian")
    environment = os.environ | {
        "HOME": str(home),
        "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",
        "MOZ_CRASHREPORTER_DISABLE": "1",
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, UNPACKED.glob("**/lib/*-linux-gnu*"))),
    }
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=program,
        env=environment,
        firefox_user_prefs=PREFERENCES | {"ui.systemUsesDarkTheme": int(dark)},
    )
