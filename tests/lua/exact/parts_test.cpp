#include <doctest/doctest.h>

#include <map>
#include <random>

#include "vm_shim/lua/naming/definition_name.hpp"
#include "vm_shim/lua/naming/time_allowance.hpp"
#include "vm_shim/lua/sampling/known_closures.hpp"
#include "vm_shim/lua/states/coroutine_set.hpp"

using namespace vmprof::lua;

TEST_CASE("a definition is named as its author wrote it") {
  CHECK(definition_name("", "local function add(a, b)", {"a", "b"}) == "add");
  CHECK(definition_name("", "function Vector.add (a,b) -- function x(a, b)", {"a", "b"}) ==
        "Vector.add");
  CHECK(definition_name("", "function a.b:c(x, ...)", {"self", "x"}) == "a.b:c");
  CHECK(definition_name("", "\tlocal f <const> = function()", {}) == "f");
  CHECK(definition_name("", "do M.handlers[kind] = function() end", {}) == "M.handlers[kind]");
  CHECK(definition_name("", "{ ['on click'] = function(e)", {"e"}) == "on click");
  CHECK(definition_name("M.long =", "  function(a,", {"a", "b"}) == "M.long");
  CHECK(definition_name("", "print('function no()', [[function no()]]) yes = function()", {}) ==
        "yes");
}

TEST_CASE("an anonymous function has an empty name") {
  CHECK(definition_name("x = 1", "return function(a)", {"a"}) == "");
  CHECK(definition_name("", "if x == function() end then", {}) == "");
}

TEST_CASE("parameters pick among the definitions on one line, or nothing does") {
  const char* line = "function outer(a) return function(b) end end";
  CHECK(definition_name("", line, {"a"}) == "outer");
  CHECK(definition_name("", line, {"b"}) == "");
  CHECK_FALSE(definition_name("", line, {"edited"}));
  CHECK_FALSE(definition_name("", "function f() end function g() end", {}));
  CHECK_FALSE(definition_name("", "x = 'unfinished \\", {}));
}

TEST_CASE("a closure is known until its prototype is freed") {
  const Prototype prototype{};
  constexpr Address address = 4096;
  KnownClosures known;
  Closure closure{};
  CHECK_FALSE(known.read(address, closure));
  known.learn(address, &prototype);
  REQUIRE(known.read(address, closure));
  CHECK(closure.body == address_of(&prototype));
  for (Address other = 0; other < 4 * address; other += 16) {
    if (other != address) REQUIRE_FALSE(known.read(other, closure));
  }
  end_generation(&prototype);
  CHECK_FALSE(known.read(address, closure));
}

TEST_CASE("the coroutine set agrees with a map as it grows and shrinks") {
  CoroutineSet set;
  std::map<Address, vmprof_labels> model;
  std::mt19937 random(1);
  const auto any_address = [&] { return Address{4096} + random() % 3000 * 208; };
  for (const unsigned put_percent : {80U, 0U, 50U}) {
    for (vmprof_labels step = 0; step < 40'000; ++step) {
      const Address address = any_address();
      const CoroutineSet::Entry* entry = set.find(address);
      const bool agrees = model.contains(address)
                              ? entry != nullptr && entry->labels == model[address]
                              : entry == nullptr;
      if (!agrees) FAIL("differs at step ", step);
      if (random() % 100 < put_percent) {
        set.put({address, step});
        model[address] = step;
      } else {
        set.erase(address);
        model.erase(address);
      }
    }
    set.put({8, 0});
    CHECK(set.is_small() == (put_percent == 0));
  }
}

TEST_CASE("an allowance is its reserve and a twentieth of the time, however long it lay unused") {
  constexpr std::int64_t ms = 1'000'000;
  TimeAllowance allowance;
  const auto spent_ms = [&](std::int64_t from_ms, std::int64_t until_ms) {
    double spent = 0;
    for (std::int64_t now_ms = from_ms; now_ms < until_ms; ++now_ms) {
      if (allowance.is_used_up(now_ms * ms)) continue;
      allowance.spend(now_ms * ms, ms);
      ++spent;
    }
    return spent;
  };
  CHECK(spent_ms(0, 250) == 250);
  CHECK(spent_ms(250, 20'000) == doctest::Approx(1000).epsilon(0.01));
  CHECK(spent_ms(900'000, 920'000) == doctest::Approx(1250).epsilon(0.01));
}
