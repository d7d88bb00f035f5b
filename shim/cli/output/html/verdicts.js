// The first view: a verdict for each GPU, or for each input and GPU, and then the main causes.

const RESULT_LEVELS = { ok: "good", unknown: "warning", fails: "error" };
const LISTED_CAUSES = 8;

const resultWord = ({ result, caveat }) => (result === "ok" && caveat ? "ok*" : result);
const resultTag = (verdict) => tag(RESULT_LEVELS[verdict.result], resultWord(verdict));
const headCells = (names) => element("tr", "", names.map((name) => element("th", "", name)));

function checkTable(verdicts) {
  const hasFindings = new Set(model.findings.map((finding) => finding.device));
  const row = (verdict) => element("tr", "",
    element("th", "", verdict.device),
    element("td", "result", resultTag(verdict)),
    element("td", "reason", verdict.reason, " ", hasFindings.has(verdict.device)
      ? link("findings", () => showOnly({ device: verdict.device })) : null));
  return element("table", "verdicts", headCells(["GPU", "Result", "Why"]), verdicts.map(row));
}

// Inputs hold packages, and either holds libraries.
function auditTree(verdicts) {
  const root = { parts: new Map() };
  for (const verdict of verdicts) {
    let node = root;
    for (const path of [verdict.input, verdict.package, verdict.library].filter(Boolean)) {
      const inside = node.path && path.startsWith(node.path) ? path.slice(node.path.length) : path;
      node = obtain(node.parts, path,
        () => ({ path, name: inside.replace(/^\/+/, ""), verdicts: new Map(), parts: new Map() }));
    }
    node.verdicts?.set(verdict.device, verdict);
  }
  return [...root.parts.values()];
}

// Each reason once, with its devices.
function remarksOf(node) {
  const all = [...node.verdicts.values()];
  const byReason = new Map();
  for (const verdict of all.filter((each) => each.result !== "ok" || each.caveat))
    obtain(byReason, verdict.result + verdict.reason, () => []).push(verdict);
  const worstFirst = (a, b) =>
    LEVELS[RESULT_LEVELS[b[0].result]] - LEVELS[RESULT_LEVELS[a[0].result]];
  const remarks = [...byReason.values()].sort(worstFirst).map((alike) => element("li", "",
    element("b", RESULT_LEVELS[alike[0].result], alike.length === all.length && all.length > 1
      ? "All" : alike.map((verdict) => verdict.device).join(", ")), ": ", alike[0].reason));
  if (all[0]?.unseen) remarks.push(element("li", "faint", "Not seen: ", all[0].unseen));
  return remarks;
}

// It opens the row if that has parts, and else leads to the library's kernels.
function subjectName(node, redraw) {
  const [, own, tags] = /^((?:.*\/)?[^/-]+-[^/-]+)(-[^/]*\.whl)$/.exec(node.name) ?? [0, node.name];
  const name = element("span", "", own, tags && element("span", "faint", tags));
  if (!node.parts.size) {
    return model.libraries.some((library) => library.name === node.path)
      ? link(name, () => showOnly({ tab: "matrix", object: node.path })) : name;
  }
  node.control = link([element("span", "arrow", node.open ? "\u25be" : "\u25b8"), name], () => {
    node.open = !node.open;
    redraw(node);
  });
  node.control.setAttribute("aria-expanded", Boolean(node.open));
  return node.control;
}

function auditRows(node, devices, depth, redraw) {
  const cells = devices.map((device) => {
    const verdict = node.verdicts.get(device);
    return element("td", "cell",
      verdict ? titled(resultTag(verdict), verdict.reason ?? "") : tag("", "\u2013"));
  });
  const rows = [element("tr", "subject", element("th", "", subjectName(node, redraw)), cells)];
  const remarks = remarksOf(node);
  if (remarks.length) {
    const cell = Object.assign(element("td", "", element("ul", "", remarks)),
      { colSpan: devices.length + 1 });
    rows.push(element("tr", "remarks", cell));
  }
  for (const row of rows) row.style.setProperty("--depth", depth);
  const parts = node.open ? [...node.parts.values()] : [];
  return [...rows, ...parts.flatMap((part) => auditRows(part, devices, depth + 1, redraw))];
}

function auditTable(verdicts) {
  const devices = [...new Set(verdicts.map((verdict) => verdict.device))];
  const inputs = auditTree(verdicts);
  const made = element("table", "verdicts audit");
  const redraw = (toggled) => {
    made.replaceChildren(headCells(["Input", ...devices]));
    for (const row of inputs.flatMap((input) => auditRows(input, devices, 0, redraw))) made.append(row);
    toggled?.control.focus();
  };
  if (inputs.length === 1) inputs[0].open = true;
  redraw();
  return made;
}

// Of one input or program, it names the devices. Several inputs are counted.
function headline(verdicts) {
  const several = new Set(verdicts.map((verdict) => verdict.input)).size > 1;
  const worst = new Map();
  for (const { input, device, result } of verdicts) {
    const level = (each) => LEVELS[RESULT_LEVELS[each]] ?? -1;
    const key = several ? input : device;
    if (level(result) > level(worst.get(key))) worst.set(key, result);
  }
  const sentences = several ? {
    fails: (all) => `${counted(all.length, "input fails", "inputs fail")} on some GPU. `,
    unknown: (all) => `${counted(all.length, "input")} could not be judged. `,
    ok: (all) => `${counted(all.length, "input runs", "inputs run")} on all. `,
  } : {
    fails: (all) => `Fails on ${all.join(", ")}. `,
    unknown: (all) => `Not known for ${all.join(", ")}. `,
    ok: (all) => `Runs on ${all.join(", ")}. `,
  };
  return element("h2", "headline", Object.entries(sentences).map(([result, sentence]) => {
    const all = [...worst.keys()].filter((key) => worst.get(key) === result);
    return all.length ? element("span", RESULT_LEVELS[result], sentence(all)) : null;
  }));
}

function causeRows() {
  const causes = new Map();
  for (const finding of model.findings.filter(({ level }) => level > LEVELS.note)) {
    const object = (finding.row.library ?? finding.row).name;
    const key = JSON.stringify([finding.severity, finding.rule, object]);
    const { devices } = obtain(causes, key, () => ({ finding, object, devices: new Map() }));
    devices.set(finding.device, (devices.get(finding.device) ?? 0) + 1);
  }
  const rows = [...causes.values()].slice(0, LISTED_CAUSES).map(({ finding, object, devices }) => [
    tag(finding.severity, finding.severity),
    link(finding.rule, () => showOnly({ rule: finding.rule, object })),
    element("div", "", finding.message, element("div", "faint", baseName(object), " on ",
      [...devices].map(([name, count]) => (count > 1 ? `${name} (${grouped(count)})` : name))
        .join(", ")))]);
  const more = causes.size - rows.length;
  if (more) rows.push(["", link(`and ${grouped(more)} more`, () => showOnly({})), ""]);
  return rows;
}

function verdictsView() {
  const whole = model.verdicts.filter((verdict) => !verdict.package && !verdict.library);
  const checked = whole.filter((verdict) => !verdict.input);
  const audited = model.verdicts.filter((verdict) => verdict.input);
  const causes = causeRows();
  return [
    whole.length ? headline(whole) : element("h2", "headline", ["error", "warning"].map((severity) =>
      counted(model.findings.filter((each) => each.severity === severity).length, severity))
      .join(", ")),
    checked.length ? checkTable(checked) : null,
    audited.length ? auditTable(audited) : null,
    ...section("Device memory", model.memories.length
      ? [element("div", "plots", model.memories.map(memoryCard))] : []),
    ...section("Causes", causes.length ? [element("div", "causes", table(null, causes))] : []),
    ...section("Not checked", bullets(model.summary?.unchecked)),
    model.summary?.dry_run
      ? element("p", "faint", "Dry run: kernels were checked, not executed.") : null,
  ].filter(Boolean);
}
