# Built as it is installed, so either folder can be on RUBYLIB.
ruby_build_dir = meson.current_build_dir()
configure_file(input: 'vmprof.rb', output: 'vmprof.rb', copy: true, install_dir: ruby_install_dir)
subdir('vmprof')
