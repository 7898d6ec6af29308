import pytest

from sayso import RefusedError
from sayso.models import ListGrantsRequest, ListRolesRequest, Precondition, PreconditionGrants

POLICY = {
    "roles": {"guest": {"verbs": ["notes:read"]}, "owner": {"includes": ["guest"], "verbs": ["notes:share"]}},
    "administration": {"role.granted": "notes:share", "role.revoked": "notes:share"},
}


def change(type, principal, role, resource):
    return {"type": f"role.{type}", "data": {"principal": principal, "role": role, "resource": resource}}


def test_a_write_goes_no_further_than_its_person(spare):
    spare.send(change("granted", "u_owner", "owner", "org_a"))
    spare.send(change("granted", "u_guest", "guest", "org_a"), on_behalf_of="u_owner", wait_for_feed=True)
    for person, code in (("u_guest", "forbidden"), (None, "invalid_request"), ("", "invalid_request")):
        with pytest.raises(RefusedError) as raised:
            spare.send(change("granted", "u_guest", "owner", "org_a"), on_behalf_of=person)
        assert raised.value.code == code

    pages = spare.pages(ListGrantsRequest(resource="org_a", limit=1))
    assert [(item.principal, item.role) for page in pages for item in page.items] == [
        ("u_guest", "guest"),
        ("u_owner", "owner"),
    ]
    assert spare.list_roles(ListRolesRequest(role="owner")).items[0].gives == ["notes:read", "notes:share"]


def test_a_precondition_keeps_the_last_owner(spare):
    spare.send(change("granted", "u_owner", "owner", "org_b"))
    one_stays = Precondition(grants=PreconditionGrants(resource="org_b", role="owner", at_least=1), after=True)
    with pytest.raises(RefusedError) as raised:
        spare.send(change("revoked", "u_owner", "owner", "org_b"), preconditions=[one_stays])
    assert raised.value.code == "precondition_failed"
    assert spare.has("u_owner", "notes:share", "org_b")
