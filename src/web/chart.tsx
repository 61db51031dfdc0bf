import type { FC } from 'hono/jsx';
import { counted } from '../base/counted.ts';
import { CHART_SPANS, type Chart } from '../operations/figures.ts';
import { Time } from './parts.tsx';

const STEP = 10;
const HEIGHT = 100;

/** A check that found nothing still leaves a stub, so that it can be told from no check at all. */
export const ExceptionsChart: FC<{ chart: Chart }> = ({ chart: { from, bars } }) => {
  if (bars.length === 0) return <p class="empty">No check ran in this time.</p>;
  const most = Math.max(...bars.map(({ exceptions }) => exceptions));
  return (
    <figure class="chart">
      <span class="muted">{most}</span>
      <svg viewBox={`0 0 ${CHART_SPANS * STEP} ${HEIGHT}`} preserveAspectRatio="none" role="img">
        <title>{`Exceptions over time: at most ${most}, and lately ${bars.at(-1)?.exceptions}`}</title>
        {bars.map(({ place, exceptions, failed }) => {
          const height = Math.max(failed ? 8 : 2, (exceptions / Math.max(most, 1)) * HEIGHT);
          return (
            <rect
              class={failed ? 'bad' : undefined}
              x={place * STEP + 1}
              y={HEIGHT - height}
              width={STEP - 2}
              height={height}
            >
              <title>{`${counted(exceptions, 'exception')}${failed ? ', and a check failed' : ''}`}</title>
            </rect>
          );
        })}
      </svg>
      <figcaption class="muted">
        <Time at={from} />
        <span>now</span>
      </figcaption>
    </figure>
  );
};
