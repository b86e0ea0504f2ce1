"""Drives the official Walrus Memory SDK against a stand-in relayer.

The tests of rimba-sim run this script and read the JSON list that it prints.
"""

import argparse
import asyncio
import json
import os
from urllib.parse import urlsplit

from memwal import (  # type: ignore[import-untyped]  # it ships no py.typed
    MemWal,
    RecallParams,
    RememberBulkItem,
    RememberBulkOptions,
)

POLL_MS = 100


async def remember(client: MemWal, texts: list[str]) -> list[str]:
    """Write the first text alone and the rest in bulk; return their blob ids."""
    first = await client.remember_and_wait(texts[0], poll_interval_ms=POLL_MS)
    rest = await client.remember_bulk_and_wait(
        [RememberBulkItem(text) for text in texts[1:]],
        RememberBulkOptions(poll_interval_ms=POLL_MS),
    )
    return [first.blob_id, *(item.blob_id for item in rest.results)]


async def recall(client: MemWal, queries: list[str]) -> list[str]:
    """Return the text nearest to each query."""
    nearest: list[str] = []
    for query in queries:
        answer = await client.recall(RecallParams(query=query, limit=1))
        nearest.extend(hit.text for hit in answer.results)
    return nearest


async def main() -> None:
    actions = {"remember": remember, "recall": recall}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("namespace")
    parser.add_argument("action", choices=actions)
    parser.add_argument("texts", nargs="+")
    args = parser.parse_args()
    # Given an empty URL, the SDK would fall back to the hosted relayer.
    if urlsplit(args.url).hostname != "127.0.0.1":
        parser.error(f"{args.url!r} is not a stand-in relayer on 127.0.0.1")

    async with MemWal.create(
        key=os.environ["MEMWAL_DELEGATE_KEY"],
        account_id=os.environ["MEMWAL_ACCOUNT_ID"],
        server_url=args.url,
        namespace=args.namespace,
    ) as client:
        print(json.dumps(await actions[args.action](client, args.texts)))


if __name__ == "__main__":
    asyncio.run(main())
