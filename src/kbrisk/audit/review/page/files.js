// Exporting and importing verdicts.

const EXPORT_NAME = data.sample ? `sample-verdicts-${data.id.slice(0, 6)}.jsonl` : "verdicts.jsonl";

/** How a link was sampled. The commands refuse a sample of other links, so none is passed on. */
function drawnOf({ drawn, entry }) {
  return drawn ?? (entry?.sampled?.of === data.linksId ? entry.sampled.drawn : undefined);
}

function exportedVerdict(one) {
  const { gold, verdict, other_golds, judged_at } = one, replaces = replacedBy(one);
  return { gold, verdict, other_golds, judged_at, ...replaces.length && { replaces } };
}

/** What the export adds to a link. A conflict stays one, whichever file was imported first. */
function exportedFields(link) {
  const [verdict, ...rivals] = opinionsOn(link).map(exportedVerdict);
  return { ...verdict, ...rivals.length && { rivals }, drawn: drawnOf(link) };
}

/** The documents as lines of JSON, with all verdicts. */
function exportedLines() {
  // Records are joined as text, since parsing them would round the user's long numbers.
  const joined = (...objects) =>
    `{${objects.map((object) => object.slice(1, -1)).filter(Boolean).join(", ")}}`;
  const records = JSON.parse($("#records").textContent);
  for (const link of allLinks()) {
    const [d, m] = link.at ?? [documents.indexOf(link.document)], { mentions } = records[d];
    const { start, end, context } = link, fields = JSON.stringify(exportedFields(link));
    if (link.at) mentions[m] = joined(mentions[m], fields);
    else mentions.push(joined(JSON.stringify({ start, end, entity: null, context }), fields));
  }
  return records.map(({ head, mentions }, d) => {
    const text = JSON.stringify(documents[d].text);
    return joined(head, `{"text": ${text}, "mentions": [${mentions.join(", ")}]}`) + "\n";
  });
}

function download(lines, name) {
  const url = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 600_000);
}

/** JSON as Python writes it: with NaN, and with whole numbers too long for JavaScript. */
function parseJson(text) {
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|-?\d[\d.eE+-]*/g;
  return JSON.parse(text.replace(tokens, (token) =>
    /^-?\d{16,}$/.test(token) ? `"${token}"` : /^(NaN|-?Infinity)$/.test(token) ? "null" : token));
}

/** The documents in a file. An error names the line at fault. */
function parseDocuments(text, name) {
  const lines = text.trimStart().startsWith("[") ? [text] : text.split("\n");
  return lines.flatMap((line, index) => {
    if (!line.trim()) return [];
    const fault = (what) => new Error(`${name}, line ${index + 1}: ${what}.`);
    let records;
    try {
      records = [parseJson(line)].flat();
    } catch {
      throw fault("not JSON. Choose a file that a review page exported, unpacked and in UTF-8");
    }
    const isDocument = (record) => record?.id != null && typeof record.text === "string"
      && Array.isArray(record.mentions) && record.mentions.every(Boolean);
    if (!records.every(isDocument)) throw fault('expected "id", "text" and "mentions"');
    return records.map((record) => ({ ...record, file: name }));
  });
}

function isLinked(link, written) {
  return (entityById.get(written) ?? byOldTitle(link, written))?.first === link.entity.first;
}

/** An imported mention's verdict on a link, or else in words why it has none. */
function importedVerdict(link, { gold, verdict, entity }) {
  const sameLink = entity == null || isLinked(link, String(entity));
  if (entity === null && link.entity !== NO_ENTITY && verdict === "wrong") {
    return "it is about a mention without a link";
  }
  const isNamed = NAMED_VERDICTS.includes(verdict), namesEntity = gold && gold !== NIL;
  if (!isNamed && !gold && verdict) return `the verdict “${verdict}” comes without a gold`;
  if (isNamed && !(verdict === "wrong" && namesEntity)) {
    return sameLink || verdict !== "wrong" ? namedVerdict(verdict) : "it is about another entity";
  }
  const id = String(gold).trim();
  if (sameLink && entity != null && id === String(entity)) return { gold: link.entity.id };
  if (meansNoEntity(link, id)) return { gold: NIL };
  const known =
    entityById.get(id) ?? byOldTitle(link, id) ?? (bareAddress(id) && recognise(link, id));
  if (known) return entityVerdict(link, known);
  return (typeof gold !== "object" && literalVerdict(link, id)) || `“${id}” names no entity`;
}

const objectsIn = (list) => [list].flat().filter((item) => item instanceof Object);

/** By link, the verdicts and the `drawn` in imported documents; and those that fit no link. */
function matchImport(imported) {
  const documentById = new Map(documents.map((doc) => [doc.id, doc]));
  const spanOf = (doc, { start, end }) => `${doc.fingerprint}:${start}:${end}`;
  const linkBySpan = new Map([...linkByKey.values()].map((l) => [spanOf(l.document, l), l]));
  const added = (doc, { start, end, entity, gold, verdict }) => {
    const fits = [start, end].every(Number.isInteger) && start >= 0 && start < end
      && end <= doc.characters.length;
    return entity == null && (gold || verdict) && fits
      && (linkAt(doc, { start, end }) ?? addedAt(doc, { start, end }));
  };
  const found = new Map(), unmatched = [];
  for (const { id, text, mentions, file } of imported) {
    const doc = documentById.get(String(id)), sameText = doc?.text === text;
    for (const mention of mentions) {
      const link = sameText && (linkBySpan.get(spanOf(doc, mention)) ?? added(doc, mention));
      if (link && !found.has(link)) found.set(link, { verdicts: [] });
      if (link) found.get(link).drawn ||= mention.drawn;
      for (const said of [mention, ...objectsIn(mention.rivals)]) {
        if (!String(said.gold ?? "").trim() && !said.verdict) continue;
        const verdict = !doc ? "this page has no such document"
          : !sameText ? "the document's text differs"
          : !link ? "this page has no link there"
          : importedVerdict(link, { ...said, entity: mention.entity });
        if (typeof verdict === "string") {
          unmatched.push(`${file}, document ${id}, ${mention.start} to ${mention.end}: ${verdict}`);
        } else {
          const history = { judged_at: said.judged_at, replaces: objectsIn(said.replaces) };
          found.get(link).verdicts.push({ ...verdict, ...history, file });
        }
      }
    }
  }
  return { found, unmatched };
}

/** The entries that imported documents change, and how their verdicts fit those on the page. */
function compareImport(imported) {
  const { found, unmatched } = matchImport(imported), changes = [];
  let fresh = 0, known = 0;
  for (const [link, { verdicts, drawn }] of found) {
    const ours = opinionsOn(link), all = standing(link, [...ours, ...verdicts]);
    const added = all.filter((verdict) => verdicts.includes(verdict));
    const isTaken = added.includes(all[0]), isSampled = drawn && !drawnOf(link);
    fresh += isTaken;
    known += verdicts.length - added.length;
    if (!added.length && !isSampled) continue;
    const kept = all[0] === link.given || all[0] === link.own ? link.own : all[0];
    const rivals = all.filter((verdict) => verdict !== kept && verdict !== link.given);
    const sampled = isSampled ? { drawn, of: data.linksId } : link.entry?.sampled;
    changes.push([link, { ...kept, rivals, sampled }]);
  }
  return { changes, fresh, known, unmatched };
}
