// What a typed or imported name stands for.
//
// Where the page recognises an entity, it records the entity's id. So the page and the commands
// that read its export count the same errors.

const NIL_WORDS = new Set([...data.nilWords, "--nme--", "<nil>"]);
// The commands would take these for a missing value or for a verdict, and not for an entity.
const NO_NAMES = new Set(data.noNames);

/** An address without what may differ between two copies of it; null if it is none. */
function bareAddress(text) {
  const match = /^(?:https?:\/\/|(?=[\w.-]+\.org\/))(?:www\.)?(.+?)\/?$/i.exec(text ?? "");
  if (!match) return null;
  let address = match[1];
  if (/^[\w.-]*wiki[pd]\w+\.org\//.test(address)) {
    address = address.replace(/^([\w-]+\.)?m\./, "$1").replace(/(#|\?[\w.%-]+=).*/, "");
  }
  try {
    address = decodeURIComponent(address);
  } catch {
    // A lone percent sign stands for itself.
  }
  return address.replaceAll("_", " ");
}

function onlyEntity(fitting) {
  return new Set(fitting.map((entity) => entity.first)).size === 1 ? fitting[0] : undefined;
}

function entityAt(address, offered) {
  const isAt = (entity) => (entity.address ??= bareAddress(entity.url)) === address;
  const name = /^(?:[\w.-]+\.)?(?:wikipedia|wikidata|dbpedia)\.org\/\w+\/(.+)/.exec(address)?.[1];
  const isNamed = (entity) =>
    entity.id.replaceAll("_", " ") === name && (!entity.url || /^Q\d+$/.test(name));
  return onlyEntity(offered.filter(isAt)) ?? onlyEntity(offered.filter(isNamed))
    ?? onlyEntity(entities.filter(isAt));
}

/** The entity on this page that a text names beyond doubt, if there is one. */
function recognise(link, text) {
  if (entityById.has(text)) return entityById.get(text);
  const offered = offeredFor(link), address = bareAddress(text);
  if (address) return entityAt(address, offered);
  // Capitals that were typed are meant: "Red Meat" is not "Red meat".
  const spaced = (name) => name.replaceAll("_", " ");
  const fits = (name) => [spaced(name), spaced(name).toLowerCase()].includes(spaced(text));
  const among = (some) => some.filter((entity) => fits(entity.id) || fits(entity.name));
  const fitting = among(offered);
  // Only the whole knowledge base shows that a name has no namesake.
  return onlyEntity(fitting.length || !data.hasAllEntities ? fitting : among(entities));
}

/** Whether the mention has a word, which can then be a name, as "Yes" is a band's. */
function isInMention(link, word) {
  return ` ${link.mention.toLowerCase()} `.includes(` ${word.toLowerCase()} `);
}

function meansNoEntity(link, text) {
  const mayBeName = entityById.has(text) || isInMention(link, text);
  return text === NIL || (NIL_WORDS.has(text.toLowerCase()) && !mayBeName);
}

/** The verdict that takes a text for an entity's id; null if it could be misunderstood. */
function literalVerdict(link, text) {
  const word = text.toLowerCase();
  const isNoName = NO_NAMES.has(word) || NO_NAMES.has(word.replace(/\.$/, "").replace(/[ -]/g, "_"));
  return isNoName && !isInMention(link, text) ? null : { gold: text };
}

function entityVerdict(link, entity) {
  return { gold: entity.first === link.entity.first ? link.entity.id : entity.id };
}

/** The verdict that a typed text gives, if any. */
function typedVerdict(link, text) {
  if (meansNoEntity(link, text)) return { gold: NIL };
  const entity = recognise(link, text);
  return entity ? entityVerdict(link, entity) : literalVerdict(link, text);
}
