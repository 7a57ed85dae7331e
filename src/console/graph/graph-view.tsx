import './graph.css';
import { Workflow } from 'lucide';
import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Picture } from '../../compiler/views/picture.ts';
import type { Graph } from '../../format/graph.ts';
import { Empty } from '../parts/screen.tsx';
import type { Arrangement } from './arrange.ts';
import { Canvas, type Overlay } from './canvas.tsx';

type Source =
  { readonly graph: Graph; readonly picture?: undefined } | { readonly picture: Picture; readonly graph?: undefined };

/** Fills its parent, which should have a height or be a flex column. */
export function GraphView({ graph, picture, ...overlay }: Source & Overlay): VNode {
  const key = useMemo(() => graph?.version ?? JSON.stringify(picture), [graph, picture]);
  // Beside a run there is little room, and the path matters more than the settings.
  const short = overlay.trail !== undefined;
  // The last picture stays until the next is ready, so that an edit keeps the zoom and the focus.
  const [shown, show] = useState<Arrangement | 'failed'>();
  useEffect(() => {
    let wanted = true;
    import('./arrange.ts')
      .then(({ arrange }) => wanted && show(arrange(graph ?? picture, key, short)))
      .catch(() => wanted && show('failed'));
    return () => {
      wanted = false;
    };
  }, [key, short]);
  return (
    <div class="graph">
      {shown === undefined ? (
        <p class="loading">Drawing…</p>
      ) : shown === 'failed' ? (
        <Empty icon={Workflow} title="The graph could not be drawn">
          Reload the page to try again.
        </Empty>
      ) : 'tooLarge' in shown ? (
        <Empty icon={Workflow} title="Too large to draw here">
          Laying out its {shown.tooLarge} boxes and their arrows would hold up this tab. <code>holdpoint graph</code>{' '}
          prints it as Mermaid.
        </Empty>
      ) : (
        <Canvas scene={shown} {...overlay} />
      )}
    </div>
  );
}
