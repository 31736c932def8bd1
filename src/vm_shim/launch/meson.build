launch_c_args = ['-D_GNU_SOURCE']
watcher_client_sources = files('watcher_client.c')
launch_sources = watcher_client_sources + files('asan_options.c', 'claim.c', 'environment.c')
