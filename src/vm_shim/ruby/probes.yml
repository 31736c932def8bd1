# After a change: vmprof probes probes.yml --emit=header -o probes.h
# Ruby's own probes have the provider `ruby`.
cruby:
  gc:
    pause:  # each time the collector stops the program
    mark:  # the parts of a pause
      - size_t: 'Collections so far'
    sweep:
      - size_t: 'Collections so far'
  loader:
    require:
      - char: 'Feature'
