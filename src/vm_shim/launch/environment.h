#pragma once

// Takes out of the environment what `vmprof run` put there. What a wrapper script has added to the
// same variables since then stays.
void vmprof_restore_environment(void);
