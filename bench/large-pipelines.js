// Generated pipelines for the `check` benchmark. Each is a row of ten-node stages, with `tag` in every id.
const AUTH = { authorization: 'Bearer ${{ secrets.TOKEN }}' };
const hole = (expression) => `\${{ ${expression} }}`;

const get = (path, rest) => ({
  type: 'action',
  uses: 'http',
  with: { url: `${hole('vars.SHOP')}/${path}`, headers: { ...AUTH } },
  output: { id: 'string', total: 'number', note: { type: 'string', optional: true } },
  ...rest,
});
const post = (body, rest) => ({
  type: 'action',
  uses: 'http',
  with: { method: 'POST', url: `${hole('vars.SHOP')}/events`, headers: { ...AUTH }, body },
  output: { id: 'string' },
  retry: { attempts: 3 },
  ...rest,
});

/** Looks up, decides, asks, approves with revisions, pays, and polls. `first` and `half` name far earlier stages. */
function review({ id, first, half, next, stage }) {
  return {
    [id('order')]: get(`orders/${hole('input.order')}`, { next: id('size') }),
    [id('size')]: {
      type: 'decision',
      choices: {
        small: { when: `nodes.${id('order')}.total < ${100 + stage}`, next: id('tell') },
        large: { next: id('ask') },
      },
    },
    [id('ask')]: {
      type: 'follow-up',
      prompt: `How much of ${hole(`nodes.${id('order')}.total`)}? ${hole(`nodes.?${id('review')}.comment.orValue('')`)}`,
      fields: { amount: 'number', reason: { enum: ['late', 'damaged'] } },
      next: id('review'),
    },
    [id('review')]: {
      type: 'approval',
      show: hole(`nodes.${id('ask')}`),
      approvers: ['finance'],
      timeout: '2d',
      next: { approved: id('pay'), revised: id('ask'), timeout: id('tell') },
    },
    [id('pay')]: post(
      { amount: hole(`nodes.${id('ask')}.amount`), order: hole(`nodes.${first('order')}.id`) },
      { approved_by: id('review'), next: id('poll') },
    ),
    [id('poll')]: get(`payments/${hole(`nodes.${id('pay')}.id`)}`, {
      max_visits: 5,
      next: {
        done: [{ when: `nodes.${id('poll')}.total > 0`, to: id('tell') }, { to: id('pause') }],
        exhausted: id('tell'),
      },
    }),
    [id('pause')]: { type: 'wait', for: '1m', next: id('poll') },
    [id('tell')]: post(
      {
        paid: hole(`has(nodes.${id('pay')}) ? nodes.${id('pay')}.id : null`),
        asked: hole(`nodes.${id('size')}.choice == 'large' ? nodes.${id('ask')}.reason : 'none'`),
        note: hole(`nodes.${half('order')}.?note.orValue('')`),
      },
      { next: id('sum') },
    ),
    [id('sum')]: {
      type: 'action',
      uses: 'set',
      with: { total: hole(`nodes.${half('order')}.total + nodes.${id('order')}.total`) },
      next: id('good'),
    },
    [id('good')]: {
      type: 'goal-check',
      goals: { within: { check: `nodes.${id('sum')}.total <= input.limit`, message: 'Over the limit.' } },
      next,
    },
  };
}

/** Calls in a row, all under the approval at the very start, each reading the last and one far back. */
function chain({ id, first, half, next, stage }) {
  const names = [...'abcdefghij'];
  return Object.fromEntries(
    names.map((name, at) => {
      const onward = at < 9 ? id(names[at + 1]) : next;
      if (stage === 0 && at === 0) return [id(name), { type: 'approval', show: hole('input'), next: onward }];
      if (at < 2) return [id(name), get(`orders/${hole('input.order')}`, { next: onward })];
      const body = { last: hole(`nodes.${id(names[at - 1])}.id`), far: hole(`nodes.${half(names[at - 1])}.id`) };
      return [id(name), post(body, { approved_by: at % 4 === 0 ? first('a') : undefined, next: onward })];
    }),
  );
}

/** Branches, and a loop over items with an approval for each. */
function blocks({ id, first, half, next }) {
  const lines = {
    type: 'array',
    items: { type: 'object', properties: { sku: { type: 'string' } }, required: ['sku'] },
  };
  return {
    [id('order')]: get(`orders/${hole('input.order')}`, { output: { id: 'string', lines }, next: id('both') }),
    [id('both')]: {
      type: 'parallel',
      branches: {
        stock: { nodes: { [id('stock')]: get(`stock/${hole(`nodes.${first('order')}.id`)}`) } },
        credit: { nodes: { [id('credit')]: get(`credit/${hole(`nodes.${half('order')}.id`)}`) } },
      },
      next: id('each'),
    },
    [id('each')]: {
      type: 'for-each',
      items: `nodes.${id('order')}.lines`,
      as: 'line',
      nodes: {
        [id('price')]: get(`prices/${hole('line.sku')}`, { next: id('review') }),
        [id('review')]: { type: 'approval', show: hole(`nodes.${id('price')}`), next: id('buy') },
        [id('buy')]: post({ price: hole(`nodes.${id('price')}.total`) }, { approved_by: id('review') }),
      },
      next: { done: id('tell'), failed: id('warn') },
    },
    [id('warn')]: post({ text: hole(`errors.${id('each')}.message`) }, { next: id('tell') }),
    [id('tell')]: post(
      { stock: hole(`nodes.${id('both')}.stock.total`), bought: hole(`size(nodes.?${id('each')}.orValue([]))`) },
      { next },
    ),
  };
}

export const SHAPES = { Reviews: review, Chain: chain, Blocks: blocks };

export const SETTINGS = {
  holdpoint: 1,
  vars: { SHOP: 'https://shop.example' },
  secrets: ['TOKEN'],
  roles: { finance: ['read', 'approve'] },
  principals: { ana: { roles: ['finance'] } },
};

export function largePipeline(shape, size, tag) {
  const nodes = {};
  const named = (stage) => (name) => `${name}_${tag}${stage}`;
  for (let stage = 0; stage < size / 10; stage++) {
    const next = stage + 1 < size / 10 ? named(stage + 1)(shape === chain ? 'a' : 'order') : 'end';
    Object.assign(nodes, shape({ id: named(stage), first: named(0), half: named(stage >> 1), next, stage }));
  }
  return { holdpoint: 1, input: { order: 'string', limit: 'number' }, nodes };
}
