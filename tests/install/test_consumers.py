"""Other projects, outside the checkout, build against its last commit and profile with it."""

import json
import os
import shutil
from pathlib import Path

import pytest
from commands import output_of, symbols

PROGRAMS = ["vm", "vm-static", "lua_host", "lua_host-static"]
SPIN = "local function spin() for _ = 1, 20000000 do end end spin()"
# Each further shim takes long to build, and the Debian packages have them all.
ONE_SHIM = ["lua_versions=5.4", "ruby=disabled"]
JOBS = f"-j{os.environ.get('VMPROF_TEST_JOBS', len(os.sched_getaffinity(0)))}"


def build(source, folder, *options, env=None):
    output_of("meson", "setup", folder, source, "-Dbuildtype=plain", *options, env=env)
    output_of("ninja", JOBS, "-C", folder)


@pytest.fixture(scope="session")
def prefix(built):
    return built / "prefix"


@pytest.fixture
def consumer(code_in, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("consumer"), tmp_path / "consumer")
    (folder / "vm.c").write_text(code_in("embedding", "c"))
    return folder


def pkg_config_path(prefix):
    [file] = prefix.rglob("vmprof.pc")
    return {"PKG_CONFIG_PATH": file.parent}


def build_with_pkg_config(consumer, prefix):
    (consumer / "build").mkdir()
    for name, package, lua in [("vm", "vmprof", ""), ("lua_host", "vmprof-lua", "lua5.4")]:
        shared = f"$(pkg-config --cflags --libs {package} {lua})"
        static = (f"$(pkg-config --cflags {package}) -Wl,-Bstatic $(pkg-config --libs {package}) "
                  f"-Wl,-Bdynamic,--as-needed $(pkg-config --static --libs {package}) "
                  + (lua and f"$(pkg-config --cflags --libs {lua})"))
        for suffix, flags in [("", shared), ("-static", static)]:
            output_of("sh", "-c", f"cc {name}.c {flags} -o build/{name}{suffix}", cwd=consumer,
                      env=pkg_config_path(prefix))


def build_with_cmake(consumer, prefix):
    output_of("cmake", "-S", consumer, "-B", consumer / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", consumer / "build")


def build_with_meson(consumer, prefix):
    build(consumer, consumer / "build", env=pkg_config_path(prefix))


BUILDERS = [build_with_pkg_config, build_with_cmake, build_with_meson]


def add_wrap(consumer, repository, code_in):
    (consumer / "subprojects").mkdir()
    wrap = code_in("installing", "ini").replace("URL", repository.as_uri())
    (consumer / "subprojects/vmprof.wrap").write_text(wrap)


def check_profiles(folder, env=None):
    for name in PROGRAMS:
        is_shared = "[libvmprof" in output_of("readelf", "--dynamic", folder / name)
        assert is_shared != name.endswith("-static"), name
        assert "%   spin" in output_of(folder / name, "--trace", env=env), name


def check_disabled(folder):
    for name in PROGRAMS:
        assert not any("vmprof" in symbol for symbol in symbols(folder / name)), name
        assert output_of(folder / name, "--trace") == "", name


@pytest.mark.parametrize("builder", BUILDERS)
def test_a_consumer_of_the_installed_release_profiles(consumer, prefix, builder):
    builder(consumer, prefix)
    [library] = prefix.rglob("libvmprof.so")
    check_profiles(consumer / "build", env={"LD_LIBRARY_PATH": library.parent})


def test_the_installed_command_and_module_profile(prefix):
    assert "%   spin" in output_of(prefix / "bin/vmprof", "run", "--", "lua5.4", "-e", SPIN)
    assert "%   spin" in output_of("lua5.4", "-e", f"require('vmprof').start() {SPIN}",
                                   env={"LUA_CPATH": prefix / "lib/lua/5.4/?.so"})


@pytest.mark.parametrize("system_prefix", ["/usr", "/usr/local"])
def test_the_module_goes_where_require_looks(release, tmp_path, system_prefix):
    output_of("meson", "setup", tmp_path, release, f"--prefix={system_prefix}")
    installed = json.loads(output_of("meson", "introspect", "--installed", tmp_path)).values()
    # Each is also linked to as vmprof.so, but Meson lists only one link of a name.
    for version, name in [("5.1", "vmprof5.1"), ("5.3", "vmprof5.3"), ("5.4", "vmprof")]:
        [module] = [path for path in installed if path.endswith(f"/{version}/{name}.so")]
        patterns = output_of(f"lua{version}", "-e", "io.write(package.cpath)")
        assert module in patterns.replace("?", name).split(";")


def test_a_consumer_through_a_wrap_profiles(consumer, repository, code_in):
    add_wrap(consumer, repository, code_in)
    build(consumer, consumer / "build", "--force-fallback-for=vmprof",
          *(f"-Dvmprof:{option}" for option in ONE_SHIM))
    check_profiles(consumer / "build")


def test_a_wrap_can_leave_the_profiler_out(consumer, repository, code_in):
    add_wrap(consumer, repository, code_in)
    build(consumer, consumer / "build", "--force-fallback-for=vmprof", "-Dvmprof:profiler=false")
    check_disabled(consumer / "build")


@pytest.fixture(scope="session")
def disabled_prefix(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("disabled")
    build(release, folder / "build", f"--prefix={folder}/prefix", "-Dexamples=disabled",
          "-Dprofiler=false")
    output_of("meson", "install", "-C", folder / "build")
    return folder / "prefix"


@pytest.mark.parametrize("builder", BUILDERS)
def test_an_installation_can_leave_the_profiler_out(consumer, disabled_prefix, builder):
    assert list(disabled_prefix.rglob("libvmprof*")) == []
    builder(consumer, disabled_prefix)
    check_disabled(consumer / "build")
