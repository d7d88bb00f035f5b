// One GPU's memory over the run against its capacity, and the call sites that hold most at the peak.

const PLOT = { width: 400, height: 190, left: 52, right: 10, top: 16, bottom: 34, line: 13 };
const SHOWN_SITES = 6;
const UNITS = ["bytes", "KiB", "MiB", "GiB", "TiB"];

const unitOf = (bytes) => Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));

function size(bytes) {
  const unit = unitOf(bytes);
  const value = bytes / 1024 ** unit;
  return `${value.toFixed(unit && value < 100 ? 1 : 0)} ${UNITS[unit]}`;
}

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children.flat().map((child) => (child instanceof Node ? child : visible(child))));
  return made;
}

// Round numbers from 0 up to `most`.
function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = [1, 2, 5, 10].find((each) => each * power * 5 >= most) * power;
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => +(i * step).toPrecision(6));
}

// A dry run's time says nothing of a GPU's, so its calls are counted instead.
function progressOf(memory) {
  const timed = !memory.dry_run && memory.points.at(-1)?.[0] >= 100;
  return timed
    ? { of: (point) => point[0] / 1000, title: "seconds since the first allocation" }
    : { of: (point) => point[1], title: "allocations and frees" };
}

// Cards of nearly one size share a label, so that no label covers another.
function capacityLines(cards, y, need) {
  const { left, width, right, line } = PLOT;
  const groups = [];
  for (const card of cards.toSorted((a, b) => a.capacity - b.capacity)) {
    const last = groups.at(-1);
    if (last && y(last[0].capacity) - y(card.capacity) < line) last.push(card);
    else groups.push([card]);
  }
  const level = ({ capacity }) => (need > capacity ? "capacity exceeded" : "capacity");
  return groups.flatMap((group) => [
    ...group.map((card) => shape("path",
      { class: level(card), d: `M${left} ${y(card.capacity)}H${width - right}` })),
    shape("text", { class: level(group[0]), x: left + 4, y: y(group.at(-1).capacity) - 4 },
      (group.length > 2 ? [group[0]] : group)
        .map((card) => `${card.name} ${size(card.capacity)}`).join(", ") +
      (group.length > 2 ? ` and ${group.length - 1} more` : ""))]);
}

function memoryPlot(memory, cards) {
  const { width, height, left, right, top, bottom } = PLOT;
  const { refused, points } = memory;
  const base = memory.overhead ?? 0;
  const need = base + Math.max(memory.peak, refused ? refused.point[2] + refused.bytes : 0);
  const largest = Math.max(base + memory.peak, ...cards.map((card) => card.capacity));
  // A request can be of any size, and must not flatten the rest.
  const most = Math.max(1, largest, Math.min(need, largest * 1.5)) * 1.04;
  const progress = progressOf(memory);
  const end = Math.max(1, ...points.map(progress.of)) * 1.02;
  const floor = height - bottom;
  const x = (value) => +(left + value / end * (width - left - right)).toFixed(1);
  const y = (bytes) => +(floor - Math.min(1, bytes / most) * (floor - top)).toFixed(1);
  const steps = `M${left} ${y(base)}` +
    points.map((point) => `H${x(progress.of(point))}V${y(base + point[2])}`).join("") + `H${x(end)}`;
  const unit = unitOf(most);
  const peak = points.find((point) => point[2] === memory.peak);
  const whole = (value) => progress.of([1, 1]) !== 1 || Number.isInteger(value);
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img",
    "aria-label": `Memory over the run, with a peak of ${size(base + memory.peak)}` },
  ticks(most / 1024 ** unit).flatMap((value) => [
    shape("path", { class: "grid", d: `M${left} ${y(value * 1024 ** unit)}H${width - right}` }),
    shape("text", { x: left - 6, y: y(value * 1024 ** unit) + 3, "text-anchor": "end" },
      value ? `${value} ${UNITS[unit]}` : "0")]),
  ticks(end).filter(whole).map((value) => shape("text",
    { x: x(value), y: floor + 14, "text-anchor": "middle" }, value.toLocaleString("en-US"))),
  shape("text", { x: (left + width - right) / 2, y: height - 4, "text-anchor": "middle" },
    progress.title),
  shape("path", { class: "area", d: `${steps}V${floor}H${left}z` }),
  shape("path", { class: "held", d: steps }),
  capacityLines(cards, y, need),
  peak ? shape("circle", { class: "peak", cx: x(progress.of(peak)), cy: y(base + peak[2]), r: 3 })
    : [],
  refused ? shape("path", { class: "refused", d: `M${x(progress.of(refused.point))} ` +
    `${y(base + refused.point[2])}V${y(base + refused.point[2] + refused.bytes)}` +
    "m-4 -4l8 8m0 -8l-8 8" }) : []);
}

function siteName(stack) {
  const short = (frame) => ({ ...frame, file: frame.file && baseName(frame.file) });
  return (stack ?? []).map((frame) => titled(frameLine(short(frame)), frame.file ?? frame.object ?? ""));
}

function siteRows(memory) {
  const total = memory.peak + (memory.overhead ?? 0);
  const shown = memory.sites.slice(0, SHOWN_SITES);
  const rest = memory.peak - shown.reduce((sum, site) => sum + site.bytes, 0);
  const row = (bytes, ...name) => {
    const bar = element("div", "bar");
    bar.style.width = 100 * bytes / total + "%";
    return bytes > 0 ? element("tr", "", element("td", "number", size(bytes)),
      element("td", "share", bar), element("td", "", ...name)) : null;
  };
  return [
    ...shown.map((site) => row(site.bytes, siteName(site.stack))),
    row(rest, element("span", "faint", shown.length ? "other places" : "places that were not traced")),
    row(memory.overhead, element("span", "faint", "context and code (an estimate)")),
  ];
}

function memoryCard(memory) {
  const own = { name: memory.device, capacity: memory.capacity };
  const cards = [own, ...memory.targets].filter((card) => card.capacity);
  const { refused } = memory;
  const peak = size(memory.peak + (memory.overhead ?? 0));
  return element("section", "card memory",
    element("div", "", element("b", "", memory.device), element("span", "faint",
      ` peak ${peak}`, memory.capacity ? ` of ${size(memory.capacity)}` : null,
      memory.overhead === null ? ", without the context" : null)),
    memoryPlot(memory, cards),
    refused ? element("div", "refusal", element("b", "error", `\u00d7 No room for ${size(refused.bytes)}`),
      siteName(refused.stack?.slice(0, 1))) : null,
    element("table", "", element("caption", "faint", "Held at the peak"), siteRows(memory)));
}
