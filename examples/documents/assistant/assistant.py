"""Answers one question for one person, from the documents that they may read.

It has no model: it searches, reads the best match and quotes it. To let a model choose, give it these two tools
with `for_langchain` or `GuardedServer`.
"""

import asyncio
import json
import os
import sys
from typing import Any
from urllib.parse import quote

from sayso import NO_RESOURCE, AsyncSayso, Need
from sayso.agent import Audience, Denied, Harness, Run, TokenExchange, current_call
from sayso.models import TaskLimit

READ = "documents:read"
PRODUCT = Audience("documents", os.environ["DOCUMENTS_URL"])

provider = TokenExchange(issuer=os.environ["ISSUER"], client_id="assistant", client_secret=os.environ["CLIENT_SECRET"])
harness = Harness(AsyncSayso(), actor="assistant", provider=provider, max_unconfirmed=30)


@harness.tool(requires=lambda _: Need(READ, NO_RESOURCE), audience=PRODUCT)
async def search(tenant: str, words: str) -> Any:
    """Finds the 20 documents that are nearest to the words."""
    response = await current_call().http.get(f"/api/tenants/{quote(tenant, safe='')}/search", params={"q": words})
    return response.raise_for_status().json()["items"]


# Only the product knows a document's folder, so its guard checks the document.
@harness.tool(requires=lambda _: Need(READ, NO_RESOURCE), audience=PRODUCT)
async def read(document: str) -> str:
    """Gives the text of a document."""
    response = await current_call().http.get(f"/api/documents/{quote(document, safe='')}")
    if response.status_code == 403:
        return "You may not read that document."
    return str(response.raise_for_status().json()["body"])


async def answer(run: Run, tenant: str, question: str) -> dict[str, object]:
    found = await run.call(search, tenant, question)
    if isinstance(found, Denied):
        return {"answer": found.message, "sources": []}
    if not found:
        return {"answer": "You may read no document here.", "sources": []}
    best = await run.call(read, found[0]["id"])
    if isinstance(best, Denied):
        return {"answer": best.message, "sources": []}
    return {"answer": best, "sources": found}


async def main(request: dict[str, str]) -> None:
    # The task holds the assistant to reading in one tenant, whatever else the person may do.
    limits = [TaskLimit(verbs=[READ], resource=request["tenant"])]
    run = harness.run(request["principal"], access_token=request["accessToken"], limits=limits)
    try:
        json.dump(await answer(run, request["tenant"], request["question"]), sys.stdout)
    finally:
        await run.end()


if __name__ == "__main__":
    asyncio.run(main(json.load(sys.stdin.buffer)))
