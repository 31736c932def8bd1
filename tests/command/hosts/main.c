// usage: host SCRIPT
#include "embed.h"

int main(int argc, char** argv) { return argc == 2 ? run_script(argv[1]) : 2; }
