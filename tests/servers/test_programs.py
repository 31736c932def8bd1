"""Real servers, started as they are deployed, on loopback. `.ci/run programs` gets them."""

import http.client
import os
import re
import shutil
import signal
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import pprof
import pytest
from waiting import is_running, recorders_of, until

CHECKSUM = """local function checksum(turns)
  local sum = 1
  for i = 1, turns do sum = (sum * 31 + i) % 65521 end
  return sum
end
"""


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def pid_file(tmp_path):
    """Whatever it names at the test's end is stopped."""
    path = tmp_path / "server.pid"
    yield path
    with suppress(OSError, ValueError):
        os.killpg(os.getpgid(int(path.read_text())), signal.SIGKILL)


def root_of(program):
    """Where its package is, whether installed or unpacked."""
    return Path(shutil.which(program)).parents[2]


def get(port, path="/"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().read().decode()
    except ConnectionError:
        return None
    finally:
        connection.close()


def load(port, path="/", requests=200):
    until(lambda: get(port, path))
    with ThreadPoolExecutor(6) as clients:
        return set(clients.map(lambda _: get(port, path), range(requests)))


def stop(pid_file, tmp_path):
    pid = int(pid_file.read_text())
    os.kill(pid, signal.SIGTERM)
    until(lambda: not is_running(pid) and not recorders_of(tmp_path))
    return pprof.read(tmp_path / "p.pb.gz")


def hottest_function(samples):
    return pprof.heaviest(samples, lambda sample: sample.frames[0].name)


def processes_in(samples, name):
    return {sample.labels["process"] for sample in samples if name in pprof.names(sample)}


def install_prosody(module, port, pid_file, tmp_path):
    """Writes ./prosody, which serves the module's function `answer` at /sum."""
    # These four paths are what its build configures.
    launcher = Path(shutil.which("prosody")).read_text()
    launcher = launcher.replace("='/usr/lib/", f"='{root_of('prosody')}/usr/lib/")
    launcher = re.sub("='/(etc|var/lib)/prosody'", f"='{tmp_path}'", launcher)
    (tmp_path / "prosody").write_text(launcher)
    (tmp_path / "prosody").chmod(0o755)
    (tmp_path / "certs").mkdir()
    (tmp_path / "mod_sum.lua").write_text(module + """
        module:depends "http"
        module:provides("http", {route = {GET = answer}})""")
    (tmp_path / "prosody.cfg.lua").write_text(f"""
        run_as_root = true; pidfile = "{pid_file}"; log = "{tmp_path}/log"
        plugin_paths = {{"{tmp_path}"}}
        modules_enabled = {{"sum"}}; modules_disabled = {{"c2s", "s2s"}}
        interfaces = {{"127.0.0.1"}}; http_interfaces = {{"127.0.0.1"}}
        http_ports = {{{port}}}; https_ports = {{}}; http_default_host = "localhost"
        VirtualHost "localhost" """)


def test_prosody_as_a_daemon(ask, port, pid_file, tmp_path):
    module = CHECKSUM + "local function answer() return tostring(checksum(1000000)) end"
    install_prosody(module, port, pid_file, tmp_path)
    done = ask("run", "--trace-out=p.pb.gz", "--trace-control", "--", "./prosody", "-D")
    assert done.returncode == 0 and "goes on in the background" in done.stderr, done.stderr
    [answer] = load(port, "/sum")
    assert answer.isdigit() and "checksum" in ask("save", pid_file.read_text().strip()).stdout
    assert hottest_function(stop(pid_file, tmp_path)) == "checksum"
    [report] = tmp_path.glob("vmprof-*.txt")
    assert "checksum" in report.read_text()


def test_prosody_stands_by_as_a_daemon(ask, port, pid_file, tmp_path):
    install_prosody("local function answer() return 'up' end", port, pid_file, tmp_path)
    assert ask("run", "--trace=none", "--trace-control", "--", "./prosody", "-D").returncode == 0
    load(port, "/sum", requests=1)
    listed = ask("ps").stdout
    assert re.search(rf"^ *{pid_file.read_text().strip()} .* standing by", listed, re.M), listed


def test_a_leak_in_prosody_is_found_from_outside(ask, port, pid_file, tmp_path):
    install_prosody("""local visits = {}
        local function answer()
          visits[#visits + 1] = {page = ("x"):rep(100000)}
          return "noted"
        end""", port, pid_file, tmp_path)
    done = ask("run", "--trace=retainers", "--trace-control", "--", "./prosody", "-D")
    assert done.returncode == 0, done.stderr
    assert load(port, "/sum") == {"noted"}
    with ThreadPoolExecutor(1) as client:
        asking = client.submit(ask, "save", pid_file.read_text().strip(), "-o", "p.pb.gz")
        # An idle server walks when it next wakes. Another page keeps the leak off the stack.
        while not wait([asking], timeout=0.02).done:
            get(port, "/other")
    assert asking.result().returncode == 0, asking.result().stderr
    samples = pprof.read(tmp_path / "p.pb.gz")

    def is_leak(sample):
        return sample.labels.get("holder", "").endswith(" > upvalue visits > [*]")

    assert pprof.percent(samples, is_leak, "retained_space") > 60
    assert get(port, "/sum") == "noted"


@pytest.mark.parametrize("is_jailed", [False, True])
def test_lighttpd_with_workers_and_a_dropped_user(ask, port, pid_file, tmp_path, is_jailed):
    if os.geteuid() != 0:
        pytest.skip("it needs root")
    with tempfile.TemporaryDirectory() as site:
        os.chmod(site, 0o755)
        Path(site, "sum.lua").write_text(
            CHECKSUM + "lighty.r.resp_body:set({tostring(checksum(1000000))}) return 200")
        Path(site, "dev").mkdir()
        Path(site, "dev/null").touch()
        Path(site, "dev/null").chmod(0o666)
        inside = "" if is_jailed else site
        (tmp_path / "lighttpd.conf").write_text(f"""
            server.modules = ("mod_magnet")
            server.bind = "127.0.0.1"
            server.port = {port}
            server.document-root = "{inside}/"
            server.upload-dirs = ("{inside}/")
            server.pid-file = "{pid_file}"
            server.username = "nobody"
            server.groupname = "nogroup"
            server.max-worker = 2
            magnet.attract-raw-url-to = ("{inside}/sum.lua")
            """ + (f'server.chroot = "{site}"\n' if is_jailed else ""))
        done = ask("run", "--trace-children", "--trace-out=p.pb.gz", "--", "lighttpd", "-f",
                   "lighttpd.conf", "-m", root_of("lighttpd") / "usr/lib/lighttpd")
        assert done.returncode == 0, done.stderr
        [answer] = load(port, requests=300)
        samples = stop(pid_file, tmp_path)
    assert answer.isdigit() and hottest_function(samples) == "checksum"
    assert len(processes_in(samples, "checksum")) == 2


RACKUP = """
def Object.checksum(turns)
  sum = i = 1
  sum = (sum * 31 + i) % 65_521 while (i += 1) < turns
  sum
end
run ->(_env) { Object.checksum(400_000); [200, {}, [Process.pid.to_s]] }
"""


def test_a_puma_cluster_through_a_restart(start_logged, vmprof, ask, port, pid_file, tmp_path):
    (tmp_path / "config.ru").write_text(RACKUP)
    server = start_logged(
        vmprof, "run", "--trace-children", "--trace-control", "--trace-out=p.pb.gz", "--", "puma",
        "--workers=2", f"--bind=tcp://127.0.0.1:{port}", f"--pidfile={pid_file}",
        env={"RUBYOPT": ""})

    def serve_once_booted(workers):
        until(lambda: (tmp_path / "log").read_text().count(") booted") >= workers)
        return load(port, requests=100)

    first_workers = serve_once_booted(2)
    server.send_signal(signal.SIGUSR2)
    later_workers = serve_once_booted(4)
    assert ask("stacks", server.pid).stdout.count("\n  main:") == 3
    samples = stop(pid_file, tmp_path)
    assert hottest_function(samples) == "Object.checksum"
    assert first_workers.isdisjoint(later_workers)
    assert {name.split()[-1] for name in processes_in(samples, "Object.checksum")} \
        >= first_workers | later_workers
    assert server.communicate(timeout=30)[1].count("of CPU in") == 1


def test_bundle_exec_rake(run, vmprof, seconds_in, variables, tmp_path):
    (tmp_path / "Gemfile").write_text('gem "rake"')
    (tmp_path / "Rakefile").write_text("""require "work"
        def in_task = Work.seconds(0.3)
        child = "def in_child = Work.seconds(0.3); in_child"
        task(:job) { in_task; ruby "-rwork", "-e", child }""")
    variables |= {"RUBYOPT": ""}
    assert run("bundle", "install", "--local", env=variables).returncode == 0
    command = ["--trace-out=p.pb.gz", "--", "bundle", "exec", "rake", "job"]
    report = run(vmprof, "run", *command, env=variables).stderr
    assert seconds_in("Object#in_task") > 0.25 and "--trace-children" in report
    run(vmprof, "run", "--trace-children", *command, env=variables)
    assert seconds_in("Object#in_task") > 0.25 and seconds_in("Object#in_child") > 0.25
