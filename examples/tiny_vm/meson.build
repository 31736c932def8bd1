tiny_vm_sources = files('heap.c', 'interpreter.c', 'loader.c', 'main.c', 'natives.c', 'profiling.c', 'walk_now.c')
tiny_vm = executable('tiny-vm', tiny_vm_sources, c_args: '-D_GNU_SOURCE', dependencies: vmprof_dep)
