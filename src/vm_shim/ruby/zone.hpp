#pragma once

#include <ruby.h>

namespace vmprof::ruby {

// Vmprof.zone(name) { ... }: times the block, however it is left, and returns its value.
VALUE run_zone(VALUE self, VALUE name);

}  // namespace vmprof::ruby
