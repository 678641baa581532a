// The plot of one figure over time. It is drawn in a box of 100 by 100, which the browser stretches.

const PLOT_SPANS = [60, 120, 180, 300, 600, 900];
// Each of these, and its half, is a round duration.
const DURATION_CEILINGS = [1, 2, 4, 10, 20, 60, 120, 240, 600, 1200, 3600, 7200, 14400, 43200, 86400];

// The least of 2, 4, 6, 10, 20, ... that is not below the number.
function countCeiling(number) {
  if (number <= 2) return 2;
  const power = 10 ** Math.floor(Math.log10(number));
  return power * [1, 2, 4, 6, 10].find(step => step * power >= number);
}

function durationCeiling(seconds) {
  return DURATION_CEILINGS.find(ceiling => ceiling >= seconds) ?? 86400 * countCeiling(seconds / 86400);
}

// Splits the points wherever they turn from known to unknown, or back.
function stretchesOf(points) {
  const stretches = [];
  for (const point of points) {
    const isKnown = point.value !== null;
    if (stretches.at(-1)?.isKnown !== isKnown) stretches.push({isKnown, points: []});
    stretches.at(-1).points.push(point);
  }
  return stretches;
}

// `valueOf` gives null where the figure is unknown, and such a stretch is grey.
function plot(history, {title, tone, valueOf, ceilingOf, label}) {
  if (history.length === 0) return false;
  const end = history.at(-1).time;
  const length = PLOT_SPANS.find(seconds => seconds >= end - history[0].time) ?? PLOT_SPANS.at(-1);
  const points = history.filter(sample => end - sample.time <= length)
                        .map(sample => ({x: 100 - 100 * (end - sample.time) / length, value: valueOf(sample)}));
  const ceiling = ceilingOf(Math.max(...points.map(point => point.value ?? 0)));

  const draw = ({isKnown, points}, at, stretches) => {
    const [left, right] = [points[0].x, points.at(-1).x];
    if (!isKnown) {
      const from = stretches[at - 1]?.points.at(-1).x ?? left;
      return shape('rect', {x: from, width: right - from, height: 100});
    }
    const line = points.map(({x, value}) => `${x.toFixed(2)},${(100 - 100 * value / ceiling).toFixed(1)}`).join(' ');
    return [shape('polygon', {points: `${left},100 ${line} ${right},100`}), shape('polyline', {points: line})];
  };
  return element('div', {class: 'plot'},
    element('div', {class: 'ticks'}, [ceiling, ceiling / 2, 0].map(value => span('', label(value)))),
    shape('svg', {class: tone, viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': title},
      [0, 50, 100].map(y => shape('line', {x2: 100, y1: y, y2: y})), stretchesOf(points).map(draw)),
    element('div', {class: 'times'}, span('', timeOfDay(1000 * (end - length))),
      points.some(point => point.value === null) && span('', 'grey: unknown'), span('', timeOfDay(1000 * end))));
}
