// A program built with AddressSanitizer refuses to start if any library is preloaded ahead of the
// sanitizer's. Of the functions that the sanitizer intercepts, ours replaces only _exit, signal and
// sigaction, and passes them on.
__attribute__((visibility("default"))) const char* __asan_default_options(void) {
  return "verify_asan_link_order=0";
}
