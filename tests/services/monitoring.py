"""Prometheus, Alertmanager, and a webhook that keeps what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode

import yaml

from tests.services.process import Process, fetch, find_tool, free_port


class _Server(Process):
    def __init__(self, folder, program, configuration, *options):
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        shared = ["--config.file=config.yaml", f"--web.listen-address={self.address}"]
        super().__init__(folder, [program, *shared, *options])
        (folder / "config.yaml").write_text(yaml.safe_dump(configuration))

    def ready(self):
        return fetch(f"{self.url}/-/ready")


class Prometheus(_Server):
    """Scrapes `targets` (each `host:port`) as the job `labelmon`, and runs `rules`, each second."""

    def __init__(self, folder, targets, rules=(), alertmanager=None):
        configuration = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(path) for path in rules],
            "scrape_configs": [{"job_name": "labelmon", "static_configs": [{"targets": targets}]}],
        }
        if alertmanager:
            receivers = [{"static_configs": [{"targets": [alertmanager.address]}]}]
            configuration["alerting"] = {"alertmanagers": receivers}
        options = ["--storage.tsdb.path=data", "--rules.alert.resend-delay=1s"]
        super().__init__(folder, find_tool("prometheus"), configuration, *options)

    def query(self, expression):
        """An instant query's result, as (labels, value) pairs."""
        answer = json.loads(fetch(f"{self.url}/api/v1/query?{urlencode({'query': expression})}"))
        return [(found["metric"], float(found["value"][1])) for found in answer["data"]["result"]]


class Alertmanager(_Server):
    """Sends each alert and each resolution to `webhook` at once."""

    def __init__(self, folder, webhook, inhibit_rules=()):
        route = {"group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        configuration = {
            "route": {"receiver": "webhook", **route},
            "receivers": [{"name": "webhook", "webhook_configs": [{"url": webhook.url}]}],
            "inhibit_rules": list(inhibit_rules),
        }
        program = find_tool("prometheus-alertmanager", "alertmanager")
        options = ["--storage.path=data", "--cluster.listen-address="]
        super().__init__(folder, program, configuration, *options)


class Webhook(HTTPServer):
    """Serves inside `with`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Receiver)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.alerts = []

    def received(self, name, status="firing"):
        """The alerts of that name and status (`firing` or `resolved`) that came so far."""
        named = [alert for alert in self.alerts if alert["labels"]["alertname"] == name]
        return [alert for alert in named if alert["status"] == status]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.alerts += json.loads(body)["alerts"]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass
