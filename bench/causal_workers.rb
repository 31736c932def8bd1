# frozen_string_literal: true

# usage: causal_workers.rb SECONDS [METHOD]. Prints items a second, with that method's work halved.
# The writer limits the program. The reader runs while the writer sleeps, so `decode` is hot but
# off the critical path.
require "vmprof"

AMOUNTS = { "render" => 200_000, "decode" => 100_000, "upload" => 4000 }.to_h do |name, amount|
  [name, name == ARGV[1] ? amount / 2 : amount]
end

def decode(steps = AMOUNTS["decode"])
  steps -= 1 while steps != 0
end

def render(steps = AMOUNTS["render"])
  steps -= 1 while steps != 0
end

def upload = sleep(AMOUNTS["upload"] / 1e6)
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

Vmprof.start unless ENV.fetch("VMPROF", "").empty?
queue = SizedQueue.new(1)
Thread.new { loop { queue.push(decode) } }
start = now
items = 0
while now - start < Float(ARGV[0])
  queue.pop
  render
  upload
  Vmprof.progress("item")
  items += 1
end
puts items / (now - start)
