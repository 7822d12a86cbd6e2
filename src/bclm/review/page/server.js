// Requests. Edits go one at a time and in order, and wait here for as long as the server is away.

export class Refusal extends Error {}

export async function ask(path, body) {
  const post = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, post);
  const content = await response.json();
  if (response.ok) return content;
  throw response.status < 500 ? new Refusal(content) : new Error(content);
}

export class Outbox {
  #last = Promise.resolve();
  #waiting = 0;

  /** `report` hears how many edits are not yet on disk, and why the first is held up, if it is. */
  constructor(report) {
    this.report = report;
    addEventListener("beforeunload", (event) => this.#waiting && event.preventDefault());
  }

  get isEmpty() {
    return !this.#waiting;
  }

  /** `describe` gives the edit when its turn comes, and `done` gets the answer before the next one's turn. */
  send(key, describe, done) {
    this.report(++this.#waiting);
    const sent = this.#last.then(async () => {
      try {
        done(await this.#insist(key, { ...describe(), id: crypto.randomUUID() }));
      } finally {
        this.report(--this.#waiting);
      }
    });
    this.#last = sent.catch(() => {});
    return sent;
  }

  async #insist(key, edit) {
    for (;;) {
      try {
        return await ask(`images/${key}/edit`, edit);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        this.report(this.#waiting, error instanceof TypeError ? "the server is not running" : error.message);
        await new Promise((resume) => setTimeout(resume, 500));
      }
    }
  }
}
