# frozen_string_literal: true

require_relative "vmprof/extension"

# A sampling profiler. start returns false if a profile is under way, and pause, resume and stop do
# if none is. Mistakes raise Vmprof::Error.
module Vmprof
  # What `false` means for a flag that can be turned off.
  OFF = { report: "none", signal: "none", budget: "off", rotate: "off", duration: "off" }.freeze
  private_constant :OFF

  class << self
    # Begins a new profile. Takes flags as text, as keywords, or both:
    #   Vmprof.start("--trace-rate=2000", trace: %i[cpu wall], out: "app.pb.gz")
    def start(flags = "", **options)
      Native.start([flags, *options.flat_map { |name, value| flags_for(name, value) }].join(" "))
    end

    # Profiles the block, and returns its value. Within a profile that is already running, it only
    # runs the block.
    def profile(flags = "", **options)
      raise ArgumentError, "Vmprof.profile needs a block" unless block_given?

      started = start(flags, **options)
      yield
    ensure
      stop if started
    end

    def started? = Native.started?
    def pause = Native.pause
    def resume = Native.resume
    def stop = Native.stop

    # The report so far, as a string.
    def report = Native.report

    # Writes the profile so far, in the format of the path's ending.
    def save(path) = Native.save(File.path(path))

    # Ends one turn of this thread's loop, such as a game's frame, and begins the next.
    def tick = Native.tick

    # For the causal channel: says that a unit of work is done. With a block, the block is that
    # work, its latency is measured too, and its value is returned.
    def progress(name = "progress")
      return Native.progress(name.to_s) unless block_given?

      progress_begin(name)
      begin
        yield
      ensure
        progress_end(name)
      end
    end

    # The same for work that ends elsewhere, on any thread.
    def progress_begin(name = "progress") = Native.progress_begin(name.to_s)
    def progress_end(name = "progress") = Native.progress_end(name.to_s)

    # Labels the current fiber's samples: during the block, or else from now on. A value of nil
    # removes a label.
    def label(labels)
      before = Native.labels
      Native.labels = Hash(labels).reduce(before) do |set, (key, value)|
        Native.labels_with(set, c_string(key), value.nil? ? nil : c_string(value))
      end
      yield if block_given?
    ensure
      Native.labels = before if before && block_given?
    end

    private

    def c_string(value) = value.to_s.b.delete("\0")

    def flags_for(name, value)
      flag = name == :trace ? "--trace" : "--trace-#{name}"
      value = OFF[name] if value == false
      return [] unless value
      return [flag] if value == true

      values = [value].flatten
      values = [values.join(",")] if %i[trace report speedups].include?(name)
      values.map { |each| "#{flag}=#{quoted(each)}" }
    end

    def quoted(value) = "'#{value.to_s.gsub("'") { %('"'"') }}'"
  end
end
