// What a scripted model says when it drafts.
import { dedent } from '../support/project.js';

export const ANALYSIS = {
  requirements: 'Refund an order. Finance approves above 100.',
  domain: 'Retail refunds.',
  entities: [{ name: 'order', description: 'What was bought.' }],
  assumptions: ['Amounts are in euros.'],
};

export const PIPELINE = dedent(`
  holdpoint: 1
  name: refunds
  description: Refund an order.
  input: { amount: number }
  nodes:
    size:
      type: decision
      choices:
        small: { when: input.amount <= 100, next: pay }
        large: { next: review }
    review: { type: approval, approvers: [finance], timeout: 2d, next: pay }
    pay:
      type: action
      description: Pay the refund.
      uses: http
      with:
        url: \${{ vars.SHOP }}/refunds
        headers: { authorization: "Bearer \${{ secrets.SHOP_TOKEN }}" }
        body: { amount: "\${{ input.amount }}" }
      requires: input.amount > 0
      ensures: has(nodes.pay.id)
      x-why-not: { skip_if: The shop cannot list refunds. }`);

export const TESTS = dedent(`
  holdpoint: 1
  pipeline: refunds
  cases:
    a small refund is paid:
      input: { amount: 5 }
      mocks: { pay: { output: { id: R-0 } } }
      expect: { status: completed, path: [size, pay] }`);

export const draftOf = (changes) => ({
  text: {
    name: 'refunds',
    pipeline: PIPELINE,
    tests: TESTS,
    decisions: [{ decision: 'Ask only above 100', reason: 'It was asked for.', alternatives: 'Always ask.' }],
    functional: 'Refunds an order.',
    guide: 'Set SHOP_TOKEN.',
    ...changes,
  },
});

export const settingsFor = (model, shop = { url: 'https://shop.example' }) => `
  vars: { SHOP: "${shop.url}" }
  secrets: [SHOP_TOKEN, MODEL_KEY]
  roles: { finance: [read, approve], clerk: [read, start] }
  principals: { sam: { roles: [clerk] }, ana: { roles: [finance] } }
  ${model ? `providers: { main: { type: anthropic, base_url: "${model.url}", secret: MODEL_KEY, model: m1 } }` : ''}`;
