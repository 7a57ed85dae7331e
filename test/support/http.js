import { createServer } from 'node:http';

/**
 * A loopback server that stands for an outside service, and records what it is sent.
 * `respond` gives {status, headers, body} or a promise of it; a body that is not text is sent as JSON.
 */
export async function outsideService(respond = () => ({ body: {} })) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const chunks = [];
    try {
      for await (const chunk of request) chunks.push(chunk);
    } catch {
      // The caller was killed before it had said all.
      return;
    }
    const call = {
      method: request.method,
      url: request.url,
      headers: request.headers,
      text: Buffer.concat(chunks).toString(),
      closed: false,
    };
    response.on('close', () => {
      call.closed = true;
    });
    calls.push(call);
    const { status = 200, headers = {}, body = '' } = await respond(call, calls);
    const raw = typeof body === 'string' || Buffer.isBuffer(body);
    response.writeHead(status, { ...(!raw && { 'content-type': 'application/json' }), ...headers });
    response.end(raw ? body : JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    calls,
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

/** Calls Holdpoint's HTTP API. Every method gives {status, headers, body}. */
export function apiAt(url, defaults = {}) {
  const send = async (method, path, body, headers = {}) => {
    const raw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
    const base = typeof url === 'function' ? url() : url;
    const response = await fetch(base + path, {
      method,
      headers: { ...defaults, ...headers },
      body: raw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = /json/.test(response.headers.get('content-type') ?? '') && text !== '';
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  };
  return {
    send,
    get: (path, headers) => send('GET', path, undefined, headers),
    post: (path, body, headers) => send('POST', path, body, headers),
    start: (pipeline, input = {}, query = '', headers = {}) =>
      send('POST', `/v1/pipelines/${pipeline}/runs${query}`, { input }, headers),
    /** Answers a request, or the first open one of a run. */
    reply: (to, values, query = '', headers = {}) =>
      send('POST', `/v1/requests/${(to.requests?.[0] ?? to).id}/reply${query}`, { values }, headers),
    run: async ({ id }, query = '') => (await send('GET', `/v1/runs/${id}${query}`)).body,
    events: async ({ id }) => (await send('GET', `/v1/runs/${id}/events`)).body.events,
  };
}

/** Waits for something that happens in another process, and gives what `look` found. */
export async function eventually(look, timeoutMs = 45_000) {
  for (const began = Date.now(); Date.now() < began + timeoutMs; ) {
    const found = await look();
    if (found) return found;
    // Each look takes time from what is awaited, so a long wait looks less often.
    await new Promise((resolve) => setTimeout(resolve, Math.min(10 + (Date.now() - began) / 10, 100)));
  }
  throw new Error(`this never came true: ${look}`);
}
