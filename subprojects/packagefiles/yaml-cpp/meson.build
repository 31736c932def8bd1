project('yaml-cpp', 'cpp', version: '0.9.0', default_options: ['warning_level=0', 'werror=false'])

sources = []
foreach name : [
  'binary', 'convert', 'depthguard', 'directives', 'emit', 'emitfromevents', 'emitter',
  'emitterstate', 'emitterutils', 'exceptions', 'exp', 'fptostring', 'memory', 'node',
  'node_data', 'nodebuilder', 'nodeevents', 'null', 'ostream_wrapper', 'parse', 'parser',
  'regex_yaml', 'scanner', 'scanscalar', 'scantag', 'scantoken', 'simplekey', 'singledocparser',
  'stream', 'tag',
]
  sources += 'src' / name + '.cpp'
endforeach

headers = include_directories('include', is_system: true)
arguments = ['-DYAML_CPP_STATIC_DEFINE']
yaml_cpp_dep = declare_dependency(
  link_with: static_library('yaml-cpp', sources, cpp_args: arguments, include_directories: headers),
  compile_args: arguments,
  include_directories: headers,
)
