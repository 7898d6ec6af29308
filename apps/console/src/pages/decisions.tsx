import type { VNode } from 'preact';
import { DecisionList } from '../decisions/decision-list.js';
import type { PageProps } from '../routes.js';
import { Choice, Field, QueryForm } from '../ui/form.js';
import { Heading, Panel } from '../ui/panel.js';

const ANSWERS = [
  ['', 'Any'],
  ['true', 'Allowed'],
  ['false', 'Denied'],
] as const;

export function DecisionsPage({ params }: PageProps): VNode {
  const { principal, actor, run, resource, allowed, until } = params;
  const filter = { principal, actor, run, resource, allowed, until };
  const empty = Object.values(filter).some(Boolean)
    ? 'No decision passes these filters.'
    : 'Nothing yet. Each check that is made for an agent will show here.';
  return (
    <>
      <Heading title="Decisions" about="What agents asked to do, for whom, and what they were told." />
      <QueryForm page="decisions" action="Filter">
        <Field label="Principal" name="principal" params={params} />
        <Field label="Agent" name="actor" params={params} />
        <Field label="Run" name="run" params={params} />
        <Field label="Resource" name="resource" params={params} />
        <Field label="Before" name="until" params={params} placeholder="2027-01-31T03:00:00Z" />
        <Choice label="Answer" name="allowed" params={params} options={ANSWERS} />
      </QueryForm>
      <Panel title="Audit log" aside="Newest first">
        <DecisionList filter={{ ...filter, limit: 50 }} empty={empty} />
      </Panel>
    </>
  );
}
