// Draws the page. Names reach it only as text nodes. Of a long list, only the rows in sight exist.

const ROW_HEIGHT = 28;
const LONG_LIST = 300;
const LISTED = 100; // of anything in the side panel
const FILTERS = ["search", "show", "rule", "device", "object"];
const LEVEL_NAMES = Object.keys(LEVELS);

const byId = (id) => document.getElementById(id);
const model = readModel(JSON.parse(byId("data").textContent));
const view = { tab: "matrix", lines: [], devices: [], chosen: null, opened: new Map() };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) {
    if (child instanceof Node) made.append(child);
    else if (child !== null && child !== undefined) made.append(visible(String(child)));
  }
  return made;
}

const grouped = (number) => BigInt(number).toLocaleString("en-US");
const counted = (count, one, many = one + "s") => `${grouped(count)} ${count === 1 ? one : many}`;
const tag = (level, text) => element("span", "tag " + level, text);
const titled = (made, title) => Object.assign(made, { title: visible(title) });

function link(text, action) {
  return Object.assign(element("button", "link", text), { type: "button", onclick: action });
}

// The first few of a list, and a line that says how many were left out.
function few(items, draw) {
  const more = items.length - LISTED;
  const rest = more > 0 ? [element("p", "faint", `and ${grouped(more)} more`)] : [];
  return [...items.slice(0, LISTED).map(draw), ...rest];
}

function table(heads, rows) {
  const line = (kind, cells) => element("tr", "", cells.map((cell) => element(kind, "", cell)));
  return element("table", "", heads ? line("th", heads) : null, rows.map((row) => line("td", row)));
}

function bullets(items = []) {
  return items.length ? [element("ul", "", few(items, (item) => element("li", "", item)))] : [];
}

function definitions(pairs) {
  return element("dl", "", pairs.filter(([, value]) => value !== null && value !== undefined)
    .flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)]));
}

// The side panel

function frameLine(frame) {
  const place = frame.file
    ? frame.file + (frame.line ? ":" + frame.line : "")
    : baseName(frame.object ?? "") + (frame.offset ? "+0x" + frame.offset.toString(16) : "");
  return element("div", "", element("code", "", frame.function, " "), element("span", "faint", place));
}

function launchText(call) {
  if (!call.grid) return null;
  const shape = (extent) => `(${extent.join(", ")})`;
  return element("code", "", `<<<${shape(call.grid)}, ${shape(call.block)}, ${call.shared}>>>`,
    call.cluster && ` in clusters of ${shape(call.cluster)}`,
    call.cooperative ? " (cooperative)" : null);
}

function seenText({ count, call }) {
  if (!call?.processes) return count > 1 ? counted(count, "time") : null;
  const times = (call.at_least ? "at least " : "") + counted(count, "time");
  return `${times} in ${counted(call.processes, "process", "processes")}`;
}

// Flags are there to be copied, so they are not broken across lines.
function withFlags(text) {
  return text.split(/((?<![\w-])--?[a-z][\w-]*|\barch=[\w=,]*\w)/)
    .map((part, i) => (i % 2 ? element("code", "", part) : part));
}

function findingCard(finding) {
  const call = finding.call ?? {};
  const [summary, explanation] = model.rules[finding.rule];
  const times = new Set([call.first_time, call.last_time].filter(Boolean));
  return element("section", "card",
    element("div", "", tag(finding.severity, finding.severity), " ",
      element("b", "", finding.rule), element("span", "faint", " on " + finding.device)),
    element("p", "", finding.message),
    finding.fix && element("p", "fix", element("b", "", "Fix: "), withFlags(finding.fix)),
    finding.caveat && element("p", "faint", finding.caveat),
    definitions([
      ["Actual", finding.actual && grouped(finding.actual)],
      ["Limit", finding.limit && grouped(finding.limit)],
      ["Launch", launchText(call)],
      ["Call", call.api],
      ["Effect", finding.effect],
      ["Seen", seenText(finding)],
      ["Ranks", call.ranks],
      ["Hosts", call.hosts?.length ? call.hosts.join(", ") : null],
      ["Time", times.size ? [...times].join(" to ") : null],
      ["Stack", call.stack?.map(frameLine)],
    ]),
    element("details", "", element("summary", "", summary), element("p", "", explanation),
      element("p", "faint", "id " + finding.id)));
}

function section(title, content) {
  return content.length ? [element("h3", "", title), ...content] : [];
}

function rowDetail(row, findings, inherited = []) {
  const images = row.images.map((image) => [
    `${image.arch} ${image.kind}`, image.registers ?? "?",
    image.shared === null ? "?" : grouped(image.shared),
    image.atomics ? image.atomics.join(" ") || "none" : "?"]);
  const statuses = [...row.statuses].map(([device, status]) =>
    [device, titled(tag(LEVEL_NAMES[cellOf(row, device).level], status), STATUSES[status][1])]);
  return [
    element("p", "", link("\u2190 Overview", () => choose(null))),
    row.library ? element("h2", "kernel", row.name) : element("h2", "", baseName(row.name)),
    element("p", "faint", (row.library ?? row).name),
    ...few(findings, findingCard),
    ...section("Findings of its library", few(inherited, findingCard)),
    ...section("Devices", statuses.length ? [table(null, statuses)] : []),
    ...section("Images",
      images.length ? [table(["Image", "Registers", "Shared", "Atomics"], images)] : []),
  ];
}

function ruleCounts() {
  const counts = new Map();
  for (const { rule, severity } of model.findings)
    obtain(counts, `${severity} ${rule}`, () => ({ rule, severity, count: 0 })).count++;
  return [...counts.values()];
}

function overview() {
  const summary = model.summary ?? {};
  const causes = ruleCounts().map(({ rule, severity, count }) => [
    tag(severity, severity), link(rule, () => navigate({ tab: "findings", rule })), grouped(count)]);
  const describeEvent = (event) => [event.action, event.kernel ?? event.object, event.message]
    .filter(Boolean).join(": ");
  const used = new Set(model.libraries.flatMap((library) =>
    [library, ...library.kernels].flatMap((row) => [...row.statuses.values()])));
  const legend = Object.entries(STATUSES).filter(([status]) => used.has(status))
    .map(([status, [level, meaning]]) => [tag(level, status), meaning]);
  const numbers = [
    ["Processes", summary.processes], ["Hosts", summary.host_count], ["Launches", summary.launches],
    ["Graph launches", summary.graph_launches], ["Allocations", summary.allocations],
    ["Substituted", summary.substituted], ["Suppressed", summary.suppressed],
  ].filter(([, count]) => count).map(([term, count]) => [term, grouped(count)]);
  return [
    element("h2", "", "Overview"),
    element("p", "faint", causes.length ? "Choose a row for its numbers and its fix." : "No findings."),
    summary.dry_run ? element("p", "", "Dry run: kernels were checked, not executed.") : null,
    definitions(numbers),
    ...section("Findings by rule", causes.length ? [table(null, causes)] : []),
    ...section("Not checked", bullets(summary.unchecked)),
    ...section("Events", bullets(model.events.map(describeEvent))),
    ...section("Never ran", bullets(summary.never_ran)),
    ...section("Never launched", bullets(summary.never_launched)),
    ...section("Unused suppressions", bullets(summary.unused_suppressions)),
    ...section("Legend", [table(null, [...legend, [tag("", "\u2013"), "nothing was reported"]])]),
    element("p", "faint", "cuvet " + model.version),
  ];
}

// `line` is a row of the matrix, a finding, or null. With `device`, its findings come first.
function choose(line, device) {
  view.chosen = line;
  const first = (a, b) => (b.device === device) - (a.device === device) || b.level - a.level;
  let content;
  if (!line) content = overview();
  else if (line.rule) content = rowDetail(line.row, [line]);
  else content = rowDetail(line, [...line.findings].sort(first), inheritedBy(line).sort(first));
  byId("detail").replaceChildren(...content.filter(Boolean));
  byId("detail").scrollTop = 0;
  drawRows();
}

// The list

// The side panel has a kernel's whole name.
const brief = (name) => (model.shortNames.get(name) ?? name).replaceAll("(anonymous namespace)::", "");

function matrixCells(row) {
  const name = row.library
    ? element("div", "kernel", brief(row.name))
    : element("div", "opens",
      element("span", "arrow", row.shown ? (row.open ? "\u25be" : "\u25b8") : ""),
      element("span", "", baseName(row.name), " ",
        element("span", "faint count", row.shown ? counted(row.shown, "kernel") : "")));
  return [titled(name, row.name), ...view.devices.map((device) => {
    const { label, level, findings } = cellOf(row, device);
    const cell = element("div", "cell", tag(label ? LEVEL_NAMES[level] : "", label ?? "\u2013"));
    cell.dataset.device = device;
    return titled(cell, findings.map((finding) => finding.message).join("; ") || device);
  })];
}

function findingCells(finding) {
  const subject = finding.kernel ?? baseName(finding.row.name);
  return [
    element("div", "", tag(finding.severity, finding.severity)),
    element("div", "", finding.rule),
    titled(element("div", "kernel", brief(subject)), subject),
    titled(element("div", "", finding.message), finding.message),
    titled(element("div", "", finding.device), finding.device),
    element("div", "number", grouped(finding.count)),
  ];
}

function lineElement(line, index) {
  const cells = line.rule ? findingCells(line) : matrixCells(line);
  const made = element("div", line.kernels ? "row library" : "row", cells);
  for (const cell of cells) cell.setAttribute("role", "gridcell");
  made.setAttribute("role", "row");
  made.setAttribute("aria-rowindex", index + 2);
  made.setAttribute("aria-selected", line === view.chosen);
  made.onclick = (event) => {
    const device = event.target.closest(".cell")?.dataset.device;
    if (line.kernels && device === undefined) setOpen(line, !line.open);
    choose(line, device);
  };
  return made;
}

const isLong = () => view.lines.length > LONG_LIST;

// Rows differ in height. In a long list each still takes ROW_HEIGHT of the scroll bar, and the list
// scrolls until its last row is at the top.
function drawRows() {
  const { clientHeight } = byId("list");
  const rows = byId("rows");
  byId("track").className = isLong() ? "long" : "";
  byId("track").style.height = isLong()
    ? (view.lines.length - 1) * ROW_HEIGHT + clientHeight - byId("head").offsetHeight + "px" : "";
  const place = isLong() ? byId("list").scrollTop / ROW_HEIGHT : 0;
  const first = Math.floor(place);
  const count = isLong() ? Math.ceil(clientHeight / ROW_HEIGHT) + 1 : LONG_LIST;
  rows.replaceChildren(
    ...view.lines.slice(first, first + count).map((line, i) => lineElement(line, first + i)));
  rows.style.top = place * ROW_HEIGHT - (place - first) * (rows.firstChild?.offsetHeight ?? 0) + "px";
}

function bringIntoSight(at) {
  const list = byId("list");
  const row = list.querySelector("[aria-selected=true]");
  const box = row?.getBoundingClientRect();
  if (!isLong()) {
    row.scrollIntoView({ block: "nearest" });
  } else if (!box || box.top < byId("head").getBoundingClientRect().bottom ||
    box.bottom > list.getBoundingClientRect().bottom) {
    list.scrollTop = Math.max(0, at - 2) * ROW_HEIGHT;
    drawRows();
  }
}

function drawHead(heads, columns, least) {
  for (const head of heads) head.setAttribute("role", "columnheader");
  byId("head").replaceChildren(...heads);
  byId("list").style.setProperty("--columns", columns);
  byId("list").style.setProperty("--least", least + "px");
}

function layOutMatrix(filter) {
  const groups = matchingLibraries(model, filter);
  const total = groups.reduce((sum, group) => sum + group.kernels.length, 0);
  view.devices = filter.device ? [filter.device] : model.devices;
  view.lines = groups.flatMap(({ library, kernels }) => {
    library.shown = kernels.length;
    library.open = view.opened.get(library) ?? (groups.length === 1 || total <= 200);
    return library.open ? [library, ...kernels] : [library];
  });
  const count = view.devices.length;
  const width = count <= 3 ? 170 : count <= 4 ? 110 : 88;
  drawHead([element("div", "", "Kernel"), ...view.devices.map((name) => element("div", "cell", name))],
    "minmax(240px, 1fr)" + ` ${width}px`.repeat(count), 240 + count * width);
  return `${grouped(total)} of ${counted(model.kernelCount, "kernel")}`;
}

function layOutFindings(filter) {
  view.lines = model.findings.filter(matcher(filter).finding);
  const heads = ["Severity", "Rule", "Kernel or library", "Message", "Device"];
  drawHead([...heads.map((head) => element("div", "", head)), element("div", "number", "Count")],
    "96px 150px minmax(0, 2fr) minmax(0, 3fr) 120px 80px", 760);
  return `${grouped(view.lines.length)} of ${counted(model.findings.length, "finding")}`;
}

function currentFilter() {
  return Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
}

function layOut() {
  const filter = currentFilter();
  document.body.classList.toggle("on-verdicts", view.tab === "verdicts");
  for (const button of byId("tabs").children)
    button.setAttribute("aria-pressed", button.value === view.tab);
  if (view.tab === "verdicts") return;
  byId("shown").textContent = (view.tab === "matrix" ? layOutMatrix : layOutFindings)(filter);
  byId("list").setAttribute("aria-rowcount", view.lines.length + 1);
  byId("empty").hidden = view.lines.length > 0;
  byId("empty").textContent =
    Object.values(filter).some(Boolean) ? "Nothing matches these filters." : "No findings.";
  drawRows();
}

function setOpen(library, open) {
  view.opened.set(library, open);
  layOut();
}

// The address holds the view and its filters, so that a link brings them back.
function navigate(changes) {
  const tabs = [...byId("tabs").children].map((button) => button.value);
  const isFiltered = FILTERS.some((id) => changes[id]);
  view.tab = tabs.find((tab) => tab === (changes.tab ?? view.tab)) ?? (isFiltered ? "matrix" : tabs[0]);
  for (const id of FILTERS) {
    if (id in changes) byId(id).value = changes[id];
    if (byId(id).selectedIndex < 0) byId(id).value = "";
  }
  view.opened.clear();
  byId("list").scrollTop = 0;
  layOut();
  const state = Object.entries({ tab: view.tab, ...currentFilter() }).filter(([, value]) => value);
  try {
    history.replaceState(null, "", "#" + new URLSearchParams(state));
  } catch {
    // A sandboxed frame, as CI servers use, has no address to keep.
  }
}

function showOnly(filter) {
  navigate({ tab: "findings", ...Object.fromEntries(FILTERS.map((id) => [id, ""])), ...filter });
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  navigate(Object.fromEntries(["tab", ...FILTERS].map((id) => [id, given.get(id) ?? ""])));
}

function onListKey(event) {
  const list = byId("list");
  const page = Math.floor((list.clientHeight - byId("head").offsetHeight) / ROW_HEIGHT);
  const step = {
    ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity,
  }[event.key];
  if (event.key === "Enter" && view.chosen?.kernels) setOpen(view.chosen, !view.chosen.open);
  if (event.key === "Escape") choose(null);
  if (!step || !view.lines.length) return;
  event.preventDefault();
  const at = Math.max(0, Math.min(view.lines.length - 1, view.lines.indexOf(view.chosen) + step));
  choose(view.lines[at]);
  bringIntoSight(at);
}

function addOptions(id, values, label = (value) => value) {
  for (const value of values) byId(id).add(new Option(visible(label(value)), value));
}

function start() {
  byId("needs-script").remove();
  byId("data").remove();
  document.title = byId("title").textContent = "cuvet " + model.command;
  const total = (severity) => {
    const count = model.findings.filter((finding) => finding.severity === severity).length;
    return tag(count ? severity : "", counted(count, severity));
  };
  const gaps = (model.summary?.unchecked.length ?? 0) +
    model.events.filter((event) => event.action === "trouble").length;
  byId("totals").append(total("error"), total("warning"), total("note"),
    gaps ? tag("warning", `${counted(gaps, "thing")} not checked`) : "",
    element("span", "faint", [counted(model.kernelCount, "kernel"),
      counted(model.libraries.length, "library", "libraries"),
      counted(model.devices.length, "device")].join(" \u00b7 ")));
  const firstTab = byId("tabs").firstElementChild;
  if (model.verdicts.length || model.memories.length) byId("verdicts").append(...verdictsView());
  else firstTab.remove();
  if (!model.verdicts.length) firstTab.textContent = "Summary";
  addOptions("rule", [...new Set(model.findings.map((finding) => finding.rule))].sort());
  addOptions("device", model.devices);
  addOptions("object", model.libraries.map((library) => library.name), baseName);

  for (const id of FILTERS) byId(id).oninput = () => navigate({});
  for (const button of byId("tabs").children) button.onclick = () => navigate({ tab: button.value });
  byId("list").onscroll = window.onresize = () => isLong() && drawRows();
  byId("list").onkeydown = onListKey;
  window.onhashchange = followAddress;
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    if (view.tab === "verdicts") navigate({ tab: "matrix" });
    byId("search").focus();
  };
  followAddress();
  choose(null);
}

start();
