// Puts the page together, and keeps it current.

const REFRESH_MS = 2000;
const PATIENCE_MS = 5000;

let lastAnswer = {status: JSON.parse(document.getElementById('first').textContent), time: Date.now()};

function show({status, time}, isStale) {
  const sinks = sinksOf(status);
  const verdict = isStale ? {tone: 'bad', text: 'No answer'} : overallVerdict(status);
  const {reload} = status;
  document.title = `${verdict.text} - tailrace`;
  updateChildren(document.getElementById('page'), element('div', {},
    element('header', {}, element('h1', {}, 'tailrace'), verdictBadge(verdict, {id: 'verdict', role: 'status'}),
      reload && !reload.error && span('aside', `Config reloaded at ${dateAndTime(reload.time)}`)),
    isStale && element('section', {id: 'silence', class: 'bad'},
      `The service does not answer. All below is from its last answer, at ${dateAndTime(time)}, ` +
      `${duration(Math.round((Date.now() - time) / 1000))} ago.`),
    element('main', {class: isStale ? 'stale' : ''},
      attentionSection(status), jobsSection(sinks, 'jobs', 'Jobs'), sinks.map(sinkSection),
      errorsSection(sinks), jobsSection(sinks, 'audits', 'Audits'), indicesSection(sinks)),
    element('footer', {}, span('', `tailrace ${status.version}`),
      ['status', 'metrics'].map(path => element('a', {href: path}, path)))));
}

// An answer that cannot be shown, such as a proxy's error, counts as none.
async function refresh() {
  try {
    const reply = await fetch('status?history', {signal: AbortSignal.timeout(PATIENCE_MS)});
    const answer = {status: await reply.json(), time: Date.now()};
    show(answer, false);
    lastAnswer = answer;
  } catch {
    show(lastAnswer, true);
  }
  setTimeout(refresh, REFRESH_MS);
}

show(lastAnswer, false);
setTimeout(refresh, REFRESH_MS);
