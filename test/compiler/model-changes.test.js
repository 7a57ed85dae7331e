import { expect, test } from 'vitest';
import { isGovernance } from '../../src/compiler/changes/change.ts';
import { changesBetween } from '../../src/compiler/changes/index.ts';
import { revision } from './compilation.js';

const FILES = {
  'holdpoint.yaml': `
    vars: { LLM: "https://llm.example/v1" }
    secrets: [KEY]
    roles: { runner: [run_code] }
    principals: { r1: { kind: agent, roles: [runner] }, r2: { kind: agent, roles: [runner] } }
    providers:
      main: { type: openai, base_url: "\${{ vars.LLM }}", secret: KEY, model: m1, default: true, prices: { m1: { input: 2, output: 4 } } }
      cli: { type: command, run: coder, network: false }
    repositories:
      app: { url: /srv/app.git, runners: [r1], keep: 1d }
      lib: { url: /srv/lib.git, isolation: none }
    policy: { models: [m1, m2], budget: { tokens: 9000 } }`,
  'skills/plan.yaml': 'version: "1"\ninstructions: Plan it.\nevidence: [transcript]',
  'actions/look.yaml':
    'uses: http\nwith: { url: "https://wiki.example/a", headers: { key: "${{ secrets.KEY }}" } }\ndescription: Looks.',
  'fix.yaml': `
    sandbox: { repository: app }
    permissions: [run_code, open_change_request]
    nodes:
      edit: { type: action, uses: shell, with: { run: make }, changes_code: true, next: open }
      open: { type: action, uses: change-request, with: { title: Fix } }`,
  'think.yaml': `
    sandbox: { repository: lib }
    budget: { tokens: 500 }
    nodes:
      plan: { type: action, uses: agent, with: { skill: plan, max_turns: 5 } }`,
};

const BASE = revision(FILES);

function after(from, to) {
  const holders = Object.keys(FILES).filter((name) => FILES[name].includes(from));
  expect(holders).toHaveLength(1);
  return changesBetween(BASE, revision({ ...FILES, [holders[0]]: FILES[holders[0]].replace(from, () => to) }));
}

const brief = ({ code, key, after: value }) => `${code} ${key ?? value}`;

test.each([
  ['llm.example', 'else.example', ['provider-changed providers.main.base_url']],
  ['base_url: "${{ vars.LLM }}", ', '', ['provider-changed providers.main.base_url']],
  ['run: coder', 'run: other', ['provider-changed providers.cli.run']],
  ['cli: {', 'more: { type: anthropic, secret: KEY }\n      cli: {', ['provider-changed providers.more']],
  [', network: false', '', ['sandbox-weakened providers.cli.network']],
  ['input: 2', 'input: 1', ['budget-raised providers.main.prices.m1.input']],
  ['/srv/app.git', '/srv/else.git', ['repository-changed repositories.app.url']],
  ['lib: {', 'more: { url: /srv/more.git }\n      lib: {', ['repository-changed repositories.more']],
  ['repository: app', 'repository: lib', ['repository-changed sandbox.repository']],
  ['runners: [r1]', 'runners: [r1, r2]', ['access-widened repositories.app.runners']],
  ['keep: 1d', 'network: true', ['sandbox-weakened repositories.app.network']],
  ['keep: 1d', 'isolation: none', ['sandbox-weakened repositories.app.isolation']],
  ['[m1, m2]', '["m*"]', ['policy-loosened policy.models']],
  [', budget: { tokens: 9000 }', '', ['policy-loosened policy.budget.tokens']],
  ['tokens: 500', 'tokens: 501', ['budget-raised budget.tokens']],
  ['budget: { tokens: 500 }', '', ['budget-raised budget.tokens']],
  ['permissions: [run_code, open_change_request]', '', ['new-permission permissions']],
  ['changes_code: true, ', '', ['guard-changed changes_code']],
  ['evidence: [transcript]', '', ['guard-changed evidence']],
  ['max_turns: 5', 'provider: cli, model: m1', ['new-permission run_code', 'provider-changed cli']],
  ['max_turns: 5', 'tools: [shell]', ['new-permission run_code', 'new-tool shell for plan']],
  ['max_turns: 5', 'tools: [http]', ['new-host (any)', 'new-tool http for plan']],
  [
    'max_turns: 5',
    'tools: [look]',
    ['new-host https://wiki.example', 'new-secret KEY to https://wiki.example', 'new-tool look for plan'],
  ],
])('`%s` to `%s` is governance', (from, to, expected) => {
  expect(after(from, to).filter(isGovernance).map(brief)).toEqual(expected);
});

test.each([
  ['Plan it.', 'Plan it well.', 'changed agent.skill.instructions'],
  ['run: make', 'run: make all', 'changed with.run'],
  ['model: m1', 'model: m2', 'changed providers.main.model'],
  ['cli: { type: command, run: coder, network: false }', '', 'removed providers.cli'],
  ['input: 2', 'input: 3', 'changed providers.main.prices.m1.input'],
  [', isolation: none', '', 'removed repositories.lib.isolation'],
  ['keep: 1d', 'isolation: bubblewrap', 'added repositories.app.isolation'],
  ['[m1, m2]', '[m1]', 'changed policy.models'],
  ['tokens: 500', 'tokens: 400', 'changed budget.tokens'],
])('`%s` to `%s` is behaviour', (from, to, expected) => {
  const changes = after(from, to);
  expect(changes.map(brief)).toContain(expected);
  expect(changes.filter(isGovernance)).toEqual([]);
});
