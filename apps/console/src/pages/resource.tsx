import type { VNode } from 'preact';
import type { Explanation } from '#client';
import { explain, listPrincipals, NOBODY } from '../api/reads.js';
import { RecentDecisions } from '../decisions/decision-list.js';
import { linkTo, type PageProps } from '../routes.js';
import { ByVerb } from '../ui/by-verb.js';
import { useLoad, usePages } from '../ui/load.js';
import { Heading, Panel } from '../ui/panel.js';
import { Empty, Listed, Loaded } from '../ui/states.js';
import { Id } from '../ui/words.js';
import { Path } from '../why/path.js';
import { hasForks, Parents } from '../why/parents.js';
import { lineageOf } from '../why/steps.js';

export function ResourcePage({ id, params }: PageProps & { id: string }): VNode {
  const place = useLoad(() => explain({ principal: NOBODY, verb: NOBODY, resource: id }));
  return (
    <>
      <Heading kind="Resource" title={id}>
        <a class="button" href={linkTo('migration', { workspace: id })}>
          Preview a move
        </a>
      </Heading>
      <Panel title="Place in the tree" aside={place.value && `revision ${place.value.revision}`}>
        <Loaded load={place}>{(value) => <Lineage {...value} />}</Loaded>
      </Panel>
      <Panel title="Who can">
        <ByVerb chosen={params.verb} linkOf={(verb) => linkTo('resource', { id, verb })}>
          {(verb) => <Holders resource={id} verb={verb} />}
        </ByVerb>
      </Panel>
      <RecentDecisions filter={{ resource: id }} />
    </>
  );
}

function Lineage({ ancestors }: Explanation): VNode {
  if (hasForks(ancestors)) return <Parents ancestors={ancestors} />;
  const steps = lineageOf(ancestors);
  if (steps.length < 2) return <Empty>It has no parent: it is a root, or was never registered.</Empty>;
  return <Path label="From the root" steps={steps} tone="neutral" />;
}

function Holders({ resource, verb }: { resource: string; verb: string }): VNode {
  const listing = usePages((cursor) => listPrincipals({ resource, verb, cursor, limit: 25 }));
  const everyone = listing.value?.[0]?.everyone;
  return (
    <>
      {everyone && <p class="note warn">Everyone who is not blocked or suspended, through the group *.</p>}
      <Listed listing={listing} empty={everyone ? 'Nobody by name.' : 'Nobody has this verb here.'}>
        {(principals) => (
          <ul class="rows">
            {principals.map((principal) => (
              <li>
                <Id kind="principal" id={principal} />
                <a href={linkTo('why', { principal, verb, resource })}>Explain</a>
              </li>
            ))}
          </ul>
        )}
      </Listed>
    </>
  );
}
