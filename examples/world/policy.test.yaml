# yaml-language-server: $schema=../../schemas/policy-test.schema.json
policy: policy.yaml
events: events.jsonl
tests:
  - name: a viewer reads, and cannot invite
    checks:
      - { principal: u_read, verb: documents:read, resource: ws_finance, allowed: true }
      - { principal: u_read, verb: members:invite, resource: ws_finance, allowed: false }

  - name: an admin's role stays behind when the workspace moves
    events:
      - { type: workspace.migrated, data: { workspace: ws_finance, to: org_globex } }
    checks:
      - { principal: u_admin, verb: documents:read, resource: ws_finance, allowed: true }
      - { principal: u_admin, verb: members:invite, resource: ws_finance, allowed: false }
