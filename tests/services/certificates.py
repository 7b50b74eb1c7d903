"""A throwaway certificate authority."""

import subprocess

from tests.services.process import find_tool


class Authority:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self.certificate, self._key = self._create("authority", "keyUsage=keyCertSign")

    def issue(self, name):
        """The files of a certificate for 127.0.0.1 and of its key."""
        signer = ("-CA", self.certificate, "-CAkey", self._key)
        leaf = ("-addext", "basicConstraints=CA:false")
        return self._create(name, "subjectAltName=IP:127.0.0.1", *signer, *leaf)

    def _create(self, name, extension, *options):
        certificate, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        command = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        command += ["-days", "2", "-subj", f"/CN={name}", "-out", certificate, "-keyout", key]
        command += ["-addext", extension, *options]
        subprocess.run([find_tool("openssl"), *command], check=True, capture_output=True)
        return certificate, key
