"use strict";
// Names come from a backup and may be hostile: they only ever become text nodes and titles.

const ROW_HEIGHT = 30; // --row in page.css
const PARTS_SHOWN = 200; // of one table
const BATCH = 25; // of findings and damage maps, before "Show more"

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const chain = data.sets.filter((set) => set.in_chain);
const spaces = data.tablespaces;
const findings = data.findings ?? [];

const hex = (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;
const visible = (text) => String(text).replace(/[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu, hex);
const number = (n) => n.toLocaleString("en-US");
const count = (n, word) => `${number(n)} ${word}${n === 1 ? "" : "s"}`;
const joined = (parts, separator = " · ") => parts.filter(Boolean).join(separator);
const isHurt = (space) => space.damage?.some((damage) => damage.severity === "error");

function size(bytes) {
  const power = Math.max(1, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB`;
}

// The folder that all sets are in is named once, and left out elsewhere.
const root = data.sets.reduce((common, { path }) => {
  while (!path.startsWith(common)) common = common.replace(/[^/]*\/$/, "");
  return common;
}, data.sets[0].path.replace(/[^/]*$/, ""));
const short = (path) => (path?.startsWith(root) ? path.slice(root.length) : path);

// element("div.line.bad", child, "text"); a child that is absent or false is left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.className = classes.join(" ");
  for (const child of children.flat()) {
    if (child) made.append(child instanceof Node ? child : visible(child));
  }
  return made;
}

// `from` and `to` are fractions of the parent's width.
function placed(selector, from, to, title, ...children) {
  const made = element(selector, ...children);
  made.style.left = `${from * 100}%`;
  if (to !== undefined) made.style.width = `max(3px, ${(to - from) * 100}%)`;
  if (title) made.title = visible(title);
  return made;
}

const line = (left, right) => element("div.line", element("div", left), element("div", right));

function showInBatches(parent, items, draw, first = 0) {
  parent.append(...items.slice(first, first + BATCH).map(draw));
  if (first + BATCH >= items.length) return;
  const more = element("button", `Show more (${number(items.length - first - BATCH)} left)`);
  more.onclick = () => {
    more.remove();
    showInBatches(parent, items, draw, first + BATCH);
  };
  parent.append(more);
}

function drawHeadline() {
  const errors = findings.filter((finding) => finding.severity === "error").length;
  const hurt = spaces.filter(isHurt).length;
  const checked = data.pages_read && !findings.some((finding) => finding.code === "not-checked");
  const aside = data.sets.length - chain.length;
  byId("headline").textContent = errors
    ? joined([count(errors, "error"), hurt && `${count(hurt, "tablespace")} affected`], ", ")
    : aside ? `${number(chain.length)} of ${count(data.sets.length, "backup")} checked${checked ? "" : " in part"}; none of those has errors`
    : checked ? "No errors found" : "No errors found, but not everything was checked";
  document.querySelector("header").className = errors ? "error" : checked && !aside ? "good" : "";
  byId("summary").textContent = visible(joined([
    root,
    chain.at(-1).producer,
    chain.at(-1).last_lsn !== undefined && count(data.sets.length, "backup"),
    count(data.tablespace_count, "tablespace"),
    ...(data.keys ?? []).map((key) =>
      `key ${key.id} encrypts ${number(key.tablespaces)}${key.given ? "" : " (not given)"}`),
  ]));
}

function drawFinding(finding) {
  const severity = ["error", "warning"].includes(finding.severity) ? finding.severity : "note";
  return line(
    [element(`span.tag.${severity}`, severity), " ", element("b", finding.code),
      element("p.faint", joined([short(finding.set), finding.file], "/"))],
    [element("p", finding.table && element("b", `${finding.table}: `), finding.message),
      element("p.faint", finding.hint)]);
}

// A log is often a millionth of the line, so each step between two LSNs gets room to be seen.
function lsnScale() {
  const points = data.sets.flatMap((set) => [set.from_lsn, set.last_lsn, ...(logRange(set) ?? [])]);
  const lsns = [...new Set(points.filter(Number.isFinite))].sort((a, b) => a - b);
  const range = lsns.at(-1) - lsns[0] || 1;
  const steps = lsns.length - 1 || 1;
  return new Map(lsns.map((lsn, i) => [lsn, 0.65 * (i / steps) + 0.35 * ((lsn - lsns[0]) / range)]));
}

function logRange({ log, state, last_lsn }) {
  if (log?.checkpoint_lsn === undefined || !["full", "incremental", "log-file"].includes(state)) return null;
  return [log.checkpoint_lsn, Math.max(log.checkpoint_lsn, log.end_lsn ?? last_lsn ?? 0)];
}

function drawSet(set, scale) {
  const bar = (kind, from, to) =>
    placed(`div.${kind}`, scale.get(from), scale.get(to), `LSN ${number(from)} to ${number(to)}`);
  const log = logRange(set);
  const isBackup = set.last_lsn !== undefined;
  const parent = data.sets.find((other) => other.path === set.parent);
  const isCut = log && findings.some((f) => f.set === set.path && /^redo-(cut|damaged)$/.test(f.code));
  const track = element("div.track",
    isBackup && bar("pages", set.from_lsn, log ? log[0] : set.last_lsn),
    set.link === "gap" && bar("hole", parent.last_lsn, set.from_lsn),
    isCut && isBackup && bar("hole", log[1], set.last_lsn),
    log && bar("log", ...log));
  const stop = set.interrupted;
  const made = line(
    [element("b", short(set.path)), " ", element("span.tag", set.state), " ",
      !set.in_chain && element("span.faint", "not checked"),
      element("p.faint", joined([set.end_time, size(set.bytes), set.form, set.partial && "partial", set.sealed && "sealed"]))],
    [track.firstChild && track,
      element("p.faint", joined([
        parent && `${set.link === "gap" ? "gap after" : "parent"} ${short(set.parent)}`,
        isBackup && `LSN ${number(set.from_lsn)} to ${number(set.last_lsn)}`,
        set.log && `log: ${set.log.format}`,
        set.binlog_file && `binlog ${set.binlog_file}:${set.binlog_position}`])),
      ...(stop?.signs ?? []).map((sign) => element("p.notice",
        element("b", stop.by === "vendor" ? "The vendor's prepare ran: " : "xbprepare did not finish: "),
        `${sign.found}; ${sign.outlook}.`))]);
  made.classList.toggle("aside", !set.in_chain);
  return made;
}

function drawSets() {
  const scale = lsnScale();
  const ticks = [];
  let free = 0;
  for (const [lsn, at] of scale) {
    const width = 0.012 + number(lsn).length * 0.008;
    if (at > 0.999 || (at >= free && at + 2 * width < 1)) {
      ticks.push(placed("span", at, undefined, null, number(lsn)));
      free = at + width;
    }
  }
  byId("sets-legend").hidden = !scale.size;
  if (scale.size > 1) byId("sets").append(element("div.line.axis", element("div"), element("div.track", ticks)));
  byId("sets").append(...data.sets.map((set) => drawSet(set, scale)));
}

// A cell is one page if the file is small enough. Otherwise it shows the worst of its pages.
function drawDamage(space) {
  const ranges = space.damage.flatMap((damage) =>
    (damage.pages ?? []).map(([first, length]) => ({ first, length, bad: damage.severity === "error" })));
  const pages = ranges.reduce((most, range) => Math.max(most, range.first + range.length), space.pages ?? 1);
  const cells = Math.min(pages, 200);
  const states = new Array(cells).fill(0);
  const cellOf = (page) => Math.floor((page * cells) / pages);
  for (const { first, length, bad } of ranges) {
    for (let cell = cellOf(first); cell <= cellOf(first + length - 1); cell++) {
      states[cell] = Math.max(states[cell], bad ? 2 : 1);
    }
  }
  const unreadable = space.pages === undefined && data.resolved && isHurt(space);
  if (unreadable) states.fill(2);

  const canvas = Object.assign(element("canvas"), { width: 2000, height: 1 });
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(document.body);
  const width = canvas.width / cells;
  states.forEach((state, cell) => {
    pen.fillStyle = style.getPropertyValue(["--plain", "--warning", "--error"][state]);
    pen.fillRect(Math.round(cell * width), 0, Math.round(width) - 2, 1);
  });
  canvas.onmousemove = ({ offsetX }) => {
    const cell = Math.floor((offsetX / canvas.clientWidth) * cells);
    const [first, end] = [cell, cell + 1].map((at) => Math.ceil((at * pages) / cells));
    canvas.title = end - first > 1 ? `pages ${first} to ${end - 1}` : `page ${first}`;
  };
  return line(
    [element("b", space.table),
      element("p.faint", joined([`space ${space.space}`, space.pages && count(space.pages, "page"),
        unreadable && "cannot be read at all"]))],
    [canvas, ...space.damage.map((damage) => element("p.faint", tellDamage(damage)))]);
}

function tellDamage({ code, set, pages, page_count }) {
  const listed = (pages ?? []).slice(0, 8).map(([first, n]) => (n > 1 ? `${first}–${first + n - 1}` : first));
  const which = pages && `${count(page_count, "page")} (${listed.join(", ")}${pages.length > 8 ? ", …" : ""})`;
  return joined([code, set && `in ${short(set)}`, which]);
}

// The lanes' axis has a band for each backup, and a gap before it for the time between two.
const setIndex = new Map(chain.map((set, i) => [set.path, i]));
const STEP = 1 / (chain.length - 0.3);
const BAND = 0.64 * STEP;

// Within a band the logged events of all tablespaces are evenly spaced, in the order of their LSNs.
const logged = chain.map(() => new Set());
for (const { set, lsn } of spaces.flatMap((space) => space.life ?? [])) {
  if (lsn) logged[setIndex.get(set)].add(lsn);
}
const shareOfLsn = new Map(logged.flatMap((lsns) =>
  [...lsns].sort((a, b) => a - b).map((lsn, i) => [lsn, (i + 1) / (lsns.size + 1)])));

function eventPosition({ event, when, set, lsn }) {
  const start = setIndex.get(set) * STEP;
  if (event === "present") return 0;
  if (when === "before") return Math.max(0, start - (STEP - BAND) / 2);
  if (when === "by") return Math.max(0, start - ((STEP - BAND) / 2) * (1 - shareOfLsn.get(lsn)));
  return start + BAND * (shareOfLsn.get(lsn) ?? 1);
}

function tellEvent({ event, when, set, table, lsn }) {
  if (when === "by") when = "by the end of";
  const what = {
    present: `was ${table} at the start of`, absent: "not in",
    created: `created as ${table} ${when}`, renamed: `renamed to ${table} ${when}`,
  }[event] ?? `${event} ${when}`;
  return `${what} ${short(set)}${lsn ? `, at LSN ${number(lsn)}` : ""}`;
}

const bands = (named) => chain.map((set, i) =>
  placed("div.band", i * STEP, i * STEP + BAND, short(set.path), named && short(set.path)));

const lifeOf = (space) => space.life ?? [{ event: "present", table: space.table, set: chain[0].path }];

// A partitioned table has no tablespace of its own. It lives for as long as any of its parts does.
function laneOfParts(table, parts) {
  const inOrder = (events) => events.sort((a, b) => eventPosition(a) - eventPosition(b));
  const dropped = parts.every((part) => part.dropped);
  const first = inOrder(parts.map((part) => lifeOf(part)[0]))[0];
  const ends = dropped ? inOrder(parts.map((part) => lifeOf(part).at(-1))).slice(-1) : [];
  return { table, dropped, life: [first, ...ends].map((event) => ({ ...event, table })) };
}

// Partitions and the files of fulltext indexes share the lane of their table.
function foldLanes() {
  const families = new Map();
  for (const space of spaces.filter((space) => space.part_of)) {
    if (!families.has(space.part_of)) families.set(space.part_of, []);
    families.get(space.part_of).push(space);
  }
  const lanes = spaces.filter((space) => !space.part_of).map((space) => ({ ...space, parts: [] }));
  const living = new Map(lanes.filter((lane) => !lane.dropped).map((lane) => [lane.table, lane]));
  for (const [table, parts] of families) {
    const lane = living.get(table) ?? laneOfParts(table, parts);
    if (!living.has(table)) lanes.push(lane);
    const all = [lane, ...parts];
    const damage = all.flatMap((space) => space.damage ?? []);
    Object.assign(lane, { parts, damage: damage.length ? damage : undefined });
    for (const flag of ["changed", "selected", "encrypted"]) lane[flag] = all.some((space) => space[flag]);
  }
  return lanes;
}

const lanes = foldLanes();
let chosen = lanes.find((lane) => lane.selected);
let listed = [];

function drawLane(space, row) {
  const life = lifeOf(space);
  const at = life.map(eventPosition);
  const parts = life.map((event, i) => event.event !== "dropped" &&
    placed(`div.span.${event.table === space.table ? "pages" : "other"}`, at[i], at[i + 1] ?? 1, event.table,
      event.table !== life[i - 1]?.table && space.changed && (at[i + 1] ?? 1) - at[i] > 0.06 && event.table));
  const marks = [...life, ...space.parts.slice(0, PARTS_SHOWN).flatMap(lifeOf)].map((event) =>
    event.event !== "present" && placed(`i.mark.${event.event}`, eventPosition(event), undefined, tellEvent(event)));
  const lane = element("div.lane",
    element("div.who", element(isHurt(space) ? "span.name.bad" : "span.name", space.table),
      element("span.faint", joined([space.encrypted && "encrypted",
        space.space !== undefined && `space ${space.space}`, space.parts.length && count(space.parts.length, "part")]))),
    element("div.life", chain.length <= 60 && bands(false), parts, marks));
  lane.classList.toggle("gone", Boolean(space.dropped));
  lane.classList.toggle("hurt", Boolean(isHurt(space)));
  lane.classList.toggle("chosen", space === chosen);
  lane.style.top = `${row * ROW_HEIGHT}px`;
  lane.tabIndex = 0;
  lane.onclick = () => {
    chosen = space;
    document.querySelector(".chosen")?.classList.remove("chosen");
    lane.classList.add("chosen");
    drawDetail();
    byId("detail").scrollIntoView({ block: "nearest" });
  };
  lane.onkeydown = ({ key }) => key === "Enter" && lane.click();
  return lane;
}

// Only the lanes in sight exist, so that 100,000 cost no more than 20.
function drawLanes() {
  const first = Math.max(0, Math.floor(byId("lanes").scrollTop / ROW_HEIGHT) - 5);
  byId("rows").replaceChildren(...listed.slice(first, first + 30).map((space, i) => drawLane(space, first + i)));
}

function drawDetail() {
  const pairs = (object) => Object.entries(object ?? {}).flatMap(([key, value]) =>
    typeof value === "object" ? pairs(value) : `${key.replaceAll("_", " ")} ${key === "set" ? short(value) : value}`);
  const tell = (object) => joined(pairs(object));
  const { copies, records, ...page } = chosen.page ?? {};
  const facts = {
    File: [joined([chosen.file, chosen.pages && count(chosen.pages, "page"),
      chosen.replaces !== undefined && `replaces space ${chosen.replaces}`])],
    Life: chosen.life?.map(tellEvent) ?? ["there all along, under one name"],
    Parts: chosen.parts.slice(0, PARTS_SHOWN).map((part) => joined([part.table, `space ${part.space}`,
      part.pages && count(part.pages, "page"), ...(part.life ?? []).map(tellEvent), ...(part.damage ?? []).map(tellDamage)])),
    "Pages come from": [
      ...(chosen.sources ?? []).map((from) => `${short(from.set)}/${from.file}: ${count(from.pages, "page")}`),
      chosen.pages_in_log && `the logs have changes to ${count(chosen.pages_in_log, "page")}`],
    Damage: chosen.damage?.map(tellDamage),
    Format: [tell(chosen.format)],
    "Pages by state and type": [tell(chosen.page_counts), tell(chosen.page_types)],
    Indexes: chosen.indexes?.map(tell),
    Page: [tell(page)],
    "Its copies": copies?.map(tell),
    "Its log records": records?.map(tell),
  };
  byId("detail").replaceChildren(
    element("h3", `${chosen.table ?? ""} (${chosen.space === undefined && chosen.parts.length
      ? count(chosen.parts.length, "part") : `space ${chosen.space ?? "unknown"}`})`),
    ...Object.entries(facts).filter(([, texts]) => texts?.some(Boolean)).map(([title, texts]) =>
      line(element("span.faint", title), texts.filter(Boolean).map((text) => element("p", text)))));
}

function setUpLanes() {
  const filters = { All: () => true, Changed: (space) => space.changed, Damaged: (space) => space.damage };
  const names = lanes.map((lane) => joined([lane, ...lane.parts].flatMap((space) =>
    [space.table, space.file, ...(space.life ?? []).map((event) => event.table)]), "\n").toLowerCase());
  const rank = (space) => (isHurt(space) ? 0 : space.changed ? 1 : 2);
  // A table's old and new spaces lie side by side.
  const order = lanes.map((_, i) => i).sort((a, b) => {
    const [x, y] = [lanes[a], lanes[b]];
    return rank(x) - rank(y) || (x.table < y.table ? -1 : x.table > y.table ? 1 : a - b);
  });
  let filter = "All";

  function update() {
    const query = byId("search").value.trim().toLowerCase();
    listed = order
      .filter((i) => filters[filter](lanes[i]) &&
        (names[i].includes(query) || [lanes[i], ...lanes[i].parts].some(({ space }) => String(space) === query)))
      .map((i) => lanes[i]);
    for (const button of byId("filters").children) button.setAttribute("aria-pressed", button.value === filter);
    byId("shown").textContent = `${number(listed.length)} of ${number(lanes.length)}`;
    byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
    byId("lanes").scrollTop = 0;
    drawLanes();
  }
  for (const [name, test] of Object.entries(filters)) {
    const button = element("button", `${name} ${number(lanes.filter(test).length)}`);
    button.value = name;
    button.onclick = () => {
      filter = name;
      update();
    };
    byId("filters").append(button);
  }
  byId("lanes-head").append(element("div.lane", element("div.who"), element("div.life", bands(true))));
  byId("search").oninput = update;
  byId("lanes").onscroll = drawLanes;
  update();
  if (chosen) drawDetail();
}

const damaged = spaces.filter((space) => space.damage).sort((a, b) => isHurt(b) - isHurt(a));
drawHeadline();
byId("findings-section").hidden = !findings.length;
showInBatches(byId("findings"), findings, drawFinding);
drawSets();
byId("damage-section").hidden = !damaged.length;
showInBatches(byId("damage"), damaged, drawDamage);
byId("spaces-section").hidden = !spaces.length;
setUpLanes();
