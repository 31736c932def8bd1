subdir('unit')
subdir('core')
subdir('command')
subdir('lua')
