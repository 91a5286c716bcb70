// Keeping verdicts, and undoing them.
//
// Each verdict has its own entry in localStorage, so tabs never overwrite each other's work. The
// entry is named after the document's id and text, the span and the entity. So it is found again
// whatever else has changed in the file, and never by another link.
//
// An entry holds ids, times and names of files, and never a document's text:
//   gold, verdict        the verdict, if there is one
//   judged_at, replaces  see conflicts.js
//   file                 the name of the file that the verdict was imported from
//   rivals               imported verdicts that conflict with it
//   sampled              the link's `drawn` in an imported sample, and which links that is about
//   earlier              the names of the verdicts that were given here before
//
// A link's `own` is its `entry` if that has a verdict. Its `given` came with the page.

// A sample must be checked blind, so it takes no verdicts from pages that show the risk.
const PREFIX = data.sample ? "kbrisk:sample:" : "kbrisk:link:";
const keyOf = (link) =>
  `${PREFIX}${link.document.fingerprint}:${link.start}:${link.end}:${link.entity.id}`;
const linkByKey = new Map(data.links.map((link) => [keyOf(link), link]));
const documentByFingerprint = new Map(documents.map((doc) => [doc.fingerprint, doc]));
const allLinks = () => [...links, ...additions.filter((link) => verdictOf(link))];

/** A new mention without a link. `context` bounds the text that is shown around it. */
function addedAt(doc, { start, end }, context) {
  const link = { start, end, context, entity: NO_ENTITY, isAdded: true };
  putInDocument(link, doc);
  additions.push(link);
  linkByKey.set(keyOf(link), link);
  return link;
}

/** The link that an entry is about. That of a mention which was added elsewhere is made. */
function linkFor(key) {
  if (linkByKey.has(key) || !key?.startsWith(PREFIX)) return linkByKey.get(key);
  const [, fingerprint, ...edges] = /^(\w+):(\d+):(\d+):$/.exec(key.slice(PREFIX.length)) ?? [];
  const doc = documentByFingerprint.get(fingerprint), [start, end] = edges.map(Number);
  return doc && !linkAt(doc, { start, end }) ? addedAt(doc, { start, end }) : undefined;
}

const identical = (one, other) => one?.gold === other?.gold && one?.verdict === other?.verdict;

/** One of the browser's storage areas, holding JSON. It may be blocked or full. */
function storageArea(name) {
  const attempt = (action, otherwise) => {
    try {
      return action(window[name]);
    } catch {
      return otherwise;
    }
  };
  return {
    keys: () => attempt(Object.keys, []),
    /** Undefined if there is no such entry. */
    get: (key) => attempt((area) => JSON.parse(area.getItem(key) ?? ""), undefined),
    /** Whether it was stored. */
    set: (key, value) => attempt((area) => {
      area.setItem(key, JSON.stringify(value));
      return true;
    }, false),
  };
}
const browserStore = storageArea("localStorage");
const tabStore = storageArea("sessionStorage"); // this tab's alone; it outlives a reload

const unsaved = new Set(); // links whose `entry` the browser does not hold
let unexported = false; // whether this tab has changed a verdict since its last export
const undoSteps = [], redoSteps = []; // a step is a list of [key, before, after]
const KEPT_CHANGES = 2000; // of the steps that outlive a reload
let lastTime = 0;

/** The time, which is never the same twice. */
function now() {
  lastTime = Math.max(Date.now(), lastTime + 1);
  return new Date(lastTime).toISOString();
}

function hold(link, entry) {
  link.entry = entry;
  link.own = isVerdict(entry) ? entry : null;
}

/** An entry is never removed, so that a missing one always means a loss. */
function storeEntry(link, entry) {
  hold(link, entry);
  if (browserStore.set(keyOf(link), entry)) unsaved.delete(link);
  else markUnsaved(link);
}

/** Any change of mind, even by undoing, is a later verdict: the former may be in an export. */
function setEntry(link, entry) {
  noteChange(link);
  keepFound(entry?.gold);
  const former = link.own, earlier = link.entry?.earlier ?? [];
  const stays = identical(former, entry) && former?.judged_at === entry?.judged_at;
  const isNew = !stays && isVerdict(entry) && !entry.file;
  storeEntry(link, {
    ...entry,
    ...isNew && { judged_at: now() },
    earlier: stays || !former || former.file ? earlier : [...earlier, nameOf(former)],
  });
  unexported = true;
}

function markUnsaved(link) {
  unsaved.add(link);
  unexported = true;
}

/** Take over what another tab has stored for a link. Returns whether that was news. */
function refresh(link) {
  if (unsaved.has(link)) return false;
  const stored = browserStore.get(keyOf(link)), before = link.own;
  if (stored !== undefined) hold(link, stored);
  else if (link.own) markUnsaved(link); // the browser's data has been cleared
  return !identical(before, link.own);
}

function refreshAll() {
  const stored = browserStore.keys().map(linkFor).filter(Boolean);
  new Set([...stored, ...[...linkByKey.values()].filter((link) => link.own)]).forEach(refresh);
}

/** Give links their entries, from a list of [link, entry], as one step that can be undone. */
function record(changes) {
  const step = changes.map(([link, entry]) => [keyOf(link), link.entry ?? null, entry]);
  if (!step.length) return;
  for (const [link, entry] of changes) setEntry(link, entry);
  undoSteps.push(step);
  redoSteps.length = 0;
  saveTab();
}

/** Reverse the last step of one stack, and put its reverse on the other. */
function reverseStep(from, to) {
  const step = from.pop(), reversed = [];
  for (const [key, before, after] of step) {
    const link = linkFor(key);
    refresh(link);
    if (!identical(link.own, after)) continue; // another tab has judged it since
    setEntry(link, before);
    reversed.push([key, after, before]);
  }
  if (reversed.length) to.push(reversed);
  saveTab();
  const link = linkByKey.get(step[0][0]);
  return { link, changed: reversed.length, skipped: step.length - reversed.length };
}

function saveTab() {
  const latest = (steps) => {
    let changes = 0;
    return steps.slice(steps.findLastIndex((step) => (changes += step.length) > KEPT_CHANGES) + 1);
  };
  tabStore.set(`${PREFIX}steps:${data.id}`, [latest(undoSteps), latest(redoSteps), unexported]);
  // Another page that this tab has shown may have left verdicts here too.
  const others = (tabStore.get("kbrisk:unsaved") ?? []).filter(([key]) => !linkByKey.has(key));
  const ours = [...unsaved].map((link) => [keyOf(link), link.entry]);
  tabStore.set("kbrisk:unsaved", [...others, ...ours]);
}

function loadVerdicts() {
  loadFound(browserStore.keys());
  refreshAll();
  for (const [key, entry] of tabStore.get("kbrisk:unsaved") ?? []) {
    if (linkFor(key)) storeEntry(linkFor(key), entry);
  }
  const [undo, redo, isAhead] = tabStore.get(`${PREFIX}steps:${data.id}`) ?? [[], []];
  unexported ||= Boolean(isAhead);
  undoSteps.push(...undo);
  redoSteps.push(...redo);
  saveTab();
}
