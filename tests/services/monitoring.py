"""Prometheus, Alertmanager, and a webhook that keeps what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode

import yaml

from tests.services.process import Process, fetch, find_tool, free_port

EXAMPLE = Path(__file__).parents[2] / "deploy/alertmanager/alertmanager.yml"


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
    """Scrapes `targets` (each `host:port`) as the job `labelmon`, and runs `rules`, each second.
    `scrape` holds further settings of the job."""

    def __init__(self, folder, targets, rules=(), alertmanager=None, **scrape):
        job = {"job_name": "labelmon", "static_configs": [{"targets": targets}], **scrape}
        configuration = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(path) for path in rules],
            "scrape_configs": [job],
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
    """Sends to `webhook` as the project's example configuration does, only sooner."""

    def __init__(self, folder, webhook):
        configuration = yaml.safe_load(EXAMPLE.read_text())
        configuration["route"] |= {"group_wait": "1s", "group_interval": "1s"}
        configuration["receivers"][0]["webhook_configs"][0]["url"] = webhook.url
        program = find_tool("prometheus-alertmanager", "alertmanager")
        options = ["--storage.path=data", "--cluster.listen-address="]
        super().__init__(folder, program, configuration, *options)


class Webhook(HTTPServer):
    """Serves inside `with`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Receiver)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.notifications = []

    def received(self, status="firing"):
        """The alerts of each notification so far that has this status: `firing` or `resolved`."""
        return [one["alerts"] for one in self.notifications if one["status"] == status]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.notifications.append(json.loads(body))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass
