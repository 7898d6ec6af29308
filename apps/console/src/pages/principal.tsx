import type { VNode } from 'preact';
import type { HeldBlock, HeldGrant, Snapshot } from '#client';
import { listResources, snapshot } from '../api/reads.js';
import { RecentDecisions } from '../decisions/decision-list.js';
import { linkTo, type PageProps } from '../routes.js';
import { Agents } from '../run/agents.js';
import { ByVerb } from '../ui/by-verb.js';
import { useLoad, usePages } from '../ui/load.js';
import { Heading, Panel } from '../ui/panel.js';
import { Empty, Listed, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { Terms, Whoever } from '../ui/terms.js';
import { Badge, Id, Ids, Time } from '../ui/words.js';

export function PrincipalPage({ id, params }: PageProps & { id: string }): VNode {
  const held = useLoad(() => snapshot(id));
  return (
    <>
      <Heading kind="Principal" title={id}>
        {held.value?.suspended && <Badge tone="bad">suspended: every check denies</Badge>}
      </Heading>
      <Panel title="Holds" aside={held.value && `revision ${held.value.revision}`}>
        <Loaded load={held}>{(value) => <Entitlements {...value} />}</Loaded>
      </Panel>
      <Panel title="Can reach" aside="Registered resources">
        <ByVerb chosen={params.verb} linkOf={(verb) => linkTo('principal', { id, verb })}>
          {(verb) => <Reach principal={id} verb={verb} />}
        </ByVerb>
      </Panel>
      <Agents principal={id} />
      <RecentDecisions filter={{ principal: id }} />
    </>
  );
}

function Entitlements({ groups, grants, blocks, links = [] }: Snapshot): VNode {
  const rows: (HeldGrant | HeldBlock)[] = [...blocks, ...grants];
  return (
    <>
      {groups.length > 0 && (
        <p class="line">
          <span class="quiet">Member of</span> <Ids ids={groups} />
        </p>
      )}
      {links.map(({ link, resource }) => (
        <p class="line">
          <Id id={link} /> <span class="quiet">of</span> <Id kind="resource" id={resource} />
        </p>
      ))}
      {rows.length === 0 ? (
        <Empty>No grant or block. Ids are case-sensitive.</Empty>
      ) : (
        <Table
          rows={rows}
          columns={{
            Role: (row) =>
              'role' in row ? (
                <>
                  <Id id={row.role} />
                  <Terms {...row} />
                </>
              ) : (
                <Badge tone="bad">blocked</Badge>
              ),
            'On and below': ({ resource }) => <Id kind="resource" id={resource} />,
            Through: (row) => <Through {...row} />,
            Verbs: (row) => 'role' in row && <Verbs {...row} />,
            Expires: (row) => 'role' in row && row.expiresAt !== undefined && <Time at={row.expiresAt} />,
          }}
        />
      )}
    </>
  );
}

function Through({ group, holders }: Pick<HeldGrant, 'group' | 'holders'>): VNode {
  if (holders) return <Whoever {...holders} />;
  return group === undefined ? <span class="quiet">direct</span> : <Id id={group} />;
}

function Verbs({ verbs, conditionalVerbs = [], under }: HeldGrant): VNode {
  return (
    <>
      <Ids ids={verbs} />
      {conditionalVerbs.length > 0 && (
        <p>
          <span class="quiet">on a condition</span> <Ids ids={conditionalVerbs} />
        </p>
      )}
      {under !== undefined && (
        <p>
          <span class="quiet">only under</span> <Id kind="resource" id={under} />
        </p>
      )}
    </>
  );
}

function Reach({ principal, verb }: { principal: string; verb: string }): VNode {
  const listing = usePages((cursor) => listResources({ principal, verb, cursor, limit: 25 }));
  return (
    <Listed listing={listing} empty="None with this verb.">
      {(resources) => (
        <ul class="rows">
          {resources.map((resource) => (
            <li>
              <Id kind="resource" id={resource} />
              <a href={linkTo('why', { principal, verb, resource })}>Explain</a>
            </li>
          ))}
        </ul>
      )}
    </Listed>
  );
}
