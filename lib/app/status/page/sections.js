// The sections of the page. Each function gives an element, or false if it has nothing to show.

const MOST_OF_A_KIND = 3;
const MOST_JOBS = 6;
const MOST_TABLES_NAMED = 3;

const verdictBadge = ({tone, text}, more = {}) => element('span', {class: `verdict ${tone}`, ...more}, text);
const inSink = sink => sink?.name && span('faint', ` in ${sink.name}`);
const timeLine = time => time && element('p', {}, element('time', {datetime: time}, dateAndTime(time)));

// A line with a heading on the left. `key` tells it from the others in its section.
const entry = (key, heading, body) => element('div', {class: 'entry', 'data-key': JSON.stringify(key)},
                                              element('div', {}, heading), element('div', {}, body));

function folded(entries, most, label) {
  const rest = entries.slice(most);
  return [entries.slice(0, most), rest.length > 0 &&
    element('details', {'data-key': label}, element('summary', {}, `${label}: ${whole(rest.length)} more`), rest)];
}

const section = (id, title, content) =>
  content.flat(Infinity).some(part => part) && element('section', {id}, element('h2', {}, title), content);

function attentionSection(status) {
  const entryOf = ({tone, what, subject, sink, since, quotations = [], lines}) => entry([what, subject, sink?.name],
    [element('b', {class: tone}, `${what}: `), element('b', {}, subject), inSink(sink), timeLine(since)],
    [quotations.map(quotation), lines.map(message)]);
  return section('attention', 'Needs attention',
                 groupedFindings(status).map(group => folded(group.map(entryOf), MOST_OF_A_KIND, group[0].what)));
}

function progressOf(job, sink) {
  const {rows_done: done, rows_expected: expected, rows_per_second: rate} = job;
  const activity = activityOf(sink, job);
  if (done === 0) return span('faint', activity);
  const halt = activity === 'running' ? '' : `, ${activity}`;
  // The total is an estimate, which a job may pass.
  if (done >= expected) return `${counted(done, 'row')}${halt}`;
  const left = !halt && rate > 0 ? `, ${duration((expected - done) / rate)} left` : halt;
  return [element('progress', {value: done, max: expected}),
          `${whole(done)} of about ${compact(expected)} rows${left}`];
}

// `list` is "jobs" or "audits". Failed jobs, and those that wait for a swap, are among the findings.
function jobsSection(sinks, list, title) {
  const jobs = sinks.flatMap(sink => sink[list].filter(job => !jobFinding(sink, job)).map(job => ({job, sink})));
  const isRunning = ({job, sink}) => activityOf(sink, job) === 'running';
  const entriesOf = chosen => chosen.map(({job, sink}) =>
    entry([job.kind, job.index, sink.name], [`${job.kind} of `, element('b', {}, job.index), inSink(sink)],
          [element('p', {}, progressOf(job, sink)), element('div', {class: 'faint'}, message(job.reason))]));
  const [running, waiting] = [jobs.filter(isRunning), jobs.filter(one => !isRunning(one))].map(entriesOf);
  return section(list, `${title}: ${whole(running.length)} running, ${whole(waiting.length)} waiting`,
                 [folded(running, MOST_JOBS, 'Running'), folded(waiting, Math.max(0, 2 - running.length), 'Waiting')]);
}

function lagFigure(sink) {
  const isLeftOut = Object.values(sink.indices).some(index => index.paused);
  const [figure, caption] =
    sink.lag_known ? [duration(sink.lag_seconds), `behind the source${isLeftOut ? ', apart from what is paused' : ''}`]
                   : ['unknown', 'as the source is not being read'];
  return element('div', {class: 'lag'}, element('h3', {}, 'Lag'), span('figure', figure), span('faint', ` ${caption}`),
    plot(sink.history, {title: 'Lag over time', tone: 'warn', ceilingOf: durationCeiling, label: duration,
                        valueOf: sample => sample.lag_known === false ? null : sample.lag_seconds}));
}

function throughputFigure({history}) {
  return element('div', {}, element('h3', {}, 'Throughput'),
    span('figure', whole(history.at(-1)?.documents_per_second ?? 0)), span('faint', ' documents a second'),
    plot(history, {title: 'Throughput over time', tone: 'flow', ceilingOf: countCeiling, label: compact,
                   valueOf: sample => sample.documents_per_second}));
}

function figuresOf(sink) {
  const {written, deleted, retried, since} = sink.totals;
  const totals = {'Written': whole(written), 'Deleted': whole(deleted), 'Retried': whole(retried),
                  'Buffered': bytes(sink.buffered_bytes), 'To read again': whole(sink.dirty_documents)};
  return [
    element('div', {class: 'plots'}, lagFigure(sink), throughputFigure(sink)),
    element('div', {class: 'totals'}, Object.entries(totals).map(
      ([name, figure]) => element('div', {}, element('h3', {}, name), span('figure', figure)))),
    since && element('p', {class: 'faint'},
                     `Counted since ${dateAndTime(since)}, when delivery last began, as it does at each restart.`)];
}

function sinkSection(sink) {
  const {name, phase, owner, position} = sink;
  return element('section', {class: 'sink', 'data-key': `sink ${name}`},
    element('div', {class: 'title'}, element('h2', {}, name ? `Sink ${name}` : 'Delivery'),
            name && verdictBadge(verdictOn(sink)), position && span('aside', `${position.file}:${position.offset}`)),
    phase === 'standby' ? message(`This is a standby, which writes nothing. The leader is ${owner}, and its page has ` +
                                  'the figures. This process takes over if the leader stops.')
                        : figuresOf(sink));
}

function errorsSection(sinks) {
  const errors = sinks.flatMap(sink => sink.recent_errors.map(error => ({...error, sink})))
                      .reverse().sort((one, other) => other.since.localeCompare(one.since));
  const entries = errors.map(({subject, since, sink, message: text}) => entry([subject, since, sink.name, text],
    [element('b', {}, subject), inSink(sink), timeLine(since)], message(text)));
  return section('errors', 'Recent errors', folded(entries, MOST_OF_A_KIND, 'Earlier'));
}

const INDEX_COLUMNS = {
  'State': stateOf,
  'Dead letters': ({indices}, name) => {
    const count = indices[name].dead_letters;
    return {tone: count > 0 ? 'warn' : 'faint', text: whole(count), isBlank: count === 0};
  },
  'Proved right': ({indices}, name) => {
    const {proved_at: time, audit_differences: count} = indices[name];
    const text = [time && dateAndTime(time), count > 0 && `${counted(count, 'difference')} found`]
      .filter(part => part).join(', ');
    return {tone: count > 0 ? 'warn' : 'faint', text, isBlank: !text};
  },
  'Stored in': ({indices}, name) => {
    const {members, concrete} = indices[name];
    const text = members === undefined ? concrete : `a family of ${counted(members, 'index', 'indices')}`;
    return {tone: 'faint', text, isBlank: !text};
  },
  'Tables': ({indices}, name) => ({tone: '', text: listed(indices[name].tables, MOST_TABLES_NAMED)}),
};

// An index has one row. A cell names the sinks only where they differ.
function indexRow(name, sinks, columns) {
  const cellOf = ([heading, describe]) => {
    const values = sinks.filter(sink => Object.hasOwn(sink.indices, name))
                        .map(sink => ({...describe(sink, name), sink}));
    const agree = values.every(value => value.text === values[0].text) &&
                  (heading !== 'State' || values.length === sinks.length);
    const lines = (agree ? values.slice(0, 1) : values).map(
      ({tone, text, sink}) => element('p', {class: tone}, !agree && span('faint', `${sink.name}: `), text));
    return element('td', {'data-heading': heading, class: values.every(value => value.isBlank) ? 'blank' : ''},
                   element('div', {}, lines));
  };
  return element('tr', {'data-key': name}, element('td', {}, element('b', {}, name)), columns.map(cellOf));
}

function indicesSection(sinks) {
  const ranks = new Map();
  for (const sink of sinks) {
    for (const name of Object.keys(sink.indices))
      ranks.set(name, Math.min(ranks.get(name) ?? Infinity, stateOf(sink, name).rank));
  }
  const names = [...ranks.keys()].sort(
    (one, other) => ranks.get(one) - ranks.get(other) || one.localeCompare(other, 'en', {numeric: true}));
  const isAudited = sinks.some(
    sink => Object.values(sink.indices).some(index => index.proved_at || index.audit_differences > 0));
  const columns = Object.entries(INDEX_COLUMNS).filter(([heading]) => isAudited || heading !== 'Proved right');
  const headings = ['Index', ...columns.map(([heading]) => heading)].map(heading => element('th', {}, heading));
  return section('indices', `Indices: ${whole(names.length)}`, [names.length > 0 && element('table', {},
    element('thead', {}, element('tr', {}, headings)),
    element('tbody', {}, names.map(name => indexRow(name, sinks, columns))))]);
}
