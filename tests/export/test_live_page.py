"""The page of a real daemon on a real broker, in headless Chromium."""

import csv
import shlex

import pytest
from playwright.sync_api import expect

from monitor.demo.faults import InjectedFault
from tests.flows import generated, write_csv
from tests.services.broker import USER
from tests.services.daemon import Daemon, labelmon, stream

pytestmark = pytest.mark.services


def test_from_the_login_to_the_suspects_and_the_commands(tmp_path, broker, page):
    topic = broker.create_topic()
    refused = {
        "bootstrap_servers": [broker.sasl_address],
        "security_protocol": "SASL_SSL",
        "ssl_cafile": str(broker.authority.certificate),
        "sasl_mechanism": "PLAIN",
        "sasl_username": USER,
        "sasl_password": "wrong",
        "group_id": "refused",
    }
    streams = stream(broker, topic), stream(broker, topic, kafka=refused, name="core")
    flows = generated(3000, (1500, InjectedFault(relabel=("portscan", "ddos"))))
    with Daemon(tmp_path, *streams, http={"bearer_token": "open sesame"}) as daemon:

        def shows(text):
            page.evaluate("refresh()")
            return page.get_by_text(text).count()

        page.goto(f"http://{daemon.address}/")
        page.get_by_label("Token").fill("open sesame")
        page.get_by_role("button").click()
        expect(page.locator("#lead")).to_be_visible()
        daemon.until(lambda: shows("Authentication failed") and shows(f"{topic}:0"))
        expect(page.locator("#stream-core .advice")).to_contain_text("Waiting will not help")

        broker.send(topic, flows)
        daemon.until(lambda: shows("Labels changed from portscan to ddos"))
        with page.expect_download() as download:
            page.locator(".incident").get_by_role("link", name="Download").click()
        rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
        assert len(rows) > 10
        assert {flows[int(row["offset"])]["label"] for row in rows} == {"ddos"}
        assert min(int(row["offset"]) for row in rows) >= 3000

        with (tmp_path / download.value.suggested_filename).open("w", newline="") as file:
            decided = csv.DictWriter(file, [*rows[0], "decision"])
            decided.writeheader()
            decided.writerows([rows[0] | {"decision": "portscan"}, *rows[1:]])
        write_csv(tmp_path / "FLOWS.csv", flows)
        for name in ("clean", "review", "accept"):
            command = page.locator(".command", has_text=f"labelmon {name}").text_content()
            done = labelmon(*shlex.split(command)[1:], cwd=tmp_path)
            assert done.returncode == 0, done.stderr
        daemon.until(lambda: shows("The change was accepted"))
