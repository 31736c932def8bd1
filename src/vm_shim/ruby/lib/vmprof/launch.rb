# frozen_string_literal: true

# What `vmprof run` has every Ruby of the command load, through RUBYOPT. Any version must parse it.
begin
  require_relative "extension"
  Vmprof.const_get(:Native).launch
rescue LoadError, StandardError => e
  $stderr.write("vmprof: the program runs unprofiled: #{e.message}\n")
end
