import type { Figure, Leaderboard, Line } from '../../../analysis/leaderboard';
import { oneLine } from '../../../text/text';
import { costText, type LeaderboardView } from '../../views/leaderboard';
import { formatFigure } from '../../wording';
import { percent } from '../charts';
import { numberOf, RunName } from './run-name';
import { linearScale, priceScale } from './scales';

const HEIGHT = 240;

/** What a run's quality is set against: the first of these that two runs have. */
const PRICES = [
  { name: 'cost', unit: 'Dollars per 1,000 outputs', field: 'cost', text: costText },
  { name: 'tokens', unit: 'Tokens per output', field: 'tokens', text: (tokens: number) => formatFigure(tokens) },
  { name: 'latency', unit: 'p95 latency', field: 'p95', text: (p95: number) => formatFigure(p95, { unit: 'ms' }) },
] as const;

type Price = (typeof PRICES)[number];

interface Point extends Figure {
  line: Line;
  mean: number;
  price: number;
}

/** A chart for each scorer, of its mean against what the run costs. */
export function TradeOffs({ view: { board, titles } }: { view: LeaderboardView }) {
  const ranked = board.lines.filter(({ unranked }) => unranked === undefined);
  const price = PRICES.find(({ field }) => ranked.filter((line) => line[field] !== null).length > 1);
  if (price === undefined) return null;
  const charts = board.scorers.flatMap((scorer, position) => {
    const points = ranked.flatMap((line): Point[] => {
      const [figure, value] = [line.figures[position], line[price.field]];
      return typeof figure?.mean !== 'number' || value === null
        ? []
        : [{ ...figure, line, mean: figure.mean, price: value }];
    });
    return scorer.kind === 'metric' || points.length < 2 ? (
      []
    ) : (
      <TradeOff title={titles[position] ?? ''} {...{ board, price, points }} />
    );
  });
  const unpriced = ranked.filter((line) => line[price.field] === null).map((line) => numberOf(line, board));
  return charts.length === 0 ? null : (
    <section>
      <h2>Quality against {price.name}</h2>
      <div class="card padded">
        <div class="grid wide trade-offs">{charts}</div>
        <div class="legend">
          {ranked.map((line) => (
            <RunName line={line} board={board} />
          ))}
        </div>
      </div>
      <p class="note small">
        Higher and further left is better. Each bar is a 95% interval. The dashed line joins the runs that no other
        beats on both.
        {price.name !== 'cost' && ' Give the models a price to see cost here.'}
        {unpriced.length > 0 && ` Left out, with unknown ${price.name}: ${unpriced.join(', ')}.`}
      </p>
    </section>
  );
}

/** From the cheapest on, each point that scores higher than all cheaper ones. */
function frontierOf(points: Point[]): Point[] {
  const frontier: Point[] = [];
  for (const point of points.toSorted((a, b) => a.price - b.price || b.mean - a.mean))
    if (point.mean > (frontier.at(-1)?.mean ?? -Infinity)) frontier.push(point);
  return frontier;
}

interface TradeOffProps {
  board: Leaderboard;
  title: string;
  price: Price;
  points: Point[];
}

function TradeOff({ board, title, price, points }: TradeOffProps) {
  const across = priceScale(points.map((point) => point.price));
  const up = linearScale(points.flatMap(({ mean, ci95 }) => ci95 ?? mean));
  const x = (value: number): string => percent(across.shareOf(value));
  const y = (value: number): string => ((1 - up.shareOf(value)) * HEIGHT).toFixed(1);
  const describe = (point: Point): string =>
    `${oneLine(point.line.name, 160)}: ${formatFigure(point.mean)} at ${price.text(point.price)}`;
  const frontier = frontierOf(points);
  return (
    <figure>
      <h3>{title}</h3>
      <svg
        width="100%"
        height={HEIGHT + 26}
        role="img"
        aria-label={`${title} against ${price.name}. ${points.map(describe).join('; ')}`}
      >
        {up.ticks.map((tick) => (
          <>
            <line class="axis" x1="0" x2="100%" y1={y(tick)} y2={y(tick)} />
            <text x="-14" y={y(tick)} dy="4" text-anchor="end">
              {formatFigure(tick)}
            </text>
          </>
        ))}
        {across.ticks.map((tick) => (
          <>
            <line class="axis" x1={x(tick)} x2={x(tick)} y1="0" y2={HEIGHT + 4} />
            <text x={x(tick)} y={HEIGHT + 22} text-anchor="middle">
              {price.text(tick)}
            </text>
          </>
        ))}
        {frontier.slice(1).map((to, position) => {
          const from = frontier[position] ?? to;
          return <line class="frontier" x1={x(from.price)} y1={y(from.mean)} x2={x(to.price)} y2={y(to.mean)} />;
        })}
        {points.map(
          ({ price: at, ci95, place = 'behind' }) =>
            ci95 && <line class={`stroke ${place}`} x1={x(at)} x2={x(at)} y1={y(ci95[0])} y2={y(ci95[1])} />,
        )}
        {/* The better points come last, and so lie on top. */}
        {points
          .toSorted((a, b) => a.mean - b.mean)
          .map((point) => (
            <g class={`point ${point.place ?? 'behind'}`}>
              <title>{describe(point)}</title>
              <circle class="fill" cx={x(point.price)} cy={y(point.mean)} r="10" />
              <text x={x(point.price)} y={y(point.mean)} dy="4" text-anchor="middle">
                {numberOf(point.line, board)}
              </text>
            </g>
          ))}
      </svg>
      <figcaption class="muted small">
        {price.unit}
        {across.isLogarithmic && ', on a log scale'}
      </figcaption>
    </figure>
  );
}
