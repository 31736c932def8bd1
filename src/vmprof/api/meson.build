core_sources += files('lifecycle_api.cpp', 'memory_api.cpp', 'probes_api.cpp', 'sampling_api.cpp')
