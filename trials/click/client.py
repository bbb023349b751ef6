"""client.py BINARY ARGUMENTS: calls reasonix_start_task and prints the result."""

import asyncio
import json
import os
import sys

import mcp  # type: ignore[import-not-found, unused-ignore]


async def show(progress: float, total: float | None, message: str | None) -> None:
    print(f"progress: {message}", file=sys.stderr)


async def main(binary: str, arguments: str) -> None:
    env = {"DEEPSEEK_BASE_URL": os.environ["DEEPSEEK_BASE_URL"]}
    server = mcp.StdioServerParameters(command=binary, args=["serve"], env=env)
    async with mcp.Client(server) as client:
        tools = (await client.list_tools()).tools
        print(f"MCP {client.protocol_version}, {len(tools)} tools", file=sys.stderr)
        result = await client.call_tool(
            "reasonix_start_task", json.loads(arguments), progress_callback=show
        )
        print(result.content[0].model_dump()["text"])


asyncio.run(main(*sys.argv[1:]))
