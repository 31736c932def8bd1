core_sources += files('lifecycle_api.cpp', 'sampling_api.cpp')
