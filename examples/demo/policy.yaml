roles:
  viewer:
    verbs: [documents:read]
  admin:
    includes: [viewer]
    verbs: [members:invite, members:remove, mail:send]
  colleague:
    verbs: [employees:read]
  hr_manager:
    includes: [colleague]
    verbs: [salaries:read]
budgets:
  - { verbs: [members:remove], max: 5, per: 10m }
approvals:
  - { verbs: [mail:send], after: [documents:read] }
