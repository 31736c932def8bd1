#pragma once

// For a function that Ruby's exceptions pass through. AddressSanitizer does not see that jump, and
// would leave the guards around its variables on the stack.
#define VMPROF_RUBY_UNWINDS __attribute__((no_sanitize_address))
