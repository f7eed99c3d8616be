/** Return `path` with a query, which is `query` with `changes`. A null removes its parameter. */
export function address(path, query, changes = {}) {
  const merged = new URLSearchParams(query);
  for (const [name, value] of Object.entries(changes)) {
    if (value == null) merged.delete(name);
    else merged.set(name, value);
  }
  return merged.size ? `${path}?${merged}` : path;
}

export const refusal = (message, status) => Object.assign(new Error(message), { status });
export const unreachable = () => refusal("The server did not answer.", 503);

/** Fetch. A refusal throws the server's own explanation, with its `status`. */
export async function request(url, options) {
  // A relative URL would inherit any password in the page's own, which fetch refuses.
  const response = await fetch(location.origin + url, options).catch(() => null);
  if (!response) throw unreachable();
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw refusal(detail || response.statusText || `HTTP ${response.status}`, response.status);
}

/** Fetch JSON, as `request` does. */
export const get = async (path, query, changes) =>
  (await request(address(path, query, changes))).json();
