"""Programs that others wrote behave as they do unprofiled, and get reports that name their work."""

import re

import pprof
from pprof import percent, total

# Debian's modules, for an interpreter from elsewhere.
DEBIAN = {
    "LUA_PATH": "/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;"
                "/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua;;",
}


def in_file(part):
    return lambda sample: any(part in frame.file for frame in sample.frames)


def test_ldoc(run, vmprof, lua, lua_env, tmp_path):
    def document(folder, *launcher):
        done = run(*launcher, lua, "/usr/bin/ldoc", "-q", "--testing", "-d", folder,
                   "/usr/share/lua/5.1/pl", env=lua_env | DEBIAN)
        pages = sorted((tmp_path / folder).rglob("*.html"))
        return done.returncode, [(page.name, page.read_text()) for page in pages]

    plain = document("plain")
    assert len(plain[1]) > 30
    assert document("traced", vmprof, "run", "--trace-out=p.pb.gz", "--") == plain
    assert percent(pprof.read(tmp_path / "p.pb.gz"), in_file("ldoc/lexer.lua")) > 10


def test_dkjson_and_the_totals_of_go_and_of_the_report(profile, run, vmprof, lua):
    traced = profile("""
        local json = require "dkjson"
        local rows = {}
        for i = 1, 8000 do rows[i] = { i, "row\\n" .. i, { i / 8, i % 2 == 0 } } end
        local text = json.encode(rows)
        print(#text, json.encode((json.decode(text))) == text)
    """, env=DEBIAN)
    assert traced.stdout == run(lua, "script.lua", env=DEBIAN).stdout
    assert percent(traced.samples, in_file("dkjson.lua")) > 70
    assert run(vmprof, "report", traced.path).stdout == traced.stderr

    top = run("go", "tool", "pprof", "-top", "-unit=ns", "-sample_index=cpu", traced.path,
              env={"LD_PRELOAD": ""}).stdout
    assert int(re.search(r"of (\d+)ns total", top)[1]) == total(traced.samples)
    cumulative = re.search(r"(\d+)ns +\S+ +json\.encode$", top, re.MULTILINE)[1]
    assert int(cumulative) == total(traced.samples, pprof.within("json.encode"))


def test_busted(run, vmprof, lua, lua_env, tmp_path):
    (tmp_path / "many_spec.lua").write_text("""
        describe("numbers", function()
          for i = 1, 300 do
            it("has " .. i, function() assert.are.same({ i, { i } }, { i, { i } }) end)
          end
          it("fails once", function() assert.is_true(false) end)
        end)
    """)
    command = [lua, "/usr/bin/busted", "-o", "TAP", "many_spec.lua"]
    plain = run(*command, env=lua_env | DEBIAN)
    traced = run(vmprof, "run", "--trace-out=p.pb.gz", "--", *command, env=lua_env | DEBIAN)
    assert "ok 300" in plain.stdout
    assert (traced.returncode, traced.stdout) == (plain.returncode, plain.stdout)
    assert percent(pprof.read(tmp_path / "p.pb.gz"), in_file("busted/")) > 70
