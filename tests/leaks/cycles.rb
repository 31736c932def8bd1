# frozen_string_literal: true

# Starts and stops from Ruby, as census.py asks: cycles.rb FLAGS IDLE_FLAGS
require "vmprof"

def cpu_seconds = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def work
  Vmprof.tick
  deadline = cpu_seconds + 0.0005
  Vmprof.label(key: "value") { Array.new(200) { Object.new } until cpu_seconds > deadline }
  Vmprof.progress("work")
  Vmprof.tick
end

$stdout.sync = true
$stdin.each_line do |cycles|
  Integer(cycles).times { Vmprof.profile(ARGV[0]) { Vmprof.zone("work") { work } } }
  Vmprof.profile(ARGV[1]) { nil }
  3.times { GC.start }
  puts "done"
end
