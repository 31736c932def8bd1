subdir('unit')
subdir('command')
subdir('lua')
