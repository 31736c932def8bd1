"""The Debian packages and the rock, built from the last commit and used outside the checkout."""

import shutil

import pytest
from commands import output_of

SPIN_LUA = "local function spin() for _ = 1, 3e7 do end end spin()"
SPIN_RUBY = "def spin = 5_000_000.times { nil }\nspin"


@pytest.fixture(autouse=True)
def scripts(tmp_path):
    (tmp_path / "app.lua").write_text(SPIN_LUA)
    (tmp_path / "app.rb").write_text(SPIN_RUBY)
    (tmp_path / "own.lua").write_text(f"require('vmprof').start() {SPIN_LUA}")


def with_only_path(folder, *command, cwd, **variables):
    settings = [f"{name}={value}" for name, value in variables.items()]
    return output_of("env", "-i", f"PATH={folder}:/usr/bin:/bin", *settings, *command, cwd=cwd)


def test_the_debian_packages(built, tmp_path):
    packages = sorted(built.glob("*.deb"))
    assert [package.name.split("_")[0] for package in packages] == [
        "libvmprof-dev", "libvmprof1", "vmprof"]
    output_of("lintian", "--fail-on=error,warning", *packages)
    output_of("apt-get", "install", "--simulate", *packages)

    # Unpacked and not installed, so that no other test can find them.
    usr = tmp_path / "root/usr"
    for package in packages:
        output_of("dpkg-deb", "--extract", package, usr.parent)
    version = output_of("dpkg-deb", "--field", packages[0], "Version")
    assert output_of(usr / "bin/vmprof", "--version") == f"vmprof {version}"
    for script in ["app.lua", "app.rb"]:
        assert "spin" in with_only_path(usr / "bin", "vmprof", "run", script, cwd=tmp_path)
    [modules] = usr.glob("lib/*/lua/5.4")
    assert "spin" in with_only_path(usr / "bin", "lua5.4", "own.lua", cwd=tmp_path,
                                    LUA_CPATH=f"{modules}/?.so")
    assert "spin" in with_only_path(usr / "bin", "ruby", f"-I{usr}/lib/ruby/vendor_ruby",
                                    "-rvmprof", "-e", "Vmprof.profile { load './app.rb' }",
                                    cwd=tmp_path)


def test_the_rock(source_dir, tmp_path):
    def luarocks(tree, *words, cwd=tmp_path):
        output_of("luarocks", "--lua-version=5.4", f"--tree={tmp_path / tree}", *words,
                  cwd=cwd, env={"CXXFLAGS": "-O0"})

    checkout = tmp_path / "checkout"
    output_of("git", "clone", source_dir, checkout)
    luarocks("built", "make", "--deps-mode=none", cwd=checkout)
    luarocks("built", "pack", "vmprof")
    shutil.rmtree(checkout)
    shutil.rmtree(tmp_path / "built")
    [rock] = tmp_path.glob("*.rock")
    luarocks("tree", "install", "--deps-mode=none", rock)

    tree = tmp_path / "tree"
    assert "spin" in with_only_path(tree / "bin", "vmprof", "run", "--trace-out=p.pb.gz",
                                    "app.lua", cwd=tmp_path)
    assert "spin" in with_only_path(tree / "bin", "vmprof", "report", "p.pb.gz", cwd=tmp_path)
    assert "spin" in with_only_path(tree / "bin", "lua5.4", "own.lua", cwd=tmp_path,
                                    LUA_CPATH=f"{tree}/lib/lua/5.4/?.so")
    luarocks("tree", "remove", "vmprof")
    assert not list(tree.rglob("*vmprof*"))
