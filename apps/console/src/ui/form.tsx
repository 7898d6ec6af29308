import type { ComponentChildren, TargetedSubmitEvent, VNode } from 'preact';
import { go, type PageName, type Params } from '../routes.js';

export function onSubmit(
  use: (fields: Params) => void,
): (event: TargetedSubmitEvent<HTMLFormElement>) => void {
  return (event) => {
    event.preventDefault();
    use(Object.fromEntries(new FormData(event.currentTarget)) as Params);
  };
}

/** Submitting it goes to the page, with the fields as its parameters. */
export function QueryForm({
  page,
  action,
  children,
}: {
  page: PageName;
  action: string;
  children: ComponentChildren;
}): VNode {
  return (
    <form class="query" onSubmit={onSubmit((fields) => go(page, fields))}>
      {children}
      <button class="primary">{action}</button>
    </form>
  );
}

interface FieldProps {
  label: string;
  name: string;
  params: Params;
}

export function Field({
  label,
  name,
  params,
  list = '',
  ...rest
}: FieldProps & { required?: boolean; list?: string; placeholder?: string }): VNode {
  return (
    <label>
      {label}
      <input
        list={list}
        name={name}
        defaultValue={params[name]}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        {...rest}
      />
    </label>
  );
}

export function Choice({
  label,
  name,
  params,
  options,
}: FieldProps & { options: readonly (readonly [value: string, text: string])[] }): VNode {
  return (
    <label>
      {label}
      <select name={name}>
        {options.map(([value, text]) => (
          <option value={value} selected={value === params[name]}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
