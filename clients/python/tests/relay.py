"""Lets the tests of both clients drive this one.

The argument is the options. Each line in is an array of requests to run at once, and each line
out has their replies. A request with `brief` has the arguments of that method.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from memmount import Client, MemmountError

client = Client(**json.loads(sys.argv[1]))


def call(request: dict[str, object]) -> dict[str, object]:
    try:
        if "brief" in request:
            return {"text": client.brief(*request["brief"])}
        return asdict(client.call(request))
    except MemmountError as error:
        return {"raised": str(error)}


for line in sys.stdin:
    with ThreadPoolExecutor(20) as threads:
        print(json.dumps(list(threads.map(call, json.loads(line)))), flush=True)
