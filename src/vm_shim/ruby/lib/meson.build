# Built as it is installed, so either folder can be on RUBYLIB.
ruby_build_dir = meson.current_build_dir()
ruby_shim += [fs.copyfile('vmprof.rb', install: true, install_dir: ruby_install_dir)]
subdir('vmprof')
