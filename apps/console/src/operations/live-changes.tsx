import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { eventsOf, type LoggedEvent } from '../api/changes.js';
import { hasCode } from '../api/http.js';
import { watch } from '../api/watch.js';
import { EventLine } from '../ui/event.js';
import { Panel } from '../ui/panel.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { Origin } from '../ui/words.js';

interface Heard {
  /** Newest first. */
  value?: { revision: string; events: LoggedEvent[] };
  error?: unknown;
}

const KEPT = 50;
const RETRY_MS = 2000;

export function LiveChanges(): VNode {
  const [heard, setHeard] = useState<Heard>({});
  const [attempt, setAttempt] = useState(0);
  const reload = (): void => setAttempt((last) => last + 1);

  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    async function follow(): Promise<void> {
      const since = hasCode(heard.error, 'revision_gone') ? undefined : heard.value?.revision;
      for await (const message of watch(since, stop.signal)) {
        const news = message.type === 'change' ? eventsOf(message).slice(-KEPT).reverse() : [];
        setHeard(({ value }) => ({
          value: { revision: message.revision, events: [...news, ...(value?.events ?? [])].slice(0, KEPT) },
        }));
      }
    }
    follow().catch((error: unknown) => {
      if (stop.signal.aborted) return;
      setHeard(({ value }) => ({ value, error }));
      if (!hasCode(error, 'forbidden')) timer = setTimeout(reload, RETRY_MS);
    });
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [attempt]);

  return (
    <Panel title="Live changes" aside={heard.value && `revision ${heard.value.revision}`}>
      <Loaded load={{ ...heard, reload }}>
        {({ events }) =>
          events.length === 0 ? (
            <Empty>Nothing has changed since this page was opened.</Empty>
          ) : (
            <Table
              rows={events}
              columns={{
                Revision: ({ revision }) => revision,
                Event: (event) => <EventLine event={event} />,
                Origin: (event) => <Origin event={event} />,
              }}
            />
          )
        }
      </Loaded>
    </Panel>
  );
}
