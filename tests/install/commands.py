"""Runs build tools and what they build."""

import os
import subprocess


def output_of(*command, cwd=None, env=None):
    """Its stdout and stderr together. It must succeed."""
    variables = {name: value for name, value in os.environ.items() if name != "VMPROF"}
    variables |= {name: str(value) for name, value in (env or {}).items()}
    result = subprocess.run([str(word) for word in command], cwd=cwd, env=variables, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    assert result.returncode == 0, result.stdout
    return result.stdout


def symbols(*arguments):
    lines = output_of("nm", "--portability", *arguments).splitlines()
    return {line.split()[0] for line in lines if not line.endswith(":")}
