// Paths are relative, so that the dashboard also works under a proxy's prefix.

const TIMEOUT_MS = 15000;

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem("pagecast-token");
export const setToken = (value) => sessionStorage.setItem("pagecast-token", value);

/** Whatever goes wrong on the way, it throws a `Refusal`. */
export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const unanswered = () => Promise.reject(new Refusal(0, "it does not answer"));
  const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
    headers: token() ? { authorization: `Bearer ${token()}` } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(unanswered);
  const body = await response.json().catch(unanswered); // a proxy's error page is not JSON
  if (!response.ok) throw new Refusal(response.status, body.detail);
  return body;
}
