// Numbers, times and lists as words.

const whole = number => Math.round(number).toLocaleString('en');
const compact = number => number.toLocaleString('en', {notation: 'compact', maximumFractionDigits: 1});
const counted = (count, one, several = `${one}s`) => `${whole(count)} ${count === 1 ? one : several}`;

// As in 2024-02-29 10:00:00, in the reader's zone.
const dateAndTime = time => new Date(time).toLocaleString('sv');
const timeOfDay = time => new Date(time).toLocaleTimeString('sv');

function duration(seconds) {
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([size]) => seconds >= size) ?? [1, 's'];
  return `${+(seconds / size).toFixed(seconds / size < 10 ? 1 : 0)} ${unit}`;
}

function bytes(count) {
  return count < 2 ** 20 ? `${whole(count / 2 ** 10)} KiB` : `${(count / 2 ** 20).toFixed(1)} MiB`;
}

function listed(names, most) {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${whole(names.length - most)} more` : '');
}
