import type { VNode } from 'preact';
import type { RuleStep } from '#client';
import { Terms, Whoever } from '../ui/terms.js';
import { Badge, Id, Ids, Origin } from '../ui/words.js';

const TONES = { met: 'good', unmet: 'bad', undecided: 'warn' } as const;

/** The first step is of the least depth, and each is followed by those that explain it. */
export function Rules({ steps }: { steps: readonly RuleStep[] }): VNode {
  const starts = steps.flatMap(({ depth }, index) =>
    steps.slice(0, index).every((earlier) => earlier.depth >= depth) ? index : [],
  );
  return (
    <ul class="rules">
      {starts.map((start, index) => {
        const [step, ...inner] = steps.slice(start, starts[index + 1]);
        return (
          <li>
            {step && <Rule {...step} />}
            {inner.length > 0 && <Rules steps={inner} />}
          </li>
        );
      })}
    </ul>
  );
}

function Rule({ rule, resource, outcome, link, memberships = [], grant, obstacle }: RuleStep): VNode {
  return (
    <>
      <p class="line">
        <Badge tone={TONES[outcome]}>{outcome}</Badge> <Id id={rule} /> on{' '}
        <Id kind="resource" id={resource} />
        {link && (
          <span>
            {' '}
            by the link <Id id={link.name} /> {link.event && <Origin event={link.event} />}
          </span>
        )}
      </p>
      {grant && (
        <p class="line quiet">
          granted <Id id={grant.role} /> on <Id kind="resource" id={grant.resource} />
          {grant.holders && (
            <span>
              {' '}
              to <Whoever {...grant.holders} />
            </span>
          )}
          {memberships.length > 0 && (
            <span>
              {' '}
              through <Ids ids={memberships.map(({ group }) => group)} />
            </span>
          )}
          <Terms {...grant} /> {grant.event && <Origin event={grant.event} />}
        </p>
      )}
      {obstacle && (
        <p class="line quiet">
          <bdi>{obstacle.message}</bdi> {obstacle.event && <Origin event={obstacle.event} />}
        </p>
      )}
    </>
  );
}
