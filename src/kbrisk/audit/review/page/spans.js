// Selecting text, to correct a link's span or to add a mention that the linker missed.
//
// An added mention is a link without an entity, and its verdict gives it one. So it is stored,
// undone, exported and imported like any other. A corrected span is two verdicts in one step: the
// link has a wrong span, and a mention with its entity is added where it should have been.

const overlap = (one, other) => one.start < other.end && other.start < one.end;
const lengthOf = (text) => Array.from(text).length;
const goldOf = (link) => (link.entity === NO_ENTITY ? verdictOf(link)?.gold : link.entity.id);

/** Whether a link or an added mention will be in the corrected file, as far as is known. */
function stays(link) {
  const kind = verdictOf(link) && kindOf(link, verdictOf(link));
  return kind ? ["right", "other", "typed"].includes(kind)
    || (kind === "unsure" && link.entity !== NO_ENTITY) : link.entity !== NO_ENTITY;
}

/** The span that is selected in the passage, without spaces at its ends. Null if there is none. */
function selectedSpan() {
  const selection = getSelection(), passage = $("#passage"), link = current();
  if (!link || isTerm(link) || selection.isCollapsed) return null;
  const range = selection.getRangeAt(0), whole = new Range();
  if (!range.intersectsNode(passage)) return null;
  whole.selectNodeContents(passage);
  const offset = (node, index) => {
    const side = whole.comparePoint(node, index), before = whole.cloneRange();
    if (!side) before.setEnd(node, index);
    return view.passage.origin + (side < 0 ? 0 : lengthOf(before.toString()));
  };
  let start = Math.max(view.passage.start, offset(range.startContainer, range.startOffset));
  let end = Math.min(view.passage.end, offset(range.endContainer, range.endOffset));
  const text = textOf(link.document, start, Math.max(start, end));
  start += lengthOf(text) - lengthOf(text.trimStart());
  end = start + lengthOf(text.trim());
  return start < end ? { start, end, text: text.trim() } : null;
}

/** The selection, if it could be what the link on the desk should have marked. */
function correctedSpan() {
  const span = selectedSpan(), link = current();
  const isOther = span && overlap(span, link) && (span.start !== link.start || span.end !== link.end);
  return isOther && goldOf(link) && goldOf(link) !== NIL ? span : null;
}

function drawSelection() {
  const span = selectedSpan(), link = current();
  if (!link) return;
  const isOwn = span?.start === link.start && span?.end === link.end;
  $("#selection").style.visibility = isTerm(link) ? "hidden" : "";
  $("#selection .faint").hidden = Boolean(span) && !isOwn;
  button("correctSpan").hidden = !correctedSpan();
  button("add").hidden = !span || isOwn;
  for (const node of $("#selection").querySelectorAll("bdi")) node.textContent = span?.text ?? "";
}

/** The added mentions that take the place of a link whose span is wrong. */
function correctionsOf(link) {
  return link.document.links.filter((other) =>
    other !== link && other.isAdded && overlap(other, link) && stays(other));
}

function correctSpan() {
  const link = current(), span = correctedSpan();
  if (!span) return;
  const there = linkAt(link.document, span);
  if (there && !there.isAdded) {
    return say("Another link has that span already. Mark this one as not a mention.", true);
  }
  if (link.draft?.trim()) return judge(namedVerdict("wrong_span")); // which asks about the draft
  const added = there ?? addedAt(link.document, span, link.context);
  if ([link, added].filter(refresh).length) {
    drawVerdicts();
    return say("Another tab has just judged this link. Nothing was recorded.", true);
  }
  // What the reviewer has said of either one's entity still holds.
  const named = [added, link].map(verdictOf).find((verdict) => verdict?.gold && verdict.gold !== NIL);
  const misplaced = [link, ...correctionsOf(link).filter((other) => other !== added)];
  const gold = (named ?? misplaced.slice(1).map(verdictOf)[0])?.gold ?? goldOf(link);
  record([
    ...misplaced.map((each) => [each, judged(each, namedVerdict("wrong_span"))]),
    [added, judged(added, { gold })],
  ]);
  say(`“${isolated(link.mention)}” is now “${isolated(span.text)}”: ${describe(added, { gold })}`);
  go(nextOpen(view.index + 1));
}

/** Put the selection on the desk, where it gets its entity as any link does. */
function addMention() {
  const span = selectedSpan(), from = current();
  if (!span) return say("Select the words of the missed mention first.", true);
  const link = linkAt(from.document, span) ?? addedAt(from.document, span, from.context);
  if (view.shown.includes(link)) go(view.shown.indexOf(link));
  else {
    view.shown = view.shown.toSpliced(view.index, 0, link);
    go(view.index);
  }
  if (!link.isAdded || verdictOf(link)) return say("The page has that mention already.", true);
  const under = link.document.links.find((other) => overlap(other, link) && stays(other));
  say(!under ? "Choose its entity to add it." : `It overlaps “${isolated(under.mention)}”, and is `
    + "added only if you mark that as a wrong span or as not a mention.", Boolean(under));
  $("#typed").focus();
}
