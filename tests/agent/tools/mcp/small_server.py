"""An MCP server on stdio that misbehaves on request. With no SDK, it starts at once.

EXTRA_TOOLS in its environment holds more tools to list, as JSON. It lists two on each page.
"""

import json
import os
import sys
import time

NAMES = ("echo", "environment", "pid", "hang", "die", "refuse", "picture")
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in NAMES]
TOOLS += json.loads(os.environ.get("EXTRA_TOOLS", "[]"))


def run(name, arguments):
    if name == "hang":
        time.sleep(60)
    if name == "die":
        os._exit(1)
    if name == "picture":
        return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}
    value = {"environment": dict(os.environ), "pid": os.getpid()}.get(name, arguments)
    return {"content": [{"type": "text", "text": json.dumps(value)}], "isError": name == "refuse"}


def answer(method, params):
    match method:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "small", "version": "1"}}
            return {"result": {"protocolVersion": "2025-06-18", **about}}
        case "tools/list":
            start = int(params.get("cursor", 0))
            more = {"nextCursor": str(start + 2)} if TOOLS[start + 2 :] else {}
            return {"result": {"tools": TOOLS[start : start + 2], **more}}
        case "tools/call":
            return {"result": run(params["name"], params.get("arguments"))}
    return {"error": {"code": -32601, "message": "No such method"}}


if __name__ == "__main__":
    print("A banner that is not JSON", os.environ.get("API_KEY"), flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
    time.sleep(float(os.environ.get("LINGER", 0)))
