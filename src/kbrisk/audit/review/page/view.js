// Drawing the page. One link is on the desk at a time, so it is plain which one a key judges.

const LISTED = 50; // links in the list at once
const KEYED = 9; // options that have a key
const SHOWN_REPEATS = 30;
const ASKED = "Which entity does it mean?"; // where there is no link to judge
const CONTEXT = 220, NARROW_CONTEXT = 130; // characters on each side of the mention

const view = {
  fitting: links, // the links that pass the search and the filter
  shown: links, // those of them that have a row
  distinct: false, // whether repeats share a row
  passage: null, // the `start` and `end` of the text on the desk, and its `origin` with any "…"
  index: 0, // of the link on the desk; shown.length once the end is reached
  wholeDocument: false,
  repeats: null, // "here" or "everywhere", if the next verdict is for the link's repeats too
};
const current = () => view.shown[view.index];
const button = (action) => $(`[data-action="${action}"]`);

/** An element. Strings among its children become text, never markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function say(message, isWarning = false) {
  $("#message").textContent = message;
  $("#message").className = isWarning ? "warning" : "";
}

function percent(probability) {
  const number = 100 * probability;
  return number < 1 ? "<1%" : number > 99 ? ">99%" : `${number.toFixed(0)}%`;
}

function fillPassage(node, link, [left, right]) {
  node.dir = isRightToLeft(sidesOf(link, CONTEXT).join(link.mention)) ? "rtl" : "ltr";
  node.replaceChildren(left, element("mark", {}, link.mention), right);
  return node;
}

/** The text around the link on the desk. Its other links are underlined, so that gaps show. */
function drawPassage(link) {
  const passage = $("#passage"), doc = link.document;
  const width = innerWidth < 500 || innerHeight < 500 ? NARROW_CONTEXT : CONTEXT;
  const [left, right] = view.wholeDocument
    ? [textOf(doc, 0, link.start), textOf(doc, link.end)] : sidesOf(link, width);
  const origin = link.start - lengthOf(left), last = link.end + lengthOf(right);
  const start = origin + (left !== textOf(doc, origin, link.start));
  const end = last - (right !== textOf(doc, link.end, last));
  view.passage = { origin, start, end };
  const others = data.sample ? doc.links.filter((other) => other.isAdded) : doc.links;
  const marked = others.filter(stays).sort((a, b) => a.start - b.start);
  const withLinks = (from, to) => {
    const parts = [];
    for (const other of marked) {
      if (other.start < from || other.end > to) continue;
      const title = entityById.get(verdictOf(other)?.gold)?.name ?? other.entity.name;
      parts.push(textOf(doc, from, other.start), element("u", { title }, other.mention));
      from = other.end;
    }
    return [...parts, textOf(doc, from, to)];
  };
  fillPassage(passage, link, ["", ""]);
  passage.prepend(start > origin ? "…" : "", ...withLinks(start, link.start));
  passage.append(...withLinks(link.end, end), end < last ? "…" : "");
  passage.normalize();
  passage.classList.toggle("whole", view.wholeDocument);
}

function linkTo(entity, ...children) {
  return element("a", { href: entity.url, target: "_blank", rel: "noopener" }, ...children);
}

/** An entity's name, id, tags and description. */
function entityParts(entity, tags, isLinkToPage = false) {
  const name = element("bdi", { className: "name" }, entity.name);
  const isTitle = entity.id.replaceAll("_", " ") === entity.name;
  return [
    isLinkToPage && entity.url ? linkTo(entity, name) : name,
    " ",
    !isTitle && element("bdi", { className: "faint" }, entity.id),
    ...tags.filter(Boolean).flatMap((tag) => [" ", element("span", { className: "tag" }, tag)]),
    entity.description
      && element("span", { className: "description", dir: "auto" }, entity.description),
  ].filter(Boolean);
}

/** What the linkers say of an entity; of no entity, if it is undefined. */
function linkerTags(link, entity, score) {
  const choosers = Object.entries(link.opinions ?? {})
    .filter(([, number]) => entities[number]?.first === entity?.first)
    .map(([linker]) => linker);
  return [
    score != null && `linker's score ${Number(score.toPrecision(3))}`,
    choosers.length && `${entity ? "chosen by" : "not linked by"} ${choosers.join(", ")}`,
  ];
}

/** A button that gives a link a gold, beside the way to the entity's own page. */
function choice(gold, key, parts) {
  const entity = entityById.get(gold);
  const node = element("button", {}, key && element("kbd", {}, key), " ", ...parts);
  Object.assign(node.dataset, { action: "choose", gold });
  return element("li", {}, node, entity?.url && linkTo(entity, "Open"));
}

function drawOptions(link) {
  const choices = optionsOf(link).map(({ entity, score }, n) => {
    const chance = link.alternativeProbability;
    const likeliest = entity === entities[link.alternative] && "likeliest alternative"
      + (chance == null ? "" : `: ${percent(chance)} chance that it is right`);
    const parts = entityParts(entity, [likeliest, ...linkerTags(link, entity, score)]);
    return choice(entity.id, n < KEYED && String(n + 1), parts);
  });
  $("#options").replaceChildren(...choices.slice(0, KEYED));
  $("#more ol").replaceChildren(...choices.slice(KEYED));
  $("#more summary").textContent = `${choices.length - KEYED} more`;
  $("#more").hidden = choices.length <= KEYED;
}

/** What Enter would record for the typed text, and what else the reviewer may mean. */
function drawSuggestions(link) {
  const text = link.draft?.trim(), verdict = text && typedVerdict(link, text), items = [];
  if (verdict) {
    const { description } = entityById.get(verdict.gold) ?? {};
    items.push(choice(verdict.gold, "Enter", [describe(link, verdict),
      description && element("span", { className: "description", dir: "auto" }, description)]));
    if (kindOf(link, verdict) === "typed") {
      items.push(element("li", { className: "faint" }, "This page does not know that entity. "
        + "It counts if it is an id like the link's, or if the knowledge base finds it."));
    }
    const isReread = ![text, NIL].includes(verdict.gold) && !bareAddress(text);
    if (isReread && literalVerdict(link, text)) {
      items.push(choice(text, null, [describe(link, { gold: text })]));
    }
  } else if (text) {
    items.push(element("li", { className: "warning" },
      "That names no entity. Press Escape, and use one of the buttons above."));
  }
  for (const { entity, name } of text ? suggestionsFor(text) : []) {
    const alias = name && ![entity.name, entity.id].includes(name) && `also “${isolated(name)}”`;
    const item = choice(entityVerdict(link, entity).gold, null, entityParts(entity, [alias]));
    if (entity.id !== verdict?.gold) items.push(item);
  }
  if (answers.get(text) === null) {
    items.push(element("li", { className: "warning" },
      "kbrisk serve does not answer, so only this page's entities are searched."));
  }
  $("#suggestions").replaceChildren(...items);
}

/** The link's repeats that have no verdict, "here" in its document or "everywhere". */
function openRepeats(link, where) {
  if (!where || data.sample) return [];
  return repeatsOf(link).filter((other) =>
    !verdictOf(other) && (where === "everywhere" || other.document === link.document));
}

function drawRepeats(link) {
  const everywhere = openRepeats(link, "everywhere");
  const here = everywhere.filter((other) => other.document === link.document);
  $("#repeats").style.visibility = everywhere.length ? "" : "hidden"; // it keeps its room
  button("repeatHere").hidden = !here.length;
  button("repeatHere").textContent = `${here.length.toLocaleString("en")} in this document`;
  button("repeatHere").ariaPressed = view.repeats === "here";
  button("repeatEverywhere").hidden = here.length === everywhere.length;
  button("repeatEverywhere").textContent =
    `${everywhere.length.toLocaleString("en")} in all documents`;
  button("repeatEverywhere").ariaPressed = view.repeats === "everywhere";
  const chosen = { here, everywhere }[view.repeats] ?? [], rest = chosen.length - SHOWN_REPEATS;
  const items = chosen.slice(0, SHOWN_REPEATS)
    .map((other) => fillPassage(element("li", {}), other, sidesOf(other, 50)));
  if (rest > 0) items.push(element("li", {}, `and ${rest.toLocaleString("en")} more`));
  $("#repeats ul").replaceChildren(...items);
}

/** Each side of a link's conflict, as a button that settles it. */
function drawConflict(link) {
  const opinions = opinionsOn(link), dispute = disputeOn(link);
  $("#conflict").hidden = !isInConflict(link);
  $("#conflict p").textContent =
    `In conflict${dispute ? `: ${dispute}` : ""}. Your verdict settles it.`;
  $("#conflict ol").replaceChildren(...(opinions.length > 1 ? opinions : []).map((one) => {
    const node = element("button", {}, attributed(link, one));
    const verdict = JSON.stringify({ gold: one.gold, verdict: one.verdict });
    Object.assign(node.dataset, { action: "side", verdict });
    return element("li", {}, node);
  }));
}

function drawVerdict(link) {
  const verdict = verdictOf(link), kind = verdict && kindOf(link, verdict);
  const spans = kind === "wrong_span" ? correctionsOf(link).map((other) => other.mention) : [];
  $("#verdict strong").textContent = (verdict ? describe(link, verdict) : "")
    + (spans.length ? `: it is “${spans.map(isolated).join("” and “")}”` : "");
  $("#verdict strong").className = verdict ? labelOf(link, verdict).count : "";
  $("#verdict .faint").textContent = !verdict ? ""
    : verdict === link.given ? "(from the file)"
    : verdict.file ? `(from ${isolated(verdict.file)})`
    : link.given && !agree(link, verdict, link.given)
      ? `(the file says: ${describe(link, link.given)})` : "";
  drawConflict(link);
  button("clear").hidden = !link.own;
  for (const node of $("#verdicts").children) node.ariaPressed = node.dataset.action === kind;
}

function drawCard(link) {
  const place = `${link.rank?.toLocaleString("en")} of ${links.length.toLocaleString("en")}`;
  $("#rank").textContent =
    link.isAdded ? "Added mention" : data.sample ? `Link ${place}` : `Place ${place} by risk`;
  $("#risk").textContent =
    link.probability == null ? "" : `${percent(link.probability)} chance that this link is wrong`;
  $("#accepted").hidden = !link.accept || Boolean(link.given);
  $("#document").textContent = isTerm(link) ? "" : link.document.id;
  $("#document").parentElement.hidden = button("wholeDocument").hidden = isTerm(link);

  drawPassage(link);
  drawSelection();
  button("wholeDocument").ariaPressed = view.wholeDocument;

  const overlaps = Object.entries(link.overlaps ?? {})
    .map(([linker, marked]) => `${linker} marked “${isolated(marked)}”`);
  const tags =
    [...linkerTags(link, link.entity, link.score), ...linkerTags(link, undefined), ...overlaps];
  const isUnlinked = link.entity === NO_ENTITY;
  $("#question .faint").textContent =
    isUnlinked ? "The program gave the marked text no entity." : "Does the marked text mean this?";
  $("#entity").replaceChildren(
    ...entityParts(isUnlinked ? { id: ASKED, name: ASKED } : link.entity, tags, true));
  $("#others h2").textContent = isUnlinked ? "Choose it" : "Or does it mean another entity?";
  button("right").disabled = isUnlinked;
  $("span", button("wrong")).textContent = isUnlinked ? "It has one" : "Wrong";
  $("#question").scrollTop = 0;
  drawOptions(link);
  $("#typed").value = link.draft ?? "";
  drawSuggestions(link);
  const reasons = (link.reasons ?? []).map((number) => element("li", {}, data.reasons[number]));
  $("#reasons ul").replaceChildren(...reasons);
  $("#reasons").hidden = !reasons.length;
}

function drawEnd() {
  const { isOpen, noun } = filter(), open = isOpen ? view.fitting.filter(isOpen).length : 0;
  const done = view.fitting.every(verdictOf) ? "checked" : "checked or accepted";
  $("#end p").textContent = !view.shown.length ? "No link matches the search and the filter."
    : open ? `This is the end of the list. It still has ${counted(open, noun)}.`
    : `Every link in this list is ${done}. Export your verdicts to hand them in.`;
  button("firstOpen").hidden = !open;
  button("firstOpen").textContent = `Go to the first ${noun}`;
}

function listItem(link, index) {
  const verdict = verdictOf(link), kind = verdict && labelOf(link, verdict);
  const gold = link.isAdded && stays(link) && verdict.gold, times = alikeOf(link).length;
  const names = element("span", { className: "names" },
    view.distinct && times > 1
      && element("span", { className: "tag times" }, `${times.toLocaleString("en")}×`),
    element("bdi", { className: "name" }, link.mention), " → ",
    element("bdi", {}, gold ? entityById.get(gold)?.name ?? gold : link.entity.name));
  const sign = kind
    ? element("span", { className: `sign ${kind.count}`, title: kind.words }, kind.sign)
    : link.accept && element("span", { className: "sign tag" }, "accepted");
  const rank = element("span", { className: "faint" }, link.isAdded ? "new" : `${link.rank}`);
  const node = element("button", { tabIndex: -1 }, rank, names, sign);
  node.ariaCurrent = index === view.index;
  Object.assign(node.dataset, { action: "open", index });
  return element("li", {}, node);
}

function firstListed() {
  const index = Math.max(0, Math.min(view.index, view.shown.length - 1));
  return index - index % LISTED;
}

function drawList() {
  const first = firstListed(), listed = view.shown.slice(first, first + LISTED);
  $("#list").replaceChildren(...listed.map((link, n) => listItem(link, first + n)));
  const [from, to, all] =
    [first + 1, first + listed.length, view.shown.length].map((n) => n.toLocaleString("en"));
  $("#range").textContent = listed.length ? `${from} to ${to} of ${all}` : "";
  button("distinct").ariaPressed = view.distinct;
  button("previousPage").disabled = first === 0;
  button("nextPage").disabled = first + LISTED >= view.shown.length;
}

function drawProgress() {
  const counts = { right: 0, wrong: 0, typed: 0, unsure: 0 };
  let checked = 0, accepted = 0, conflicts = 0;
  for (const link of links) {
    const verdict = verdictOf(link);
    if (verdict) {
      counts[labelOf(link, verdict).count] += 1;
      checked += 1;
      conflicts += isInConflict(link);
    } else if (link.accept) accepted += 1;
  }
  const added = additions.filter(stays).length;
  const parts = Object.entries(counts).filter(([, count]) => count).map(([name, count]) =>
    `${count.toLocaleString("en")} ${name === "typed" ? "typed in" : name}`);
  $("#status").textContent =
    `${checked.toLocaleString("en")} of ${links.length.toLocaleString("en")} checked`
    + (parts.length ? `: ${parts.join(", ")}` : "")
    + (added ? `. ${counted(added, "mention")} added` : "")
    + (conflicts ? `. ${conflicts.toLocaleString("en")} in conflict` : "")
    + (accepted ? `. ${accepted.toLocaleString("en")} accepted unreviewed` : "");
  Object.assign($("progress"), { max: links.length - accepted || 1, value: checked });
  $("#unsaved").hidden = !unsaved.size;
  $("#unsaved").textContent = `This browser could not save ${counted(unsaved.size, "verdict")}: `
    + "its storage is full, blocked or cleared. "
    + (unexported ? "Export before you close this tab." : "To go on later, import your export.");
}

/** Draw all that depends on verdicts, and leave the text and the typing alone. */
function drawVerdicts() {
  const link = current();
  if (link) {
    drawVerdict(link);
    drawRepeats(link);
  } else drawEnd();
  button("undo").disabled = !undoSteps.length;
  button("redo").disabled = !redoSteps.length;
  drawList();
  drawProgress();
  drawRun();
}

function draw() {
  const link = current();
  $("#card").hidden = !link;
  $("#end").hidden = Boolean(link);
  if (link) drawCard(link);
  drawVerdicts();
  centre($("#list [aria-current=true]"), $("#list"));
  if (link) centreMention();
}

/** Scroll a box, and not the window, until a node is in its middle if it was out of sight. */
function centre(node, box) {
  const top = node?.offsetTop - box.scrollTop;
  if (top < 0 || top + node?.offsetHeight > box.clientHeight) {
    box.scrollTop = node.offsetTop - box.clientHeight / 2;
  }
}

function centreMention() {
  const mark = $("#passage mark"), box = $("#passage");
  box.scrollTop = mark.offsetTop - Math.max(0, box.clientHeight - mark.offsetHeight) / 2;
}

function isOnScreen(node) {
  return [...node.getClientRects()].some(({ x, y, width, height }) =>
    node.contains(document.elementFromPoint(x + width / 2, y + height / 2)));
}

/** Scroll until the mention can be seen, with as much of what follows as fits. */
function revealDesk() {
  const mark = $("#passage mark"), last = current() ? $("#verdicts") : $("#end");
  const { top, bottom } = last.getBoundingClientRect();
  const height = innerHeight - $("#alerts").offsetHeight;
  if (top >= 0 && bottom <= height && (!current() || isOnScreen(mark))) return;
  $("#desk").scrollIntoView();
  if (!current()) return;
  centreMention();
  const hidden = $("#question").getBoundingClientRect().bottom - height;
  if (hidden > 0) scrollBy(0, Math.min(hidden + 8, $("#passage").getBoundingClientRect().top));
}

function showReport(...children) {
  $("#report-body").replaceChildren(...children.filter(Boolean));
  $("#report").hidden = false;
}
