import { Maximize, ZoomIn, ZoomOut } from 'lucide';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { at, type Point } from '../../compiler/views/geometry.ts';
import type { RunDocument } from '../../format/api/documents.ts';
import { IconButton } from '../parts/icon.tsx';
import type { Layer, Scene, Spot } from './arrange.ts';
import { ArrowDrawing, BoxDrawing, LabelDrawing, type Mark } from './drawing.tsx';
import { type Lighting, lightingOf } from './lighting.ts';
import type { Trail } from './trail.ts';
import { useDragging } from './use-dragging.ts';
import { MARGIN, useViewport, type Viewport } from './use-viewport.ts';

/** Nodes are named by path: the blocks and branches around one, then its id, joined by `/`. */
export interface Overlay {
  readonly trail?: Trail;
  /** The run's `active`. */
  readonly active?: RunDocument['active'];
  readonly marks?: ReadonlyMap<string, Mark>;
  readonly selected?: string;
  readonly onSelect?: (path: string) => void;
  /** A drag between two nodes of the same body. `to` may be that body's `end`. */
  readonly onConnect?: (from: string, to: string) => void;
}

const ZOOM_STEP = 1.25;
const DIRECTIONS: Readonly<Record<string, Point>> = {
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
};

/** Up and down go through all nodes in reading order, so that none is out of reach; left and right, to the nearest. */
function neighbour(nodes: readonly Spot[], from: Spot, { x, y }: Point): Spot | undefined {
  const level = (spot: Spot): number => Math.round(spot.inside ? spot.y - spot.height / 2 : spot.y);
  if (y !== 0) {
    const ordered = nodes.toSorted((a, b) => level(a) - level(b) || a.x - b.x);
    return ordered[ordered.indexOf(from) + y];
  }
  const distance = (spot: Spot): number => Math.abs(spot.x - from.x) + 3 * Math.abs(level(spot) - level(from));
  return nodes.filter((spot) => (spot.x - from.x) * x > 1).sort((a, b) => distance(a) - distance(b))[0];
}

export function Canvas({
  scene,
  trail,
  active,
  marks,
  selected,
  onSelect,
  onConnect,
}: Overlay & { scene: Scene }): VNode {
  const viewport = useViewport(scene);
  const spots = scene.layers.flatMap((layer) => layer.spots);
  const nodes = spots.filter(({ box }) => box.node !== undefined);
  const spotOf = (target: EventTarget | null): Spot | undefined => {
    const id = (target as Element | null)?.closest('[data-box]')?.getAttribute('data-box');
    return spots.find(({ box }) => box.id === id);
  };
  const { thread, handlers } = useDragging(viewport, spotOf, onConnect);
  const lighting = trail && lightingOf(scene, trail, active);
  const chosen = nodes.find(({ path }) => path === selected);
  const [focused, setFocused] = useState<string>();
  const tabStop = nodes.find(({ path }) => path === focused) ?? chosen ?? nodes[0];

  const followed = lighting?.focus ?? chosen ?? spots[0];
  useLayoutEffect(() => followed && viewport.reveal(followed), [followed?.path, viewport.extent]);
  useLayoutEffect(() => chosen && viewport.reveal(chosen), [chosen?.path]);

  const select = (target: EventTarget | null): void => {
    const spot = spotOf(target);
    if (spot?.box.node !== undefined) onSelect?.(spot.path as string);
  };
  const press = (event: KeyboardEvent): void => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [from, direction] = [spotOf(event.target), DIRECTIONS[event.key]];
    if (from && direction) {
      const to = neighbour(nodes, from, direction) ?? from;
      viewport.svg.current
        ?.querySelector<SVGElement>(`[data-box="${CSS.escape(to.box.id)}"]`)
        ?.focus({ preventScroll: true });
      viewport.reveal(to);
      setFocused(to.path);
    } else if (from && (event.key === 'Enter' || event.key === ' ')) select(event.target);
    else if (event.key === '+' || event.key === '=') viewport.zoom(ZOOM_STEP);
    else if (event.key === '-') viewport.zoom(1 / ZOOM_STEP);
    else if (event.key === '0') viewport.fit();
    else return;
    event.preventDefault();
  };
  // A pinch on a touchpad arrives as a wheel with Ctrl.
  const wheel = (event: WheelEvent): void => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    viewport.zoom(Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100), { x: event.x, y: event.y });
  };

  const [width, height] = [scene.width + 2 * MARGIN, scene.height + 2 * MARGIN];
  return (
    <>
      <section
        class="graph-frame"
        data-pans
        aria-label="Graph"
        ref={viewport.frame}
        tabIndex={onSelect && tabStop ? -1 : 0}
        onKeyDown={press}
        onWheel={wheel}
        {...handlers}
        onClick={(event) => select(event.target)}
      >
        <svg
          class={trail ? 'graph-of-run' : undefined}
          role="none"
          ref={viewport.svg}
          width={width * viewport.scale}
          height={height * viewport.scale}
          viewBox={`${-MARGIN} ${-MARGIN} ${width} ${height}`}
        >
          {scene.layers.map((layer, index) => (
            <g key={index}>
              <Arrows of={layer} lighting={lighting} />
              {layer.spots.map((spot) => (
                <BoxDrawing
                  key={spot.box.node ?? `#${spot.box.id}`}
                  spot={spot}
                  light={lighting?.spots.get(spot)}
                  mark={spot.box.node === undefined ? undefined : marks?.get(spot.path as string)}
                  selected={spot === chosen || spot === thread?.over}
                  tabIndex={onSelect && (spot === tabStop ? 0 : -1)}
                />
              ))}
            </g>
          ))}
          {thread && <path class="graph-thread" d={`M${at(thread.from)}L${at(thread.to)}`} />}
        </svg>
      </section>
      <ZoomTools of={viewport} />
    </>
  );
}

function Arrows({ of: { corner, links }, lighting }: { of: Layer; lighting: Lighting | undefined }): VNode {
  return (
    <g transform={`translate(${at(corner)})`}>
      {links.map((link, number) => (
        <ArrowDrawing key={number} link={link} taken={lighting?.links.has(link) ?? false} />
      ))}
      {links.map((link, number) => link.label.height > 0 && <LabelDrawing key={`label ${number}`} link={link} />)}
    </g>
  );
}

function ZoomTools({ of: viewport }: { of: Viewport }): VNode {
  return (
    <div class="graph-tools">
      <IconButton icon={ZoomOut} label="Zoom out" title="Zoom out (-)" onClick={() => viewport.zoom(1 / ZOOM_STEP)} />
      <IconButton icon={ZoomIn} label="Zoom in" title="Zoom in (+)" onClick={() => viewport.zoom(ZOOM_STEP)} />
      <IconButton icon={Maximize} label="Whole graph" title="The whole graph, and back (0)" onClick={viewport.fit} />
    </div>
  );
}
