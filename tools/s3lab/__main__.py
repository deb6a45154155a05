from __future__ import annotations

import argparse
import asyncio
import contextlib
import resource

from tools import s3lab
from tools.s3lab.bucket import Config
from tools.s3lab.server import Lab


async def main() -> None:
    parser = argparse.ArgumentParser(description=s3lab.__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--port", type=int, default=0, help="0 (the default) picks a free port")
    parser.add_argument("--latency-ms", type=float, default=0, help="added to every S3 request")
    parser.add_argument("--bucket", action="append", default=[], help="create this bucket")
    args = parser.parse_args()
    with contextlib.suppress(ValueError, OSError):  # one descriptor per client connection
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    lab = Lab(Config(args.latency_ms), args.bucket)
    server = await asyncio.start_server(lab.connection, "127.0.0.1", args.port, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main())
