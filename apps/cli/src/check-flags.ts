import { type Command, InvalidArgumentError } from 'commander';
import type { CheckDetails, Delegation, Properties, SentFact } from '#client';
import { isObject } from '#client/http';
import type { QuestionFlags } from './remote-command.js';

export interface CheckFlags extends QuestionFlags, CheckDetails {
  actor?: string;
  scope?: string[];
  priorActor?: string[];
  run?: string;
  issuedAt?: string;
  tokenDigest?: string;
  requireRun?: true;
  fact?: SentFact[];
}

export const PARENT = ['--parent <resource>', 'where a resource that was never registered belongs'] as const;

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Adds what a check, a list and an explanation may all say besides their ids. */
export function withCheckFlags(command: Command): Command {
  return withDelegation(withCircumstances(command));
}

export function withCircumstances(command: Command): Command {
  return command
    .option('--exclude-everyone', 'leave out the grants of group *, but not its blocks')
    .option(
      '--fact <json>',
      'a member.added, role.granted or link.added for this question alone; repeat for more',
      (text, earlier?: object[]) => [...(earlier ?? []), jsonObject(text)],
    )
    .optionsGroup('For conditions:')
    .option('--properties <json>', 'an object with any of "principal", "resource" and "action"', jsonObject)
    .option('--context <json>', 'an object', jsonObject);
}

function withDelegation(command: Command): Command {
  return command
    .optionsGroup('Delegation:')
    .option('--actor <id>', 'the agent that acts for the principal')
    .option('--scope <scope>', 'a scope of its token; repeat for more', collect)
    .option('--prior-actor <id>', 'another agent in the chain, the latest first; repeat for more', collect)
    .option('--run <id>', 'the run that it acts in')
    .option('--require-run', 'refuse unless that run was started')
    .option('--token-digest <digest>', "its token's SHA-256, in base64url")
    .option('--issued-at <time>', 'when the principal signed in, in RFC 3339');
}

export function detailsOf(flags: CheckFlags): CheckDetails & { delegation?: Delegation } {
  const { parent, properties, context, excludeEveryone, fact: facts } = flags;
  return { parent, properties, context, excludeEveryone, facts, delegation: delegationOf(flags) };
}

function delegationOf(flags: CheckFlags): Delegation | undefined {
  const {
    actor,
    scope: scopes,
    priorActor: priorActors,
    run,
    requireRun,
    issuedAt,
    tokenDigest: token,
  } = flags;
  const details = { scopes, priorActors, run, requireRun, issuedAt, token };
  // A command only asks, so it must not use up an approval, ask for one, or count as a use by the run.
  if (actor !== undefined) return { actor, ...details, scopes: scopes ?? [], look: true, silent: true };
  if (Object.values(details).every((flag) => flag === undefined)) return undefined;
  throw new Error(
    '--scope, --prior-actor, --run, --require-run, --token-digest and --issued-at need --actor',
  );
}

export function jsonObject(text: string): Properties {
  try {
    const value: unknown = JSON.parse(text);
    if (isObject(value)) return value;
  } catch {
    // The refusal below says what is wanted.
  }
  throw new InvalidArgumentError('It must be a JSON object.');
}
