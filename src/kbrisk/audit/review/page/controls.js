// Keys, clicks and the browser's events, and the guards against verdicts that were not meant.

const DOUBLE_TAP = 400; // milliseconds
const ARROWS = { ArrowDown: 1, ArrowUp: -1 };
const SCROLL_STEP = 56; // pixels: two lines

// These change the verdict of the link on the desk.
const JUDGING = {
  right: () => current().entity !== NO_ENTITY && judge({ gold: current().entity.id }),
  nil: () => judge({ gold: NIL }),
  ...Object.fromEntries(NAMED_VERDICTS.map((name) => [name, () => judge(namedVerdict(name))])),
  wrong_span: () => (correctedSpan() ? correctSpan() : judge(namedVerdict("wrong_span"))),
  correctSpan,
  choose: (node) => judge({ gold: node.dataset.gold }, $("#suggestions").contains(node)),
  side: (node) => judge(JSON.parse(node.dataset.verdict)),
  clear: clearVerdict,
};
// Only these may be repeated by a held key or by quick clicks.
const MOVING = {
  next: () => go(view.index + 1),
  previous: () => go(view.index - 1),
  nextPage: () => setPlace(firstListed() + LISTED),
  previousPage: () => setPlace(firstListed() - LISTED),
};
const ACTIONS = {
  ...JUDGING,
  ...MOVING,
  open: (node) => go(Number(node.dataset.index)),
  firstOpen: () => {
    if (view.distinct) listLinks(); // a row's link may be checked, and its repeats not
    go(nextOpen(0));
  },
  add: () => current() && addMention(),
  distinct: toggleDistinct,
  takeRunBack,
  undo: () => stepBack(undoSteps, redoSteps, "undone"),
  redo: () => stepBack(redoSteps, undoSteps, "redone"),
  repeatHere: () => chooseRepeats("here"),
  repeatEverywhere: () => chooseRepeats("everywhere"),
  repeats: () => current() && cycleRepeats(),
  type: () => $("#typed").focus(),
  search: () => {
    $("#search").focus();
    $("#search").select();
  },
  wholeDocument: () => {
    view.wholeDocument = !view.wholeDocument;
    draw();
    revealDesk();
  },
  help: () => {
    $("#help").hidden = !$("#help").hidden;
    button("help").ariaExpanded = !$("#help").hidden;
    $("#help").scrollIntoView({ block: "nearest" });
  },
  export: exportVerdicts,
  import: () => $("#files").click(),
  closeReport: () => ($("#report").hidden = true),
};
const KEYS = {
  a: "right", x: "wrong", n: "nil", s: "wrong_span", m: "not_a_mention", q: "unsure",
  t: "choose", ...Object.fromEntries([..."123456789"].map((digit) => [digit, "choose"])),
  c: "type", r: "repeats", Delete: "clear", u: "undo", y: "redo",
  j: "next", ArrowDown: "next", k: "previous", ArrowUp: "previous",
  "+": "add", "=": "distinct",
  d: "wholeDocument", "/": "search", "?": "help", e: "export",
};

let lastTap = -Infinity;

/** The key's name. On a Greek, Cyrillic or Arabic keyboard, that of the Latin key in its place. */
function keyName({ key = "", code, shiftKey }) {
  const isOtherScript = /^\p{L}+$/u.test(key) && !/\p{Script=Latin}/u.test(key);
  return isOtherScript && /^Key/.test(code) && !shiftKey ? code[3].toLowerCase() : key;
}

/** Press a button if it or the linked entity can be seen. Otherwise bring the link into view. */
function judgeIfSeen(node) {
  if (isOnScreen($("#entity .name")) || isOnScreen(node)) return JUDGING[node.dataset.action](node);
  say("The link was off the screen, so nothing was recorded.", true);
  revealDesk();
}

function judgeByKey(key) {
  const link = current();
  if (!link) return;
  // The likeliest alternative is always the first option.
  const number = key === "t" ? link.alternative != null && 1 : Number(key);
  const node = KEYS[key] === "choose"
    ? number && $(`#options li:nth-child(${number}) button`) : button(KEYS[key]);
  if (node) judgeIfSeen(node);
}

/** The arrows lead from the box through the suggestions. Other keys go on typing. */
function keyInTyping(event) {
  const stops = [$("#typed"), ...$("#suggestions").querySelectorAll("button")];
  const inBox = event.target === $("#typed");
  if (event.key === "Escape") {
    setDraft("");
    $("#typed").blur();
  } else if (Object.hasOwn(ARROWS, event.key)) {
    event.preventDefault();
    stops[stops.indexOf(event.target) + ARROWS[event.key]]?.focus();
  } else if (event.key === "Enter") {
    if (!inBox) return; // it presses the suggestion
    endRun();
    recordTyped();
  } else if (!inBox && /^(\S|Backspace)$/u.test(event.key)) $("#typed").focus();
}

function keyInSearch({ key }) {
  if (key !== "Enter" && key !== "Escape") return;
  if (key === "Escape" && $("#search").value) {
    $("#search").value = "";
    applySearch();
  }
  $("#search").blur();
  revealDesk();
}

/** Whether the filter's menu keeps a key. It gets no letters, which would choose in it. */
function isKeyOfFilter(event) {
  const isLetter = /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey;
  if (isLetter || event.key === "Enter" || event.key === "Escape") {
    event.preventDefault();
    $("#filter").blur();
  }
  return !isLetter;
}

function keyOnPage(event) {
  let key = keyName(event);
  if (event.ctrlKey || event.metaKey) {
    if (key.toLowerCase() !== "z") return;
    key = event.shiftKey ? "y" : "u";
  }
  const action = Object.hasOwn(KEYS, key) && KEYS[key], time = event.timeStamp;
  if (!action) return key.length === 1 ? extendRun(key, time, false) : undefined;
  event.preventDefault();
  if (view.wholeDocument && current() && ARROWS[key]) {
    return $("#passage").scrollBy(0, SCROLL_STEP * ARROWS[key]);
  }
  if (event.repeat && !MOVING[action]) return;
  if (action === "undo" && !continuesRun(time) && runChanges().length) return takeRunBack();
  extendRun(key, time, true);
  if (JUDGING[action]) judgeByKey(key);
  else ACTIONS[action]();
  drawRun();
}

document.addEventListener("keydown", (event) => {
  // Safari ends a composition before it reports the Enter that ended it, with this key code.
  if (event.isComposing || event.keyCode === 229 || event.altKey) return;
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.target.matches("#typed, #suggestions button")) keyInTyping(event);
  else if (event.target === $("#search")) keyInSearch(event);
  else if (event.target !== $("#filter") || !isKeyOfFilter(event)) keyOnPage(event);
});

document.addEventListener("click", (event) => {
  const node = event.target.closest("button"), action = node?.dataset.action;
  const isDoubleTap = event.pointerType === "touch" && event.timeStamp - lastTap < DOUBLE_TAP;
  lastTap = event.timeStamp;
  // A clicked button must not keep the focus, or Space would press it again for another link.
  if (event.detail) node?.blur();
  if (action === "undo" && runChanges().length) return takeRunBack();
  if (node && action !== "takeRunBack") endRun();
  if (!action || ((event.detail > 1 || isDoubleTap) && !MOVING[action])) return;
  if (JUDGING[action] && !event.detail) judgeIfSeen(node); // by Enter or Space
  else ACTIONS[action](node);
});

function applySearch() {
  listLinks();
  setPlace(0);
}
$("#search").addEventListener("input", applySearch);
// Chosen with the mouse, the filter hands the arrows back. Otherwise they go on choosing in it.
let isFilterClicked = false;
$("#filter").addEventListener("pointerdown", () => (isFilterClicked = true));
$("#filter").addEventListener("blur", () => (isFilterClicked = false));
$("#filter").addEventListener("change", () => {
  applySearch();
  if (isFilterClicked) $("#filter").blur();
});
$("#typed").addEventListener("input", () => {
  const link = current(), text = (link.draft = $("#typed").value).trim();
  const show = () => {
    drawSuggestions(link);
    $("#suggestions").scrollIntoView({ block: "nearest" });
    $("#typed").scrollIntoView({ block: "nearest" });
  };
  show();
  // Once the reviewer is among the suggestions, they must stay as they are.
  askServer(text, () => $("#typed") === document.activeElement && link === current()
    && link.draft.trim() === text && show());
});
document.addEventListener("selectionchange", drawSelection);
// A press on these buttons would otherwise end the selection that they act on.
for (const node of [$("#selection"), button("wrong_span")]) {
  node.addEventListener("mousedown", (event) => event.preventDefault());
}
$("#files").addEventListener("change", () => {
  importFiles([...$("#files").files]).finally(() => ($("#files").value = ""));
});
// Unhandled, a dropped file would take the page's place.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "drop") importFiles([...event.dataTransfer.files]);
  });
}

let pendingDraw;
addEventListener("storage", ({ key }) => {
  loadFound([key]);
  if (key === null) refreshAll();
  else if (linkFor(key)) refresh(linkByKey.get(key));
  else return;
  if (run?.former.has(linkByKey.get(key))) endRun(); // taking it back would undo that tab's work
  if (current() && linkByKey.get(key) === current()) {
    drawVerdict(current());
    say("Another tab has changed this link's verdict.", true);
  }
  clearTimeout(pendingDraw); // one step in another tab may be thousands of events
  pendingDraw = setTimeout(drawVerdicts, 50);
});
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  refreshAll(); // the browser had frozen the page, which then hears of no change
  resume();
});
// A private window forgets its storage on closing, and a page cannot tell that it is in one.
addEventListener("beforeunload", (event) => {
  if (unexported) event.preventDefault();
});

history.scrollRestoration = "manual";
loadVerdicts();
if (allLinks().some(isInConflict)) showReport(conflictReport());
offerOldVerdicts();
resume();
