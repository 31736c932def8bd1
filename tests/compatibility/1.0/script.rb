# frozen_string_literal: true

# Uses all of the module, and leaves its profile in saved.pb.gz.
require "vmprof"
require "vmprof/rack"

def expect(expected, actual)
  raise "expected #{expected.inspect}, not #{actual.inspect}" unless expected == actual
end

def spin = 20_000.times { nil }

def spin_until_reported(text)
  spin until Vmprof.report.include?(text)
end

expect true, Vmprof::VERSION.match?(/\A1\.\d+\.\d+\z/)
expect [false, false], [Vmprof.started?, Vmprof.stop]
begin
  Vmprof.start("--trace=x")
  abort "an unknown channel was taken"
rescue Vmprof::Error
  expect 1, Vmprof.profile("--trace-rate=100", report: "none", paused: true) { 1 }
end
expect true, Vmprof.start("--trace-report=none", trace: %i[cpu probes causal])
expect [false, true], [Vmprof.start, Vmprof.started?]
expect [true, true], [Vmprof.pause, Vmprof.resume]

Vmprof.tick
Vmprof.label(level: "cave") { Vmprof.zone("physics") { spin_until_reported("spin") } }
Fiber.new do
  Vmprof.label(task: "player", level: "hill")
  spin_until_reported("hill")
  Vmprof.label(level: nil)
end.resume
expect 2, Vmprof.zone("physics") { 2 }
Vmprof.tick

Vmprof.progress
Vmprof.progress("turn")
expect(3, Vmprof.progress { 3 })
Vmprof.progress_begin("elsewhere")
Vmprof.progress_end("elsewhere")
middleware = Vmprof::Rack.new(->(_env) { [200, {}, []] }) { |env| env["PATH_INFO"] }
status, _headers, body = middleware.call("PATH_INFO" => "/")
body.close
expect 200, status

expect true, Vmprof.stop
expect true, Vmprof.save("saved.pb.gz")
