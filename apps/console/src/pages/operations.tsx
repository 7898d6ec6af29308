import type { VNode } from 'preact';
import { Approvals } from '../operations/approvals.js';
import { DeadLetters } from '../operations/dead-letters.js';
import { Feed } from '../operations/feed.js';
import { LiveChanges } from '../operations/live-changes.js';
import { Heading } from '../ui/panel.js';

const POLL_MS = 2000;

export function OperationsPage(): VNode {
  return (
    <>
      <Heading
        title="Operations"
        about="What needs a person, and what is changing. This page keeps itself current."
      />
      <Approvals everyMs={POLL_MS} />
      <Feed everyMs={POLL_MS} />
      <DeadLetters everyMs={POLL_MS} />
      <LiveChanges />
    </>
  );
}
