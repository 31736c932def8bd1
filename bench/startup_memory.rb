# frozen_string_literal: true

# Writes and reads a document as YAML, for ARGV[0] seconds of CPU time.
require "yaml"

def tree(depth)
  return [1, 2.5, "a \"leaf\"", true] if depth.zero?

  { "name" => "level #{depth}", "left" => tree(depth - 1), "right" => [tree(depth - 1)] }
end

document = tree(5)
stop = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + Float(ARGV[0])
while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < stop
  YAML.safe_load(YAML.dump(document))
end
