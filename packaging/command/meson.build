# The man page and completions are made from the built command's --help, so they cannot drift from it.
datadir = get_option('datadir')
# Under /usr, Debian's zsh searches a folder of its own instead of the usual one.
is_debian_usr = get_option('prefix') == '/usr' and import('fs').exists('/etc/debian_version')
from_help = {
  'vmprof.1': ['man_template.1', get_option('mandir') / 'man1'],
  'vmprof': ['bash_template.sh', datadir / 'bash-completion/completions'],
  '_vmprof': ['zsh_template.zsh', datadir / 'zsh' / (is_debian_usr ? 'vendor-completions' : 'site-functions')],
}

fill_template = [find_program('python3'), '-B', files('fill_template.py')]
command_manuals = []
foreach name, how : from_help
  command_manuals += custom_target(
    input: how[0],
    output: name,
    command: [fill_template, vmprof_tools, meson.project_version(), '@INPUT@'],
    depend_files: 'help_page.py',
    capture: true,
    install: true,
    install_dir: how[1],
  )
endforeach
