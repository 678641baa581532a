// Making elements, and bringing the page in line with them. Text goes in as text nodes, and never as markup.

// A child may be an array of children, or false for none.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(child => child));
  return node;
}
const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const span = (style, ...children) => element('span', {class: style}, children);

// The service puts its commands and config keys in backticks. Other backticks, as in `shop`.`item`, stay as they are.
const CODE = /(?<=^|[ (])`(tailrace [^`]*|[a-z_]+)`(?=$|[ ,;:)]|\.(?!`))/;

function message(text) {
  const parts = text.split(CODE).map((part, at) => at % 2 ? element('code', {}, part) : part);
  return element('p', {class: 'message'}, parts);
}

// For text that is not the service's own.
const quotation = text => element('p', {class: 'message'}, text);

// The children of a node, each under a key that is the same from one refresh to the next.
function keyedChildren(node) {
  const seen = new Map();
  return new Map([...node.childNodes].map(child => {
    const name = child.id || child.dataset?.key || child.nodeName;
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return [`${seen.get(name)} ${name}`, child];
  }));
}

const isSelected = node => !getSelection().isCollapsed && getSelection().containsNode(node, true);

// It changes only what differs, so that the selection, the focus and an opened list outlast a refresh.
function update(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  if (node instanceof Text) return node.replaceData(0, node.length, wanted.data);
  // An error's words may change with each attempt, which must not happen while someone copies them.
  if (node.matches('.message') && isSelected(node)) return;
  for (const name of node.getAttributeNames()) {
    if (name !== 'open' && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const {name, value} of wanted.attributes) node.setAttribute(name, value);
  updateChildren(node, wanted);
}

function updateChildren(node, wanted) {
  const [present, coming] = [keyedChildren(node), keyedChildren(wanted)];
  for (const [key, child] of present) {
    if (!coming.has(key)) child.remove();
  }
  let next = node.firstChild;
  for (const [key, child] of coming) {
    const kept = present.get(key);
    if (kept) update(kept, child);
    // Moving a node drops its selection, so the others move around it.
    if (kept && (kept === next || isSelected(kept))) {
      next = kept.nextSibling;
    } else {
      node.insertBefore(kept ?? child, next);
    }
  }
}
