/** `bundle.mjs` builds this module from `apps/server/src/memory/service.ts`. */
export declare function createService(now: () => number): (request: Request) => Promise<Response>;
