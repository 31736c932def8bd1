shared_module('idle_thread', 'idle_thread.c', name_prefix: '', dependencies: dependency('threads'))
