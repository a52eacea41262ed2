/** The operators' routes. The token stays in memory, since games' views share this origin, and so its storage. */

const READ_MS = 15_000;

let token = "";

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function setToken(given: string): void {
  token = given.trim();
}

export function hasToken(): boolean {
  return token !== "";
}

/** A tagged template whose values are escaped. */
export function at(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return `/v1/${String.raw({ raw: parts }, ...values.map((value) => encodeURIComponent(value)))}`;
}

export async function send(method: string, path: string, body?: object): Promise<Response> {
  const response = await fetch(path, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    body: body instanceof Blob ? body : body && JSON.stringify(body),
    signal: method === "GET" ? AbortSignal.timeout(READ_MS) : null,
  });
  if (response.ok) return response;
  const refused: { error?: { message: string } } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, refused.error?.message ?? `The gateway answered with status ${response.status}.`);
}

export async function ask<Answer>(method: string, path: string, body?: object): Promise<Answer> {
  return (await send(method, path, body)).json();
}

export function get<Answer>(path: string): Promise<Answer> {
  return ask("GET", path);
}
