"""Usage: validate.py SCHEMA DOCUMENT...

Prints each kind of flaw once, and exits 1 if there is any.
"""

import json
import sys

from jsonschema import Draft202012Validator


def load(path: str) -> dict:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


schema = load(sys.argv[1])
Draft202012Validator.check_schema(schema)
validator = Draft202012Validator(schema)
flaws = {}
for path in sys.argv[2:]:
    for error in validator.iter_errors(load(path)):
        place = "/".join(str(step) for step in error.absolute_path)
        flaws.setdefault((path, error.message[-300:]), place)
for (path, message), place in flaws.items():
    print(f"{path}: /{place}: {message}")
sys.exit(1 if flaws else 0)
