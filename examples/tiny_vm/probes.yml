# After a change: vmprof probes probes.yml --emit=header -o probes.h
tiny:
  gc:
    collect:
      - long: 'Bytes in use'
    roots:
    scan:
  loader:
    load:
      - char: 'File'
    compile:
      - char: 'Function'
      - int: 'Line'
  task:
    run:  # from one task switch to the next
      - char: 'Entry function'
    callback:
      - int: 'Callbacks beneath this one'
