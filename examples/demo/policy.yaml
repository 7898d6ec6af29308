roles:
  viewer:
    verbs: [documents:read]
  admin:
    includes: [viewer]
    verbs: [members:invite]
  colleague:
    verbs: [employees:read]
  hr_manager:
    includes: [colleague]
    verbs: [salaries:read]
