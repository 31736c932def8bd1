// usage: plugin-loader SCRIPT PLUGIN...
// Runs the script through each plug-in in turn. Their Luas stay out of the global scope.
#include <dlfcn.h>
#include <stdio.h>

#include "embed.h"

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    void* plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (plugin == NULL) {
      fprintf(stderr, "%s\n", dlerror());
      return 2;
    }
    const int status = ((__typeof__(&run_script))dlsym(plugin, "run_script"))(argv[1]);
    if (status != 0) return status;
  }
  return 0;
}
