// The links that contents.py wrote into the page, and what a verdict on one of them means.
//
// A verdict is what the export adds to a mention: {gold}, {verdict}, or both. A sampled abstention
// and a mention that a reviewer added are links to NO_ENTITY.

const $ = (selector, root = document) => root.querySelector(selector);

const data = JSON.parse($("#data").textContent);
const { documents, entities } = data;
const links = data.links.filter((link) => !link.isAdded);
const additions = data.links.filter((link) => link.isAdded); // some may have no verdict yet
const entityById = new Map(entities.map((entity) => [entity.id, entity]));
const NIL = "NIL";
const NO_ENTITY = { id: "", name: "not linked" };
NO_ENTITY.first = NO_ENTITY;

for (const entity of entities) {
  entity.name ??= entity.id;
  // Ids that the knowledge base takes for one entity share their `first`.
  entity.first = entities[entity.first] ?? entity;
}
for (const doc of documents) doc.links = [];
for (const [index, link] of data.links.entries()) {
  link.rank = index + 1;
  link.entity = entities[link.entity] ?? NO_ENTITY;
  putInDocument(link, documents[link.at[0]]);
}

function putInDocument(link, doc) {
  link.document = doc;
  link.mention = textOf(doc, link.start, link.end);
  doc.links.push(link);
}

function linkAt(doc, { start, end }) {
  return doc.links.find((link) => link.start === start && link.end === end);
}

/** A term has no text around it, and an id that was made from it says nothing. */
const isTerm = (link) => /^t[0-9a-f]{12}(-\d+)?$/.test(link.document.id);

/** A part of a document. Offsets count code points, where JavaScript's strings count halves. */
function textOf(doc, start, end) {
  doc.characters ??= /[\ud800-\udbff]/.test(doc.text) ? Array.from(doc.text) : doc.text;
  const part = doc.characters.slice(start, end);
  return typeof part === "string" ? part : part.join("");
}

/** The text to the left and to the right of a link, with at most `width` characters each. */
function sidesOf(link, width) {
  const [first, last] = link.context ?? [0, link.document.characters.length];
  const start = Math.max(first, link.start - width), end = Math.min(last, link.end + width);
  let left = textOf(link.document, start, link.start), right = textOf(link.document, link.end, end);
  // Drop a cut word. In a script without spaces, the nearest one may be far away.
  if (start > first) left = "…" + left.replace(/^\S{0,15}\s/, "");
  if (end < last) right = right.replace(/\s\S{0,15}$/, "") + "…";
  return [left, right];
}

/** The other entities that a link could mean, as {entity, score}. */
function optionsOf(link) {
  if (link.isAdded) {
    const alike = links.filter((other) => other.mention === link.mention);
    const linked = new Set(alike.map((other) => other.entity.first));
    return [...linked].filter((entity) => entity !== NO_ENTITY).map((entity) => ({ entity }));
  }
  return (link.options ?? []).map(([number, score]) => ({ entity: entities[number], score }));
}

function offeredFor(link) {
  return [link.entity, ...optionsOf(link).map((option) => option.entity)];
}

/** The links with the same text and entity, this one included. */
function alikeOf(link) {
  if (link.isAdded) return [link];
  if (!link.alike) {
    const groups = new Map();
    for (const each of links) {
      const key = `${each.entity.first.id}\0${each.mention}`;
      if (!groups.has(key)) groups.set(key, []);
      (each.alike = groups.get(key)).push(each);
    }
  }
  return link.alike;
}

const repeatsOf = (link) => alikeOf(link).filter((other) => other !== link);

// Each kind of verdict: its sign, its words, and what it is counted as.
const KINDS = {
  right: { sign: "✓", words: "Right", count: "right" },
  other: { sign: "✗", words: "Wrong: it means", count: "wrong" },
  typed: { sign: "✎", words: "Typed in:", count: "typed" },
  wrong: { sign: "✗", words: "Wrong", count: "wrong" },
  nil: { sign: "✗", words: "No entity", count: "wrong" },
  wrong_span: { sign: "✗", words: "Wrong span", count: "wrong" },
  not_a_mention: { sign: "✗", words: "Not a mention", count: "wrong" },
  unsure: { sign: "?", words: "Unsure", count: "unsure" },
};
// Where there is no link, an entity is what the linker missed.
const UNLINKED_KINDS = {
  other: { sign: "+", words: "It means", count: "wrong" },
  wrong: { sign: "+", words: "It has an entity", count: "wrong" },
  nil: { sign: "✓", words: "No entity", count: "right" },
  not_a_mention: { sign: "✓", words: "Not a mention", count: "right" },
};
const NAMED_VERDICTS = ["wrong", "wrong_span", "not_a_mention", "unsure"];

const isVerdict = (one) => typeof one?.gold === "string" || NAMED_VERDICTS.includes(one?.verdict);

/** With NIL as its gold, a wrong link is wrong even to a program that reads only the gold. */
function namedVerdict(name) {
  return name === "unsure" ? { verdict: name } : { gold: NIL, verdict: name };
}

/** The key of KINDS for a verdict on a link. */
function kindOf(link, { gold, verdict, other_golds: others = [] }) {
  const namesEntity = verdict === "wrong" && gold && gold !== NIL;
  if (NAMED_VERDICTS.includes(verdict) && !namesEntity) return verdict;
  const isLinkedEntity = (id) => entityById.get(id)?.first === link.entity.first;
  if ([gold, ...others].some(isLinkedEntity)) return "right";
  if (gold === NIL) return "nil";
  const entity = entityById.get(gold);
  // Only the knowledge base can tell whether an unknown name leads to the linked entity.
  const inOtherCase = gold.toLowerCase() === link.entity.id.toLowerCase();
  return entity && (!inOtherCase || offeredFor(link).includes(entity)) ? "other" : "typed";
}

/** The sign, the words and the count for a verdict on a link. */
function labelOf(link, verdict) {
  const kind = kindOf(link, verdict);
  return (link.entity === NO_ENTITY && UNLINKED_KINDS[kind]) || KINDS[kind];
}

/** Text that keeps its own direction within a sentence. */
function isolated(text) {
  return isRightToLeft(text) ? `\u2067${text}\u2069` : text;
}

/** By most of its letters, since Arabic or Hebrew may well begin with a Latin name. */
function isRightToLeft(text) {
  const count = (letters) => text.match(letters)?.length ?? 0;
  return 2 * count(/[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/g) > count(/\p{L}/gu);
}

function describe(link, verdict) {
  const kind = kindOf(link, verdict), { sign, words } = labelOf(link, verdict);
  const name = entityById.get(verdict.gold)?.name ?? verdict.gold;
  return `${sign} ${words}` + (kind === "other" || kind === "typed" ? ` ${isolated(name)}` : "");
}

/** Whether two verdicts on a link say the same, even if they spell an entity differently. */
function agree(link, one, other) {
  const meant = ({ gold }) => entityById.get(gold)?.first ?? gold;
  const kind = kindOf(link, one);
  return kind === kindOf(link, other)
    && (kind === "right" || NAMED_VERDICTS.includes(kind) || meant(one) === meant(other));
}

const PLAIN_LETTERS = {
  ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", "’": "'",
};

/** Text as a search compares it: without capitals or accents. */
function folded(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "")
    .replace(/[ßæœøłđıς’]/g, (letter) => PLAIN_LETTERS[letter]).replace(/\s+/g, " ");
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
