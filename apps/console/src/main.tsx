import { render } from 'preact';
import { currentKey, onSessionChange, type Session } from './api/session.js';
import { Shell } from './shell.js';
import { SignIn } from './sign-in.js';

function show(session: Session): void {
  render(session === 'open' ? <Shell /> : <SignIn wasRevoked={session === 'revoked'} />, document.body);
}

document.body.replaceChildren();
onSessionChange(show);
show(currentKey() === null ? 'closed' : 'open');
