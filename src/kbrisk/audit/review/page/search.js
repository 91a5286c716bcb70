// Finding an entity by name: among the page's own, or by asking the kbrisk that serves the page.

const SUGGESTIONS = 30; // enough for a name's namesakes
const IS_SERVED = $("meta[name=kbrisk]").content === "served";
const SEARCH_DELAY = 120; // milliseconds without a key
const FOUND = "kbrisk:entity:"; // under which the browser keeps those that verdicts name

const entityByKey = new Map(entities.filter((e) => e.first === e).map((e) => [e.key ?? e.id, e]));
const answers = new Map(); // by typed text, the server's entities; null if it did not answer
let pendingSearch;

/** The page's entity for one of the server's. */
function adopt(found) {
  if (!entityByKey.has(found.id) && !entityById.has(found.id)) {
    const entity = { ...found, name: found.name ?? found.id, found };
    entity.first = entity;
    entities.push(entity);
    entityById.set(entity.id, entity);
    entityByKey.set(entity.id, entity);
  }
  const entity = entityByKey.get(found.id) ?? entityById.get(found.id);
  entity.aliases = [...new Set([...entity.aliases ?? [], ...found.aliases ?? []])];
  delete entity.folded;
  return entity;
}

/** So that a verdict still shows its entity's name after a reload, and in other tabs. */
function keepFound(id) {
  const { found } = entityById.get(id) ?? {};
  if (found) browserStore.set(FOUND + id, found);
}

function loadFound(keys) {
  for (const key of IS_SERVED ? keys.filter((each) => each?.startsWith(FOUND)) : []) {
    const found = browserStore.get(key);
    if (found) adopt(found);
  }
}

/** Ask the server, unless it has answered already, and then call `done`. */
function askServer(text, done) {
  clearTimeout(pendingSearch);
  if (!IS_SERVED || !text || answers.get(text)) return;
  pendingSearch = setTimeout(async () => {
    try {
      const response = await fetch(`entities?${new URLSearchParams({ name: text })}`);
      answers.set(text, (await response.json()).map(adopt));
    } catch {
      answers.set(text, null);
    }
    done();
  }, SEARCH_DELAY);
}

/** The entity's name that fits some words best, and how well: the lower, the better. */
function fitOf(entity, wanted) {
  const names = () => [entity.name, ...entity.aliases ?? [], entity.id];
  entity.folded ??= names().map((name) => folded(name.replaceAll("_", " ")));
  let best = null;
  for (const [n, name] of entity.folded.entries()) {
    if (!wanted.words.every((word) => name.includes(word))) continue;
    const rank = (name === wanted.text ? 0 : name.startsWith(wanted.text) ? 1 : 2) * 1e6 + name.length;
    if (!best || rank < best.rank) best = { entity, rank, name: names()[n] };
  }
  return best;
}

/** The entities with a name that has all the words of a text, as {entity, name}. */
function suggestionsFor(typed) {
  const text = folded(typed.replaceAll("_", " ")), wanted = { text, words: text.split(" ") };
  const served = answers.get(typed);
  if (served?.length) return served.map((entity) => fitOf(entity, wanted) ?? { entity });
  const fitting = entities.map((entity) => entity.first === entity && fitOf(entity, wanted));
  return fitting.filter(Boolean).sort((a, b) => a.rank - b.rank).slice(0, SUGGESTIONS);
}
