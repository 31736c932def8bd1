"""Filters a compile_commands.json down to one command for each file."""

import json
import sys

json.dump(list({entry["file"]: entry for entry in json.load(sys.stdin)}.values()), sys.stdout)
