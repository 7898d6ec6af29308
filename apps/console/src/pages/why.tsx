import type { VNode } from 'preact';
import type { Check } from '#client';
import { explain, policyVerbs } from '../api/reads.js';
import type { PageProps, Params } from '../routes.js';
import { Field, QueryForm } from '../ui/form.js';
import { useLoad } from '../ui/load.js';
import { Heading } from '../ui/panel.js';
import { Empty, Loaded } from '../ui/states.js';
import { Reasons } from '../why/reasons.js';

export function WhyPage({ params }: PageProps): VNode {
  const check = checkIn(params);
  return (
    <>
      <Heading
        title="Explain a decision"
        about="The answer as it stands now, with the facts and events behind it."
      />
      <QueryForm page="why" action="Explain">
        <Field label="Principal" name="principal" params={params} required />
        <Field label="Verb" name="verb" params={params} required list="verbs" />
        <Field label="Resource" name="resource" params={params} required />
        <Field label="Parent" name="parent" params={params} placeholder="if unregistered" />
        <Field label="Agent" name="actor" params={params} placeholder="optional" />
        <Field label="Run" name="run" params={params} placeholder="with an agent" />
        <VerbSuggestions />
      </QueryForm>
      {check ? <Answer check={check} /> : <Empty>Name a principal, a verb and a resource.</Empty>}
    </>
  );
}

function checkIn({ principal, verb, resource, parent, actor, run }: Params): Check | undefined {
  if (!principal || !verb || !resource) return undefined;
  return {
    principal,
    verb,
    resource,
    parent,
    delegation: actor ? { actor, run, scopes: [verb] } : undefined,
  };
}

function VerbSuggestions(): VNode {
  return (
    <datalist id="verbs">
      {useLoad(policyVerbs).value?.map((verb) => (
        <option value={verb} />
      ))}
    </datalist>
  );
}

function Answer({ check }: { check: Check }): VNode {
  return (
    <Loaded load={useLoad(() => explain(check))}>
      {(explanation) => <Reasons check={check} explanation={explanation} />}
    </Loaded>
  );
}
