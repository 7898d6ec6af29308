import { once } from 'node:events';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { status as Grpc } from '@grpc/grpc-js';
import { apiOf } from './api.js';
import { fromStruct, grpcOf, Refusal, refusalOf, toStruct } from './grpc.js';

/**
 * The calls that HTTP and gRPC have in common, in the shapes of HTTP, so that one test runs on both.
 * Each rejects with a `Refusal`.
 * @typedef {object} Transport
 * @property {(check: object) => Promise<any>} check
 * @property {(check: object) => Promise<any>} checkDelegation
 * @property {(query: object) => Promise<any>} audit
 * @property {(checks: object[], more?: object) => Promise<any>} batch
 * @property {(principal: string) => Promise<any>} snapshot
 * @property {(...events: object[]) => Promise<any>} send
 * @property {() => Promise<any>} getPolicy
 * @property {(document: string, ifMatch?: string) => Promise<any>} putPolicy
 * @property {(since?: string) => AsyncGenerator<any, void>} watch Yields `{ change }` or `{ heartbeat }`.
 * @property {() => void} close
 */

/** The statuses that the manual promises for a code, on HTTP and gRPC. */
const STATUSES = {
  unauthenticated: [401, Grpc.UNAUTHENTICATED],
  forbidden: [403, Grpc.PERMISSION_DENIED],
  revision_gone: [410, Grpc.OUT_OF_RANGE],
  precondition_failed: [412, Grpc.FAILED_PRECONDITION],
  too_large: [413, Grpc.RESOURCE_EXHAUSTED],
  overloaded: [503, Grpc.UNAVAILABLE],
  unavailable: [503, Grpc.UNAVAILABLE],
};
const BAD_INPUT = [400, Grpc.INVALID_ARGUMENT];

/** For `describe.each`. `refusal(code)` is what a `Refusal` with that code must match. */
export const TRANSPORTS = [
  { name: 'HTTP', connect: overHttp },
  { name: 'gRPC', connect: overGrpc },
].map((transport, index) => ({
  ...transport,
  refusal: (code, detail) => ({
    code,
    status: (STATUSES[code] ?? BAD_INPUT)[index],
    ...(detail && { detail }),
  }),
}));

/** @returns {Transport} */
export function overHttp(node, key = node.adminKey) {
  const watches = new Set();

  async function request(line, body, headers) {
    const answer = await apiOf(node, key).request(line, body, headers);
    if (answer.status >= 300) throw new Refusal(answer.status, answer.body.code, answer.body.detail);
    return answer;
  }
  const post = async (path, body) => (await request(`POST ${path}`, body)).body;

  return {
    check: (check) => post('/v1/check', check),
    checkDelegation: (check) => post('/v1/check/delegation', check),
    audit: async (query) => (await request(`GET /v1/audit?${new URLSearchParams(query)}`)).body,
    batch: (checks, more) => post('/v1/check/batch', { checks, ...more }),
    snapshot: (principal) => post('/v1/snapshot', { principal }),
    send: (...events) => post('/v1/events', events),
    async getPolicy() {
      const { body, headers } = await request('GET /v1/policy');
      return { document: body, etag: headers.get('etag'), revision: headers.get('sayso-revision') };
    },
    async putPolicy(document, ifMatch) {
      const { body, headers } = await request('PUT /v1/policy', document, ifMatch && { 'if-match': ifMatch });
      return { ...body, etag: headers.get('etag') };
    },
    async *watch(since) {
      const url = `${node.url}/v1/watch${since === undefined ? '' : `?since=${since}`}`;
      const [response] = await once(get(url, { headers: { authorization: `Bearer ${key}` } }), 'response');
      watches.add(response);
      if (response.statusCode !== 200) {
        const { code, detail } = JSON.parse(await text(response));
        throw new Refusal(response.statusCode, code, detail);
      }
      for await (const { event, data } of serverSentEvents(response)) {
        if (event === 'problem') throw new Refusal(200, data.code, data.detail);
        yield { [event]: data };
      }
    },
    close: () => watches.forEach((response) => response.destroy()),
  };
}

async function* serverSentEvents(response) {
  let rest = '';
  for await (const chunk of response.setEncoding('utf8')) {
    const blocks = (rest + chunk).split('\n\n');
    rest = blocks.pop();
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split('\n').map((line) => line.split(/: (.*)/s, 2)));
      yield { event: fields.event, data: JSON.parse(fields.data) };
    }
  }
}

/** @returns {Transport} */
export function overGrpc(node, key = node.adminKey) {
  const grpc = grpcOf(node, { key });
  const watches = new Set();

  async function call(method, message) {
    const { feedBypassed, ...answer } = await grpc.call(method, message);
    for (const each of [answer, answer.results ?? [], answer.items ?? []].flat())
      if (each.approval === null) delete each.approval;
    return feedBypassed ? { ...answer, feedBypassed } : answer;
  }

  return {
    check: (check) => call('Check', checkMessage(check)),
    checkDelegation: (check) => call('CheckDelegation', check),
    async audit(query) {
      const { items, cursor } = await call('ListAudit', query);
      const absent = { actor: null, run: null, resource: null };
      return {
        items: items.map((item) => ({
          ...absent,
          ...item,
          basis: withoutEmpty(item.basis),
          feedBypassed: item.feedBypassed || undefined,
        })),
        cursor,
      };
    },
    batch: (checks, more) => call('CheckBatch', { checks: checks.map(checkMessage), ...more }),
    async snapshot(principal) {
      const snapshot = await call('Snapshot', { principal });
      for (const grant of snapshot.grants) {
        if (grant.conditionalVerbs.length === 0) delete grant.conditionalVerbs;
        for (const field of ['holders', 'condition']) if (grant[field] === null) delete grant[field];
      }
      if (snapshot.links.length === 0) delete snapshot.links;
      return snapshot;
    },
    send: (...events) => call('SendEvents', { events: events.map(withData(toStruct)) }),
    async getPolicy() {
      const answer = await call('GetPolicy');
      return { ...answer, document: JSON.parse(answer.document) };
    },
    putPolicy: (document, ifMatch) => call('PutPolicy', { document, ifMatch }),
    async *watch(since) {
      const stream = grpc.open('Watch', { since });
      watches.add(stream);
      try {
        for await (const { change, heartbeat } of stream) {
          yield change
            ? { change: { ...change, events: change.events.map(withData(fromStruct)) } }
            : { heartbeat };
        }
      } catch (error) {
        throw refusalOf(error);
      } finally {
        stream.cancel();
      }
    },
    close() {
      watches.forEach((stream) => stream.cancel());
      grpc.close();
    },
  };
}

const withoutEmpty = (message) =>
  Object.fromEntries(Object.entries(message).filter(([, value]) => value !== null && value.length !== 0));

const withData = (convert) => (event) => ({ ...event, data: event.data && convert(event.data) });

function checkMessage({ context, properties, ...check }) {
  const structs = Object.entries(properties ?? {}).map(([owner, values]) => [owner, toStruct(values)]);
  return {
    ...check,
    context: context && toStruct(context),
    properties: properties && Object.fromEntries(structs),
  };
}

/** Reads a watch until it has passed `revision`, and returns the changes on the way. The watch stays open. */
export async function changesUpTo(watch, revision) {
  const changes = [];
  for (let reached = -1; reached < Number(revision);) {
    const { change, heartbeat } = (await watch.next()).value;
    if (change) changes.push(change);
    reached = Number((change ?? heartbeat).revision);
  }
  return changes;
}

/** Reads a watch until it fails, and returns the changes on the way and the failure. */
export async function untilFailure(watch) {
  const changes = [];
  try {
    for await (const { change } of watch) if (change) changes.push(change);
  } catch (failure) {
    return { changes, failure };
  }
  throw new Error('The watch ended as if it were complete');
}
