"""The standalone interpreter behaves under `vmprof run` as it does alone."""

import pytest

SHOW_STATE = """
local function show(t)
  local lines = {}
  for key, value in pairs(t) do
    lines[#lines + 1] = key .. "=" .. (type(value) == "string" and value or type(value))
  end
  table.sort(lines)
  print(table.concat(lines, "\\n"))
end
show(arg) show(_G)
print(package.path, debug.traceback())
"""
SHOW_ENVIRONMENT = "io.stdout:flush() os.execute('env | sort')"


def outcome(result):
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("options", [[], ["-W", "-l", "os"], ["-E"], ["-e", "x=1", "-E", "--"]])
def test_the_script_sees_no_difference(run, profile, lua, spinner, spun, options):
    command = [lua, *options, spinner("app", SHOW_STATE + SHOW_ENVIRONMENT + " error('x')"), "a"]
    variables = {"LUA_PATH": "mine/?.lua", "LUA_INIT": "from_init = 'yes'"}
    assert outcome(profile(*command, env=variables)) == outcome(run(*command, env=variables))
    assert spun() == {"app"}


def test_a_statement_under_dash_e_keeps_its_arguments(run, profile, lua, spinner, spun):
    command = [lua, "-E", "-e", f"dofile '{spinner('app', SHOW_STATE)}'"]
    assert outcome(profile(*command)) == outcome(run(*command))
    assert spun() == {"app"}


@pytest.mark.parametrize(
    "variables",
    [
        {"LUA_INIT": "print(debug.getinfo(1).source, ...)"},
        {"LUA_INIT_5_4": "print(debug.getinfo(1).source)", "LUA_INIT": "print 'unused'"},
        {"LUA_INIT_5_4": "", "LUA_INIT": "print 'unused'"},
        {"LUA_INIT": "@init.lua"},
        {"LUA_INIT": "@missing.lua"},
        {"LUA_INIT_5_4": "not Lua"},
        {"LUA_INIT": "os.exit(7)"},
        {"LD_PRELOAD": ""},
    ],
)
def test_the_users_variables_work_and_stay(run, profile, lua, spinner, environment, variables):
    spinner("init")
    command = [lua, spinner("app", SHOW_ENVIRONMENT)]
    variables = variables | environment
    assert outcome(profile(*command, env=variables)) == outcome(run(*command, env=variables))


def test_an_error_in_the_users_init_ends_the_program(run, profile, lua, spinner):
    command, variables = [lua, spinner("app")], {"LUA_INIT": "error('x')"}
    profiled = profile(*command, env=variables)
    profiled.stderr = profiled.stderr.replace("\t(...tail calls...)\n", "")
    assert outcome(profiled) == outcome(run(*command, env=variables))


def test_a_script_can_come_from_standard_input(profile, lua, spinner, spun):
    result = profile(lua, "-", input=f"dofile '{spinner('app')}' os.exit(3)")
    assert (outcome(result), spun()) == ((3, "app\n", ""), {"app"})


@pytest.mark.parametrize(
    "interpreter, name", [("lua5.1", "Lua 5.1"), ("lua5.3", "Lua 5.3"), ("luajit", "LuaJIT")]
)
def test_another_lua_runs_unharmed_with_one_message(profile, spinner, interpreter, name):
    twice = f"{interpreter} {spinner('app')} && {interpreter} -E -v >/dev/null 2>&1; exit 4"
    result = profile("sh", "-c", twice, env={"LUA_INIT": "print 'init'"})
    assert (result.returncode, result.stdout) == (4, "init\napp\n")
    [message] = result.stderr.splitlines()
    assert name in message and "not supported" in message and "-- lua5.4 SCRIPT" in message
