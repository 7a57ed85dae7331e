import type { VNode } from 'preact';
import type { Totals } from '../../format/api/usage-totals.ts';
import { figure, measured, type Plot, sumAt, when } from './series.ts';

function Figures({ of }: { of: Totals }): VNode {
  return (
    <>
      <td>{of.calls.toLocaleString()}</td>
      <td class="usage-optional">{of.input.toLocaleString()}</td>
      <td class="usage-optional">{of.cachedInput.toLocaleString()}</td>
      <td class="usage-optional">{of.output.toLocaleString()}</td>
      <td>{figure(measured(of, 'tokens'), 'tokens')}</td>
      <td>{of.cost === null ? <span class="soft">no price</span> : figure(of.cost, 'cost')}</td>
    </>
  );
}

/** Also the chart's legend. */
export function TotalsTable({ of, total, heading }: { of: Plot; total: Totals; heading: string }): VNode {
  return (
    <table class="usage-table" aria-label="Totals">
      <thead>
        <tr>
          <th>{heading}</th>
          <th>Calls</th>
          <th class="usage-optional">Input</th>
          <th class="usage-optional">Cached input</th>
          <th class="usage-optional">Output</th>
          <th>Tokens</th>
          <th>Cost</th>
        </tr>
      </thead>
      <tbody>
        {of.series.map(({ name, colour, totals }) => (
          <tr key={name}>
            <th scope="row">
              <span class={`usage-swatch usage-colour-${colour}`} />
              {name}
            </th>
            <Figures of={totals} />
          </tr>
        ))}
      </tbody>
      <tfoot>
        <tr>
          <th scope="row">Total</th>
          <Figures of={total} />
        </tr>
      </tfoot>
    </table>
  );
}

/** All that the chart shows, for those who cannot see it or hover over it. */
export function TimesTable({ of: { times, series, step, measure } }: { of: Plot }): VNode {
  const partsAt = (at: number): string[] =>
    series.flatMap(({ name, values }) => (values[at] ? [`${name} ${figure(values[at], measure)}`] : []));
  return (
    <details>
      <summary class="soft">The chart's figures</summary>
      <table class="usage-table" aria-label="The chart's figures">
        <thead>
          <tr>
            <th>{step === 'day' ? 'Day' : 'Hour'}</th>
            <th class="usage-parts">Made up of</th>
            <th>{measure === 'cost' ? 'Cost' : 'Tokens'}</th>
          </tr>
        </thead>
        <tbody>
          {times.map(
            (time, at) =>
              sumAt(series, at) > 0 && (
                <tr key={time}>
                  <td>{when(time, step)}</td>
                  <td class="usage-parts soft">{partsAt(at).join(' · ')}</td>
                  <td>{figure(sumAt(series, at), measure)}</td>
                </tr>
              ),
          )}
        </tbody>
      </table>
    </details>
  );
}
