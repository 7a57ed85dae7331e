import './queue.css';
import { ListOrdered } from 'lucide';
import type { VNode } from 'preact';
import type { RunDocument } from '../../format/api/documents.ts';
import type { Graph } from '../../format/graph.ts';
import { get } from '../data/api.ts';
import { href, useRoute } from '../data/route.ts';
import { type Pages, usePages } from '../data/use-pages.ts';
import { useQuery } from '../data/use-query.ts';
import { PipelineFilter } from '../parts/filter.tsx';
import { List, Row } from '../parts/list.tsx';
import { Empty, Screen } from '../parts/screen.tsx';
import { Status } from '../parts/status.tsx';
import { Tabs } from '../parts/tabs.tsx';
import { Time } from '../parts/time.tsx';
import { objectiveOf, queueWait, runnerWait, stepOf } from '../runs/wording.ts';

/** By version, since the limit that holds a run back is in the graph that it is pinned to. */
function useGraphs(runs: readonly RunDocument[] = []): ReadonlyMap<string, Graph> | undefined {
  const ids = new Map(runs.map(({ version, id }) => [version, id]));
  return useQuery(
    async (signal) => {
      const graphs = await Promise.all([...ids.values()].map((id) => get<Graph>(['runs', id, 'graph'], {}, signal)));
      return new Map(graphs.map((graph) => [graph.version, graph]));
    },
    [...ids.keys()].sort(),
    { live: false },
  ).data;
}

function counted(label: string, { data = [], next, previous }: Pages<RunDocument>): string {
  return data.length === 0 || previous ? label : `${label} (${data.length}${next ? '+' : ''})`;
}

const NONE_QUEUED = (
  <Empty icon={ListOrdered} title="No run is queued">
    A run waits here when its pipeline is at its <code>concurrency</code> limit, or its schedule has{' '}
    <code>overlap: queue</code>.
  </Empty>
);
const NONE_WAITING = (
  <Empty icon={ListOrdered} title="No run waits for a runner">
    A step in a sandbox waits here until a <code>holdpoint runner</code> of its repository takes it.
  </Empty>
);

export function QueueScreen(): VNode {
  const route = useRoute();
  const { pipeline } = route.query;
  const queued = usePages<RunDocument>(['runs'], 'runs', { pipeline, status: 'queued' });
  const waiting = usePages<RunDocument>(['runs'], 'runs', { pipeline, waitingFor: 'runner' });
  const graphs = useGraphs(queued.data);
  const forRunner = route.query.for === 'runner';
  const tabs = [
    { label: counted('Queued', queued), to: route.with({ for: undefined }), current: !forRunner },
    { label: counted('For a runner', waiting), to: route.with({ for: 'runner' }), current: forRunner },
  ];
  return (
    <Screen
      title="Queue"
      tools={
        <>
          <Tabs label="What runs wait for" of={tabs} />
          <PipelineFilter />
        </>
      }
    >
      <List label="Queue" pages={forRunner ? waiting : queued} empty={forRunner ? NONE_WAITING : NONE_QUEUED}>
        {(run) => (
          <Row key={run.id} to={href(['runs', run.id])}>
            <Status of={run.status} />
            <span class="grow queue-run">
              <span class="clip">{objectiveOf(run) ?? run.pipeline}</span>
              <span class="soft">
                {forRunner
                  ? `${stepOf(run)} waits for ${runnerWait(run)}`
                  : `Waits for ${queueWait(run, graphs?.get(run.version))}`}
              </span>
            </span>
            <span class="cell optional">{run.pipeline}</span>
            <span class="cell optional">{run.startedBy}</span>
            <span class="when">
              <Time at={run.updatedAt} />
            </span>
          </Row>
        )}
      </List>
    </Screen>
  );
}
