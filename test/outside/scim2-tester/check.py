"""Runs scim2-tester against SCIM_URL with SCIM_KEY, and prints its results as JSON."""

import json
import os

from httpx2 import Client
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_tester import check_server

http = Client(
    base_url=os.environ["SCIM_URL"],
    headers={"Authorization": f"Bearer {os.environ['SCIM_KEY']}"},
    trust_env=False,
)
results = check_server(SyncSCIMClient(http))
print(json.dumps([{"status": each.status.name, "title": each.title, "reason": each.reason} for each in results]))
