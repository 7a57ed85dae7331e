// Nodes as data, for tests whose pipelines are built from parts.

export const pipeline = (nodes, rest = {}) =>
  Object.entries({ ...rest, nodes })
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('');
export const request = (path) => ({ uses: 'http', with: { url: `https://shop.example/${path}` } });
export const http = (path, rest) => ({ type: 'action', ...request(path), ...rest });
export const approval = (rest) => ({ type: 'approval', ...rest });
export const end = (expression) => ({ type: 'end', output: `\${{ ${expression} }}` });
export const each = (items, nodes, rest) => ({ type: 'for-each', items, nodes, ...rest });
export const parallel = (branches, rest) => ({
  type: 'parallel',
  branches: Object.fromEntries(Object.entries(branches).map(([name, nodes]) => [name, { nodes }])),
  ...rest,
});

export const APPROVE = { choice: 'approve' };
export const called = (run) => run.calls.map(({ call }) => new URL(call.with.url).pathname.slice(1));
export const keys = (run) => run.calls.map(({ call }) => call.idempotencyKey);
export const leftovers = (run) => run.timers.size + run.flying.size + run.inbox.size + run.head.active.length;
export const lose = (run) => run.send({ ...run.calls.at(-1), type: 'lost' });
