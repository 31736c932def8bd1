/* A library that is loaded and unloaded. SPIN is the name of its inner function. */
static volatile double sink;

/* NOLINTNEXTLINE(readability-identifier-naming) */
__attribute__((noinline)) static void SPIN(long count) {
  for (long i = 0; i < count; ++i) sink = sink * 0.5 + 1;
}

/* A negative count runs other code. */
void plugin_work(long count) {
  SPIN(count);
  for (long i = count; i < 0; ++i) sink = sink * 0.5 + 1;
}
