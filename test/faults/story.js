const SOURCE = 'identity';

/** One run of a script under ids of its own, and the record of every call about it. */
export class Story {
  /** For each write so far: when it was first sent and when it was acknowledged, as `performance.now()`. */
  writes = [];
  /** Each as `{ start, end, revision, reasons }`; `reasons` are those of the first so many questions. */
  checks = [];
  #lastTime = 0;

  constructor(name, script, { channel, timed }) {
    Object.assign(this, { name, script, channel, timed });
    this.questions = this.#named(script.questions);
  }

  idsOf(index) {
    return this.script.writes[index].map((_, part) => `${this.name}/${index}/${part}`);
  }

  /** They have ids, so a write whose outcome is unknown can be sent again. */
  eventsOf(index) {
    const ids = this.idsOf(index);
    return this.#named(this.script.writes[index]).map((event, part) => {
      return { ...event, source: SOURCE, id: ids[part], time: this.#timeFor(index) };
    });
  }

  /** Whether this write takes away what the raced question was allowed. */
  revokes(index) {
    const allows = (at) => this.script.answers[at]?.[0] === 'granted';
    return allows(index - 1) && !allows(index);
  }

  #timeFor(index) {
    // The set-up goes over HTTP, and must not tie with a Kafka record of the same millisecond.
    if (index === 0) return new Date(Date.now() - 60_000).toISOString();
    this.#lastTime = Math.max(this.#lastTime + 1, Date.now());
    return this.timed ? new Date(this.#lastTime).toISOString() : undefined;
  }

  #named(value) {
    return JSON.parse(JSON.stringify(value).replaceAll('"@', `"${this.name}:`));
  }
}
