import { Agent, createServer, request } from 'node:http';

/** `node:http` costs the two cores much less than `fetch`, which leaves more of them to what is measured. */
export function poster(port, headers = {}, method = 'POST') {
  const agent = new Agent({ keepAlive: true });
  return (path, body) =>
    new Promise((resolve, reject) => {
      const outgoing = request({ host: '127.0.0.1', port, path, method, agent, headers }, (response) => {
        let text = '';
        response.on('data', (chunk) => {
          text += chunk;
        });
        response.on('end', () => (response.statusCode < 300 ? resolve(JSON.parse(text)) : reject(new Error(text))));
      });
      outgoing.on('error', reject).end(JSON.stringify(body));
    });
}

export async function echoServer() {
  const server = createServer((incoming, response) => {
    const chunks = [];
    incoming.on('data', (chunk) => chunks.push(chunk));
    incoming.on('end', () => response.setHeader('content-type', 'application/json').end(Buffer.concat(chunks)));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return { url: `http://127.0.0.1:${server.address().port}/`, stop: () => server.close().closeAllConnections() };
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Each client does `operation` again as soon as it has its answer. */
export async function measure(operation, clients, durationMs) {
  const latencies = [];
  const began = performance.now();
  const client = async () => {
    for (let at = performance.now(); at - began < durationMs; at = performance.now()) {
      await operation();
      latencies.push(performance.now() - at);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return { perSecond: (1000 * latencies.length) / (performance.now() - began), medianMs: median(latencies) };
}

/** Does `operation` a fixed number of times, shared among the clients, and gives the results. */
export async function repeat(operation, clients, times) {
  const results = [];
  let begun = 0;
  const client = async () => {
    while (begun++ < times) results.push(await operation());
  };
  await Promise.all(Array.from({ length: clients }, client));
  return results;
}

/** A size, or under `BENCH_QUICK=1` a fiftieth of it, which shows only that a part works. */
export const sized = (size) => (process.env.BENCH_QUICK ? Math.ceil(size / 50) : size);

export const shown = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
