"""The application in shop/, on Debian's Rails and Puma. `.ci/run programs` gets them."""

import http.client
import re
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pprof
import pytest
from waiting import recorders_of, until

ORDERS = "/customers/ada/orders"
TOKEN = {"X-Token": "open sesame"}
QUERY = ('SELECT COUNT(*) FROM "items" WHERE "items"."order_id" = ? '
         "at app/views/orders/index.html.erb:2")


class Shop:
    def __init__(self, server, port, folder):
        self.server, self.port, self.folder = server, port, folder

    def ask(self, path, headers=None, method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def ask_while_locked(self, path, headers=None):
        with ThreadPoolExecutor(1) as other:
            holding = other.submit(self.ask, "/orders/hold")
            until((self.folder / "held").exists)
            response = self.ask(path, headers)
            assert holding.result().status == 200
        return response

    def stop(self):
        self.server.send_signal(signal.SIGTERM)
        return self.server.communicate(timeout=60)[1]


@pytest.fixture
def shop(start_logged, tmp_path):
    """shop(*launcher) starts it, and waits until it listens."""
    shutil.copytree(Path(__file__).with_name("shop"), tmp_path, dirs_exist_ok=True)

    def serve(*launcher, env=None):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        log = tmp_path / "log"
        server = start_logged(
            *launcher, "puma", "--threads=4:4", "--environment=production",
            f"--bind=tcp://127.0.0.1:{port}", env={"RUBYOPT": "-rwork"} | (env or {}))
        until(lambda: "Listening on" in log.read_text() or server.poll() is not None, 90)
        assert server.poll() is None, log.read_text() + server.stderr.read()
        return Shop(server, port, tmp_path)

    return serve


def zone_count(report, name):
    """A long name is cut in its row, and whole beneath it."""
    figures = r"([\d,]+)(?: [\d.,]+ [num]?s){5}"
    pattern = rf"{figures} (?:.{{1,20}}….{{1,20}} )?{re.escape(name)}(?: |$)"
    found = re.search(pattern, " ".join(report.split()))
    assert found, report
    return int(found[1])


def test_one_captured_request_shows_its_three_faults(shop, tmp_path):
    app = shop(env={"PROFILE_TOKEN": TOKEN["X-Token"]})
    page = app.ask(ORDERS).body
    assert b"<h2>Sales</h2>" in page
    for path, headers in [(ORDERS + "?vmprof", {}), (ORDERS + "?vmprof", {"X-Token": "guess"}),
                          (ORDERS, TOKEN)]:
        assert app.ask(path, headers).body == page

    response = app.ask_while_locked(ORDERS + "?vmprof", TOKEN)
    report = response.body.decode()
    assert (response.status, response.headers["x-vmprof-status"]) == (200, "200")
    assert zone_count(report, QUERY) == 50
    assert zone_count(report, "partial app/views/orders/_chart.html.erb") == 1
    assert zone_count(report, "cache read at app/controllers/orders_controller.rb:11") == 1
    assert "_chart.html.erb" in report.split("function\n")[1].splitlines()[0]
    first_wait = report.split("Top waits\n")[1].splitlines()[0]
    assert re.search(r"lock .*Mutex#synchronize at .*orders_controller.rb:11", first_wait)
    assert "secret-customer" not in report.split("Probes:")[1] and "#hold" not in report

    (tmp_path / "one.pb.gz").write_bytes(app.ask("/orders/7", TOKEN | {"X-Vmprof": "pb.gz"}).body)
    samples = pprof.read(tmp_path / "one.pb.gz")
    assert {s.labels["route"] for s in samples
            if "OrdersController#show" in pprof.names(s)} == {"GET /orders/:number"}
    assert app.ask("/?vmprof=html", TOKEN).body.lower().startswith(b"<!doctype html")
    assert app.ask("/?vmprof", {"X-User": "admin"}).body.startswith(b"vmprof: ")
    assert app.ask("/?vmprof=../x", TOKEN).status == 400
    assert app.stop() == "" and not list(tmp_path.glob("vmprof*"))


def test_under_the_command_it_needs_no_set_up(shop, vmprof, tmp_path):
    app = shop(vmprof, "run", "--trace=cpu,probes", "--trace-out=p.pb.gz",
               "--trace-report=40,1,1", "--")
    assert b"<h2>Sales</h2>" in app.ask(ORDERS + "?vmprof", TOKEN).body
    assert app.ask_while_locked(ORDERS).status == 200
    for path in ["/", "/orders/one", "/orders/two.json", "/shops/north/admin/reports/2020"]:
        assert app.ask(path).body == b"an order"
    assert app.ask("/orders/9/invoice", {"X-Http-Method-Override": "PATCH"}, "POST").status == 200
    assert app.ask("/nowhere/%ff").status in (400, 404)
    report = app.stop()
    until(lambda: not recorders_of(tmp_path))
    samples = pprof.read(tmp_path / "p.pb.gz")

    def labels_in(method, key):
        return {s.labels.get(key) for s in samples if method in pprof.names(s)}

    assert labels_in("OrdersController#show", "route") == {
        "GET /", "GET /orders/:number", "GET /shops/:shop/admin/reports/:year"}
    assert labels_in("InvoiceJob#perform", "route") == {"PATCH /orders/:number/invoice"}
    assert labels_in("InvoiceJob#perform", "job") == {"InvoiceJob"}
    assert zone_count(report, QUERY) == 100
    assert zone_count(report, "50+ times in one GET /customers/:name/orders: " + QUERY) == 2
    assert zone_count(report, "5+ times in one PATCH /orders/:number/invoice: SELECT") == 1
    assert zone_count(report, "job InvoiceJob") == 1
    assert zone_count(report, "require: activerecord") > 50
    assert "secret-" not in report.split("Probes:")[1].split("Spans of")[0]


def test_native_shows_what_the_usual_extensions_do(ask, script, tmp_path):
    done = ask("run", "--trace=cpu,native", "--trace-out=p.pb.gz", "--", "ruby", "--enable-gems",
               script("""
        %w[json nokogiri sqlite3].each { |name| require name }
        text, xml = JSON.generate([{ "a" => 1.5 }] * 9000), "<a>#{"<b c='1'>d</b>" * 9000}</a>"
        count = "with recursive c(x) as (select 1 union all select x + 1 from c limit 90000) "
        database = SQLite3::Database.new(":memory:")
        Work.seconds(0.3) { JSON.parse(text) }
        Work.seconds(0.3) { Nokogiri::XML(xml) }
        Work.seconds(0.3) { database.execute(count + "select sum(x) from c") }""", "uses.rb"))
    samples = pprof.read(tmp_path / "p.pb.gz")
    for method, library in [("JSON::Ext::Parser#parse", "parser.so"),
                            ("Nokogiri::XML::Document.read_memory", "libxml2"),
                            ("SQLite3::Statement#step", "libsqlite3")]:
        inside = [s for s in samples if method in pprof.names(s) and "gc_phase" not in s.labels]
        assert pprof.percent(inside, lambda s: any(library in f.file for f in s.frames)) > 70, \
            done.stderr
