import { shown } from './load.js';

export const atMost = (limit, figure, name) => ({ name, limit, figure, bound: 'at most', met: figure <= limit });
export const atLeast = (limit, figure, name) => ({ name, limit, figure, bound: 'at least', met: figure >= limit });

function verdict({ limit, figure, met }) {
  if (met) return 'met';
  const gap = Math.abs(figure - limit);
  return `missed by ${shown(gap)}${limit === 0 ? '' : ` (${shown((100 * gap) / limit)}%)`}`;
}

export function printTargets(targets) {
  console.log('\n| Measure | Target | Figure | Verdict |\n| --- | --- | --- | --- |');
  for (const target of targets) {
    const { name, bound, limit, figure } = target;
    console.log(`| ${name} | ${bound} ${shown(limit)} | ${shown(figure)} | ${verdict(target)} |`);
  }
}
