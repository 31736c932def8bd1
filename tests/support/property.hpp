// RapidCheck properties as doctest checks.
#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <functional>
#include <sstream>

namespace vmprof::test {

// Fails the current test unless the property holds. The fixed seed makes a failure repeatable.
inline void check_property(const std::function<void()>& property, int cases = 60) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  rc::detail::TestListenerAdapter silent;
  const rc::detail::TestResult result = rc::detail::checkTestable(
      [&] { property(); }, rc::detail::TestMetadata(), parameters, silent);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  CHECK_MESSAGE(result.is<rc::detail::SuccessResult>(), message.str());
}

// Inside a property. Even its first cases draw from the whole range.
inline int draw_between(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline int draw_below(int limit) { return draw_between(0, limit - 1); }

}  // namespace vmprof::test
