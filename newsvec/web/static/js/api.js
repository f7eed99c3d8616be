/** Return `path` with a query, which is `query` with `changes`. A null removes its parameter. */
export function address(path, query, changes = {}) {
  const merged = new URLSearchParams(query);
  for (const [name, value] of Object.entries(changes)) {
    if (value == null) merged.delete(name);
    else merged.set(name, value);
  }
  return merged.size ? `${path}?${merged}` : path;
}

/** Fetch JSON. A refusal throws the server's own explanation, with its `status`. */
export async function get(path, query, changes) {
  // A relative URL would inherit any password in the page's own, which fetch refuses.
  const response = await fetch(location.origin + address(path, query, changes));
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}
