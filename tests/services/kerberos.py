"""A Kerberos server for the broker's realm. It needs no root, and keeps all in its folder."""

import os
import subprocess

from tests.services.process import Process, find_tool

REALM = "LABELMON.TEST"


def krb5_conf(folder, port):
    """For clients, the broker and the server. No name is looked up in DNS."""
    return f"""
[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
udp_preference_limit = 1
[kdcdefaults]
kdc_listen = 127.0.0.1:{port}
kdc_tcp_listen = 127.0.0.1:{port}
[realms]
{REALM} = {{
  kdc = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
[logging]
kdc = STDERR
"""


class Kdc(Process):
    """Gives the broker its key, and the user `monitor` one in `client_keytab`."""

    def __init__(self, broker):
        server, create, admin = (
            find_tool(name, f"/usr/sbin/{name}")
            for name in ("krb5kdc", "kdb5_util", "kadmin.local")
        )
        folder = broker.folder
        profiles = dict.fromkeys(["KRB5_CONFIG", "KRB5_KDC_PROFILE"], str(folder / "krb5.conf"))
        super().__init__(folder / "kdc", [server, "-n"], os.environ | profiles)
        self.client_keytab = self.folder / "client.keytab"
        commands = [[create, "create", "-s", "-P", "throwaway"]]
        for name, keytab in [
            ("kafka/localhost", folder / "kafka.keytab"),
            ("monitor", self.client_keytab),
        ]:
            commands += [
                [admin, "addprinc", "-randkey", name],
                [admin, "ktadd", "-k", keytab, name],
            ]
        for command in commands:
            subprocess.run(command, env=self.environment, check=True, capture_output=True)

    def ready(self):
        return "commencing operation" in self.output
