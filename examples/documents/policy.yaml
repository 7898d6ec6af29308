roles:
  viewer: { verbs: [documents:read] }
  editor: { includes: [viewer], verbs: [folders:create] }
  admin: { includes: [editor], verbs: [members:manage, roles:manage] }
  # An admin lacks this verb, and so cannot grant it or put it in a role.
  accountant: { verbs: [billing:manage] }
administration:
  role.granted: members:manage
  role.revoked: members:manage
  role.defined: roles:manage
