# frozen_string_literal: true

# Loads the extension that was built for this Ruby, and has it told of Ractors.

extension = "#{__dir__}/#{RUBY_ENGINE}_#{RUBY_VERSION.split(".").first(2).join("_")}.so"
unless File.exist?(extension)
  raise LoadError, "vmprof was not built for #{RUBY_ENGINE} #{RUBY_VERSION}"
end

require extension

module Vmprof # :nodoc:
  private_constant :Native

  # Ruby refuses this from the first Ractor.new on, even once that Ractor has ended.
  begin
    ObjectSpace._id2ref((unshareable = Object.new).object_id).equal?(unshareable)
    # A hook on one method slows no other. It is held here so that it is never collected.
    @ractor_watch = TracePoint.new(:call) do |watch|
      watch.disable
      Native.before_ractor
    end
    @ractor_watch.enable(target: Ractor.method(:new))
  rescue RangeError
    Native.before_ractor
  end
end
