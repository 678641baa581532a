// What a status means to an operator: the verdict, what needs attention, and the state of each index.
// A sink here is the status of one sink with its `name`, which is empty if there is only one.
// A finding is one thing that needs attention.

const BEHIND_SECONDS = 10;
const MOST_PAUSED_NAMED = 6;
const PARKED_ADVICE = 'Its changes are kept. It catches up by itself once the cause is gone.';
const TONES = ['bad', 'warn', 'flow', 'faint', 'good'];  // The most urgent first.

const byUrgency = (one, other) => TONES.indexOf(one.tone) - TONES.indexOf(other.tone);
const mostUrgent = items => [...items].sort(byUrgency)[0];
const sinksOf = status => Object.entries(status.sinks ?? {'': status}).map(([name, sink]) => ({...sink, name}));
const command = (sink, words) => `\`tailrace ${words}${sink.name && ` --only-sink ${sink.name}`}\``;

const isParking = trouble => trouble.subject.startsWith('index ');

function troubleFinding(trouble) {
  return {tone: 'bad', what: isParking(trouble) ? 'Parked' : 'Out of order',
          subject: trouble.subject.replace(/^index /, ''), since: trouble.since, isGeneral: !trouble.index,
          lines: [trouble.message, ...isParking(trouble) ? [PARKED_ADVICE] : []]};
}

function deadLetterFinding(sink, name, {dead_letters: count, latest_dead_letters: latest}) {
  return {tone: 'warn', what: 'Dead letters', subject: name,
          quotations: latest.map(({id, reason}) => `Document ${id}: ${reason}`), lines: [
    `${counted(count, 'document was', 'documents were')} refused, which ${command(sink, 'dead-letters list')} shows. ` +
    `Mend the cause, and run ${command(sink, 'dead-letters retry')}.`]};
}

function indexFindings(sink, name, index) {
  // After a restart, changes may wait for an index before any attempt has failed.
  const isReported = sink.troubles.some(trouble => trouble.index === name && isParking(trouble));
  return [
    index.parked && !isReported && {tone: 'bad', what: 'Parked', subject: name, lines: [index.parked, PARKED_ADVICE]},
    ...index.problems.map(problem =>
      ({tone: 'bad', what: problem === index.held ? 'Held' : 'Differs', subject: name, lines: [problem]})),
    index.dead_letters > 0 && deadLetterFinding(sink, name, index)];
}

function jobFinding(sink, {state, kind, index, failure}) {
  if (state === 'failed') return {tone: 'bad', what: `Failed ${kind}`, subject: index, lines: [failure]};
  const reindex = `reindex ${index.replace(/-\d+$/, '')}`;
  return state === 'ready' && {tone: 'warn', what: 'Waits for its swap', subject: index, lines: [
    `It is verified, and kept in step until ${command(sink, `${reindex} --swap`)} or ` +
    `${command(sink, `${reindex} --abort`)}.`]};
}

function pauseFinding(sink) {
  const names = Object.keys(sink.indices).filter(name => sink.indices[name].paused);
  const isAll = names.length > 1 && names.length === Object.keys(sink.indices).length;
  const resume = command(sink, names.length === 1 ? `resume --index ${names[0]}` : 'resume');
  const subject = isAll ? `all ${whole(names.length)} indices` : listed(names, MOST_PAUSED_NAMED);
  return names.length > 0 && {tone: 'warn', what: 'Paused', subject, lines: [
    `Someone ran \`tailrace pause\`. The changes are kept, and ${resume} sends them.`]};
}

function findingsOf(sink) {
  return [...sink.troubles.map(troubleFinding), ...sink.jobs.map(job => jobFinding(sink, job)), pauseFinding(sink),
          ...Object.entries(sink.indices).flatMap(([name, index]) => indexFindings(sink, name, index))]
    .filter(finding => finding).map(finding => ({...finding, sink}));
}

function reloadFindings({reload}) {
  if (!reload?.error) return [];
  return [{tone: 'bad', what: 'Failed reload', subject: 'config', since: reload.time, isGeneral: true,
           lines: [reload.error, 'The service goes on with the config that it had before.']}];
}

// One group for each kind of finding, so that many of one kind hide no other. What holds up everything comes first.
function groupedFindings(status) {
  const findings = [...sinksOf(status).flatMap(findingsOf), ...reloadFindings(status)]
    .sort((one, other) => byUrgency(one, other) || !one.isGeneral - !other.isGeneral);
  return [...new Set(findings.map(finding => finding.what))].map(
    what => findings.filter(finding => finding.what === what));
}

function verdictOn(sink) {
  const [tone, text] =
    sink.troubles.length > 0 ? ['bad', 'Held up'] :
    sink.phase === 'standby' ? ['faint', 'Standing by'] :
    sink.phase !== 'running' ? ['warn', sink.phase === 'starting' ? 'Starting' : 'Not running'] :
    findingsOf(sink).some(finding => finding.what !== 'Paused') ? ['warn', 'Needs attention'] :
    pauseFinding(sink) ? ['warn', 'Paused'] :
    sink.lag_seconds > BEHIND_SECONDS ? ['warn', 'Catching up'] :
    sink.jobs.length > 0 ? ['flow', 'Working'] : ['good', 'Up to date'];
  return {tone, text};
}

function overallVerdict(status) {
  const reload = reloadFindings(status).map(() => ({tone: 'warn', text: 'Needs attention'}));
  return mostUrgent([...sinksOf(status).map(verdictOn), ...reload]);
}

// A job that has begun stays "running" in the status while something stops it.
function activityOf(sink, {index, state}) {
  if (sink.indices[index]?.paused) return 'paused';
  if (sink.indices[index]?.parked) return 'parked';
  return sink.troubles.some(trouble => [index, ''].includes(trouble.index)) ? 'held up' : state;
}

// An index is "following" only if nothing else can be said of it. `rank` sorts the table.
function stateOf(sink, name) {
  const index = sink.indices[name];
  const jobs = sink.jobs.filter(job => job.index === name);
  const [failed, ready, running, waiting] = ['failed', 'ready', 'running', 'waiting'].map(
    state => jobs.find(job => job.state === state && !(state === 'waiting' && job.kind === 'reindex')));
  const outage = sink.troubles.find(trouble => !trouble.index);
  const states = [
    [index.parked, 'bad', 'parked'],
    [!index.parked && sink.troubles.some(trouble => trouble.index === name), 'bad', 'held up'],
    [failed, 'bad', `${failed?.kind} failed`],
    [index.problems.length > 0, 'bad', index.held ? 'deletes held' : 'differs'],
    [index.paused, 'warn', 'paused'],
    [ready, 'warn', 'waits for its swap'],
    [index.dead_letters > 0, 'warn', 'has dead letters'],
    [running && activityOf(sink, running) === 'running', 'flow', `${running?.kind} running`],
    [running && activityOf(sink, running) !== 'running', 'faint', `${running?.kind} unfinished`],
    [!running && waiting, 'faint', `waiting for its ${waiting?.kind}`],
    [jobs.length > 0 && !(failed || ready || running || waiting), 'faint', 'waiting to be verified'],
    [outage, 'faint', `held up by ${outage?.subject}`],
    [sink.phase !== 'running', 'faint', 'waiting for the start'],
    [true, 'good', 'following'],
  ].map(([applies, tone, text], rank) => applies && {tone, text, rank}).filter(state => state);
  return {...states[0], text: states.slice(0, -1).map(state => state.text).join(', ') || states[0].text};
}
