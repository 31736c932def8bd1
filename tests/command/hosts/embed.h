#pragma once

// Runs a script in a state of its own, and returns an exit status.
int run_script(const char* path);
