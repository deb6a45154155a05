"""Iceberg's own REST server, and its REST Compatibility Kit."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tools import paimon_peers
from tools.prerequisites import need
from tools.program import ROOT

JARS = ROOT / ".env/iceberg-rest"
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


@dataclass
class JavaServer:
    url: str
    warehouse: str

    @property
    def port(self) -> int:
        return int(self.url.rpartition(":")[2])


def _java(*arguments: str) -> list[str]:
    need("iceberg-rest")
    return [str(paimon_peers.ENVIRONMENT / "bin/java"), "-XX:-UsePerfData", "-cp", f"{JARS}:{JARS}/*", *arguments]


@contextmanager
def java_server(warehouse: str, jdbc_url: str, quick_start: bool = True) -> Iterator[JavaServer]:
    """`quick_start` does without Java's optimising compiler."""
    command = _java(*(QUICK_START if quick_start else []), "IcebergRest", warehouse, jdbc_url)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().strip()
            if not url:
                raise RuntimeError(f"Iceberg's REST server exited with {server.wait()}")
            yield JavaServer(url, warehouse)
        finally:
            server.kill()


def run_compatibility_kit(properties: Mapping[str, str], scratch: Path) -> dict[str, tuple[str, str]]:
    """Each test's outcome (passed, skipped or failed) and its message, by name. `properties` must have `uri`."""
    # Without rck.local=false, the kit starts a server of its own, which listens on every interface.
    settings = {**properties, "rck.local": "false", "java.io.tmpdir": str(scratch)}
    command = _java(
        *QUICK_START,
        *(f"-D{key}={value}" for key, value in settings.items()),
        *["org.junit.platform.console.ConsoleLauncher", "execute", f"--reports-dir={scratch}/reports"],
        *["-c", "org.apache.iceberg.rest.RESTCompatibilityKitSuite"],
    )
    subprocess.run(command, capture_output=True, cwd=scratch, timeout=900, check=False)
    outcomes = {}
    for report in scratch.glob("reports/*.xml"):
        for case in ElementTree.parse(report).iter("testcase"):
            found = [child for child in case if child.tag in ("skipped", "failure", "error")]
            outcome = "passed" if not found else "skipped" if found[0].tag == "skipped" else "failed"
            suite = "view" if "View" in case.attrib["classname"] else "table"
            outcomes[f"{suite}.{case.attrib['name']}"] = outcome, (found[0].text or "") if found else ""
    return outcomes
