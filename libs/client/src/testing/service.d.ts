/** `bundle.mjs` builds this module from `libs/embedded/src/service.ts`. */
export declare function createService(now: () => number): (request: Request) => Promise<Response>;
