// The `alloc` and `heap` channels. Ruby tells of an object before its contents exist, so the size
// counted is that of its slot in the collector's heap. All of it needs the VM lock.
#pragma once

#include <ruby.h>

#include "vmprof/vmprof.h"

namespace vmprof::ruby {

// Installs the hooks that the profile under way needs, and removes the others: even an empty one
// slows every allocation.
void update_allocation_hooks();

// `locate` gives an object's address after compaction.
void follow_moved_objects(vmprof_visit_fn locate);

}  // namespace vmprof::ruby
