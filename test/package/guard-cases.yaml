# Requests that the TypeScript guard and the Python guard must answer alike.
#
# Each case posts to /PRESET/RESOURCE, which needs `verb` (members:invite) on `resource` (ws_finance). Its token is an
# RFC 9068 one of the client `assistant`, for a new admin of ws_finance, with that verb as its scope.
#
#   claims, header   replace the token's. `~` leaves one out, and a time is in seconds from now
#   token            spoils it
#   events           are sent first
#   $user, $run      are ids that no other case has, and $digest is the token's
#   answer           the status, and the problem's code
#   caller           what an allowed request's handler is told

tokens:
  an agent's: { answer: 200, caller: { principal: $user, actor: assistant, priorActors: [] } }
  a first party's, without the scope:
    { claims: { client_id: web-app, scope: '' }, answer: 200, caller: { actor: ~ } }
  a first party's with act:
    claims: { client_id: web-app, act: { sub: b, act: { sub: a } } }
    answer: 200
    caller: { actor: b, priorActors: [a, web-app] }
  a known machine's: { claims: { client_id: job, sub: job }, answer: 200, caller: { principal: svc_job } }
  an unmarked one: { claims: { auth_time: ~ }, answer: 200, caller: { excludeEveryone: true } }
  one of several audiences: { claims: { aud: [billing, workspaces] }, answer: 200 }
  the type in full: { header: { typ: application/AT+JWT }, answer: 200 }
  no key id: { header: { kid: ~ }, answer: 200 }
  scopes as an array: { claims: { scope: [members:invite] }, answer: 200 }
  none: { headers: { authorization: ~ }, answer: 401 unauthenticated, challenge: Bearer }
  another scheme: { headers: { authorization: Basic eDp5 }, answer: 401 unauthenticated }
  two words: { headers: { authorization: Bearer a b }, answer: 400 invalid_request }
  an opaque one:
    {
      headers: { authorization: Bearer abc },
      answer: 401 invalid_token,
      challenge: Bearer error="invalid_token",
    }
  a wrong signature: { token: forged, answer: 401 invalid_token }
  no signature: { token: unsigned, answer: 401 invalid_token }
  the public key as a shared secret: { token: symmetric, answer: 401 invalid_token }
  an unknown key: { header: { kid: other }, answer: 401 invalid_token }
  an ID token: { header: { typ: JWT }, answer: 401 invalid_token }
  the wrong audience: { claims: { aud: billing }, answer: 401 invalid_token }
  no audience: { claims: { aud: ~ }, answer: 401 invalid_token }
  the wrong issuer: { claims: { iss: other }, answer: 401 invalid_token }
  an expired one: { claims: { exp: -60 }, answer: 401 invalid_token }
  no expiry: { claims: { exp: ~ }, answer: 401 invalid_token }
  an expiry as text: { claims: { exp: '99999999999' }, answer: 401 invalid_token }
  an expiry in milliseconds: { claims: { exp: 1800000000000 }, answer: 401 invalid_token }
  one that is not yet valid: { claims: { nbf: 3600 }, answer: 401 invalid_token }
  no time of issue: { claims: { iat: ~, auth_time: ~ }, answer: 401 invalid_token }
  a malformed sign-in time: { claims: { auth_time: noon }, answer: 401 invalid_token }
  no subject: { claims: { sub: ~ }, answer: 401 invalid_token }
  a control character in the subject: { claims: { sub: "a\nb" }, answer: 401 invalid_token }
  no client: { claims: { client_id: ~ }, answer: 401 invalid_token }
  malformed scopes: { claims: { scope: 7 }, answer: 401 invalid_token }
  a malformed act: { claims: { client_id: web-app, act: bot }, answer: 401 invalid_token }
  one bound to a key: { claims: { cnf: { jkt: x } }, answer: 401 invalid_token }
  an unknown machine's: { claims: { gty: client-credentials }, answer: 401 invalid_token }
  a worker that is not trusted:
    claims: { client_id: job, sub: job }
    headers: { sayso-on-behalf-of: $user, sayso-signed-in-at: '2026-01-31T09:00:00.000Z' }
    answer: 401 invalid_token

providers:
  Keycloak's:
    {
      preset: keycloak,
      claims: { typ: Bearer, azp: assistant, sid: s },
      answer: 200,
      caller: { principal: $user },
    }
  Keycloak's with act:
    preset: keycloak
    claims: { typ: Bearer, azp: web-app, act: { sub: uuid, client_id: bot } }
    answer: 200
    caller: { actor: bot }
  Keycloak's ID token:
    { preset: keycloak, claims: { typ: ID, azp: assistant, sid: s }, answer: 401 invalid_token }
  Keycloak's service account with a session:
    preset: keycloak
    claims: { typ: Bearer, azp: assistant, sid: s, clientHost: host }
    answer: 401 invalid_token
  Entra's:
    preset: entra
    claims: { sub: pairwise, oid: $user, azp: assistant, scp: members:invite, auth_time: ~ }
    answer: 200
    caller: { principal: $user }
  Entra's for an application:
    preset: entra
    claims: { appid: job, idtyp: app, roles: [members:invite] }
    answer: 200
    caller: { principal: svc_job }
  Entra's ID token:
    { preset: entra, claims: { azp: job, nonce: n, roles: [members:invite] }, answer: 401 invalid_token }
  Okta's:
    preset: okta
    claims: { sub: login, uid: $user, cid: assistant, scp: [members:invite] }
    answer: 200
    caller: { principal: $user }
  Okta's without a user:
    { preset: okta, claims: { cid: assistant, scp: [members:invite] }, answer: 401 invalid_token }
  Auth0's: { preset: auth0, header: { typ: JWT }, answer: 200, caller: { principal: $user } }
  Auth0's ID token: { preset: auth0, header: { typ: JWT }, claims: { scope: ~ }, answer: 401 invalid_token }

headers:
  a chain:
    { headers: { sayso-prior-actors: 'assistant, caf%C3%A9' }, answer: 200, caller: { priorActors: [café] } }
  a run beside a first party's token:
    claims: { client_id: web-app }
    headers: { sayso-run: $run }
    answer: 200
    caller: { actor: web-app }
  fewer scopes: { headers: { sayso-scopes: documents%3Aread }, answer: 403 insufficient_scope }
  no scopes: { headers: { sayso-scopes: '' }, answer: 403 insufficient_scope }
  more scopes:
    { claims: { scope: '' }, headers: { sayso-scopes: members%3Ainvite }, answer: 403 insufficient_scope }
  without everyone's grants:
    { resource: ws_open, headers: { sayso-exclude-everyone: 'true' }, answer: 403 originator_not_entitled }
  two runs: { headers: { sayso-run: 'a, b' }, answer: 400 invalid_request }
  a badly encoded run: { headers: { sayso-run: '%ff' }, answer: 400 invalid_request }
  too long a chain:
    { headers: { sayso-prior-actors: 'a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q' }, answer: 400 invalid_request }

denials:
  a viewer's agent: { claims: { sub: u_read }, answer: 403 originator_not_entitled, challenge: ~ }
  a viewer: { claims: { sub: u_read, client_id: web-app }, answer: 403 originator_not_entitled }
  another tenant's resource: { resource: ws_legal, answer: 403 originator_not_entitled }
  everyone's grant, for a person: { resource: ws_open, answer: 200 }
  everyone's grant, for an unmarked token:
    { resource: ws_open, claims: { auth_time: ~ }, answer: 403 originator_not_entitled }
  a malformed resource: { resource: a%00b, answer: 400 invalid_request }
  a missing scope:
    claims: { scope: documents:read }
    answer: 403 insufficient_scope
    challenge: Bearer error="insufficient_scope", scope="members:invite"
  a block:
    events: { access.blocked: { principal: $user, resource: ws_finance } }
    answer: 403 originator_not_entitled
  a suspended person:
    { events: { principal.suspended: { principal: $user } }, answer: 403 originator_not_entitled }
  a suspended agent in the chain:
    events: { principal.suspended: { principal: $run } }
    headers: { sayso-prior-actors: $run }
    answer: 403 actor_suspended
  an agent that was cut off:
    events: { delegation.revoked: { principal: $user, actor: assistant } }
    answer: 403 delegation_revoked
  a sign-out: { events: { sessions.revoked: { principal: $user } }, answer: 401 session_revoked }
  a first party's sign-out:
    claims: { client_id: web-app }
    events: { sessions.revoked: { principal: $user } }
    answer: 401 session_revoked
  a stopped run:
    { events: { run.stopped: { run: $run } }, headers: { sayso-run: $run }, answer: 403 run_stopped }
  a task's limits:
    events: { run.started: { run: $run, principal: $user, actor: assistant, limits: [] } }
    headers: { sayso-run: $run }
    answer: 403 outside_task
  a bound token outside its run:
    events: { run.bound: { run: $run, token: $digest, expiresAt: '2099-01-01T00:00:00Z' } }
    answer: 403 run_mismatch
  a first party's bound token:
    claims: { client_id: web-app }
    events: { run.bound: { run: $run, token: $digest, expiresAt: '2099-01-01T00:00:00Z' } }
    answer: 403 run_mismatch
  a client that needs a run: { claims: { client_id: exporter }, answer: 403 run_required }
  a rule that asks the person:
    verb: documents:delete
    answer: 403 approval_required
    problem: { verb: documents:delete, repeatable: true, approval: {} }
