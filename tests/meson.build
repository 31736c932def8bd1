subdir('unit')
subdir('command')
