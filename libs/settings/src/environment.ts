import { nearMatch } from '#core';
import { SETTINGS, variableOf } from './table.js';

const PREFIX = /^SAYSO_/i;
const KNOWN = Object.keys(SETTINGS).map(variableOf);

/** Those of the client, the connector and the tests, which may share a node's environment. */
const OF_OTHER_PROGRAMS = /^SAYSO_(URL|KEY|KEYCLOAK_\w+|TEST_\w+)$/;

/** Whether Kubernetes or Docker set it, to describe a service whose name starts with "sayso". */
function isServiceLink(name: string, value: string): boolean {
  return (
    /_SERVICE_(HOST|PORT)(_|$)|_PORT_\d+_(TCP|UDP|SCTP)(_|$)/.test(name) ||
    (name.endsWith('_PORT') && /^(tcp|udp|sctp):\/\//.test(value))
  );
}

/** The variables that were meant for a node. An empty one counts as unset. */
export function variablesIn(environment: NodeJS.ProcessEnv): Map<string, string> {
  return new Map(
    Object.entries(environment).flatMap(([name, value]) =>
      value && PREFIX.test(name) && !OF_OTHER_PROGRAMS.test(name) && !isServiceLink(name, value)
        ? [[name, value] as const]
        : [],
    ),
  );
}

export function unknownAmong(variables: ReadonlyMap<string, string>): string[] {
  return [...variables.keys()].filter((name) => !KNOWN.includes(name));
}

/** The setting that an unknown variable was probably meant to be. */
export function meantBy(name: string): string | undefined {
  const stemOf = (variable: string): string => variable.replace(PREFIX, '').toUpperCase();
  const stems = KNOWN.map(stemOf);
  const stem = stems.includes(stemOf(name)) ? stemOf(name) : nearMatch(stemOf(name), stems);
  return stem && `SAYSO_${stem}`;
}
