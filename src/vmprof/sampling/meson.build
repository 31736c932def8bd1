core_sources += files('pacer.cpp', 'sampler.cpp', 'sampler_thread.cpp')
