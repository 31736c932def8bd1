myvm:
  gc:
    sweep:
      - int: 'Cells freed'
