install_subdir('vmprof', install_dir: get_option('includedir'))
