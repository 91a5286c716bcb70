// What the reviewer can do. controls.js ties keys and buttons to these.

const REPORTED = 200; // lines in each list of an import's report

const countOf = (link) => verdictOf(link) && labelOf(link, verdictOf(link)).count;
const isUnchecked = (link) => !verdictOf(link) && !link.accept && !link.isAdded;
const isAccepted = (link) => !verdictOf(link) && link.accept;
const isUnsure = (link) => countOf(link) === "unsure";
// Which links each filter `lists`. A verdict moves on to the next one that `isOpen`: if the filter
// does not say, to the very next.
const FILTERS = {
  all: { lists: () => true, isOpen: isUnchecked, noun: "unchecked link" },
  unchecked: { lists: isUnchecked, isOpen: isUnchecked, noun: "unchecked link" },
  accepted: { lists: isAccepted, isOpen: isAccepted, noun: "unchecked link" },
  unsure: { lists: isUnsure, isOpen: isUnsure, noun: "unsure link" },
  conflict: { lists: isInConflict, isOpen: isInConflict, noun: "conflict" },
  checked: { lists: verdictOf },
  added: { lists: (link) => link.isAdded },
  wrong: { lists: (link) => ["wrong", "typed"].includes(countOf(link)) },
};
const filter = () => FILTERS[$("#filter").value];
const PLACE = `${PREFIX}place:${data.id}`;

/** The texts that a search looks in, the most telling first. */
function searchable(link) {
  const alternative = entities[link.alternative];
  link.searchable ??= [
    link.mention,
    [link.entity.id, link.entity.name, alternative?.id, alternative?.name].join("\0"),
    textOf(link.document, Math.max(0, link.start - CONTEXT), link.end + CONTEXT)
      + `\0${link.document.id}`,
  ].map(folded);
  return link.searchable;
}

/** The links that have a text: as their mention, in it, in their entities, and then around them. */
function searched(listed, wanted) {
  const groups = [[], [], [], []];
  for (const link of listed) {
    const texts = searchable(link), index = texts.findIndex((text) => text.includes(wanted));
    if (index >= 0) groups[texts[0] === wanted ? 0 : index + 1].push(link);
  }
  return groups.flat();
}

/** One of each set of repeats, in the place of its first: one that needs a verdict, if any does. */
function distinct(listed) {
  const { isOpen = () => true } = filter(), chosen = new Map();
  for (const link of listed) {
    const [first] = alikeOf(link), other = chosen.get(first);
    if (!other || (!isOpen(other) && isOpen(link))) chosen.set(first, link);
  }
  return [...chosen.values()];
}

function toggleDistinct() {
  if (data.sample) return; // each sampled link needs its own check
  const [first] = current() ? alikeOf(current()) : [];
  view.distinct = !view.distinct;
  listLinks();
  go(view.shown.findIndex((link) => alikeOf(link)[0] === first));
}

/** List the links that pass the search and the filter. They stay listed as they are judged. */
function listLinks() {
  const search = $("#search").value, wanted = folded(search).trim();
  const listed = allLinks().filter(filter().lists);
  view.fitting = wanted ? searched(listed, wanted) : listed;
  view.shown = view.distinct ? distinct(view.fitting) : view.fitting;
  try {
    // A search may quote a document. Other pages can read the storage, but not the history.
    if (search !== (history.state ?? "")) history.replaceState(search, "");
  } catch {
    // Browsers limit how often it changes. A reload then finds an earlier search.
  }
}

/** The index of the first open link from `start` on, or else of the list's end. */
function nextOpen(start) {
  const { isOpen = () => true } = filter();
  const index = view.shown.findIndex((link, n) => n >= start && isOpen(link));
  return index < 0 ? view.shown.length : index;
}

function setPlace(index) {
  view.index = Math.max(0, Math.min(index, view.shown.length));
  view.repeats = view.distinct ? "everywhere" : null;
  const place = { link: current() ? keyOf(current()) : null, distinct: view.distinct };
  tabStore.set(PLACE, { ...place, filter: $("#filter").value });
  browserStore.set(PLACE, place);
  if (getSelection().containsNode($("#passage"), true)) getSelection().removeAllRanges();
  draw();
}

function go(index) {
  setPlace(index);
  revealDesk();
}

/** Go to a link, even if the search or the filter hides it. */
function goToLink(link) {
  if (!view.shown.includes(link)) {
    $("#search").value = "";
    $("#filter").value = "all";
    listLinks();
  }
  // Its row may be a repeat's. An added mention without a verdict has none.
  const index = view.shown.findIndex((other) => other === link
    || (view.distinct && alikeOf(link).includes(other)));
  if (index >= 0) view.shown[index] = link;
  go(index < 0 ? view.index : index);
}

/** Go back to where this tab was, or else to where the page was last left. */
function resume() {
  const place = tabStore.get(PLACE) ?? browserStore.get(PLACE);
  $("#search").value = history.state ?? "";
  $("#filter").value = place?.filter ?? "all";
  $("#filter").value ||= "all"; // this page has no such filter
  view.distinct = Boolean(place?.distinct) && !data.sample;
  listLinks();
  const index = view.shown.indexOf(linkByKey.get(place?.link));
  if (index >= 0) setPlace(index);
  else if (place?.link === null) setPlace(view.shown.length);
  else setPlace(nextOpen(0) % view.shown.length || 0);
  if ($("#report").hidden && (place || !isOnScreen($("#entity")))) revealDesk();
}

/** Record a verdict on the link on the desk, and on its repeats if they are chosen. */
function judge(verdict, isFromTyping = false) {
  const link = current();
  if (link.draft?.trim() && !isFromTyping) {
    $("#typed").focus();
    return say("You have typed an entity. Enter records it, and Escape drops it.", true);
  }
  if (refresh(link)) {
    drawVerdicts();
    return say("Another tab has just judged this link. Nothing was recorded.", true);
  }
  const repeats = openRepeats(link, view.repeats).filter((other) => !refresh(other));
  const isNews = (each) => !identical(each.own, verdict) || isInConflict(each)
    || verdictOf(each) !== each.own;
  record([link, ...repeats].filter(isNews).map((each) => [each, judged(each, verdict)]));
  link.draft = "";
  $("#typed").blur();
  const others = repeats.length ? ` and ${counted(repeats.length, "repeat")}` : "";
  say(`“${isolated(link.mention)}”${others}: ${describe(link, verdict)}`);
  // A new mention is listed just before the link that it was selected at, which may have more.
  go(link.isAdded ? view.index + 1 : nextOpen(view.index + 1));
}

function recordTyped() {
  const text = current().draft?.trim(), verdict = text && typedVerdict(current(), text);
  if (verdict) judge(verdict, true);
}

function setDraft(text) {
  $("#typed").value = current().draft = text;
  drawSuggestions(current());
}

function clearVerdict() {
  if (!refresh(current()) && current().own) {
    const { rivals: [rival, ...rivals] = [], sampled } = current().entry;
    record([[current(), { ...rival, rivals, sampled }]]);
    say("The verdict is cleared.");
  }
  drawVerdicts();
}

function stepBack(from, to, done) {
  if (!from.length) return say(`There is nothing to be ${done}.`);
  const { link, changed, skipped } = reverseStep(from, to);
  say(`${counted(changed, "verdict")} ${done}.`
    + (skipped ? ` ${skipped} left alone, since another tab has changed them.` : ""), skipped > 0);
  goToLink(link);
}

function chooseRepeats(where) {
  view.repeats = view.repeats === where ? null : where;
  drawRepeats(current());
}

/** From none, to those in this document, to all, and back to none. */
function cycleRepeats() {
  const sizes = ["here", "everywhere"].map((where) => openRepeats(current(), where).length);
  const offered = [null, ...sizes[0] ? ["here"] : [], ...sizes[1] > sizes[0] ? ["everywhere"] : []];
  view.repeats = offered[(offered.indexOf(view.repeats) + 1) % offered.length];
  drawRepeats(current());
  const chosen = counted(openRepeats(current(), view.repeats).length, "repeat");
  say(`The next verdict is for this link ${view.repeats ? `and ${chosen}` : "alone"}.`);
}

function exportVerdicts() {
  refreshAll();
  download(exportedLines(), EXPORT_NAME);
  unexported = false;
  saveTab();
  const conflicts = allLinks().filter(isInConflict).length;
  say(`Exported ${counted(allLinks().filter(verdictOf).length, "verdict")} to ${EXPORT_NAME}.`
    + (conflicts ? ` Not settled: ${counted(conflicts, "conflict")}.` : ""), conflicts > 0);
  drawVerdicts();
}

function reportList(items, draw) {
  const rest = items.length - REPORTED;
  return element("ul", {}, ...items.slice(0, REPORTED).map(draw),
    rest > 0 && element("li", {}, `and ${rest.toLocaleString("en")} more`));
}

function openConflict(link) {
  $("#search").value = "";
  $("#filter").value = "conflict";
  listLinks();
  goToLink(link);
}

/** Settle each conflict in which a file has a say for that file. */
function sideWith(file) {
  refreshAll();
  const changes = allLinks().filter(isInConflict).flatMap((link) => {
    const theirs = opinionsOn(link).find((verdict) => verdict.file === file);
    return theirs ? [[link, judged(link, theirs)]] : [];
  });
  record(changes);
  showReport(element("p", {}, `Settled ${counted(changes.length, "conflict")}.`), conflictReport());
  drawVerdicts();
}

/** The links that are in conflict, if any, each with the way to it. */
function conflictReport() {
  const conflicts = allLinks().filter(isInConflict);
  const files = new Set(conflicts.flatMap(opinionsOn).map(({ file }) => file).filter(Boolean));
  const small = (label, act) =>
    element("button", { className: "small", onclick: ({ detail }) => detail > 1 || act() }, label);
  return conflicts.length && element("div", { id: "conflicts" },
    element("p", { className: "row warning" },
      `In conflict: ${conflicts.length.toLocaleString("en")}. A new verdict settles a link.`,
      ...[...files].map((file) => small(`Take all of ${isolated(file)}`, () => sideWith(file)))),
    reportList(conflicts, (link) => element("li", {},
      fillPassage(element("bdi", {}), link, sidesOf(link, 40)),
      ` → ${isolated(link.entity.name)}. `,
      disputeOn(link) ?? opinionsOn(link).map((one) => attributed(link, one)).join(". "),
      ". ", small("Open", () => openConflict(link)))));
}

async function importFiles(files) {
  try {
    const texts = await Promise.all(files.map((file) => file.text()));
    const imported = texts.flatMap((text, n) => parseDocuments(text, files[n].name));
    endRun();
    refreshAll();
    const { changes, fresh, known, unmatched } = compareImport(imported);
    record(changes);
    showReport(
      element("p", {}, `Imported ${counted(fresh, "verdict")}. Already here: ${known}.`),
      conflictReport(),
      unmatched.length && element("p", { className: "warning" },
        `Not imported: ${unmatched.length.toLocaleString("en")}.`),
      unmatched.length && reportList(unmatched, (line) => element("li", {}, line)));
    if (current() && verdictOf(current())) setPlace(nextOpen(view.index));
    drawVerdicts();
  } catch (error) {
    showReport(element("p", { className: "warning" }, `${error.message} Nothing was imported.`));
  }
  $("#report").scrollIntoView({ block: "nearest" });
}
