"""Certificates for servers on loopback."""

from __future__ import annotations

import subprocess
from pathlib import Path

from tools.program import ROOT

OPENSSL = ROOT / ".env/build/bin/openssl"


def certificate_for_loopback(directory: Path) -> tuple[str, str]:
    """Makes one that is its own authority, and gives its path and its key's. The names are those that MinIO wants."""
    directory.mkdir(parents=True, exist_ok=True)
    certificate, key = str(directory / "public.crt"), str(directory / "private.key")
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
    subprocess.run([OPENSSL, *make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key
