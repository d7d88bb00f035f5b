// Turns the data that html.c wrote into libraries, kernels and findings, and filters them.
"use strict";

const LEVELS = { good: 0, note: 1, warning: 2, error: 3 };
const NO_DEVICE = "(no device)";
const NO_OBJECT = "(unknown library)";

// For each status: its level and what it means.
const STATUSES = {
  native: ["good", "has machine code for the device"],
  jit: ["note", "is compiled from PTX when it is loaded"],
  fallback: ["warning", "runs only with --fallback auto"],
  unknown: ["note", "could not be judged"],
  partial: ["warning", "some of the library's kernels do not run"],
  stub: ["warning", "loads, but its body is compiled out"],
  missing: ["warning", "is not built for a device that its library serves"],
  fails: ["error", "does not run"],
};

// The statuses that one rule alone explains.
const OWN_RULES = { jit: "ptx-jit", stub: "stub-kernel", unknown: "unchecked" };

// Controls and direction marks are escaped, so that one name cannot look like another.
function visible(text) {
  const active = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
  return text.replace(active, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1) || path;
}

function obtain(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

// A row of the matrix: a library, or a kernel of one.
function newRow(name, library) {
  return { name, library, statuses: new Map(), findings: [], images: [], level: 0 };
}

function rowFor(model, object, kernel) {
  const path = object ?? NO_OBJECT;
  const library = obtain(model.libraries, path,
    () => ({ ...newRow(path), kernels: new Map(), worstInside: new Map() }));
  if (kernel === null) return library;
  return obtain(library.kernels, kernel, () => newRow(kernel, library));
}

function statusLevel(status) {
  return status ? LEVELS[STATUSES[status][0]] : 0;
}

// One reader for each kind of item. `word` gives the string that a number stands for.
const READERS = {
  finding(model, word, fields) {
    const [rule, severity, device, kernel, object, message, effect, fix, caveat] =
      fields.slice(0, 9).map(word);
    const [id, actual, limit, count, call] = fields.slice(9);
    const row = rowFor(model, object, kernel);
    const finding = {
      rule, severity, kernel, effect, fix, caveat, id, actual, limit, count, call, row,
      device: device ?? NO_DEVICE,
      message: message ?? model.rules[rule][0],
      level: LEVELS[severity],
    };
    model.devices.add(finding.device);
    model.findings.push(finding);
    row.findings.push(finding);
    const inside = row.library?.worstInside;
    if (inside && finding.level > (inside.get(finding.device)?.level ?? 0))
      inside.set(finding.device, finding);
  },
  row(model, word, fields) {
    const [kernel, object, ...cells] = fields.map(word);
    const { statuses } = rowFor(model, object, kernel);
    for (let i = 0; i < cells.length; i += 2) {
      model.devices.add(cells[i]);
      // Two symbols can demangle to one name. The row then shows the worse.
      if (statusLevel(cells[i + 1]) >= statusLevel(statuses.get(cells[i])))
        statuses.set(cells[i], cells[i + 1]);
    }
  },
  image(model, word, fields) {
    const [kernel, object, kind, arch] = fields.slice(0, 4).map(word);
    const [registers, shared, atomics] = fields.slice(4);
    const image = { kind, arch, registers, shared, atomics: atomics?.map(word) };
    rowFor(model, object, kernel).images.push(image);
  },
  verdict(model, word, [verdict]) {
    model.verdicts.push(verdict);
  },
  short(model, word, [number, name]) {
    model.shortNames.set(word(number), name);
  },
  memory(model, word, [memory]) {
    model.memories.push(memory);
  },
  event(model, word, [event]) {
    model.events.push(event);
  },
  summary(model, word, [summary]) {
    model.summary = summary;
    for (const name of summary.device_names ?? []) model.devices.add(name);
  },
};

// What a cell shows. A finding sets its level, since the user may have changed its severity.
// A library's cell takes in its kernels' findings, so that closing it hides no error.
function cellOf(row, device) {
  const status = row.statuses.get(device);
  const findings = row.findings.filter((finding) => finding.device === device);
  const inside = row.worstInside?.get(device);
  const plain = !status || status === "native" || status === "jit";
  // In an audit, a note on a kernel of a whole library is about a variant.
  if (inside && !(status && plain && inside.level === LEVELS.note)) findings.push(inside);
  const worst = findings.reduce((a, b) => (b.level > a.level ? b : a), findings[0]);
  let level = statusLevel(status);
  if (worst) {
    const keepsOwn = plain || (row.kernels && worst.level > LEVELS.note);
    level = keepsOwn ? Math.max(level, worst.level) : worst.level;
  }
  const byRule = worst && plain && worst.level > statusLevel(status);
  return { status, findings, level, label: byRule ? worst.rule : status };
}

function worstFirst(a, b) {
  return b.level - a.level || (a.name < b.name ? -1 : a.name > b.name ? 1 : 0);
}

// A library that lacks only variants of kernels that work is whole, as its verdict says.
function discountVariants(model) {
  for (const { input, library, device, result, caveat } of model.verdicts) {
    const statuses = model.libraries.get(library ?? input)?.statuses;
    if (result === "ok" && caveat === false && statuses?.get(device) === "partial")
      statuses.set(device, "native");
  }
}

function readModel(items) {
  const model = { ...items[0], libraries: new Map(), devices: new Set(), findings: [], events: [],
    verdicts: [], memories: [], shortNames: new Map() };
  const strings = [];
  const word = (number) => (number === null ? null : strings[number]);
  for (const item of items.slice(1)) {
    if (typeof item === "string") strings.push(item);
    else READERS[item[0]](model, word, item.slice(1));
  }
  discountVariants(model);
  model.devices = [...model.devices];
  model.libraries = [...model.libraries.values()];
  model.kernelCount = 0;
  for (const library of model.libraries) {
    library.kernels = [...library.kernels.values()];
    for (const row of [library, ...library.kernels]) {
      row.level = Math.max(0, ...model.devices.map((device) => cellOf(row, device).level));
      library.level = Math.max(library.level, row.level);
    }
    library.kernels.sort(worstFirst);
    model.kernelCount += library.kernels.length;
  }
  model.libraries.sort(worstFirst);
  model.findings.sort((a, b) => b.level - a.level);
  return model;
}

// The findings of a kernel's library that can account for its status on some device.
function inheritedBy(row) {
  const explains = ({ rule, device }) => {
    const status = row.statuses.get(device);
    if (status === "native" || !status) return false;
    const own = Object.keys(OWN_RULES).find((key) => OWN_RULES[key] === rule);
    return (own ? status === own : !(status in OWN_RULES)) &&
      !row.findings.some((finding) => finding.device === device && finding.rule === rule);
  };
  return row.library?.findings.filter(explains) ?? [];
}

// `filter` has the page's controls: search, show, rule, device and object, each "" for any.
function matcher(filter) {
  const words = filter.search.toLowerCase().split(/\s+/).filter(Boolean);
  const least = LEVELS[filter.show] ?? 0;
  const named = (row, word) => (row.lowerName ??= row.name.toLowerCase()).includes(word) ||
    (row.library !== undefined && named(row.library, word));
  const says = (finding, word) =>
    finding.rule.includes(word) || finding.message.toLowerCase().includes(word);
  const inScope = (finding) => (!filter.rule || finding.rule === filter.rule) &&
    (!filter.device || finding.device === filter.device) && finding.level >= least;
  const inObject = (row) => !filter.object || (row.library ?? row).name === filter.object;
  return {
    finding: (finding) => inObject(finding.row) && inScope(finding) &&
      words.every((word) => named(finding.row, word) || says(finding, word)),
    row(row) {
      if (!inObject(row)) return false;
      if (filter.rule && ![...row.findings, ...inheritedBy(row)].some(inScope)) return false;
      if (least && (filter.device ? cellOf(row, filter.device) : row).level < least) return false;
      return words.every((word) => named(row, word) || row.findings.some((f) => says(f, word)));
    },
  };
}

// The libraries that match or hold a kernel that does, each with those kernels.
function matchingLibraries(model, filter) {
  const matches = matcher(filter).row;
  return model.libraries
    .map((library) => ({ library, kernels: library.kernels.filter(matches) }))
    .filter(({ library, kernels }) => kernels.length || (matches(library) &&
      (!filter.show || library.findings.length || library.statuses.size)));
}
